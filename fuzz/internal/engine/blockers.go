package engine

import (
	"cmp"
	"slices"

	"fgo/analysis"
)

// Blockers returns the blocks whose comparisons a directed turn works on: its frontier
// block, and the nearest others that the seed runs. A frontier block may only test the
// outcome of a comparison just before it, or in a helper.
func (t *Turn) Blockers(p *analysis.Program) []analysis.BlockID {
	const most, stalledAfter, neighbours = 4, 16, 3
	blocks := []analysis.BlockID{t.Frontier.Block}
	if len(p.Blocks[t.Frontier.Block].Compares) == 0 || t.Frontier.Attempts >= stalledAfter {
		blocks = append(blocks, t.NearestComparisons(p, neighbours)...)
	}
	for _, b := range t.Frontier.Others {
		if !slices.Contains(blocks, b) && len(blocks) < most {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// NearestComparisons returns the n blocks of a directed turn's seed that compare
// something and are most relevant to the goal.
func (t *Turn) NearestComparisons(p *analysis.Program, n int) (blocks []analysis.BlockID) {
	for b := range t.Seed.Trace.All() {
		if len(p.Blocks[b].Compares) > 0 {
			blocks = append(blocks, b)
		}
	}
	relevance := t.Frontier.Relevance
	slices.SortStableFunc(blocks, func(a, b analysis.BlockID) int { return cmp.Compare(relevance[a], relevance[b]) })
	return blocks[:min(len(blocks), n)]
}
