package explain

import (
	"container/heap"
	"slices"

	"fgo/analysis"
)

// What an edge costs a search. A call counts for more than a branch, as in
// the distances; one that is only a guess, for more than a long way without it.
const (
	branchCost  = 1
	callCost    = 3
	guessedCost = 100
)

// way is a path of blocks that ends at a goal.
type way struct {
	blocks []analysis.BlockID
	// ran says that blocks[0] ran, and no other. If it is false none did, and
	// blocks[0] is the program's entry or the start of code that nothing calls.
	ran bool
}

type edge struct {
	from analysis.BlockID
	cost int32
}

// searcher finds shortest paths backwards, along branches and calls. Starting
// at the goal, it visits only the few blocks that are nearer than the frontier.
type searcher struct {
	program *analysis.Program
	// The edges into block b are edges[first[b]:first[b+1]].
	first []int32
	edges []edge
}

func (s *searcher) eachEdge(visit func(to analysis.BlockID, e edge)) {
	for i := range s.program.Blocks {
		from, b := analysis.BlockID(i), &s.program.Blocks[i]
		for _, to := range b.Succs {
			visit(to, edge{from, branchCost})
		}
		for _, f := range b.Direct {
			visit(s.program.Funcs[f].Entry, edge{from, callCost})
		}
		for _, f := range b.Indirect {
			visit(s.program.Funcs[f].Entry, edge{from, guessedCost + int32(len(b.Indirect))})
		}
	}
}

// guessed reports whether b calls f, one of its callees, only through a pointer.
func guessed(b *analysis.Block, f analysis.FuncID) bool { return !slices.Contains(b.Direct, f) }

func (s *searcher) into(b analysis.BlockID) []edge {
	if s.first == nil {
		s.first = make([]int32, len(s.program.Blocks)+1)
		s.eachEdge(func(to analysis.BlockID, _ edge) { s.first[to+1]++ })
		for i := range s.program.Blocks {
			s.first[i+1] += s.first[i]
		}
		s.edges = make([]edge, s.first[len(s.program.Blocks)])
		free := slices.Clone(s.first)
		s.eachEdge(func(to analysis.BlockID, e edge) {
			s.edges[free[to]] = e
			free[to]++
		})
	}
	return s.edges[s.first[b]:s.first[b+1]]
}

// wayTo returns the way from the frontier of goals to one of them.
func (s *searcher) wayTo(goals []analysis.BlockID, ran func(analysis.BlockID) bool) way {
	blocks, found := s.back(goals, ran, func(analysis.BlockID) bool { return true })
	return way{blocks, found}
}

// wayFromEntry returns a path of blocks that ran, from an entry to b. If the
// graph lacks a call on the way, the path starts after that call.
func (s *searcher) wayFromEntry(b analysis.BlockID, ran func(analysis.BlockID) bool) []analysis.BlockID {
	blocks, _ := s.back([]analysis.BlockID{b}, s.isEntry, ran)
	return blocks
}

func (s *searcher) isEntry(b analysis.BlockID) bool {
	id := s.program.Blocks[b].Func
	f := &s.program.Funcs[id]
	return f.Entry == b && (f.Symbol == "main" || slices.Contains(s.program.Entries, id))
}

// back returns the cheapest path through usable blocks from a wanted one to one
// of ends. If there is none, the path starts at the entry, or failing that at
// the nearest block that has no usable predecessor.
func (s *searcher) back(ends []analysis.BlockID, wanted, usable func(analysis.BlockID) bool) (path []analysis.BlockID, found bool) {
	next := map[analysis.BlockID]analysis.BlockID{} // of each settled block, towards the end; 0 at the end
	var open visits
	for _, b := range ends {
		heap.Push(&open, visit{block: b})
	}
	var start, entry, top analysis.BlockID
	for len(open) > 0 && !found {
		v := heap.Pop(&open).(visit)
		if _, settled := next[v.block]; settled {
			continue
		}
		next[v.block], start, found = v.next, v.block, wanted(v.block)
		if entry == 0 && s.isEntry(v.block) {
			entry = v.block
		}
		isTop := true
		for _, e := range s.into(v.block) {
			if !usable(e.from) {
				continue
			}
			isTop = false
			if _, settled := next[e.from]; !settled {
				heap.Push(&open, visit{e.from, v.block, v.cost + int64(e.cost)})
			}
		}
		if top == 0 && isTop {
			top = v.block
		}
	}
	switch {
	case found:
	case entry != 0:
		start = entry
	case top != 0:
		start = top
	}
	for b := start; b != 0; b = next[b] {
		path = append(path, b)
	}
	return path, found
}

type visit struct {
	block, next analysis.BlockID
	cost        int64
}

// visits is a heap with the cheapest visit on top.
type visits []visit

func (h visits) Len() int      { return len(h) }
func (h visits) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *visits) Push(v any)   { *h = append(*h, v.(visit)) }

func (h visits) Less(i, j int) bool {
	return h[i].cost < h[j].cost || h[i].cost == h[j].cost && h[i].block < h[j].block
}

func (h *visits) Pop() any {
	v := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return v
}
