package engine

import (
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/mutate"
)

// Evaluator runs and judges the inputs of one worker.
type Evaluator struct {
	Exec    *Exec
	Budget  *Budget
	Control *Control

	engine    *Engine
	cutter    Cutter
	repairer  Repairer // may be nil
	feedbacks []Feedback
	observers []Observer
	objective Objective
	turn      *Turn // without a seed between turns
	audits    audit
	worth     mutate.Worth // of the input that was kept last
	spare     []byte       // for the counters of the next input to be kept
	whole     []byte       // for an input with its turn's Rest
}

// Now reads the campaign's clock.
func (e *Evaluator) Now() time.Duration { return e.Control.Clock.Now() }

// Stopped reports whether the campaign is ending. A stage asks between runs.
func (e *Evaluator) Stopped() bool { return e.Control.Stopped() }

// Affords reports whether a stage may begin to analyse the turn's seed, under a share.
func (e *Evaluator) Affords(s Share) bool { return !e.turn.Brief && e.Budget.Allows(s) }

// Try runs a mutant of the current turn, which may be cut, and judges it. It is the
// run loop: for a mutant that shows nothing new, it neither allocates nor locks.
func (e *Evaluator) Try(input []byte, from Origin) (kept bool) {
	if kept = e.cutter.Try(input, from, e.Uncut(), e); kept {
		e.engine.env.Changes.Learn(e.turn.Data, input, e.worth)
	}
	return kept
}

// Run runs an input that is made from the turn's Data, and does not judge it. What runs is
// the whole input, packed and repaired.
func (e *Evaluator) Run(input []byte, from Origin, o executor.Options) Observation {
	return e.RunWatching(e.Exec.standing, input, from, o)
}

// RunWatching is Run with other comparisons logged than the feedbacks watch, or with none.
func (e *Evaluator) RunWatching(w *Watch, input []byte, from Origin, o executor.Options) Observation {
	if l := e.turn.Layer; l != nil {
		input = l.Pack(input, e.engine.env.MaxInput)
	}
	input = e.turn.around(input, &e.whole, e.engine.env.MaxInput)
	if e.repairer != nil {
		return e.repairer.Run(w, input, from, o, e.Exec)
	}
	return e.Exec.RunWatching(w, input, from, o)
}

// Uncut returns the options of a run in the current turn that is not cut.
func (e *Evaluator) Uncut() executor.Options { return e.Exec.Uncut(e.turn.Timeout) }

// Bounded returns those of one that is cut only for being slow, and always at the same point.
func (e *Evaluator) Bounded() executor.Options { return e.cutter.Bound(e.Uncut(), e) }

// Judge shows a run to the feedbacks and the objective, and reports whether its input was
// queued. Those may run other inputs, after which the observation's slices are stale.
func (e *Evaluator) Judge(o Observation) (kept bool) {
	if o.Time > e.turn.SlowAfter {
		e.cutter.Slow(o.Counters, e.Exec.Runner)
	}
	switch o.Status {
	case executor.Cut:
		if e.isNovel(o) {
			return e.Judge(e.Exec.Run(o.Input, o.From, e.Exec.Uncut(o.Options.Timeout)))
		} else if !o.AtGoal {
			return false
		}
		e.observe(o)
	case executor.Exited:
		if !o.Rejected && (o.From.Queued || o.From.Saved == nil && e.isNovel(o)) {
			return e.keep(o)
		}
	case executor.Crashed, executor.TimedOut:
		e.observe(o)
	}
	e.objective.Judge(o, false, e)
	return false
}

func (e *Evaluator) observe(o Observation) {
	for _, observer := range e.observers {
		observer.Observe(o, e)
	}
}

func (e *Evaluator) isNovel(o Observation) bool {
	for _, f := range e.feedbacks {
		if f.Novel(o) {
			return true
		}
	}
	return false
}

// IsNews reports whether a feedback would want a run, if it had not been cut. It keeps nothing.
func (e *Evaluator) IsNews(o Observation) bool {
	o.Status = executor.Exited
	return e.isNovel(o)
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

// Shorten gives the turn shorter Data, and its seed the whole input that was made of
// those, which takes the same path in runTime.
func (e *Evaluator) Shorten(t *Turn, data, whole []byte, runTime time.Duration) {
	if t.Data = data; t.Layer == nil {
		t.Data = whole[len(t.before) : len(whole)-len(t.after)]
	}
	e.engine.Corpus.shorten(t.Seed, whole, runTime)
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
