package steer

import (
	"cmp"
	"maps"
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

// Place is somewhere to get to, or to stay at once it has run.
type Place struct {
	ID       int // stays the same from one list of places to the next; waypoints' rise in the order of a run
	Blocks   []analysis.BlockID
	Calls    [][]analysis.BlockID // those that it must be reached through, outermost first
	Waypoint bool                 // it is only on the way, and of no more interest once it has run
}

// kind sorts places, so that those of one kind cannot crowd out those of another.
type kind int

const (
	unreached kind = iota
	reached
	waypoint
	kinds
)

// maxGroups of each kind bounds the searches of the graph. More places share groups.
const maxGroups = 12

// goals keeps the places in groups, and each group's frontier up to date with the seeds.
type goals struct {
	program   *analysis.Program
	first     []int32 // by block: the first seed that ran it, plus one
	places    []Place
	ids       int                        // the highest ID that a place has had, plus one
	isPlace   map[analysis.BlockID]bool  // blocks of places
	waypoints map[analysis.BlockID][]int // the waypoints that a block belongs to
	groups    []*group                   // by kind, and then by their places' IDs
	regroup   bool                       // a place has changed its kind, or the list has changed

	runners    map[analysis.BlockID][]int32 // for each frontier block, the seeds that run it
	isFrontier []bool                       // by block: runners has it
	origins    []int32                      // by block; scratch space of group.survey
}

func newGoals(p *analysis.Program) goals {
	n := len(p.Blocks)
	return goals{program: p, first: make([]int32, n), isFrontier: make([]bool, n), origins: make([]int32, n),
		runners: map[analysis.BlockID][]int32{}}
}

func (gs *goals) ran(b analysis.BlockID) bool { return gs.first[b] != 0 }

func (gs *goals) isAhead(b analysis.BlockID) bool {
	return slices.ContainsFunc(gs.groups, func(g *group) bool { return g.ahead[b] })
}

// aim replaces the places, and reports whether the waypoints have changed.
func (gs *goals) aim(places []Place) bool {
	old := gs.waypoints
	gs.places, gs.regroup = places, true
	gs.isPlace, gs.waypoints = map[analysis.BlockID]bool{}, map[analysis.BlockID][]int{}
	for _, p := range places {
		gs.ids = max(gs.ids, p.ID+1)
		for _, b := range slices.Concat(slices.Concat(p.Calls...), p.Blocks) {
			if gs.isPlace[b] = true; p.Waypoint {
				gs.waypoints[b] = append(gs.waypoints[b], p.ID)
			}
		}
	}
	return !maps.EqualFunc(old, gs.waypoints, slices.Equal)
}

// add takes in a seed, and returns the blocks that it is the first to run.
func (gs *goals) add(seed *corpus.Seed) (newBlocks []analysis.BlockID) {
	for b := range seed.Trace.All() {
		if gs.isFrontier[b] {
			gs.runners[b] = append(gs.runners[b], int32(seed.ID))
		} else if !gs.ran(b) {
			gs.first[b], newBlocks = int32(seed.ID)+1, append(newBlocks, b)
			gs.regroup = gs.regroup || gs.isPlace[b]
		}
	}
	for _, g := range gs.groups {
		if slices.ContainsFunc(newBlocks, func(b analysis.BlockID) bool { return g.ahead[b] }) {
			g.stalled, g.stale = 0, true
		}
	}
	return newBlocks
}

func (gs *goals) countWaypoints(seed *corpus.Seed) uint8 {
	if len(gs.waypoints) == 0 {
		return 0
	}
	met := map[int]bool{}
	for b := range seed.Trace.All() {
		for _, id := range gs.waypoints[b] {
			met[id] = true
		}
	}
	return uint8(min(len(met), mostWaypoints))
}

// refresh does the work that new seeds and new places have made due.
func (gs *goals) refresh(entries []entry) {
	changed := gs.regroup
	if gs.regroup {
		gs.formGroups()
	}
	for _, g := range gs.groups {
		if g.stale {
			g.survey(gs)
			changed = true
		}
	}
	if changed {
		gs.findRunners(entries)
	}
}

// formGroups puts each place in a group. Its ID decides which, so a place that comes
// or goes leaves the other groups as they are.
func (gs *goals) formGroups() {
	var byKind [kinds][]Place
	for _, p := range gs.places {
		if at := slices.IndexFunc(p.Calls, func(call []analysis.BlockID) bool { return !slices.ContainsFunc(call, gs.ran) }); at >= 0 {
			p.Blocks = p.Calls[at] // to get to the place in another way is no progress
		}
		switch ran := slices.ContainsFunc(p.Blocks, gs.ran); {
		case p.Waypoint && !ran:
			byKind[waypoint] = append(byKind[waypoint], p)
		case p.Waypoint:
		case ran:
			byKind[reached] = append(byKind[reached], p)
		default:
			byKind[unreached] = append(byKind[unreached], p)
		}
	}
	old, start := gs.groups, 0.0
	if g, _ := gs.nextGroup(); g != nil {
		start = g.served // a new group has no arrears to claim
	}
	gs.groups, gs.regroup = nil, false
	for k, places := range byKind {
		keyOf := func(p Place) int { return p.ID }
		if len(places) > maxGroups {
			keyOf = func(p Place) int { return -1 - k*maxGroups - p.ID*maxGroups/gs.ids }
		}
		slices.SortFunc(places, func(a, b Place) int { return cmp.Compare(a.ID, b.ID) })
		for len(places) > 0 {
			key, n := keyOf(places[0]), 1
			for n < len(places) && keyOf(places[n]) == key {
				n++
			}
			g := &group{key: key, served: start}
			if at := slices.IndexFunc(old, func(o *group) bool { return o.key == key }); at >= 0 {
				g = old[at]
			}
			g.setPlaces(kind(k), places[:n], len(gs.first))
			gs.groups, places = append(gs.groups, g), places[n:]
		}
	}
}

// findRunners lists the seeds of the blocks that have joined a frontier, in one pass
// over the traces, and forgets those of the blocks that have left.
func (gs *goals) findRunners(entries []entry) {
	old, from := gs.runners, len(entries)
	for b := range old {
		gs.isFrontier[b] = false
	}
	gs.runners = map[analysis.BlockID][]int32{}
	for _, g := range gs.groups {
		for _, f := range g.frontiers {
			if gs.runners[f.block] = old[f.block]; old[f.block] == nil {
				gs.isFrontier[f.block], from = true, min(from, int(gs.first[f.block]-1))
			}
		}
	}
	for _, e := range entries[from:] {
		for b := range e.seed.Trace.All() {
			if gs.isFrontier[b] {
				gs.runners[b] = append(gs.runners[b], int32(e.seed.ID))
			}
		}
	}
	for b := range gs.runners {
		gs.isFrontier[b] = true
	}
}

// nextGroup returns the group whose turn it is, if any, and its weight.
//
// Groups of goals share the time evenly, but those that are not reached keep a quarter
// of it however many are. Waypoints come in their order: the first that has not run
// counts as a goal, and the later ones ever less, so that one which cannot run does not
// hold up the rest.
func (gs *goals) nextGroup() (best *group, weight float64) {
	const reachedPerUnreached = 3
	var count [kinds]float64
	var rank float64 // of the best, within its kind
	for _, g := range gs.groups {
		if len(g.frontiers) > 0 {
			if count[g.kind]++; best == nil || g.served < best.served {
				best, rank = g, count[g.kind]
			}
		}
	}
	switch {
	case best != nil && best.kind == waypoint:
		return best, 1 / (rank * rank)
	case best != nil && best.kind == reached && count[unreached] > 0:
		return best, min(1, reachedPerUnreached*count[unreached]/count[reached])
	}
	return best, 1
}

// group returns the group with a key, or nil if there is none such any more.
func (gs *goals) group(key int) *group {
	if at := slices.IndexFunc(gs.groups, func(g *group) bool { return g.key == key }); at >= 0 {
		return gs.groups[at]
	}
	return nil
}

// frontiersOf returns the blocks of a group's frontier that a seed runs, nearest first.
func (gs *goals) frontiersOf(g *group, seed *corpus.Seed) (blocks []analysis.BlockID) {
	for b := range seed.Trace.All() {
		if gs.isFrontier[b] && g.ahead[b] && g.frontierAt[b] != nil {
			blocks = append(blocks, b)
		}
	}
	slices.SortStableFunc(blocks, func(a, b analysis.BlockID) int { return cmp.Compare(g.frontierAt[a].steps, g.frontierAt[b].steps) })
	return blocks
}
