package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/solve"
)

type solveLocally struct{ solver }

// SolveLocally turns the comparisons near the goal whose other side no seed has taken on
// its way to the turn's frontier block. It needs that block's local coverage.
func SolveLocally(env *engine.Env) engine.Stage { return &solveLocally{newSolver(env)} }

func (s *solveLocally) Run(t *engine.Turn, e *engine.Evaluator) {
	const runs = 1000
	if t.Local == nil {
		return
	}
	if _, claimed := s.learned.claim(attempt{"local", t.Part(), t.Frontier.Block}, e.Budget.Allows(engine.SolveLocally)); claimed {
		defer e.Budget.Charge(engine.SolveLocally, e.Now())
		job := solve.Job{Input: t.Data, Budget: runs, Covered: t.Local.Covered, Frozen: s.learned.frozen(t)}
		s.Solve(job, s.runner(s.openComparisons(t.Seed, t.Local), runs, t, e))
	}
}
