package mutate

func fill(block []byte, b byte) {
	block[0] = b
	for n := 1; n < len(block); n *= 2 {
		copy(block[n:], block[:n])
	}
}

func overwriteCopy(m *mutant, lo, hi int) bool {
	if hi == lo || len(m.buf) < 2 {
		return false
	}
	n := m.blockLen(min(hi-lo, len(m.buf)-1))
	from, to := m.r.Intn(len(m.buf)-n+1), m.r.Between(lo, hi-n)
	copy(m.buf[to:to+n], m.buf[from:])
	return from != to
}

func overwriteConstant(m *mutant, lo, hi int) bool {
	if hi == lo {
		return false
	}
	n := m.blockLen(hi - lo)
	fill(m.buf[m.r.Between(lo, hi-n):][:n], m.someByte())
	return true
}

func insertCopy(m *mutant, lo, hi int) bool {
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

func insertConstant(m *mutant, lo, hi int) bool {
	if m.room() == 0 {
		return false
	}
	b := m.someByte()
	fill(m.open(m.r.Between(lo, hi), m.blockLen(m.room())), b)
	return true
}

func insertByte(m *mutant, lo, hi int) bool {
	if m.room() == 0 {
		return false
	}
	b := m.someByte()
	m.open(m.r.Between(lo, hi), 1)[0] = b
	return true
}

// appendBytes gives a parser that has used up its input something more to compare.
func appendBytes(m *mutant, _, hi int) bool {
	if m.room() == 0 {
		return false
	}
	if gap := m.open(hi, m.blockLen(m.room())); m.r.Bool() {
		m.r.Fill(gap)
	} else {
		fill(gap, m.someByte())
	}
	return true
}

func deleteBlock(m *mutant, lo, hi int) bool {
	limit := min(hi-lo, len(m.buf)-1)
	if limit <= 0 {
		return false
	}
	n := m.blockLen(limit)
	m.remove(m.r.Between(lo, hi-n), n)
	return true
}

func deleteByte(m *mutant, lo, hi int) bool {
	if hi == lo || len(m.buf) < 2 {
		return false
	}
	m.remove(m.r.Between(lo, hi-1), 1)
	return true
}

func swapBlocks(m *mutant, lo, hi int) bool {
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

func shuffleBlock(m *mutant, lo, hi int) bool {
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
