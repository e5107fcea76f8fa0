package objective

import (
	"cmp"
	"slices"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
)

// possibleHangs are inputs that outlasted all the time that could be spared.
type possibleHangs struct {
	waiting []engine.Observation // without their counters
	tried   bool
}

// judgeTimeout looks into a run that timed out. Its time-out may have been a turn's short
// one, and only the full one makes a hang.
func (j *Objective) judgeTimeout(o engine.Observation, e *engine.Evaluator) {
	const leastMore, mostWaiting = 4, 16 // a second try is worth making with this many times the time
	// stillHangs repeats the run. If it ends this time, it is an ordinary input.
	stillHangs := func(options executor.Options) bool {
		if o = e.Exec.Run(o.Input, o.From, options); o.Status != executor.TimedOut {
			e.Judge(o)
			return false
		}
		return true
	}
	if o.AtGoal && j.entersUnreached(o.Counters) && j.passedGoals(o.Counters) {
		if !stillHangs(executor.Options{Timeout: o.Options.Timeout}) {
			return
		}
		if o.AtGoal && j.passedGoals(o.Counters) {
			j.Reach(o, nil, e)
		}
	}
	full := j.Engine.Timeouts.Hang()
	timeout, had := full, o.Options.Timeout
	// A run that has had the full time needs no more than it has just taken.
	if o.From.Parent != nil && (had < full || !j.Findings.TimedOut.Novel(o.Counters)) {
		if timeout = min(full, e.Budget.Spare(j.retryShare(o))); timeout < min(leastMore*had, full) || e.Stopped() {
			return
		}
	}
	defer e.Budget.Charge(engine.RetrySlow, e.Now())
	novel := j.Findings.TimedOut.Add(o.Counters)
	if timeout < full {
		if stillHangs(e.Exec.Uncut(timeout)) && novel && len(j.hangs.waiting) < mostWaiting {
			j.hangs.waiting = append(j.hangs.waiting, engine.Observation{Input: slices.Clone(o.Input), From: o.From})
		}
	} else if had >= full && o.Options.Mode == executor.Fork || stillHangs(e.Exec.Fresh()) { // a hang is one in a fresh fork
		j.recordHang(o, novel, e)
	}
}

func (j *Objective) retryShare(o engine.Observation) engine.Share {
	switch novel := j.Findings.TimedOut.Novel(o.Counters); {
	case o.AtGoal && (j.wantHangs || j.entersUnreached(o.Counters)):
		return engine.RetryAtGoal
	case novel && j.Engine.Corpus.Seen.Novel(o.Counters) == corpus.NewEdge:
		return engine.RetryNewEdge
	case novel:
		return engine.RetryNewHang
	}
	return engine.RetrySlow
}

// recordHang files a run that has outlasted the full time in a fresh fork.
func (j *Objective) recordHang(o engine.Observation, novel bool, e *engine.Evaluator) {
	j.Findings.AddHang(o.Counters, e.Evidence(o.Input, o.From))
	switch {
	case j.wantHangs && (o.AtGoal || novel):
		j.Replay(o, false, e)
	case o.AtGoal && j.entersUnreached(o.Counters):
		e.Control.Clock.Spend(o.Time)
		if outcome, err := j.Builds.Plain.Run(e.Control.Context, o.Input); !e.Control.Failed(err) {
			j.Reach(o, cmp.Or(outcome.Hang, outcome.Crash), e)
		}
	}
}

// Run gives a possible hang its full time, once that can be spared.
func (j *Objective) Run(e *engine.Evaluator) {
	if len(j.hangs.waiting) == 0 {
		return
	}
	share, full, seeds := engine.ConfirmHang, j.Engine.Timeouts.Hang(), j.Engine.Corpus.Queue.Seeds()
	if !j.hangs.tried && e.Now()-seeds[len(seeds)-1].Found > full {
		share = engine.ConfirmFirstHang
	}
	if e.Budget.Spare(share) < full {
		return
	}
	defer e.Budget.Charge(share, e.Now())
	first := j.hangs.waiting[0]
	j.hangs = possibleHangs{j.hangs.waiting[1:], true}
	if o := e.Exec.Run(first.Input, first.From, e.Exec.Fresh()); o.Status == executor.TimedOut {
		j.recordHang(o, j.Findings.TimedOut.Add(o.Counters), e)
	} else {
		e.Judge(o)
	}
}
