package fuzz

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/steer"
)

// A turn of auto gives a mutant this many times its seed's time, and no less
// than a scheduler's time slice. One that needs more may get it in considerSlow.
const (
	patience      = 8
	leastPatience = 2 * time.Millisecond
)

// steeredTurn is a turn of the auto strategy.
func (w *worker) steeredTurn() {
	c, began := w.campaign, time.Now()
	c.mu.Lock()
	if c.findings.changed {
		c.steering.Aim(c.places())
		c.findings.changed = false
	}
	plan := c.steering.Next(c.elapsed())
	seed := plan.Seed
	data, runTime, trim := seed.Data, seed.RunTime, c.worthTrimming(seed)
	c.mu.Unlock()

	w.beginTurn(seed, data, runTime)
	if trim {
		data = w.trim(seed, data, began.Add(4*steer.Slice))
	}
	w.together = together{plan.Front, plan.Together}
	style := w.solveFor(plan, data)
	w.step = step{parent: seed}
	w.watchFronts(plan, data)
	if plan.Slow {
		w.standIn = standIn{plan.Fresh, runTime / standInFactor}
	}
	w.mutateFor(steer.Slice, data, style)
	w.standIn, w.together = standIn{}, together{}
	w.closeness.end(w.exec)

	c.mu.Lock()
	c.steering.Finish(plan, time.Since(began))
	c.mu.Unlock()
}

// beginTurn sets the limits for the mutants of a seed.
func (w *worker) beginTurn(seed *corpus.Seed, data []byte, runTime time.Duration) {
	w.step, w.timeout = step{parent: seed}, min(max(patience*runTime, leastPatience), w.hangAfter)
	w.allow(seed, data, runTime)
}

// together is the coverage that a front has of its own, if it has any.
type together struct {
	front analysis.BlockID
	seen  *corpus.Seen
}

// news returns the front if a run went through it and adds to its coverage, or else NoFront.
func (t together) news(counters []byte) analysis.BlockID {
	if t.seen == nil || counters[t.front] == 0 || t.seen.Novel(counters) != corpus.NewEdge {
		return steer.NoFront
	}
	return t.front
}

// standIn describes a mutant that could replace a slow seed: it runs the blocks
// that only the seed was known to run, in a fraction of the time.
type standIn struct {
	blocks []analysis.BlockID
	within time.Duration
}

const standInFactor = 3

// fits reports whether a run is such a mutant's. The next one must be faster again.
func (s *standIn) fits(r executor.Result, counters []byte) bool {
	if r.Time >= s.within || len(s.blocks) == 0 || slices.ContainsFunc(s.blocks, func(b analysis.BlockID) bool { return counters[b] == 0 }) {
		return false
	}
	s.within = r.Time / standInFactor
	return true
}

// worthTrimming reports, once, that a seed has grown well past its parent. Most
// seeds have not, and trimming those takes more runs than a turn. The lock is held.
func (c *campaign) worthTrimming(seed *corpus.Seed) bool {
	const slack = 16
	if seed.Trimmed {
		return false
	}
	seed.Trimmed = true
	if seed.Parent == corpus.NoParent {
		return true
	}
	parent := len(c.queue.Seeds()[seed.Parent].Data)
	return len(seed.Data) > parent+parent/4+slack
}

// mutateFor runs havoc in batches, each with a style of its own, since no one
// style suits every format.
func (w *worker) mutateFor(length time.Duration, data []byte, focused mutate.Style) {
	const batch, spliceIn, unfocusedIn = 16, 8, 3
	for began := time.Now(); time.Since(began) < length; {
		if k := &w.cutter; k.counted != len(k.hot) && k.allowance > 0 {
			w.allow(w.step.parent, data, k.slow/slowFactor)
		}
		style := focused
		style.MendLengths = true
		if w.rand.OneIn(unfocusedIn) {
			style.Focus = nil
		}
		if w.rand.Bool() {
			style.Stacking = mutate.Gentle
		}
		w.mutator.Start(data, style)
		if style.Focus == nil && w.rand.OneIn(spliceIn) {
			w.mutator.Splice()
		}
		for range batch {
			if !w.havoc(data) || w.timeout > length && time.Since(began) > length {
				return
			}
		}
	}
}
