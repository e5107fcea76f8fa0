package analysis

import (
	"slices"

	"fgo/internal/sorted"
)

// A narrowGraph indexes the successors and the narrow call edges. Each list of
// indirect callees is a node of its own, so that n calls with the same m callees
// cost n+m edges. Its call nodes are the functions and then those lists.
type narrowGraph struct {
	lists   [][]FuncID
	listOf  []int32 // by block: the call node of its Indirect list, or -1
	preds   digraph // block to the blocks before it
	sites   digraph // call node to the blocks that call it
	holders digraph // function to the lists that hold it
	choices []bool  // by block: it has more than one successor besides landing pads

	routed   []bool    // by block
	calledAt []BlockID // by function: the call on its shortest route, or noBlock
}

const noBlock BlockID = -1

func (p *Program) graph() *narrowGraph {
	p.narrowOnce.Do(func() {
		p.narrow = newNarrowGraph(p)
		p.narrow.findRoutes(p)
	})
	return p.narrow
}

// A listKey identifies a shared list without reading it.
type listKey struct {
	first  *FuncID
	length int
}

func keyOf(list []FuncID) listKey {
	if len(list) == 0 {
		return listKey{}
	}
	return listKey{&list[0], len(list)}
}

func newNarrowGraph(p *Program) *narrowGraph {
	g := &narrowGraph{listOf: make([]int32, len(p.Blocks)), choices: make([]bool, len(p.Blocks))}
	nodes := map[listKey]int32{}
	for i := range p.Blocks {
		b := &p.Blocks[i]
		g.choices[i], g.listOf[i] = p.hasChoice(b), -1
		if len(b.Indirect) == 0 {
			continue
		}
		node, ok := nodes[keyOf(b.Indirect)]
		if !ok {
			node = int32(len(p.Funcs) + len(g.lists))
			nodes[keyOf(b.Indirect)] = node
			g.lists = append(g.lists, b.Indirect)
		}
		g.listOf[i] = node
	}
	g.preds = newDigraph(len(p.Blocks), func(edge func(from, to int32)) {
		for i := range p.Blocks {
			for _, s := range p.Blocks[i].Succs {
				edge(int32(s), int32(i))
			}
		}
	})
	g.sites = newDigraph(len(p.Funcs)+len(g.lists), func(edge func(from, to int32)) {
		for i := range p.Blocks {
			for _, f := range p.Blocks[i].Direct {
				edge(int32(f), int32(i))
			}
			if g.listOf[i] >= 0 {
				edge(g.listOf[i], int32(i))
			}
		}
	})
	g.holders = newDigraph(len(p.Funcs), func(edge func(from, to int32)) {
		for i, list := range g.lists {
			for _, f := range list {
				edge(int32(f), int32(len(p.Funcs)+i))
			}
		}
	})
	return g
}

func (p *Program) hasChoice(b *Block) bool {
	first := noBlock
	for _, s := range b.Succs {
		switch {
		case p.Blocks[s].LandingPad:
		case first == noBlock:
			first = s
		case s != first:
			return true
		}
	}
	return false
}

// realBlocks returns the distinct goals that are blocks of p, in order.
func (p *Program) realBlocks(goals []BlockID) []BlockID {
	return sorted.Set(slices.DeleteFunc(slices.Clone(goals), func(b BlockID) bool {
		return b < 0 || int(b) >= len(p.Blocks) || p.Blocks[b].Func == NoFunc
	}))
}
