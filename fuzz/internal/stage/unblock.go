package stage

import (
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/solve"
)

type unblock struct {
	solver
	atGoal, focus bool
}

// Unblock works, once for a seed and a frontier block, on the comparisons at which the seed
// turns away from the goal. It gives the turn's Style their constants and, with focus, the
// bytes to spare and to aim at.
func Unblock(focus bool) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage { return &unblock{newSolver(env), false, focus} }
}

// AnalyseGoal does the like for a seed that reaches the goal. It finds the bytes that get
// the seed there and those that the code around the goal reads. A crash takes a change to
// the second kind that spares the first.
func AnalyseGoal(focus bool) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage { return &unblock{newSolver(env), true, focus} }
}

func (s *unblock) Run(t *engine.Turn, e *engine.Evaluator) {
	if t.Frontier == nil || t.Frontier.AtGoal != s.atGoal {
		return
	}
	key, claimed := attempt{"unblock", t.Seed.ID, t.Frontier.Block}, false
	if t.Style, claimed = s.learned.claim(key, t.Frontier.Attempts == 0 || e.Budget.Allows(engine.Unblock)); !claimed {
		return
	}
	defer e.Budget.Charge(engine.Unblock, e.Now())
	analyse := s.beforeGoal
	if s.atGoal {
		analyse = s.aroundGoal
	}
	result := analyse(t, e)
	if t.Style.Tokens = result.Tokens; s.focus && len(result.Frozen)+len(result.Hot) > 0 {
		t.Style.Focus = mutate.NewFocus(len(t.Data), result.Frozen, result.Hot)
	}
	s.learned.setStyle(key, t.Style)
}

func (s *unblock) beforeGoal(t *engine.Turn, e *engine.Evaluator) solve.Result {
	const runs = 600
	blockers := t.Blockers(s.subject.Program)
	job := solve.Job{Input: t.Data, Budget: runs, Covered: s.coverage.Covered, Priority: func(b analysis.BlockID) int {
		return min(slices.Index(blockers, b), 1)
	}}
	result := s.Unblock(job, s.runner(blockers, t, e))
	if result.Closest != nil && !e.Stopped() {
		e.Try(result.Closest, t.Origin("solve"))
	}
	return result
}

func (s *unblock) aroundGoal(t *engine.Turn, e *engine.Evaluator) solve.Result {
	const runs, nearest = 300, 4
	result := s.Unblock(solve.Job{Input: t.Data, Budget: runs}, s.runner(t.NearestComparisons(s.subject.Program, nearest), t, e))
	if s.focus && len(result.Hot) == 0 {
		result.Frozen = s.Depends(t.Data, runs, func(input []byte) bool {
			return holds(input, t, e, func(counters []byte) bool { return counters[t.Frontier.Block] != 0 })
		})
	}
	return result
}
