package objective

import (
	"slices"
	"time"

	"fgo/analysis/target"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
)

// referenceSurvives runs an input that crashed in the reference build's executor, and reports
// whether that got through it. A known bug's stack may hide a new cause, which only this shows.
func (j *Objective) referenceSurvives(o engine.Observation, e *engine.Evaluator) bool {
	if j.Reference == nil || !e.Budget.Allows(engine.AskReference) {
		return false
	}
	defer e.Budget.Charge(engine.AskReference, e.Now())
	return j.referenceEnds(o.Input, engine.TimeoutFor(max(o.Time, engine.LeastTimeout), j.Engine.Timeouts), e)
}

func (j *Objective) referenceEnds(input []byte, timeout time.Duration, e *engine.Evaluator) bool {
	r, err := j.Reference.Run(input[:min(len(input), j.Engine.Env().MaxInput)], executor.Options{Timeout: timeout, Mode: executor.Restore})
	e.Control.Clock.Spend(r.Time)
	return !e.Control.Failed(err) && r.Status == executor.Exited
}

// referenceHas reports whether the reference build shares an input's crash. A baseline does
// if it has the same bug, and a fixed build unless it gets through the input.
func (b Builds) referenceHas(input []byte, crash *triage.Crash, control *engine.Control) (bool, error) {
	if b.Reference == nil {
		return false, nil
	}
	control.Clock.Spend(replayWork)
	if !b.Fixed {
		return b.Reference.Has(control.Context, input, crash)
	}
	outcome, err := b.Reference.Confirm(control.Context, input)
	return outcome.Status != triage.Clean, err
}

// curedGoals returns the goals of a patch that a crash which the fixed build lacks counts for:
// those on its stack, or else those that its input ran, or else the first.
func curedGoals(targets []target.Target, hit, reached []int) []int {
	switch {
	case len(hit) > 0:
		return hit
	case len(reached) > 0:
		return reached
	}
	return []int{slices.IndexFunc(targets, func(t target.Target) bool { return t.IsGoal() })}
}

// nearGoal reports whether a crash is in a function that has a goal, or just below one.
func nearGoal(targets []target.Target, crash *triage.Crash) bool {
	const below = 2
	return slices.ContainsFunc(crash.Frames[:min(len(crash.Frames), 1+below)], func(f crashlog.Frame) bool {
		return slices.ContainsFunc(targets, func(t target.Target) bool {
			return t.IsGoal() && crashlog.BareName(t.Function) == crashlog.BareName(f.Function)
		})
	})
}
