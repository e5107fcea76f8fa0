package stage

import (
	"fmt"
	"sync"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
)

type deterministic struct {
	mutator *mutate.Mutator
	notice  *longStageNotice
}

type longStageNotice struct{ sync.Once }

// Deterministic is AFL's deterministic stage, in the turns for which the scheduler asks for it.
func Deterministic(env *engine.Env) engine.Stage {
	return deterministic{env.Mutator, engine.Shared(env, func() *longStageNotice { return new(longStageNotice) })}
}

func (s deterministic) Run(t *engine.Turn, e *engine.Evaluator) {
	const long = 1 << 10 // bytes; the stage makes over a hundred runs for each
	if !t.Deterministic {
		return
	}
	if len(t.Data) > long {
		s.notice.Do(func() {
			e.Control.Event(fmt.Sprintf("AFL's deterministic stage takes long on an input of %d bytes; -d skips it", len(t.Data)))
		})
	}
	s.mutator.Deterministic(t.Data, t.Seed.Hash, func(candidate []byte) (path uint64, more bool) {
		// The flips of one bit and of one byte run uncut, since tokens and the effector map come from their paths.
		if from := t.Mutant(s.mutator); from.Step.Op != "flip1" && from.Step.Op != "flip8" {
			e.Try(candidate, from)
		} else {
			o := e.Run(candidate, from, e.Uncut())
			if o.Status == executor.Exited {
				path = corpus.Hash(o.Counters)
			}
			e.Judge(o)
		}
		return path, !e.Stopped()
	})
}
