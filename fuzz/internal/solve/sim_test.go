package solve

import (
	"bytes"
	"encoding/binary"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
	"fgo/rt"
)

// sim runs a program written in Go as the executor runs one written in C. A program
// numbers its comparisons; number n owns the blocks from n*blocksPerSite on.
type sim struct {
	program func(s *sim, in []byte) (won bool)
	graph   analysis.Program
	counts  map[analysis.BlockID]byte
	logged  map[analysis.BlockID]int
	log     []rt.Comparison

	seen  *corpus.Seen
	queue [][]byte
	tried [][]byte
	won   []byte
	runs  int
}

const (
	blocksPerSite = 16
	simBlocks     = 64 * blocksPerSite
	logLimit      = 32
)

func newSim(program func(*sim, []byte) bool) *sim {
	return &sim{program: program, graph: analysis.Program{Blocks: make([]analysis.Block, simBlocks)}, seen: corpus.NewSeen(simBlocks)}
}

func (s *sim) hit(b analysis.BlockID) { s.counts[b] = min(s.counts[b], 254) + 1 }

// record logs the given site of comparison n, and enters it in the graph.
func (s *sim) record(n, site int, c analysis.Compare, size int, left, right []byte) {
	b := analysis.BlockID(n * blocksPerSite)
	if block := &s.graph.Blocks[b]; len(block.Compares) == site {
		block.Compares, block.Succs = append(block.Compares, c), targets(n, 2)
	}
	if s.logged[b]++; s.logged[b] <= logLimit {
		entry := rt.Comparison{Block: uint32(b), Site: uint16(site), Kind: c.Kind, Size: uint8(size)}
		copy(entry.Left[:size], left)
		copy(entry.Right[:size], right)
		s.log = append(s.log, entry)
	}
}

func le(v uint64) []byte { return binary.LittleEndian.AppendUint64(nil, v) }

func targets(n, count int) (list []analysis.BlockID) {
	for i := range count {
		list = append(list, analysis.BlockID(n*blocksPerSite+1+i))
	}
	return list
}

func (s *sim) branch(n int, taken bool) bool {
	if taken {
		s.hit(targets(n, 2)[0])
	} else {
		s.hit(targets(n, 2)[1])
	}
	return taken
}

func (s *sim) compare(n int, kind rt.CompareKind, size int, a uint64, predicate string, b uint64) bool {
	c := analysis.Compare{Kind: kind, Size: uint8(size), Predicate: predicate, Targets: targets(n, 2)}
	if kind == rt.CompareConst {
		c.Values = []uint64{b}
	}
	s.record(n, 0, c, size, le(a), le(b))
	a, b = a<<(64-8*size), b<<(64-8*size)
	return s.branch(n, map[string]bool{"eq": a == b, "ne": a != b, "ult": a < b, "ugt": a > b, "slt": int64(a) < int64(b)}[predicate])
}

// is compares with a constant, and vars two variables.
func (s *sim) is(n, size int, a uint64, predicate string, b uint64) bool {
	return s.compare(n, rt.CompareConst, size, a, predicate, b)
}

func (s *sim) vars(n, size int, a uint64, predicate string, b uint64) bool {
	return s.compare(n, rt.CompareInt, size, a, predicate, b)
}

// both is one branch on two equalities.
func (s *sim) both(n int, a, wantA, b, wantB uint64) bool {
	for site, v := range [][2]uint64{{a, wantA}, {b, wantB}} {
		s.record(n, site, analysis.Compare{Kind: rt.CompareConst, Size: 4, Predicate: "eq", Values: v[1:]}, 4, le(v[0]), le(v[1]))
	}
	return s.branch(n, a == wantA && b == wantB)
}

// choose is a switch. It returns the index of the case, or their number for the default.
func (s *sim) choose(n int, v uint64, cases ...uint64) (i int) {
	all := targets(n, len(cases)+1)
	s.record(n, 0, analysis.Compare{Kind: rt.CompareSwitch, Size: 4, Values: cases, Targets: all}, 4, le(v), nil)
	for i < len(cases) && cases[i] != v {
		i++
	}
	s.hit(all[i])
	return i
}

func (s *sim) memcmp(n int, a []byte, constant string) bool {
	a = append(bytes.Clone(a), make([]byte, len(constant))...)[:len(constant)]
	s.record(n, 0, analysis.Compare{Kind: rt.CompareMem, Token: []byte(constant)}, min(len(a), 32), a, []byte(constant))
	return s.branch(n, string(a) == constant)
}

func (s *sim) strcmp(n int, a []byte, b string) bool {
	a, _, _ = bytes.Cut(a, []byte{0})
	s.record(n, 0, analysis.Compare{Kind: rt.CompareStr}, 32, a, []byte(b))
	return s.branch(n, string(a) == b)
}

// execute returns the counters of a run.
func (s *sim) execute(in []byte) (counters []byte, won bool) {
	s.counts, s.logged, s.log = map[analysis.BlockID]byte{}, map[analysis.BlockID]int{}, nil
	won = s.program(s, bytes.Clone(in))
	counters = make([]byte, simBlocks)
	for b, n := range s.counts {
		counters[b] = n
	}
	return counters, won
}

// keep runs an input as the campaign does.
func (s *sim) keep(in []byte) bool {
	counters, won := s.execute(in)
	if won {
		s.won = append([]byte{}, in...)
	}
	if s.seen.Add(counters) != corpus.NoNews {
		s.queue = append(s.queue, bytes.Clone(in))
	}
	return !won
}

func (s *sim) runner(seed []byte) Runner {
	counters, _ := s.execute(seed)
	path := corpus.Hash(counters)
	return Runner{
		Log: func(in []byte) []rt.Comparison {
			s.runs++
			s.execute(in)
			return s.log
		},
		Same: func(in []byte) bool {
			s.runs++
			counters, _ := s.execute(in)
			return corpus.Hash(counters) == path
		},
		Try: func(in []byte) bool {
			s.runs++
			s.tried = append(s.tried, bytes.Clone(in))
			return s.keep(in)
		},
	}
}

type method func(*Solver, Job, Runner) Result

// campaign applies a method once to each seed that it finds, with no other mutation.
func (s *sim) campaign(m method, randomSeed uint64, seed []byte, budget int) {
	solver := New(rng.New(randomSeed), Config{Program: &s.graph, MaxLen: 8192})
	s.keep(seed)
	for i := 0; i < len(s.queue) && s.won == nil; i++ {
		m(solver, Job{Input: s.queue[i], Budget: budget, Covered: s.seen.Covered}, s.runner(s.queue[i]))
	}
}

// u reads a little-endian and be a big-endian field. Bytes past the end are zeros.
func u(in []byte, at, width int) uint64 { return mutate.Load(padded(in, at, width), false) }

func be(in []byte, at, width int) uint64 { return mutate.Load(padded(in, at, width), true) }

func padded(in []byte, at, width int) []byte {
	field := make([]byte, width)
	copy(field, in[min(at, len(in)):])
	return field
}
