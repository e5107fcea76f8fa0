package objective

import (
	"context"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/callers"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/rt"
)

// reach tells which goals runs get to.
type reach struct {
	engine.Subject
	startup []byte
	stacks  *callers.Reader // nil until it is needed
	refuted bool            // some run entered a goal and made its calls, and yet was not under its path
}

// enters reports whether a run entered a goal's block, and made the calls of its path.
func (r *reach) enters(goal int, counters []byte) bool {
	t := &r.Targets[goal]
	return slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool { return counters[b] != 0 }) && callers.MadeCalls(t, counters, r.startup)
}

// mayConfirm reports whether there is time to look into a run that seems to reach a goal.
func (r *reach) mayConfirm(e *engine.Evaluator) bool {
	return !r.refuted || e.Budget.Allows(engine.ConfirmPath)
}

// trace runs an input that has taken some time for its stacks at the goals, which r.stacks
// then reads. The log lasts until the next run. A program that an older fgo-cc linked has none.
func (r *reach) trace(input []byte, took time.Duration, e *engine.Evaluator) (log []rt.Comparison, logged bool) {
	const unwinding = 200 * time.Millisecond
	if r.stacks == nil {
		r.stacks = callers.NewReader(r.Program)
	}
	result := e.Exec.Measure(input, executor.Options{Timeout: 2*took + unwinding, Stacks: true})
	return e.Exec.Runner.Comparisons(), result.Stacks
}

// by returns the indices of the goals that a run got to before stop, if any. It may run
// the input again, after which the observation's slices are stale.
func (r *reach) by(o engine.Observation, stop *triage.Crash, e *engine.Evaluator) (goals []int) {
	var ifUnder []int
	for i := range r.Targets {
		switch t := &r.Targets[i]; {
		case !t.IsGoal():
		case stop != nil && stop.Hits(t):
			goals = append(goals, i)
		case !r.enters(i, o.Counters) || !stop.Reached(r.Program, t, o.Counters):
		case len(t.Path) == 0 || o.Options.Timeout == 0: // the start-up is no run, and has no stacks
			goals = append(goals, i)
		default:
			ifUnder = append(ifUnder, i)
		}
	}
	if len(ifUnder) == 0 {
		return goals
	}
	log, logged := r.trace(o.Input, o.Time, e)
	for _, i := range ifUnder {
		if !logged || r.stacks.Under(&r.Targets[i], log) {
			goals = append(goals, i)
		} else {
			r.refuted = true
		}
	}
	slices.Sort(goals)
	return goals
}

// passed reports whether the counters of a run that was killed prove that it got to the
// line of each of some goals whose block it entered.
func (r *reach) passed(goals []int, counters []byte) bool {
	for _, i := range goals {
		t := &r.Targets[i]
		if slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool { return counters[b] != 0 && !triage.Passed(r.Program, t, b, counters) }) {
			return false
		}
	}
	return true
}

// entersUnreached reports whether a run may have got to a goal that is not reached.
func (j *Objective) entersUnreached(counters []byte) bool {
	return slices.ContainsFunc(j.Findings.Open().Unreached, func(i int) bool { return j.reach.enters(i, counters) })
}

// entersOpen reports whether a run may have got to a goal about which there is more to find out.
func (j *Objective) entersOpen(counters []byte) bool {
	return slices.ContainsFunc(j.Findings.Open().Targets, func(i int) bool { return j.reach.Targets[i].IsGoal() && j.reach.enters(i, counters) })
}

// judgeReach counts a run that passed some goal without a crash, and confirms a first one in a fresh fork.
func (j *Objective) judgeReach(o engine.Observation, wanted bool, e *engine.Evaluator) {
	for _, i := range j.Findings.Open().Counted {
		if j.reach.enters(i, o.Counters) {
			j.Findings.CountRun(i)
		}
	}
	if !j.entersUnreached(o.Counters) || !wanted && !j.reach.mayConfirm(e) {
		return
	}
	defer e.Budget.Charge(engine.ConfirmPath, e.Now())
	switch o = e.Exec.Run(o.Input, o.From, e.Exec.Fresh()); {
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
		j.Findings.Reach(j.reach.by(o, stop, e), e.Evidence(o.Input, o.From))
	}
}

// ListPaths notes, until ctx ends, under which callers a sample of the queue runs each goal
// that has not crashed.
func (j *Objective) ListPaths(ctx context.Context, e *engine.Evaluator) {
	const mostGoals, mostInputs = 10, 24
	targets, _, _ := j.Findings.Snapshot()
	listed := 0
	for i, state := range targets {
		if !state.IsGoal() || state.Status == status.TargetCrashed || listed == mostGoals || ctx.Err() != nil {
			continue
		}
		t := &j.reach.Targets[i]
		seeds := slices.DeleteFunc(slices.Clone(j.Engine.Corpus.Queue.Seeds()), func(seed *corpus.Seed) bool { return !seed.Trace.HasAny(t.Blocks) })
		for call := range t.Calls() {
			if calling := slices.DeleteFunc(slices.Clone(seeds), func(seed *corpus.Seed) bool { return !seed.Trace.HasAny(call) }); len(calling) > 0 {
				seeds = calling
			}
		}
		var paths callers.Tally
		for n := range min(len(seeds), mostInputs) {
			if ctx.Err() == nil {
				log, _ := j.reach.trace(seeds[n*len(seeds)/min(len(seeds), mostInputs)].Bytes(), 0, e)
				paths.Add(j.reach.stacks.Sought(t, log))
			}
		}
		if len(seeds) > 0 {
			j.Findings.SetPaths(i, paths.Commonest())
			listed++
		}
	}
}
