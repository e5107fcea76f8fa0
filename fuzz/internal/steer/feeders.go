package steer

import (
	"slices"

	"fgo/analysis"
)

// feeding is what a stalled frontier block waits for: a value that other code must store first.
type feeding struct {
	ways   []analysis.BlockID // its successors and callees' entries that lead on
	stores []analysis.BlockID
	needed bool // they are all sure to turn it, so nothing else is likely to
	// approach has the seeds that make a store which is sure to turn it, and never get to it. It may be nil.
	approach *approach
}

// feed looks, once a frontier block has had a turn, for the stores that could turn its
// branch, or at a goal for those of the values that it uses. They are then steered for as if they lay just before it.
func (g *group) feed(f *frontier, gs *goals, useful func(analysis.BlockID) bool) {
	const stalledAfter, most = 1, 8
	if f.turns != stalledAfter {
		return
	}
	if f.goal {
		stores := gs.program.Suppliers([]analysis.BlockID{f.block}, max(4*most/len(g.places), 2))
		if f.feeding.stores = slices.DeleteFunc(stores, func(b analysis.BlockID) bool { return !useful(b) }); len(f.feeding.stores) > 0 {
			g.stale, g.relevance, g.seeds = true, nil, nil
		}
		return
	}
	ways := slices.DeleteFunc(gs.waysOn(f.block), func(b analysis.BlockID) bool { return !g.ahead[b] || gs.ran(b) })
	feeders := gs.program.Feeders(f.block, func(b analysis.BlockID) bool { return slices.Contains(ways, b) })
	feeders = slices.DeleteFunc(feeders, func(store analysis.Feeder) bool { return !useful(store.Block) })
	if len(feeders) > most { // what is stored in many places says little
		feeders = slices.DeleteFunc(feeders, func(store analysis.Feeder) bool { return !store.Sure })
	}
	if len(ways) == 0 || len(feeders) == 0 || len(feeders) > 2*most {
		return
	}
	f.feeding.ways = ways
	var sure []analysis.BlockID
	for _, store := range feeders {
		if f.feeding.stores = append(f.feeding.stores, store.Block); store.Sure {
			sure = append(sure, store.Block)
		}
	}
	if f.feeding.needed = len(sure) == len(feeders); len(sure) > 0 {
		f.feeding.approach = newApproach(gs.program, [][]analysis.BlockID{{f.block}}, sure)
	}
	g.stale, g.relevance, g.seeds = true, nil, nil
}

// waits reports whether the block needs a store that no seed makes.
func (f *feeding) waits(gs *goals) bool { return f.needed && !slices.ContainsFunc(f.stores, gs.ran) }

func (gs *goals) waysOn(b analysis.BlockID) []analysis.BlockID {
	ways := slices.Clone(gs.program.Blocks[b].Succs)
	for _, callee := range gs.program.Blocks[b].Indirect {
		ways = append(ways, gs.program.Funcs[callee].Entry)
	}
	return ways
}

// feeders returns the stores that the frontier still waits for, each with the block that it feeds.
func (g *group) feeders(gs *goals) (starts []analysis.Step) {
	const detour = 1 // decisions that a store counts as farther than its branch
	for _, f := range g.frontiers {
		if !slices.ContainsFunc(f.feeding.ways, gs.ran) {
			for _, store := range f.feeding.stores {
				starts = append(starts, analysis.Step{Block: store, From: f.block, Cost: int32(f.steps + detour)})
			}
		}
	}
	return starts
}
