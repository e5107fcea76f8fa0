package stage

import (
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
)

// mutants makes the random mutants of both havoc stages.
type mutants struct {
	mutator *mutate.Mutator
	rand    *rng.Rand
	queue   *corpus.Queue
	custom  []byte // what the harness's own mutator made
}

func newMutants(env *engine.Env) mutants {
	return mutants{mutator: env.Mutator, rand: env.Rand, queue: env.Queue}
}

// try tries one mutant of the input that the mutator was started on, and reports whether it
// was kept. A harness with a mutator of its own knows its format, so that one is preferred.
func (m *mutants) try(t *engine.Turn, e *engine.Evaluator) bool {
	if harness := e.Exec.Runner.Mutator(); harness != nil && t.Layer == nil && m.askHarness(harness, t, e) {
		return e.Try(m.custom, t.Origin("custom"))
	}
	mutant := m.mutator.Havoc()
	return e.Try(mutant, t.Mutant(m.mutator))
}

// askHarness mostly has the harness make m.custom, and reports whether it did.
func (m *mutants) askHarness(harness executor.Mutator, t *engine.Turn, e *engine.Evaluator) (made bool) {
	const ownMutatorIn, crossOverIn = 8, 4
	var other []byte
	if mutates, crosses := harness.Defines(); crosses && m.rand.OneIn(crossOverIn) {
		other, _ = m.queue.Donor(m.rand)
	} else if !mutates || m.rand.OneIn(ownMutatorIn) {
		return false
	}
	var err error
	if m.custom, made, err = harness.Mutate(m.custom[:0], t.Data, other, uint32(m.rand.Uint64()), e.Exec.Patient()); !e.Control.Failed(err) && !made {
		e.Control.Warn("the harness's own mutator crashed or hung on some input")
	}
	return made && len(m.custom) > 0 // a mutator declines by making nothing
}
