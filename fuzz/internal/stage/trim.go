package stage

import (
	"slices"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/steer"
)

type trim struct {
	due   func(*engine.Turn) bool
	limit time.Duration
}

// Trim is AFL's trimming: at a seed's first turn, it shortens the seed for as long as
// its path stays the same.
func Trim(*engine.Env) engine.Stage {
	return trim{func(*engine.Turn) bool { return true }, engine.Never}
}

// TrimGrown trims for a few turns' time at most, and only the seeds that have grown well past
// their parents. Most have not, and trimming those takes more runs than a turn. A given seed
// is trimmed only if it is large, since what the program does not get to yet may matter later.
func TrimGrown(env *engine.Env) engine.Stage {
	const slack, large = 16, 2 << 10
	queue := env.Queue
	return trim{limit: 4 * steer.Slice, due: func(t *engine.Turn) bool {
		if t.Seed.Parent == corpus.NoParent {
			return len(t.Data) > large
		}
		parent := len(queue.Seeds()[t.Seed.Parent].Bytes())
		return len(t.Seed.Bytes()) > parent+parent/4+slack
	}}
}

func (s trim) Run(t *engine.Turn, e *engine.Evaluator) {
	if !t.Untrimmed || !s.due(t) {
		return
	}
	runTime := t.RunTime
	var whole []byte
	trimmed := mutate.Trim(t.Data, func(candidate []byte) mutate.Outcome {
		o := e.RunWatching(nil, candidate, t.Origin("trim"), e.Uncut())
		same := o.Status == executor.Exited && !o.Rejected && corpus.Hash(o.Counters) == t.Seed.Hash
		if !same {
			e.Judge(o)
		}
		switch {
		case e.Stopped() || e.Now()-t.Began > s.limit:
			return mutate.Stop
		case same:
			runTime, whole = o.Time, append(whole[:0], o.Input...)
			return mutate.Same
		}
		return mutate.Different
	})
	if len(trimmed) < len(t.Data) {
		e.Shorten(t, trimmed, slices.Clone(whole), runTime)
	}
}
