package analysis

import (
	"iter"
	"math/bits"
	"slices"
)

// Step is a block that a search of the graph has got to.
//
// Cost counts decisions. A choice between successors and an exception are one
// each. An indirect call counts the bits in the number of its callees, so one
// with many is an unlikely way. A direct call and a jump are free.
type Step struct {
	Block BlockID
	From  BlockID // the block that the search came from; 0 for a start
	Cost  int32
}

// Backward yields, cheapest first, the starts and the blocks from which successors
// and calls lead to one. It goes on past a block only if through reports true; a
// nil through always does. Its time is linear in the edges that it follows.
func (p *Program) Backward(starts []Step, through func(BlockID) bool) iter.Seq[Step] {
	return p.search(starts, through, (*walk).backward, indirectCost)
}

// Forward yields, cheapest first, the starts and the blocks to which they lead.
func (p *Program) Forward(starts []Step) iter.Seq[Step] {
	return p.search(starts, nil, (*walk).forward, indirectCost)
}

// Steps returns, by BlockID, the least number of decisions on a way to a goal
// along successors and calls, or -1 if there is no such way. A choice between
// successors, an exception and an indirect call each count as one decision.
// It takes time linear in the size of the program.
func (p *Program) Steps(goals []BlockID) []int32 {
	steps := slices.Repeat([]int32{-1}, len(p.Blocks))
	for step := range p.search(p.startsAt(goals), nil, (*walk).backward, func(int) int32 { return 1 }) {
		steps[step.Block] = step.Cost
	}
	return steps
}

func (p *Program) startsAt(blocks []BlockID) []Step {
	return convert(p.realBlocks(blocks), func(b BlockID) Step { return Step{Block: b} })
}

func indirectCost(callees int) int32 { return int32(bits.Len(uint(callees))) }

// walk is the state of a search: Dijkstra's algorithm with a bucket for each cost.
type walk struct {
	*narrowGraph
	program  *Program
	callCost func(callees int) int32
	buckets  [][]Step
	done     []uint64 // a bit for each block, and then for each call node
}

func (p *Program) search(starts []Step, through func(BlockID) bool, expand func(*walk, Step), callCost func(int) int32) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		g := p.graph()
		s := &walk{narrowGraph: g, program: p, callCost: callCost, done: make([]uint64, (len(p.Blocks)+g.sites.size())/64+1)}
		for _, start := range starts {
			s.offer(start.Block, 0, start.Cost)
		}
		for cost := 0; cost < len(s.buckets); cost++ {
			for i := 0; i < len(s.buckets[cost]); i++ {
				step := s.buckets[cost][i]
				if !s.first(int(step.Block)) {
					continue
				}
				if !yield(step) {
					return
				}
				if through == nil || through(step.Block) {
					expand(s, step)
				}
			}
			s.buckets[cost] = nil
		}
	}
}

// first marks a node as done, and reports whether it was not.
func (s *walk) first(node int) bool {
	word, bit := &s.done[node/64], uint64(1)<<(node%64)
	was := *word & bit
	*word |= bit
	return was == 0
}

func (s *walk) offer(b, from BlockID, cost int32) {
	if s.done[b/64]>>(b%64)&1 != 0 {
		return
	}
	for int(cost) >= len(s.buckets) {
		s.buckets = append(s.buckets, nil)
	}
	s.buckets[cost] = append(s.buckets[cost], Step{b, from, cost})
}

func (s *walk) branchCost(from, to BlockID) int32 {
	if s.choices[from] || s.program.Blocks[to].LandingPad {
		return 1
	}
	return 0
}

func (s *walk) backward(at Step) {
	p := s.program
	for _, pred := range s.preds.out(int32(at.Block)) {
		s.offer(BlockID(pred), at.Block, at.Cost+s.branchCost(BlockID(pred), at.Block))
	}
	f := p.Blocks[at.Block].Func
	if f == NoFunc || p.Funcs[f].Entry != at.Block {
		return
	}
	for _, site := range s.sites.out(int32(f)) {
		s.offer(BlockID(site), at.Block, at.Cost)
	}
	for _, list := range s.holders.out(int32(f)) {
		if s.first(len(p.Blocks) + int(list)) {
			cost := at.Cost + s.callCost(len(s.lists[int(list)-len(p.Funcs)]))
			for _, site := range s.sites.out(list) {
				s.offer(BlockID(site), at.Block, cost)
			}
		}
	}
}

func (s *walk) forward(at Step) {
	p := s.program
	b := &p.Blocks[at.Block]
	for _, next := range b.Succs {
		s.offer(next, at.Block, at.Cost+s.branchCost(at.Block, next))
	}
	for _, f := range b.Direct {
		s.offer(p.Funcs[f].Entry, at.Block, at.Cost)
	}
	if list := s.listOf[at.Block]; list >= 0 && s.first(len(p.Blocks)+int(list)) {
		for _, f := range b.Indirect {
			s.offer(p.Funcs[f].Entry, at.Block, at.Cost+s.callCost(len(b.Indirect)))
		}
	}
}
