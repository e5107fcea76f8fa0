package fuzz

import (
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/steer"
)

// A turn of auto gives a mutant this many times its seed's time, and no less
// than a scheduler's time slice. One that needs more may get it in considerSlow.
const (
	patience      = 12
	leastPatience = 4 * time.Millisecond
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
	w.timeout = min(max(patience*runTime, leastPatience), w.hangAfter)
	c.mu.Unlock()

	w.step = step{parent: seed}
	w.allow(seed, runTime)
	if trim {
		data = w.trim(seed, data, began.Add(4*steer.Slice))
	}
	style := w.solveFor(plan, data)
	w.step = step{parent: seed}
	w.watchFronts(plan, data)
	w.mutateFor(steer.Slice, data, style)
	w.closeness.end(w.exec)

	c.mu.Lock()
	c.steering.Finish(plan, time.Since(began))
	c.mu.Unlock()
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
			if !w.havoc(data) {
				return
			}
		}
	}
}
