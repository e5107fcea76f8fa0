package mutate

import (
	"slices"

	"fgo/fuzz/internal/rng"
)

// mutant is the copy of an input that operators change, and what they draw on to change it.
type mutant struct {
	r        *rng.Rand
	from     sources
	maxLen   int
	stacking Stacking
	text     bool

	buf     []byte
	scratch []byte
	focus   *Focus // may be nil
	edits   []edit // what has moved in buf, if there is a focus
	frames  frames
}

// room returns the number of bytes that can still be inserted.
func (m *mutant) room() int { return m.maxLen - len(m.buf) }

// open makes a gap of n bytes at an offset and returns it for the caller to fill.
func (m *mutant) open(at, n int) []byte {
	m.buf = slices.Grow(m.buf, n)[:len(m.buf)+n]
	copy(m.buf[at+n:], m.buf[at:])
	m.moved(at, n)
	return m.buf[at : at+n]
}

func (m *mutant) remove(at, n int) {
	m.buf = append(m.buf[:at], m.buf[at+n:]...)
	m.moved(at, -n)
}

// replace puts data, which is no part of buf, in place of n bytes.
func (m *mutant) replace(at, n int, data []byte) {
	if len(data) > n {
		m.open(at+n, len(data)-n)
	} else {
		m.remove(at+len(data), n-len(data))
	}
	copy(m.buf[at:], data)
}

func (m *mutant) moved(at, delta int) {
	m.frames = m.frames.moved(edit{at, delta})
	if m.focus != nil {
		m.edits = append(m.edits, edit{at, delta})
	}
}

// field returns width bytes of the span, or nil. Half of the fields are aligned, as
// most binary formats have them.
func (m *mutant) field(lo, hi, width int) []byte {
	if hi-lo < width {
		return nil
	}
	at := m.r.Between(lo, hi-width)
	if aligned := at &^ (width - 1); aligned != at && aligned >= lo && m.r.Bool() {
		at = aligned
	}
	return m.buf[at : at+width]
}

// setField writes value in either byte order, and reports whether that changed the field.
func (m *mutant) setField(field []byte, value uint64) bool {
	before := Load(field, false)
	Store(field, value, m.r.Bool())
	return Load(field, false) != before
}

// AFL's limits on the lengths of blocks.
const (
	smallBlock  = 32
	mediumBlock = 128
	largeBlock  = 1500
	hugeBlock   = 32768
)

// blockLen returns a length from 1 to limit, which must be positive.
func (m *mutant) blockLen(limit int) int {
	lo, hi := 1, smallBlock
	switch {
	case m.stacking == Heavy && m.r.OneIn(3), m.stacking == Normal && m.r.OneIn(16):
		lo, hi = smallBlock, mediumBlock
	case m.stacking == Heavy && m.r.Bool(), m.stacking == Normal && m.r.OneIn(64):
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

// someCount returns 1 to 2^bits, with each doubling as likely as the last.
func (m *mutant) someCount(bits int) int {
	least := 1 << m.r.Intn(bits)
	return m.r.Between(least, 2*least)
}

// someByte returns a random byte or one that the input already has.
func (m *mutant) someByte() byte {
	if len(m.buf) == 0 || m.r.Bool() {
		return m.newByte()
	}
	return m.buf[m.r.Intn(len(m.buf))]
}

// newByte returns a random byte, mostly a printable one if the input is text.
func (m *mutant) newByte() byte {
	if m.text && !m.r.OneIn(8) {
		return byte(m.r.Between(' ', '~'))
	}
	return byte(m.r.Uint64())
}
