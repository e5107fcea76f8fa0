package solve

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/rt"
)

// noBlock stands for an unknown successor. Slot 0 is always padding.
const noBlock analysis.BlockID = 0

type siteKey struct {
	block  uint32
	number uint16
}

type site struct {
	analysis.Compare
	key      siteKey
	priority int
	rank     int  // 1 for the sites of the first priority, and so on
	settled  bool // both outcomes are covered, but it may be looking through a table
	execs    []*execution
	cursor   int // executions met so far in the log being read
	tried    bool
	attempts int // earlier jobs that spent runs on it
}

// execution is the nth run of a site, as several inputs showed it. An input that did
// not get there counts as showing what the original did.
type execution struct {
	*site
	nth     int
	seen    rt.Comparison
	colored rt.Comparison
	longer  [2]uint64 // integer operands when the input has lengthProbe more bytes
	hot     []int     // if not nil, the only offsets that the operands depend on
	skip    bool
}

// lookup is an entry of a table that a site compares with.
type lookup struct {
	siteKey
	nth   int
	value uint64
}

func (s *site) isInteger() bool { return s.Kind <= rt.CompareSwitch }

func (s *site) isEquality() bool { return s.Predicate == "eq" || s.Predicate == "ne" }

// isLookup reports whether the site tests two variables for equality, as a search of
// a table or a hand-written strcmp does.
func (s *site) isLookup() bool { return s.Kind == rt.CompareInt && s.isEquality() }

// size returns the bytes of an integer operand.
func (s *site) size() int { return min(max(int(s.Size), 1), 8) }

func (s *site) successor(i int) analysis.BlockID {
	if i < len(s.Targets) {
		return s.Targets[i]
	}
	return noBlock
}

func (s *site) operands(c *rt.Comparison) [2]uint64 {
	m := mask(s.size())
	return [2]uint64{binary.LittleEndian.Uint64(c.Left[:]) & m, binary.LittleEndian.Uint64(c.Right[:]) & m}
}

func (s *site) isSigned() bool { return strings.HasPrefix(s.Predicate, "s") }

// holds evaluates the predicate. An unknown one counts as equality.
func (s *site) holds(v [2]uint64) bool {
	order := cmp.Compare(v[0], v[1])
	if s.isSigned() {
		order = cmp.Compare(signed(v[0], s.size()), signed(v[1], s.size()))
	}
	switch strings.TrimLeft(s.Predicate, "su") {
	case "ne":
		return order != 0
	case "lt":
		return order < 0
	case "le":
		return order <= 0
	case "gt":
		return order > 0
	case "ge":
		return order >= 0
	}
	return order == 0
}

// otherTarget returns the successor of a two-way branch that these operands do not take.
func (s *site) otherTarget(v [2]uint64) analysis.BlockID {
	if s.holds(v) {
		return s.successor(1)
	}
	return s.successor(0)
}

// siteTable holds the sites of one job, and knows what is wanted of each.
type siteTable struct {
	program   *analysis.Program
	memory    *Memory
	priority  func(analysis.BlockID) int  // Job.Priority
	isCovered func(analysis.BlockID) bool // Job.Covered

	list  []*site           // those with an outcome of interest, by priority
	byKey map[siteKey]*site // nil for the others
}

func (t *siteTable) covered(block analysis.BlockID) bool {
	return block != noBlock && t.isCovered != nil && t.isCovered(block)
}

// read keeps the executions of the original's log that are worth working on.
func (t *siteTable) read(log []rt.Comparison) {
	for i := range log {
		key := siteKey{log[i].Block, log[i].Site}
		s, known := t.byKey[key]
		if !known {
			s = t.newSite(key, &log[i])
			if t.byKey[key] = s; s != nil {
				t.list = append(t.list, s)
			}
		}
		if s != nil {
			s.execs = append(s.execs, &execution{site: s, nth: len(s.execs), seen: log[i], colored: log[i], longer: s.operands(&log[i])})
		}
	}
	slices.SortStableFunc(t.list, func(a, b *site) int { return cmp.Compare(a.priority, b.priority) })
	rank := 0
	for i, s := range t.list {
		if i == 0 || s.priority != t.list[i-1].priority {
			rank++
		}
		s.rank = rank
	}
}

// newSite returns nil for a site that is of no interest. The program can overwrite
// the log, so the key may name no site at all.
func (t *siteTable) newSite(key siteKey, c *rt.Comparison) *site {
	blocks := t.program.Blocks
	if key.number&rt.MarginSite != 0 {
		return marginSite(key, c)
	}
	if int(key.block) >= len(blocks) || int(key.number) >= len(blocks[key.block].Compares) {
		return nil
	}
	s := site{Compare: blocks[key.block].Compares[key.number], key: key}
	outcomes := s.Targets
	if !s.isInteger() { // a call has no targets, but mostly decides its block's branch
		outcomes = blocks[key.block].Succs
	}
	s.settled = len(outcomes) > 1 && !slices.ContainsFunc(outcomes, func(b analysis.BlockID) bool { return !t.covered(b) })
	if s.settled && s.isInteger() && !s.isLookup() {
		return nil
	}
	if t.priority != nil {
		if s.priority = t.priority(analysis.BlockID(key.block)); s.priority < 0 {
			return nil
		}
	}
	s.attempts = t.memory.attemptsAt(key)
	return new(s)
}

// marginSite returns the comparison that a margin stands for, which goes wrong if it holds.
func marginSite(key siteKey, c *rt.Comparison) *site {
	s := &site{Compare: analysis.Compare{Kind: rt.CompareInt, Size: c.Size, Predicate: "ugt"}, key: key}
	if c.Kind == rt.CompareConst {
		s.Kind, s.Predicate = c.Kind, "eq"
	}
	return s
}

// pair calls f for each entry of another input's log that has an execution in the original's.
func (t *siteTable) pair(log []rt.Comparison, f func(e *execution, c *rt.Comparison)) {
	for _, s := range t.list {
		s.cursor = 0
	}
	for i := range log {
		if s := t.byKey[siteKey{log[i].Block, log[i].Site}]; s != nil && s.cursor < len(s.execs) {
			f(s.execs[s.cursor], &log[i])
			s.cursor++
		}
	}
}

// find returns the nth execution of the site in a log, or nil.
func (s *site) find(log []rt.Comparison, nth int) *rt.Comparison {
	for i := range log {
		if log[i].Block == s.key.block && log[i].Site == s.key.number {
			if nth == 0 {
				return &log[i]
			}
			nth--
		}
	}
	return nil
}

// wish is a value that would send an execution to a target.
type wish struct {
	value  uint64
	target analysis.BlockID
	doubt  int
}

// wishes returns the values for one integer operand that lead to a target of interest.
func (t *siteTable) wishes(e *execution, side int) []wish {
	v := e.operands(&e.seen)
	switch {
	case side == 1 && e.Kind != rt.CompareInt:
		return nil
	case e.Kind == rt.CompareSwitch:
		return t.caseWishes(e.site, v[0])
	case e.settled:
		return t.lookupWish(e, v[side], v[1-side])
	case t.covered(e.otherTarget(v)):
		return nil
	}
	var list []wish
	for _, delta := range []uint64{0, 1, ^uint64(0)} {
		changed := v
		changed[side] = (v[1-side] + delta) & mask(e.size())
		if changed != v && (e.Predicate == "" || e.holds(changed) != e.holds(v)) {
			list = append(list, wish{changed[side], e.otherTarget(v), 1 + 3*len(list)})
		}
	}
	return list
}

func (t *siteTable) caseWishes(s *site, current uint64) (list []wish) {
	sharing := map[analysis.BlockID]int{}
	cases := make(map[uint64]bool, len(s.Values))
	for i, value := range s.Values {
		value &= mask(s.size())
		cases[value] = true
		if target := s.successor(i); value != current && !t.covered(target) {
			list = append(list, wish{value, target, 1 + sharing[target]})
			if target != noBlock {
				sharing[target]++
			}
		}
	}
	if target := s.successor(len(s.Values)); cases[current] && !t.covered(target) {
		value := current
		for cases[value] {
			value++
		}
		list = append(list, wish{value & mask(s.size()), target, 1})
	}
	return list
}

// lookupDoubt is that of an entry of a table whose search has both outcomes covered.
const lookupDoubt = 4

func (t *siteTable) lookupWish(e *execution, current, entry uint64) []wish {
	if current == entry || t.lookedUp(e, entry) {
		return nil
	}
	return []wish{{entry, noBlock, lookupDoubt}}
}

func (t *siteTable) lookedUp(e *execution, entry uint64) bool {
	return t.memory.lookedUp(lookup{e.key, e.nth, entry})
}
