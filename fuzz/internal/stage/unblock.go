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
	if t.Style.Focus != nil && s.rand.Bool() {
		return // the turn aims at the bytes that move the margins
	}
	share := engine.Unblock
	if t.Frontier.Costs != nil {
		share = engine.Approach
	}
	key := attempt{"unblock", t.Part(), t.Frontier.Block}
	style, claimed := s.learned.claim(key, t.Frontier.Attempts == 0 || e.Affords(share))
	if !claimed {
		if style.Focus != nil || t.Style.Focus == nil {
			t.Style = style
		}
		return
	}
	defer e.Budget.Charge(share, e.Now())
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
	if f := t.Frontier; f.Costs != nil {
		job.Covered = func(b analysis.BlockID) bool { return !f.IsNearer(b) }
	}
	result := s.Unblock(job, s.runner(blockers, runs, t, e))
	if result.Closest != nil && !e.Stopped() {
		e.Try(result.Closest, t.Origin("solve"))
	}
	return result
}

func (s *unblock) aroundGoal(t *engine.Turn, e *engine.Evaluator) solve.Result {
	const runs, nearest = 300, 4
	result := s.Unblock(solve.Job{Input: t.Data, Budget: runs}, s.runner(t.NearestComparisons(s.subject.Program, nearest), runs, t, e))
	if s.focus && len(result.Hot) == 0 {
		result.Frozen = s.Depends(solve.Job{Input: t.Data, Budget: runs}, solve.Runner{Spent: spent(runs, t, e), Same: func(input []byte) bool {
			return holds(input, t, e, func(counters []byte) bool { return counters[t.Frontier.Block] != 0 })
		}})
	}
	return result
}
