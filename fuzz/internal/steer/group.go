package steer

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

// A group's places share maxFrontier blocks, the nearest, but each has minFrontier.
const maxFrontier, minFrontier = 48, 4

// far is the relevance of a block that has none. Larger costs count as far-1.
const far = 255

// group is some places of one kind that are steered for together.
type group struct {
	key    int
	kind   kind
	places []Place

	stale      bool        // the next three are out of date
	ahead      []bool      // by block: it lies between the frontier and a place, both included
	frontiers  []*frontier // nearest first
	frontierAt map[analysis.BlockID]*frontier

	relevance []uint8 // by block; nil until a turn needs it
	seeds     []uint8 // by seed: the best relevance among its new blocks

	approach *approach // nil until a turn needs it

	served  float64       // the time that it has had, over its weight
	direct  time.Duration // that its frontier has had while it was reached
	stalled time.Duration // spent since a new block ahead last ran
}

type frontier struct {
	block   analysis.BlockID
	steps   int
	goal    bool
	origin  int32 // the place that it is nearest to
	spent   time.Duration
	owed    time.Duration // to brief turns, for what long ones have taken
	turns   int
	closest int32 // the seed that a feedback last found Closest here
	seeds   shortlist
	feeding feeding
}

func (g *group) setPlaces(k kind, places []Place, blocks int) {
	g.kind = k
	if g.ahead == nil {
		g.ahead = make([]bool, blocks)
	}
	if !slices.EqualFunc(g.places, places, func(a, b Place) bool { return a.ID == b.ID && slices.Equal(a.Blocks, b.Blocks) }) {
		g.places, g.stale, g.relevance, g.seeds, g.approach = places, true, nil, nil, nil
	}
}

func (g *group) starts() (starts []analysis.Step) {
	for _, p := range g.places {
		starts = append(starts, stepsAt(p.Blocks)...)
	}
	return starts
}

// survey finds the frontier, by searching back through code that has not run: from the
// places, and from the stores that the last frontier waits for.
func (g *group) survey(gs *goals) {
	starts := slices.DeleteFunc(g.feeders(gs), func(store analysis.Step) bool { return gs.ran(store.Block) })
	for _, store := range starts {
		gs.origins[store.Block] = min(g.frontierAt[store.From].origin, int32(len(g.places)-1))
	}
	for i, p := range slices.Backward(g.places) {
		for _, b := range p.Blocks {
			gs.origins[b] = int32(i)
		}
	}
	old, taken := g.frontierAt, make([]int, len(g.places))
	g.frontiers, g.frontierAt, g.stale = nil, map[analysis.BlockID]*frontier{}, false
	clear(g.ahead)
	for step := range gs.program.Backward(append(g.starts(), starts...), func(b analysis.BlockID) bool { return !gs.ran(b) }) {
		b := step.Block
		if g.ahead[b] = true; step.From != 0 {
			gs.origins[b] = gs.origins[step.From]
		}
		if !gs.ran(b) || taken[gs.origins[b]] == max(maxFrontier/len(g.places), minFrontier) {
			continue
		}
		taken[gs.origins[b]]++
		f := cmp.Or(old[b], &frontier{block: b, closest: corpus.NoParent})
		f.steps, f.goal, f.origin = min(int(step.Cost), far-1), step.From == 0, gs.origins[b]
		g.frontiers, g.frontierAt[b] = append(g.frontiers, f), f
	}
}

// nextFrontier weighs blocks by a power of their steps, not an exponential, so that a
// near one which cannot be passed leaves time for a far one that can.
func (g *group) nextFrontier(gs *goals) (best *frontier) {
	var least float64
	for _, f := range g.frontiers {
		weight := 1 / float64((1+f.steps)*(1+f.steps))
		if f.feeding.waits(gs) {
			weight /= 8
		}
		if b := behind(f.spent, weight); best == nil || b < least {
			best, least = f, b
		}
	}
	return best
}

// rate brings the relevance of blocks and seeds up to date.
func (g *group) rate(gs *goals, entries []entry) {
	if g.relevance == nil {
		g.relevance = relevance(gs.program, append(g.starts(), g.feeders(gs)...))
	}
	for _, e := range entries[len(g.seeds):] {
		best := uint8(far)
		for _, b := range e.newBlocks {
			best = min(best, g.relevance[b])
		}
		g.seeds = append(g.seeds, best)
	}
}

// relevance gives each block the decisions between it and the goals: forward
// for a block that leads there, and otherwise back to one that does. So a helper
// of code near a goal is near, and what only follows a wrong turn is far.
func relevance(p *analysis.Program, goals []analysis.Step) []uint8 {
	return costsOf(p, p.Forward(slices.Collect(p.Backward(goals, nil))))
}

// costsOf gives each block its cost in a search, or far if the search misses it.
func costsOf(p *analysis.Program, search iter.Seq[analysis.Step]) []uint8 {
	costs := bytes.Repeat([]byte{far}, len(p.Blocks))
	for step := range search {
		costs[step.Block] = uint8(min(step.Cost, far-1))
	}
	return costs
}
