package objective

import (
	"slices"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// Hangs is the part of an Objective that looks into slow runs. As an engine.Job it confirms possible hangs.
type Hangs struct {
	*Objective
	waiting []engine.Observation // those that outlasted all the time that could be spared, without their counters
	tried   bool
	untried *corpus.Seen // the edges of those that there was no time to retry at all
}

func (j *Hangs) add(o engine.Observation) {
	const most = 16
	if len(j.waiting) < most {
		j.waiting = append(j.waiting, engine.Observation{Input: slices.Clone(o.Input), From: o.From})
	}
}

// judgeTimeout looks into a run that timed out. Its time-out may have been a turn's short
// one, and only the full one makes a hang.
func (j *Hangs) judgeTimeout(o engine.Observation, e *engine.Evaluator) {
	const leastMore = 4 // a second try is worth making with this many times the time
	// stillHangs repeats the run. If it ends this time, it is an ordinary input.
	stillHangs := func(options executor.Options) bool {
		if o = e.Exec.Run(o.Input, o.From, options); o.Status != executor.TimedOut {
			e.Judge(o)
			return false
		}
		return true
	}
	if o.AtGoal && j.reach.mayConfirm(e) && j.entersUnreached(o.Counters) && j.reach.passed(j.Findings.Open().Unreached, o.Counters) {
		began := e.Now()
		if !stillHangs(executor.Options{Timeout: o.Options.Timeout}) {
			return
		}
		if o.AtGoal && j.reach.passed(j.Findings.Open().Unreached, o.Counters) {
			j.Reach(o, nil, e)
		}
		e.Budget.Charge(engine.ConfirmPath, began)
	}
	full := j.Engine.Timeouts.Hang()
	timeout, had := full, o.Options.Timeout
	// A run that has had the full time needs no more than it has just taken.
	if o.From.Parent != nil && (had < full || !j.Findings.TimedOut.Novel(o.Counters)) {
		if timeout = min(full, e.Budget.Spare(j.retryShare(o))); timeout < min(leastMore*had, full) || e.Stopped() {
			// Its loop is about to be cut, so no later run may get this far.
			if j.Engine.Corpus.Seen.Novel(o.Counters) == corpus.NewEdge && j.Findings.TimedOut.Novel(o.Counters) && j.untried.Add(o.Counters) == corpus.NewEdge {
				j.add(o)
			}
			return
		}
	}
	defer e.Budget.Charge(engine.RetrySlow, e.Now())
	novel := j.Findings.TimedOut.Add(o.Counters)
	if timeout < full {
		if stillHangs(e.Exec.Uncut(timeout)) && novel {
			j.add(o)
		}
	} else if had >= full && o.Options.Mode == executor.Fork || stillHangs(e.Exec.Fresh()) { // a hang is one in a fresh fork
		j.recordHang(o, novel, e)
	}
}

func (j *Hangs) retryShare(o engine.Observation) engine.Share {
	switch novel := j.Findings.TimedOut.Novel(o.Counters); {
	case o.AtGoal && (j.wantHangs || !j.reach.refuted && j.entersUnreached(o.Counters)), novel && j.reach.FailOn.Has(status.OnHang):
		return engine.RetryAtGoal
	case novel && j.Engine.Corpus.Seen.Novel(o.Counters) == corpus.NewEdge:
		return engine.RetryNewEdge
	case novel:
		return engine.RetryNewHang
	}
	return engine.RetrySlow
}

// recordHang files a run that has outlasted the full time in a fresh fork.
func (j *Hangs) recordHang(o engine.Observation, novel bool, e *engine.Evaluator) {
	var found *findings.Hang
	if !j.wantHangs && (j.Findings.Hung.Novel(o.Counters) || o.From.Parent == nil && j.reach.FailOn.Has(status.OnHang)) {
		found = j.locateHang(o.Input, e)
	}
	j.Findings.AddHang(o.Counters, found, e.Evidence(o.Input, o.From))
	switch {
	case j.wantHangs && (o.AtGoal || novel):
		j.Replay(o, false, e)
	case o.AtGoal && j.entersUnreached(o.Counters):
		if found == nil {
			found = j.locateHang(o.Input, e)
		}
		if found != nil {
			j.Reach(o, found.Replayed, e)
		}
	}
}

// locateHang stops a fresh process on an input that hangs, to see where it is. For a gate it
// waits the full time again. It returns nil if the run ends.
func (j *Hangs) locateHang(input []byte, e *engine.Evaluator) (found *findings.Hang) {
	stopped := func(build Replayer, limit time.Duration) (hang *triage.Crash) {
		j.Builds.within(limit, func() {
			if outcome, err := build.Run(e.Control.Context, input); !e.Control.Failed(err) {
				hang = outcome.Hang
			}
		})
		e.Control.Clock.Spend(limit)
		return hang
	}
	full := j.Engine.Timeouts.Hang()
	limit := min(max(full/4, time.Second/4), full, time.Second)
	if j.reach.FailOn.Has(status.OnHang) {
		limit = full
	}
	hang := stopped(j.Builds.Plain, limit)
	if hang == nil {
		return nil
	}
	// An input that is only a little slower than it was is no new hang.
	old := j.Builds.Reference != nil && stopped(j.Builds.Reference, min(limit, full/2)) != nil
	return &findings.Hang{Hang: status.Hang{Frames: framesOf(hang), New: !old}, Replayed: hang, Command: j.command(j.Builds.Plain)}
}

// Run gives a possible hang its full time, once that can be spared.
func (j *Hangs) Run(e *engine.Evaluator) {
	if len(j.waiting) == 0 {
		return
	}
	share, full, seeds := engine.ConfirmHang, j.Engine.Timeouts.Hang(), j.Engine.Corpus.Queue.Seeds()
	if !j.tried && e.Now()-seeds[len(seeds)-1].Found > full || j.reach.FailOn.Has(status.OnHang) {
		share = engine.ConfirmFirstHang
	}
	if e.Budget.Spare(share) < full {
		return
	}
	defer e.Budget.Charge(share, e.Now())
	j.confirmHang(e)
}

// Settle gives the possible hangs that are left their full time: all if a gate depends
// on them, and else one if no hang is known yet. It returns how many stay unconfirmed.
func (j *Hangs) Settle(e *engine.Evaluator) int {
	const glimpse = 25 * time.Millisecond // most were only a little slow
	j.waiting = slices.DeleteFunc(j.waiting, func(o engine.Observation) bool {
		return e.Exec.Measure(o.Input, e.Exec.Uncut(min(glimpse, j.Engine.Timeouts.Hang()))).Status == executor.Exited
	})
	if j.reach.FailOn.Has(status.OnHang) {
		for len(j.waiting) > 0 && !j.Findings.FailsGate() && !e.Control.Interrupted() {
			j.confirmHang(e)
		}
	} else if len(j.waiting) > 0 && j.Engine.Timeouts.Hang() <= time.Second && len(j.Findings.Hangs()) == 0 {
		j.confirmHang(e)
	}
	return len(j.waiting)
}

func (j *Hangs) confirmHang(e *engine.Evaluator) {
	first := j.waiting[0]
	j.waiting, j.tried = j.waiting[1:], true
	o := engine.Observation{Result: e.Exec.Measure(first.Input, e.Exec.Fresh()), Input: first.Input, From: first.From,
		Options: e.Exec.Fresh(), Counters: e.Exec.Runner.Counters()}
	if o.Status == executor.TimedOut {
		j.recordHang(o, j.Findings.TimedOut.Add(o.Counters), e)
	} else {
		e.Judge(o)
	}
}
