package feedback

import (
	"slices"

	"fgo/analysis/target"
	"fgo/fuzz/internal/callers"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/schedule"
)

type goalPaths struct {
	targets []target.Target
	open    func() *findings.Open
	seen    *corpus.Seen // by the runs that passed a goal
	cut     *corpus.Seen // by this worker's that were then cut
}

// GoalPaths keeps an input that passes a goal in a way that none did before, for as long
// as some goal is reached and should crash.
func GoalPaths(env *engine.Env) engine.Feedback {
	type shared struct{ *corpus.Seen }
	seen := engine.Shared(env, func() *shared { return &shared{corpus.NewSeen(env.Slots())} }).Seen
	return &goalPaths{env.Targets, env.Open, seen, corpus.NewSeen(env.Slots())}
}

func (*goalPaths) Begin(*engine.Turn, *engine.Evaluator) {}

// passes reports whether a run is at a goal that is worth more inputs. A report's goal is
// once its calls are made, since it may take more to get its line to run under them.
func (f *goalPaths) passes(o engine.Observation) bool {
	open := f.open()
	return o.AtGoal && slices.ContainsFunc(open.Targets, func(i int) bool {
		t := &f.targets[i]
		if len(t.Path) == 0 {
			return open.Reached && t.IsGoal()
		}
		return callers.MadeCalls(t, o.Counters, nil)
	})
}

func (f *goalPaths) Novel(o engine.Observation) bool {
	if !f.passes(o) {
		return false
	}
	// A part of a run has counts that no whole run has.
	news := f.seen.Novel(o.Counters)
	return news == corpus.NewEdge && (o.Status != executor.Cut || f.cut.Add(o.Counters) == corpus.NewEdge) || news != corpus.NoNews && o.Status == executor.Exited
}

func (f *goalPaths) Commit(o engine.Observation) (why schedule.Reasons) {
	if !f.passes(o) {
		o.Counters = nil // only its unstable blocks count
	} else if f.seen.Novel(o.Counters) == corpus.NewEdge {
		why = schedule.Family
	}
	return why | commit(f.seen, o)
}
