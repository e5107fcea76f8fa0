package mutate

import "slices"

// AFL's limits on the lengths of blocks.
const (
	smallBlock  = 32
	mediumBlock = 128
	largeBlock  = 1500
	hugeBlock   = 32768
)

// blockLen returns a length from 1 to limit, which must be positive.
func (m *Mutator) blockLen(limit int) int {
	lo, hi := 1, smallBlock
	switch {
	case m.style.Stacking == Heavy && m.r.OneIn(3), m.style.Stacking == Normal && m.r.OneIn(16):
		lo, hi = smallBlock, mediumBlock
	case m.style.Stacking == Heavy && m.r.Bool(), m.style.Stacking == Normal && m.r.OneIn(64):
		lo, hi = mediumBlock, largeBlock
		if m.r.OneIn(10) {
			lo, hi = largeBlock, hugeBlock
		}
	case m.r.Bool():
		hi = 8 // the size of a field or a word
	}
	if lo >= limit {
		lo = 1
	}
	return m.r.Between(lo, min(hi, limit))
}

// room returns the number of bytes that can still be inserted.
func (m *Mutator) room() int { return m.cfg.MaxLen - len(m.buf) }

// open makes a gap of n bytes at an offset and returns it for the caller to fill.
func (m *Mutator) open(at, n int) []byte {
	m.buf = slices.Grow(m.buf, n)[:len(m.buf)+n]
	copy(m.buf[at+n:], m.buf[at:])
	m.moved(at, n)
	return m.buf[at : at+n]
}

func (m *Mutator) remove(at, n int) {
	m.buf = append(m.buf[:at], m.buf[at+n:]...)
	m.moved(at, -n)
}

func (m *Mutator) moved(at, delta int) {
	if m.focus != nil {
		m.edits = append(m.edits, edit{at, delta})
	}
}

// someByte returns a random byte or one that the input already has.
func (m *Mutator) someByte() byte {
	if len(m.buf) == 0 || m.r.Bool() {
		return m.newByte()
	}
	return m.buf[m.r.Intn(len(m.buf))]
}

// newByte returns a random byte, mostly a printable one if the input is text.
func (m *Mutator) newByte() byte {
	if m.text && !m.r.OneIn(8) {
		return byte(m.r.Between(' ', '~'))
	}
	return byte(m.r.Uint64())
}

func fill(block []byte, b byte) {
	block[0] = b
	for n := 1; n < len(block); n *= 2 {
		copy(block[n:], block[:n])
	}
}

func (m *Mutator) overwriteCopy(lo, hi int) bool {
	if hi == lo || len(m.buf) < 2 {
		return false
	}
	n := m.blockLen(min(hi-lo, len(m.buf)-1))
	from, to := m.r.Intn(len(m.buf)-n+1), m.r.Between(lo, hi-n)
	copy(m.buf[to:to+n], m.buf[from:])
	return from != to
}

func (m *Mutator) overwriteConstant(lo, hi int) bool {
	if hi == lo {
		return false
	}
	n := m.blockLen(hi - lo)
	fill(m.buf[m.r.Between(lo, hi-n):][:n], m.someByte())
	return true
}

func (m *Mutator) insertCopy(lo, hi int) bool {
	limit := min(len(m.buf), m.room())
	if limit == 0 {
		return false
	}
	n := m.blockLen(limit)
	from, to := m.r.Intn(len(m.buf)-n+1), m.r.Between(lo, hi)
	if lo <= from && from <= hi && m.r.OneIn(4) {
		to = from // repeats a record or a nesting
	}
	copy(m.scratch, m.buf[from:from+n])
	copy(m.open(to, n), m.scratch)
	return true
}

func (m *Mutator) insertConstant(lo, hi int) bool {
	if m.room() == 0 {
		return false
	}
	b := m.someByte()
	fill(m.open(m.r.Between(lo, hi), m.blockLen(m.room())), b)
	return true
}

func (m *Mutator) insertByte(lo, hi int) bool {
	if m.room() == 0 {
		return false
	}
	b := m.someByte()
	m.open(m.r.Between(lo, hi), 1)[0] = b
	return true
}

func (m *Mutator) deleteBlock(lo, hi int) bool {
	limit := min(hi-lo, len(m.buf)-1)
	if limit <= 0 {
		return false
	}
	n := m.blockLen(limit)
	m.remove(m.r.Between(lo, hi-n), n)
	return true
}

func (m *Mutator) deleteByte(lo, hi int) bool {
	if hi == lo || len(m.buf) < 2 {
		return false
	}
	m.remove(m.r.Between(lo, hi-1), 1)
	return true
}

func (m *Mutator) swapBlocks(lo, hi int) bool {
	if hi-lo < 2 {
		return false
	}
	n := m.blockLen((hi - lo) / 2)
	a := m.r.Between(lo, hi-2*n)
	b := m.r.Between(a+n, hi-n)
	copy(m.scratch, m.buf[a:a+n])
	copy(m.buf[a:a+n], m.buf[b:])
	copy(m.buf[b:b+n], m.scratch)
	return true
}

func (m *Mutator) shuffleBlock(lo, hi int) bool {
	if hi-lo < 2 {
		return false
	}
	n := 1 + m.blockLen(min(hi-lo-1, mediumBlock))
	block := m.buf[m.r.Between(lo, hi-n):][:n]
	for i := n - 1; i > 0; i-- {
		j := m.r.Intn(i + 1)
		block[i], block[j] = block[j], block[i]
	}
	return true
}
