package steer

import (
	"math/bits"

	"fgo/analysis"
)

// edge leads to a block, at the cost of so many decisions.
type edge struct {
	block analysis.BlockID
	cost  int32
}

// graph is the program's successor and call edges.
type graph struct {
	program *analysis.Program
	starts  []int32 // by block: where its entries of into begin
	into    []edge
}

// onward visits the edges that leave a block. A guessed callee costs more the
// more guesses there are.
func (g *graph) onward(id analysis.BlockID, visit func(edge)) {
	b := &g.program.Blocks[id]
	choices := 0
	for _, next := range b.Succs {
		if !g.program.Blocks[next].LandingPad {
			choices++
		}
	}
	for _, next := range b.Succs {
		cost := int32(0)
		if choices > 1 || g.program.Blocks[next].LandingPad {
			cost = 1
		}
		visit(edge{next, cost})
	}
	for _, f := range b.Direct {
		visit(edge{g.program.Funcs[f].Entry, 0})
	}
	for _, f := range b.Indirect {
		visit(edge{g.program.Funcs[f].Entry, int32(bits.Len(uint(len(b.Indirect))))})
	}
}

// backward visits the edges that enter a block, with their source as the block.
func (g *graph) backward(id analysis.BlockID, visit func(edge)) {
	if g.starts == nil {
		g.reverse()
	}
	for _, e := range g.into[g.starts[id]:g.starts[id+1]] {
		visit(e)
	}
}

func (g *graph) reverse() {
	n := analysis.BlockID(len(g.program.Blocks))
	g.starts = make([]int32, n+1)
	for b := range n {
		g.onward(b, func(e edge) { g.starts[e.block]++ })
	}
	for b := range n {
		g.starts[b+1] += g.starts[b]
	}
	g.into = make([]edge, g.starts[n])
	for b := range n {
		g.onward(b, func(e edge) {
			g.starts[e.block]--
			g.into[g.starts[e.block]] = edge{b, e.cost}
		})
	}
}

// far is the cost of what a search did not get to. Larger costs count as far-1.
const far = 255

// search lowers each block's cost to that of the cheapest way from a start,
// following the edges that next visits. It returns the blocks that it got to.
func search(costs []uint8, starts []edge, next func(analysis.BlockID, func(edge))) (reached []analysis.BlockID) {
	var levels [far][]analysis.BlockID
	var level int32
	relax := func(e edge) {
		if cost := uint8(min(level+e.cost, far-1)); cost < costs[e.block] {
			costs[e.block] = cost
			levels[cost] = append(levels[cost], e.block)
		}
	}
	for _, start := range starts {
		relax(start)
	}
	for ; level < far; level++ {
		for i := 0; i < len(levels[level]); i++ {
			if b := levels[level][i]; int32(costs[b]) == level {
				reached = append(reached, b)
				next(b, relax)
			}
		}
	}
	return reached
}

func allFar(n int) []uint8 {
	costs := make([]uint8, n)
	for i := range costs {
		costs[i] = far
	}
	return costs
}

// relevance gives each block the decisions between it and the goals: forward
// for a block that leads there, and otherwise back to one that does. So a helper
// of code near a goal is near, and what only follows a wrong turn is far.
func (g *graph) relevance(goals []analysis.BlockID) []uint8 {
	var starts []edge
	for _, b := range goals {
		starts = append(starts, edge{b, 0})
	}
	toGoal := allFar(len(g.program.Blocks))
	route := search(toGoal, starts, g.backward)
	starts = starts[:0]
	for _, b := range route {
		starts = append(starts, edge{b, int32(toGoal[b])})
	}
	costs := allFar(len(toGoal))
	search(costs, starts, g.onward)
	return costs
}
