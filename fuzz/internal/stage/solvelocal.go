package stage

import (
	"slices"

	"fgo/analysis"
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
	if _, claimed := s.learned.claim(attempt{"local", t.Part(), t.Frontier.Block}, e.Affords(engine.SolveLocally)); claimed {
		defer e.Budget.Charge(engine.SolveLocally, e.Now())
		job := solve.Job{Input: t.Data, Budget: runs, Covered: t.Local.Covered, Frozen: s.learned.frozen(t)}
		blocks := s.openComparisons(t.Seed, t.Local)
		if t.UpToGoal != nil {
			blocks = slices.DeleteFunc(blocks, func(b analysis.BlockID) bool { return t.UpToGoal[b] == 0 })
			// What no run has taken at all is left to SolveAll.
			job.Covered = func(b analysis.BlockID) bool { return t.Local.Covered(b) || !s.coverage.Covered(b) }
		}
		s.Solve(job, s.runner(blocks, runs, t, e))
	}
}
