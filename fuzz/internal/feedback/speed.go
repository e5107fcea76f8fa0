package feedback

import (
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/schedule"
)

const speedFactor = 3

type speed struct {
	blocks []analysis.BlockID
	within time.Duration
}

// Speed keeps a mutant that can replace a slow seed: it runs the blocks that the seed was
// the first to run, in a third of the time. The next one must be as much faster again.
func Speed(*engine.Env) engine.Feedback { return new(speed) }

func (f *speed) Begin(t *engine.Turn, _ *engine.Evaluator) {
	if *f = (speed{}); t.Slow && len(t.NewBlocks) > 0 {
		*f = speed{t.NewBlocks, t.RunTime / speedFactor}
	}
}

func (f *speed) Novel(o engine.Observation) bool {
	return o.Time < f.within && o.Status == executor.Exited && o.RanAll(f.blocks)
}

func (f *speed) Commit(o engine.Observation) schedule.Reasons {
	if !f.Novel(o) {
		return 0
	}
	f.within = o.Time / speedFactor
	return schedule.Supersedes
}
