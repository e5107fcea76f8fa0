package analysis

import (
	"math/bits"
	"slices"

	"fgo/internal/sorted"
)

// callWeight is AFLGo's factor from a function's distance to that of a block
// that calls it.
const callWeight = 10

// mostAnchors is how many anchors of one function count singly. The time for that grows
// with their number times the function's size, so more count as 64 groups.
const mostAnchors = 2048

// Aim measures the program against the goal blocks.
//
// A function's distance is the harmonic mean, over the goal functions that it
// can reach, of one more than the number of calls between them. A goal block has
// distance 0, and a block that calls a function with a distance has ten times
// the least such distance. These blocks are anchors. Any other block has the
// harmonic mean, over the anchors of its function that it can reach, of the
// number of edges to the anchor plus the anchor's distance.
//
// No block is dead if there is no goal or if a goal has no route. An unused copy,
// such as inlining leaves behind, does not count: a goal that shares a line with
// a routed one, or is in a function that is inlined into a routed one.
func (p *Program) Aim(goals []BlockID) *Distances {
	goals = p.realBlocks(goals)
	d := &Distances{Funcs: p.funcDistances(goals), Classes: make([]Class, len(p.Blocks))}
	d.Blocks = p.blockDistances(goals, d.Funcs)

	isLive := func(BlockID) bool { return true }
	if p.wide != nil && len(goals) > 0 && p.allRouted(goals) {
		isLive = p.wide.liveness(p, goals)
	}
	for i, distance := range d.Blocks {
		switch {
		case distance != NoDistance:
			d.Classes[i] = Path
		case p.Blocks[i].Func != NoFunc && isLive(BlockID(i)):
			d.Classes[i] = Detour
		}
	}
	return d
}

func (p *Program) allRouted(goals []BlockID) bool {
	routed, scopes := map[[2]int32]bool{}, map[int32]bool{}
	for _, b := range goals {
		if p.Routed(b) {
			for _, l := range p.Blocks[b].Lines {
				routed[[2]int32{l.File, l.Line}] = true
				scopes[l.Scope] = scopes[l.Scope] || l.Scope != p.Funcs[p.Blocks[b].Func].Scope
			}
		}
	}
	isCopy := func(l Line) bool { return routed[[2]int32{l.File, l.Line}] }
	for _, b := range goals {
		if !p.Routed(b) && !scopes[p.Funcs[p.Blocks[b].Func].Scope] && !slices.ContainsFunc(p.Blocks[b].Lines, isCopy) {
			return false
		}
	}
	return true
}

// A harmonicMean accumulates positive values by their reciprocals.
type harmonicMean struct{ count, reciprocals float64 }

func (m harmonicMean) value() float64 {
	if m.count == 0 {
		return NoDistance
	}
	return m.count / m.reciprocals
}

func (p *Program) funcDistances(goals []BlockID) []float64 {
	g := p.graph()
	var targets []int32
	for _, b := range goals {
		targets = append(targets, int32(p.Blocks[b].Func))
	}
	callers := newDigraph(g.sites.size(), func(edge func(from, to int32)) {
		for node := range int32(g.sites.size()) {
			last := NoFunc
			for _, site := range g.sites.out(node) {
				if f := p.Blocks[site].Func; f != last {
					edge(node, int32(f))
					last = f
				}
			}
		}
	})
	means := make([]harmonicMean, len(p.Funcs))
	s := newSweep(len(p.Funcs))
	listSeen := make([]uint64, callers.size())
	for batch := range slices.Chunk(sorted.Set(targets), sweepWidth) {
		clear(listSeen)
		s.run(batch, func(a arrival, hops int) {
			n := float64(bits.OnesCount64(a.sources))
			means[a.node].count += n
			means[a.node].reciprocals += n / float64(1+hops)
			for _, f := range callers.out(a.node) {
				s.offer(f, a.sources)
			}
			for _, list := range g.holders.out(a.node) {
				if sources := a.sources &^ listSeen[list]; sources != 0 {
					listSeen[list] |= sources
					for _, f := range callers.out(list) {
						s.offer(f, sources)
					}
				}
			}
		})
	}
	distances := make([]float64, len(p.Funcs))
	for f, m := range means {
		distances[f] = m.value()
	}
	return distances
}

// anchorDistances returns the distances of the anchors, and NoDistance elsewhere.
func (p *Program) anchorDistances(goals []BlockID, funcs []float64) []float64 {
	g := p.graph()
	distances := slices.Repeat([]float64{NoDistance}, len(p.Blocks))
	lower := func(d *float64, to float64) {
		if to != NoDistance && (*d == NoDistance || to < *d) {
			*d = to
		}
	}
	nearest := append(slices.Clone(funcs), slices.Repeat([]float64{NoDistance}, len(g.lists))...)
	for i, list := range g.lists {
		for _, f := range list {
			lower(&nearest[len(funcs)+i], funcs[f])
		}
	}
	for node, d := range nearest {
		if d != NoDistance {
			for _, site := range g.sites.out(int32(node)) {
				lower(&distances[site], callWeight*d)
			}
		}
	}
	for _, b := range goals {
		distances[b] = 0
	}
	return distances
}

func (p *Program) blockDistances(goals []BlockID, funcs []float64) []float64 {
	g := p.graph()
	distances := p.anchorDistances(goals, funcs)
	s := newSweep(len(p.Blocks))
	var anchors []int32
	var means []harmonicMean
	for id, f := range p.Funcs {
		if funcs[id] == NoDistance {
			continue
		}
		own := distances[f.Entry:][:f.Size]
		anchors = anchors[:0]
		for i, d := range own {
			if d != NoDistance {
				anchors = append(anchors, int32(f.Entry)+int32(i))
			}
		}
		means = append(means[:0], make([]harmonicMean, f.Size)...)
		width := sweepWidth
		if len(anchors) > mostAnchors {
			width = len(anchors)
		}
		for batch := range slices.Chunk(anchors, width) {
			var least [sweepWidth]float64 // of the anchors with each bit
			for i, anchor := range batch {
				if bit := bitOf(i, len(batch)); i == 0 || bit != bitOf(i-1, len(batch)) || distances[anchor] < least[bit] {
					least[bit] = distances[anchor]
				}
			}
			s.run(batch, func(a arrival, hops int) {
				for _, pred := range g.preds.out(a.node) {
					s.offer(pred, a.sources)
				}
				if distances[a.node] != NoDistance {
					return
				}
				m := &means[a.node-int32(f.Entry)]
				for rest := a.sources; rest != 0; rest &= rest - 1 {
					m.count++
					m.reciprocals += 1 / (float64(hops) + least[bits.TrailingZeros64(rest)])
				}
			})
		}
		for i, m := range means {
			if own[i] == NoDistance {
				own[i] = m.value()
			}
		}
	}
	return distances
}
