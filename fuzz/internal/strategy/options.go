package strategy

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/stage"
)

// withOptions has each turn of a strategy work on a seed's file, as before, or on its options.
// Their values get the stages that solve comparisons too, if the strategy has them.
func (o Options) withOptions(s engine.Strategy, solves bool) engine.Strategy {
	var stages []func(*engine.Env) engine.Stage
	if solves {
		stages = choose(o, []row[engine.Stage]{
			{stage.Unblock(false), needs{solve}},
			{stage.CloseMargins(false), needs{solve, margins}},
			{stage.AnalyseGoal(false), needs{solve, variety}},
			{stage.SolveAll, needs{solve}},
		})
	}
	s.Openers = []func(*engine.Env) engine.Stage{stage.ChoosePart, stage.ByPart(s.Openers, nil)}
	s.Stages = []func(*engine.Env) engine.Stage{stage.ByPart(s.Stages, []func(*engine.Env) engine.Stage{stage.OnValue(stages), stage.VaryOptions, stage.OtherFiles})}
	return s
}
