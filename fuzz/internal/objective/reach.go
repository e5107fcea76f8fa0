package objective

import (
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/triage"
)

// entersUnreached reports whether a run entered a block of a goal that is not reached.
func (j *Objective) entersUnreached(counters []byte) bool {
	return slices.ContainsFunc(j.Findings.Open().Unreached, func(b analysis.BlockID) bool { return counters[b] != 0 })
}

// ConfirmReach runs an input in a fresh fork, and records the goals that it reaches.
func (j *Objective) ConfirmReach(input []byte, from engine.Origin, e *engine.Evaluator) {
	switch o := e.Exec.Run(input, from, e.Exec.Fresh()); {
	case o.Status == executor.Exited && o.AtGoal:
		j.Reach(o, nil, e)
	case o.Status == executor.Crashed:
		j.judgeCrash(o, e)
	}
}

// Reach records the goals that a fresh run reached. stop says where the run was when it
// timed out, and is nil if it ended by itself.
func (j *Objective) Reach(o engine.Observation, stop *triage.Crash, e *engine.Evaluator) {
	if j.entersUnreached(o.Counters) {
		j.Findings.Reach(j.reachedBy(o.Counters, stop), e.Evidence(o.Input, o.From))
	}
}

// reachedBy returns the indices of the goals that a run got to before stop, if any.
func (j *Objective) reachedBy(counters []byte, stop *triage.Crash) (goals []int) {
	for i := range j.subject.Targets {
		if t := &j.subject.Targets[i]; t.IsGoal() && (stop != nil && stop.Hits(t) || stop.Reached(j.subject.Program, t, counters)) {
			goals = append(goals, i)
		}
	}
	return goals
}

// passedGoals reports whether the counters of a run that was killed prove that it got to
// the line of every unreached goal whose block it entered.
func (j *Objective) passedGoals(counters []byte) bool {
	unreached := j.Findings.Open().Unreached
	for i := range j.subject.Targets {
		t := &j.subject.Targets[i]
		for _, b := range t.Blocks {
			if t.IsGoal() && counters[b] != 0 && slices.Contains(unreached, b) && !triage.Passed(j.subject.Program, t, b, counters) {
				return false
			}
		}
	}
	return true
}
