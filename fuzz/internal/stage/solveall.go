package stage

import (
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/solve"
)

type solveAll struct {
	solver
	open func() *findings.Open
}

// SolveAll tries, once for a seed, to turn every comparison that has a side not yet seen.
// It passes over a seed that runs no new block, unless the turn is directed.
func SolveAll(env *engine.Env) engine.Stage { return &solveAll{newSolver(env), env.Open} }

func (s *solveAll) Run(t *engine.Turn, e *engine.Evaluator) {
	const least, most = 400, 4000 // runs
	share := engine.SolveAll
	if !s.subject.Anywhere() && len(s.open().Unreached) == 0 {
		share = engine.SolveAllAfterReach
	}
	if len(t.NewBlocks) == 0 && t.Frontier == nil || !e.Affords(share) || !s.learned.claimSeed(t.Part()) {
		return
	}
	defer e.Budget.Charge(engine.SolveAll, e.Now())
	priority := func(b analysis.BlockID) int {
		switch _, isNew := slices.BinarySearch(t.NewBlocks, b); {
		case t.Frontier != nil && slices.Contains(t.Frontier.Others, b):
			return 0
		case isNew:
			return 1
		}
		return 2
	}
	job := solve.Job{Input: t.Data, Budget: min(len(t.Data)+least, most), Priority: priority, Covered: s.coverage.Covered, Frozen: s.learned.frozen(t)}
	s.learned.setFrozen(t, s.Solve(job, s.runner(s.openComparisons(t.Seed, s.coverage), job.Budget, t, e)).Frozen)
}
