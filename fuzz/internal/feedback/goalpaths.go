package feedback

import (
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/schedule"
)

type goalPaths struct {
	open func() *findings.Open
	seen *corpus.Seen // by the runs that passed a goal
}

// GoalPaths keeps an input that passes a goal in a way that none did before, for as long
// as some goal is reached and should crash.
func GoalPaths(env *engine.Env) engine.Feedback {
	return engine.Shared(env, func() *goalPaths { return &goalPaths{env.Open, corpus.NewSeen(env.Slots())} })
}

func (*goalPaths) Begin(*engine.Turn, *engine.Evaluator) {}

func (f *goalPaths) Novel(o engine.Observation) bool {
	return o.AtGoal && o.Status == executor.Exited && f.open().Reached && f.seen.Novel(o.Counters) != corpus.NoNews
}

func (f *goalPaths) Commit(o engine.Observation) schedule.Reasons {
	if !o.AtGoal || !f.open().Reached {
		o.Counters = nil // only its unstable blocks count
	}
	return commit(f.seen, o)
}
