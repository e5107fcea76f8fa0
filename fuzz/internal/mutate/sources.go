package mutate

import "fgo/fuzz/internal/rng"

// sources holds the bytes from outside an input that operators may put into it.
// What draws from it returns nil if it has none to give.
type sources struct {
	user      [][]byte
	auto      *Tokens
	preferred [][]byte // Style.Tokens
	changes   *Changes // may be nil
	donors    Donors   // may be nil
}

func userToken(m *mutant) []byte { return pick(m.r, m.from.user) }

func autoToken(m *mutant) []byte {
	if len(m.from.preferred) > 0 && m.r.Bool() {
		return pick(m.r, m.from.preferred)
	}
	return pick(m.r, m.from.auto.List())
}

func pick(r *rng.Rand, tokens [][]byte) []byte {
	if len(tokens) == 0 {
		return nil
	}
	return tokens[r.Intn(len(tokens))]
}

func (s *sources) donor(r *rng.Rand) []byte {
	if s.donors == nil {
		return nil
	}
	data, _ := s.donors.Donor(r)
	return data
}

func (s *sources) earlyDonor(r *rng.Rand) []byte {
	if s.donors == nil {
		return nil
	}
	return s.donors.EarlyDonor(r)
}

func donorBlock(m *mutant) []byte {
	data := m.from.donor(m.r)
	if len(data) == 0 {
		return nil
	}
	n := m.blockLen(len(data))
	return data[m.r.Intn(len(data)-n+1):][:n]
}

func overwriteOp(source func(*mutant) []byte) func(*mutant, int, int) bool {
	return func(m *mutant, lo, hi int) bool {
		data := source(m)
		if len(data) == 0 || len(data) > hi-lo {
			return false
		}
		copy(m.buf[m.r.Between(lo, hi-len(data)):], data)
		return true
	}
}

func insertOp(source func(*mutant) []byte) func(*mutant, int, int) bool {
	return func(m *mutant, lo, hi int) bool {
		data := source(m)
		if len(data) == 0 || len(data) > m.room() {
			return false
		}
		copy(m.open(m.r.Between(lo, hi), len(data)), data)
		return true
	}
}

// overwriteAligned copies from the same offset of a donor, where a file of the same
// format tends to have the same field.
func overwriteAligned(m *mutant, lo, hi int) bool {
	data := m.from.donor(m.r)
	if hi = min(hi, len(data)); hi <= lo {
		return false
	}
	n := m.blockLen(hi - lo)
	at := m.r.Between(lo, hi-n)
	copy(m.buf[at:at+n], data[at:])
	return true
}

// graft takes what a donor has from the point where it stops agreeing with the
// input, and puts it in at that point or at the end. Relatives tend to part where a
// record begins, so the mutant gets the records of both. The search starts at a
// random offset, since a header's length field differs too.
func graft(m *mutant, lo, hi int) bool {
	data := m.from.donor(m.r)
	shared := min(hi, len(data))
	if shared <= lo {
		return false
	}
	at := m.r.Between(lo, shared-1)
	if m.r.Bool() {
		at = min(lo+m.r.Intn(16), at)
	}
	for at < shared && data[at] == m.buf[at] {
		at++
	}
	if m.r.OneIn(4) {
		at = max(at-m.r.Between(1, 4), lo) // the record's tag or length may have begun alike
	}
	n := min(len(data)-at, m.room(), largeBlock)
	if n <= 0 {
		return false
	}
	if m.r.Bool() {
		n = m.blockLen(n)
	}
	to := at
	if m.r.Bool() {
		to = hi
	}
	copy(m.open(to, n), data[at:])
	return true
}
