package engine

import (
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
)

// Evaluator runs and judges the inputs of one worker.
type Evaluator struct {
	Exec    *Exec
	Budget  *Budget
	Control *Control

	engine    *Engine
	cutter    Cutter
	feedbacks []Feedback
	observers []Observer
	objective Objective
	turn      *Turn // without a seed between turns
	audits    audit
	spare     []byte // for the counters of the next input to be kept
}

// Now reads the campaign's clock.
func (e *Evaluator) Now() time.Duration { return e.Control.Clock.Now() }

// Stopped reports whether the campaign is ending. A stage asks between runs.
func (e *Evaluator) Stopped() bool { return e.Control.Stopped() }

// Try runs a mutant of the current turn, which may be cut, and judges it. It is the
// run loop: for a mutant that shows nothing new, it neither allocates nor locks.
func (e *Evaluator) Try(input []byte, from Origin) (kept bool) {
	return e.cutter.Try(input, from, e.Uncut(), e)
}

// Uncut returns the options of a run in the current turn that is not cut.
func (e *Evaluator) Uncut() executor.Options { return e.Exec.Uncut(e.turn.Timeout) }

// Bounded returns those of one that is cut only for being slow, and always at the same point.
func (e *Evaluator) Bounded() executor.Options { return e.cutter.Bound(e.Uncut()) }

// Judge shows a run to the feedbacks and the objective, and reports whether its input was
// queued. Those may run other inputs, after which the observation's slices are stale.
func (e *Evaluator) Judge(o Observation) (kept bool) {
	switch o.Status {
	case executor.Cut:
		return e.isNovel(o) && e.Judge(e.Exec.Run(o.Input, o.From, e.Exec.Uncut(o.Options.Timeout)))
	case executor.Exited:
		if !o.Rejected && (o.From.Queued || o.From.Saved == nil && e.isNovel(o)) {
			return e.keep(o)
		}
	case executor.Crashed, executor.TimedOut:
		for _, observer := range e.observers {
			observer.Observe(o, e)
		}
	}
	e.objective.Judge(o, false, e)
	return false
}

func (e *Evaluator) isNovel(o Observation) bool {
	for _, f := range e.feedbacks {
		if f.Novel(o) {
			return true
		}
	}
	return false
}

// During sets the limits and the feedbacks up for a turn, and calls work.
func (e *Evaluator) During(t *Turn, work func()) {
	t.Began, t.SlowAfter = e.Now(), Never
	t.Timeout = e.engine.config.Strategy.Timeout(t.RunTime, e.engine.Timeouts)
	e.turn = t
	e.cutter.Begin(t, e)
	e.begin(t)
	work()
	e.begin(&Turn{SlowAfter: Never})
}

func (e *Evaluator) begin(t *Turn) {
	e.turn = t
	e.Exec.Watch(nil)
	for _, f := range e.feedbacks {
		f.Begin(t, e)
	}
}

// Shorten gives the turn's seed shorter bytes that take the same path in runTime.
func (e *Evaluator) Shorten(t *Turn, data []byte, runTime time.Duration) {
	t.Data = data
	e.engine.Corpus.shorten(t.Seed, data, runTime)
}

// Wants reports whether a seed that ran this block would be nearer to a goal than any so far.
func (e *Evaluator) Wants(b analysis.BlockID) bool { return e.engine.Corpus.wants(b) }

// TurnOn returns a turn on a seed that the scheduler did not choose, for a Job.
func (e *Evaluator) TurnOn(seed int) *Turn { return e.engine.Corpus.turnOn(seed) }

// Evidence describes an input for the findings. A saved one keeps the time at which it was found.
func (e *Evaluator) Evidence(input []byte, from Origin) findings.Evidence {
	now, runs := e.Now(), e.Control.Counts().Runs
	evidence := findings.Evidence{Input: input, Name: from.name(now, runs), At: now, Runs: runs}
	if saved := from.Saved; saved != nil {
		if evidence.Path = saved.Path; saved.Origin.Time > 0 {
			evidence.At = saved.Origin.Time
		}
	}
	return evidence
}
