package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/steer"
)

type havoc struct {
	mutants
	structure, links bool
}

// Havoc tries random mutants for a slice of time. It works in batches, each with a style
// of its own, since no one style suits every format.
// With structure, one of those keeps text well formed. With links, one lengthens linked lists.
func Havoc(structure, links bool) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage { return &havoc{newMutants(env), structure, links} }
}

func (s *havoc) Run(t *engine.Turn, e *engine.Evaluator) {
	const batch, spliceIn, unfocusedIn, structuredIn, unframedIn = 16, 8, 3, 2, 4
	for end := e.Now() + steer.Slice; e.Now() < end; {
		style := t.Style
		style.MendLengths, style.KeepStructure = true, s.structure && s.rand.OneIn(structuredIn)
		if !s.rand.OneIn(unframedIn) {
			style.Frames = t.Frames
		}
		style.Link = s.links && s.rand.Bool()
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
