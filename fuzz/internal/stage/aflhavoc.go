package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
)

type aflHavoc struct{ mutants }

// AFLHavoc is AFL's havoc and splice stages, for as many runs as the turn's Energy says.
func AFLHavoc(env *engine.Env) engine.Stage { return &aflHavoc{newMutants(env)} }

func (s *aflHavoc) Run(t *engine.Turn, e *engine.Evaluator) {
	s.mutator.Start(t.Data, mutate.Style{Stacking: mutate.Heavy})
	s.rounds(t.Energy.Rounds, t, e)
	for range t.Energy.Splices {
		if s.mutator.Splice() {
			s.rounds(t.Energy.SpliceRounds, t, e)
		}
	}
}

func (s *aflHavoc) rounds(n int, t *engine.Turn, e *engine.Evaluator) {
	for i, doublings := 0, t.Energy.Doublings; i < n && !e.Stopped(); i++ {
		if s.try(t, e) && doublings > 0 {
			n, doublings = 2*n, doublings-1
		}
	}
}
