package fuzz

import (
	"cmp"
	"slices"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/triage"
)

// Shares of a worker's time for giving runs that timed out their full time.
// One second for each hang would otherwise eat the campaign.
const (
	slowShare        = 0.01 // runs that show nothing new
	newHangShare     = 0.03 // with an edge that no such run had
	newEdgeHangShare = 0.06 // with an edge that no run at all had
	goalHangShare    = 0.5  // that may be the answer
	suspectShare     = 0.03 // that outlasted a second try
	idleSuspectShare = 0.3
)

// considerSlow looks into the run that has just timed out. Its time-out may have
// been a turn's short one, and only the full one makes a hang.
func (w *worker) considerSlow(input []byte, r executor.Result) {
	const leastMore = 4 // a second try is worth making with this many times the time
	c := w.campaign
	if r.AtGoal && w.runsPending(w.exec.Counters()) && w.passedGoal(w.exec.Counters()) {
		if r = w.run(input, executor.Options{Timeout: w.timeout}); r.Status != executor.TimedOut {
			w.consider(input, r)
			return
		}
		if r.AtGoal && w.passedGoal(w.exec.Counters()) {
			w.noteReach(input, nil, w.exec.Counters())
		}
	}
	timeout := w.hangAfter
	// A run that has had the full time needs no more than it has just taken.
	if spent := w.timeout >= w.hangAfter; w.step.parent != nil && (!spent || c.findings.timedOut.Novel(w.exec.Counters()) != corpus.NewEdge) {
		spare := time.Duration(w.slowShare(r)*float64(time.Since(w.began))) - w.hangs.spent
		if timeout = min(timeout, spare); timeout < min(leastMore*w.timeout, w.hangAfter) || c.stopped.Load() {
			return
		}
	}
	defer w.hangs.since(time.Now())
	c.mu.Lock()
	novel := c.findings.timedOut.Add(w.exec.Counters()) == corpus.NewEdge
	c.mu.Unlock()

	// A hang is one in a fresh process, and one that ends there is an ordinary input.
	if r.Time < timeout || executor.Mode(c.mode.Load()) != executor.Fork && !w.step.forked {
		if r = w.run(input, executor.Options{Timeout: timeout}); r.Status != executor.TimedOut {
			w.consider(input, r)
			return
		}
	}
	if timeout < w.hangAfter {
		if novel {
			w.suspect(input)
		}
		return
	}
	w.counters = append(w.counters[:0], w.exec.Counters()...)
	w.failed(w.saveHang(input))
	switch {
	case c.findings.wantHangs && (r.AtGoal || novel):
		w.replay(input, false, 0)
	case r.AtGoal && w.runsPending(w.counters):
		if outcome, err := w.judge.plain.Run(c.ctx, input); !w.failed(err) {
			w.noteReach(input, cmp.Or(outcome.Hang, outcome.Crash), w.counters)
		}
	}
}

func (w *worker) slowShare(r executor.Result) float64 {
	c, counters := w.campaign, w.exec.Counters()
	switch novel := c.findings.timedOut.Novel(counters) == corpus.NewEdge; {
	case r.AtGoal && (c.findings.wantHangs || w.runsPending(counters)):
		return goalHangShare
	case novel && c.seen.Novel(counters) == corpus.NewEdge:
		return newEdgeHangShare
	case novel:
		return newHangShare
	}
	return slowShare
}

// passedGoal reports whether the counters of a run that was killed prove that it
// got to the line of every pending goal whose block it entered.
func (w *worker) passedGoal(counters []byte) bool {
	a := w.campaign.aim
	for i, t := range a.targets {
		for _, b := range t.Blocks {
			if t.IsGoal() && counters[b] != 0 && slices.Contains(w.pending, b) && !triage.Passed(a.program, &a.targets[i], b, counters) {
				return false
			}
		}
	}
	return true
}

// suspect remembers an input that outlasted all the time that could be spared.
func (w *worker) suspect(input []byte) {
	const most = 16
	if len(w.suspects) < most {
		w.suspects = append(w.suspects, suspect{slices.Clone(input), w.step.parent})
	}
}

type suspect struct {
	input  []byte
	parent *corpus.Seed
}

// trySuspect gives one of those its full time, once that can be spared.
func (w *worker) trySuspect() {
	if len(w.suspects) == 0 || !w.hangDue() {
		return
	}
	defer w.suspected.since(time.Now())
	s, spent := w.suspects[0], w.hangs.spent
	w.suspects = w.suspects[1:]
	w.step, w.timeout = step{origin: outdir.Origin{Sources: []int{s.parent.ID}, Op: "havoc"}, forked: true}, w.hangAfter
	w.consider(s.input, w.run(s.input, executor.Options{Timeout: w.hangAfter}))
	w.hangs.spent = spent
}

// hangDue reports whether a hang's whole time can be spared. The first one's
// can be early, if the queue is not growing.
func (w *worker) hangDue() bool {
	part := suspectShare
	if seeds := w.campaign.queue.Seeds(); w.suspected.spent == 0 && w.campaign.elapsed()-seeds[len(seeds)-1].Found > w.hangAfter {
		part = idleSuspectShare
	}
	return float64(w.suspected.spent+w.hangAfter) <= part*float64(time.Since(w.began))
}

// saveHang saves a confirmed hang if it took an edge that no saved one did.
func (w *worker) saveHang(input []byte) error {
	c := w.campaign
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.findings.hung.Add(w.counters) != corpus.NewEdge || w.step.saved != nil {
		return nil
	}
	c.tally.hangs++
	c.tally.lastHang = time.Now()
	_, err := c.dir.AddHang(input, w.origin())
	return err
}
