package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/solve"
)

type closeMargins struct {
	solver
	focus bool
}

// CloseMargins finds, once for a seed at a goal, the bytes that move the margins there, and
// solves for values that use one up. With focus, it aims the turn's mutants at those bytes.
func CloseMargins(focus bool) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage { return &closeMargins{newSolver(env), focus} }
}

func (s *closeMargins) Run(t *engine.Turn, e *engine.Evaluator) {
	const runs = 600
	if t.Margins == nil {
		return
	}
	key, claimed := attempt{stage: "margins", part: t.Part(), block: t.Margins.Margins[0]}, false
	if t.Style, claimed = s.learned.claim(key, t.Frontier.Attempts == 0 || e.Affords(engine.CloseMargins)); !claimed {
		return
	}
	defer e.Budget.Charge(engine.CloseMargins, e.Now())
	result := s.Unblock(solve.Job{Input: t.Data, Budget: runs}, s.watching(t.Margins, runs, t, e))
	if s.focus && len(result.Hot) > 0 {
		t.Style.Focus = mutate.NewFocus(len(t.Data), result.Frozen, result.Hot)
	}
	s.learned.setStyle(key, t.Style)
}
