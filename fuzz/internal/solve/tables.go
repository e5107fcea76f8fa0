package solve

import (
	"math/bits"
	"slices"

	"fgo/analysis"
	"fgo/rt"
)

// MaySearchTable reports whether a block compares two variables for equality, as the search of
// a table does, and WalkTables has not had its few jobs there.
func (s *Solver) MaySearchTable(b analysis.BlockID) bool {
	for i, c := range s.cfg.Program.Blocks[b].Compares {
		if at := (site{Compare: c}); at.isLookup() && !s.cfg.Memory.lookedUp(wholeTable(siteKey{uint32(b), uint16(i)})) {
			return true
		}
	}
	return false
}

// These stand for an execution's number in a lookup.
const anyExecution, allEntries = -1, -2

func wholeTable(key siteKey) lookup { return lookup{siteKey: key, nth: allEntries} }

// WalkTables tries every entry of each table that the input's run searches. The key may be any bits of
// the input, as the type in a record's header often is, and entries after its own are not in the log.
func (s *Solver) WalkTables(job Job, run Runner) {
	w := s.begin(job, run)
	for _, at := range w.sites.list {
		if whole := wholeTable(at.key); at.isLookup() && w.left() > 0 && !s.cfg.Memory.lookedUp(whole) {
			s.cfg.Memory.countLookup(whole)
			if e, side := at.firstSearch(); e != nil {
				w.walkTable(e, side)
			}
		}
	}
}

// firstSearch returns the first of some executions in which one side stays and the other takes
// values that are no counter's, and the side that stays.
func (s *site) firstSearch() (*execution, int) {
	for i := 0; i+2 < len(s.execs); i++ {
		a, b, c := s.operands(&s.execs[i].seen), s.operands(&s.execs[i+1].seen), s.operands(&s.execs[i+2].seen)
		for key := range 2 {
			if entry := 1 - key; a[key] == b[key] && b[key] == c[key] && a[entry] != b[entry] && b[entry]-a[entry] != c[entry]-b[entry] {
				for i > 0 && s.operands(&s.execs[i-1].seen)[key] == a[key] && s.operands(&s.execs[i-1].seen)[entry] != a[key] {
					i-- // back to where this search began, which any key gets to
				}
				return s.execs[i], key
			}
		}
	}
	return nil, 0
}

func (w *work) walkTable(e *execution, side int) {
	const searchRuns, mostBytes, mostEntries = 48, 4, 256
	var hot []int
	for _, found := range (&bisection{w, []*execution{e}, nil, slices.Clone(w.Input)}).guess(searchRuns / 3) {
		hot = append(hot, found.Start)
	}
	if len(hot) == 0 {
		w.findDependencies([]*execution{e}, min(searchRuns, w.left()/4))
		hot, e.hot = e.hot, nil
	}
	key := e.operands(&e.seen)[side]
	if len(hot) > mostBytes {
		return
	}
	var sources [64]int // by bit of the key: the bit of the input that it comes from plus one, or 0
	var free uint64
	for _, at := range hot {
		for bit := range 8 {
			w.buf = append(w.buf[:0], w.Input...)
			w.buf[at] ^= 1 << bit
			if c := e.find(w.log(w.buf), e.nth); c != nil {
				if change := e.operands(c)[side] ^ key; bits.OnesCount64(change) == 1 {
					sources[bits.TrailingZeros64(change)], free = 8*at+bit+1, free|change
				}
			}
		}
	}
	with := func(value uint64) []byte {
		w.buf = append(w.buf[:0], w.Input...)
		for change := value ^ key; change != 0; change &= change - 1 {
			source := sources[bits.TrailingZeros64(change)] - 1
			w.buf[source/8] ^= 1 << (source % 8)
		}
		return w.buf
	}
	if free == 0 {
		return
	}
	absent := (key | free) ^ free&-free<<1&free // all ones may be the table's end mark
	entries := e.entriesFor(absent, side, w.log(with(absent)))
	for _, entry := range entries[:min(len(entries), mostEntries)] {
		if one := (lookup{e.key, anyExecution, entry}); entry != key && (entry^key)&^free == 0 && w.left() > 0 && !w.cfg.Memory.lookedUp(one) {
			w.cfg.Memory.countLookup(one)
			w.try(with(entry))
		}
	}
}

// entriesFor returns what a log shows the site comparing with a key, without repeats.
func (s *site) entriesFor(key uint64, side int, log []rt.Comparison) (entries []uint64) {
	for i := range log {
		if v := s.operands(&log[i]); log[i].Block == s.key.block && log[i].Site == s.key.number && v[side] == key && !slices.Contains(entries, v[1-side]) {
			entries = append(entries, v[1-side])
		}
	}
	return entries
}
