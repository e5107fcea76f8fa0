package engine

import (
	"cmp"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/layer"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/schedule"
)

// Turn is one visit to a seed. Each part may leave something in it for the later ones.
type Turn struct {
	schedule.Turn
	Data      []byte        // the seed's bytes, or the contents of Layer
	Layer     *layer.Layer  // the stream of the seed that the turn's inputs go into, or nil
	Rest                    // of an input with options
	First     bool          // the seed has had no turn yet
	RunTime   time.Duration // the seed's
	Untrimmed bool          // no earlier turn has had the chance to trim the seed
	Began     time.Duration
	Timeout   time.Duration // of its runs

	SlowAfter time.Duration  // from the cutter: a mutant that takes longer counts as slow
	Local     *corpus.Seen   // from a feedback: the frontier block's local coverage, or nil
	UpToGoal  []byte         // from a feedback: the seed's counters at its last pass of the goal, or nil
	Margins   *Watch         // from a feedback: the margins at the goal that the turn is at, or nil
	Frames    []mutate.Frame // from a stage: the length and offset fields of Data
	Style     mutate.Style   // from the solver: how to mutate the seed
}

// Lost returns how many of the seed's blocks another run lacks.
func (t *Turn) Lost(counters []byte) (n int) {
	for b := range t.Seed.Trace.All() {
		if counters[b] == 0 {
			n++
		}
	}
	return n
}

// Kept returns the share of them that it has.
func (t *Turn) Kept(counters []byte) float64 {
	return float64(t.Seed.Trace.Len()-t.Lost(counters)) / float64(max(t.Seed.Trace.Len(), 1))
}

// Part names what the turn mutates, for those who remember their work on it.
func (t *Turn) Part() Part {
	if t.OnOptions() {
		return Part{t.Seed.ID, -1 - t.offset}
	}
	if t.Layer != nil {
		return Part{t.Seed.ID, t.Layer.Start}
	}
	return Part{Seed: t.Seed.ID}
}

// Part is a seed, the contents of its stream that starts at an offset, or below 0 a place in its options.
type Part struct{ Seed, Layer int }

// Origin returns the origin of the inputs that a stage makes in this turn.
func (t *Turn) Origin(stage string) Origin { return Origin{Parent: t.Seed, Stage: stage} }

// Mutant returns the origin of the input that a mutator has just made in this turn.
func (t *Turn) Mutant(m *mutate.Mutator) Origin { return Origin{Parent: t.Seed, Step: m.Last()} }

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
