package fuzz

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// runsPending reports whether a run entered a block of a goal that is not reached.
func (w *worker) runsPending(counters []byte) bool {
	c := w.campaign
	if version := c.findings.version.Load(); version != w.pendingAt {
		c.mu.Lock()
		w.pending, w.pendingAt = w.pending[:0], version
		for i, t := range c.aim.targets {
			if t.IsGoal() && !c.findings.targets[i].Reached() {
				w.pending = append(w.pending, t.Blocks...)
			}
		}
		c.mu.Unlock()
	}
	return slices.ContainsFunc(w.pending, func(b analysis.BlockID) bool { return counters[b] != 0 })
}

// confirmReach runs an input that entered a goal's block in a fresh process.
// It leaves w.counters as they are.
func (w *worker) confirmReach(input []byte) {
	switch r := w.run(input, executor.Options{Timeout: w.hangAfter}); {
	case r.Status == executor.Exited && r.AtGoal:
		w.noteReach(input, nil, w.exec.Counters())
	case r.Status == executor.Crashed:
		w.considerFreshCrash(input, r)
	}
}

// noteReach records the goals that a fresh run reached. stop says where the run
// was when it timed out, and is nil if it ended by itself.
func (w *worker) noteReach(input []byte, stop *triage.Crash, counters []byte) {
	if w.runsPending(counters) && w.markAllReached(input, stop, counters) != nil {
		w.campaign.mu.Lock()
		defer w.campaign.mu.Unlock()
		w.campaign.judgeEnd()
	}
}

// markAllReached returns the specs of the goals that a run got to before stop, if any.
func (w *worker) markAllReached(input []byte, stop *triage.Crash, counters []byte) (specs []string) {
	c := w.campaign
	for i := range c.aim.targets {
		if t := &c.aim.targets[i]; t.IsGoal() && (stop != nil && stop.Hits(t) || stop.Reached(c.aim.program, t, counters)) {
			specs = append(specs, t.Spec)
			w.failed(w.markReached(i, input))
		}
	}
	return specs
}

func (w *worker) markReached(i int, input []byte) error {
	c := w.campaign
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.findings.targets[i]
	if t.Reached() {
		return nil
	}
	origin := w.origin()
	path, err := c.dir.AddReached(t.Spec, input, origin)
	if err != nil {
		return err
	}
	t.Status, t.ReachedInput = status.TargetReached, &path
	t.ReachedS, t.ReachedExecs = new(w.foundAt().Seconds()), new(c.execs())
	c.noteChange()
	if c.node != nil {
		c.node.PublishGoal(t.Spec, string(status.TargetReached), input)
	}
	return nil
}

// foundAt is when the current input was found, which for a saved one is long ago.
func (w *worker) foundAt() time.Duration {
	if saved := w.step.saved; saved != nil && saved.Origin.Time > 0 {
		return saved.Origin.Time
	}
	return w.campaign.elapsed()
}
