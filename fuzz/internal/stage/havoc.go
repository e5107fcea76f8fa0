package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/steer"
)

type havoc struct{ mutants }

// Havoc tries random mutants for a slice of time. It works in batches, each with a style
// of its own, since no one style suits every format.
func Havoc(env *engine.Env) engine.Stage { return &havoc{newMutants(env)} }

func (s *havoc) Run(t *engine.Turn, e *engine.Evaluator) {
	const batch, spliceIn, unfocusedIn = 16, 8, 3
	for end := e.Now() + steer.Slice; e.Now() < end; {
		style := t.Style
		style.MendLengths = true
		if s.rand.OneIn(unfocusedIn) {
			style.Focus = nil
		}
		if s.rand.Bool() {
			style.Stacking = mutate.Gentle
		}
		s.mutator.Start(t.Data, style)
		if style.Focus == nil && s.rand.OneIn(spliceIn) {
			s.mutator.Splice()
		}
		for range batch {
			// Only a slow seed's batch can overrun by much, so only that one reads the clock.
			if s.try(t, e); e.Stopped() || t.Timeout > steer.Slice && e.Now() > end {
				return
			}
		}
	}
}
