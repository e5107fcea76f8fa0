// Package feedback has the engine's feedbacks, one in each file. A feedback decides
// which inputs are worth keeping; package strategy says which of them a campaign uses.
package feedback

import (
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/schedule"
)

type edges struct {
	seen      *corpus.Seen
	cut       *corpus.Seen // what this worker's cut runs have shown
	slowAfter time.Duration
}

// Edges is AFL's feedback: it keeps an input that runs a new edge, or an edge a number
// of times that is in a new bucket. Every strategy has it.
func Edges(env *engine.Env) engine.Feedback {
	return &edges{seen: env.Coverage, cut: corpus.NewSeen(env.Slots())}
}

func (f *edges) Begin(t *engine.Turn, _ *engine.Evaluator) {
	f.slowAfter = max(t.SlowAfter, engine.LeastTimeout/4)
}

func (f *edges) Novel(o engine.Observation) bool {
	// A run that is far slower than its seed must have more to show than higher counts.
	if news := f.seen.Novel(o.Counters); news == corpus.NoNews || news == corpus.NewBucket && o.Time > f.slowAfter {
		return false
	}
	// A part of a run has counts that no whole run has. They are news only once.
	return o.Status != executor.Cut || f.cut.Add(o.Counters) != corpus.NoNews
}

func (f *edges) Commit(o engine.Observation) schedule.Reasons { return commit(f.seen, o) }

// commit adds a run to seen. Its unstable blocks are never news again.
func commit(seen *corpus.Seen, o engine.Observation) (why schedule.Reasons) {
	if seen.Add(o.Counters) != corpus.NoNews {
		why = schedule.Novel
	}
	for _, b := range o.Unstable {
		seen.Ignore(b)
	}
	return why
}
