package engine

import (
	"math"
	"sync/atomic"
	"time"

	"fgo/fuzz/internal/corpus"
)

// Never is longer than any run.
const Never = time.Duration(math.MaxInt64)

// Timeouts are a campaign's two limits on the time of a run. They are set before fuzzing begins.
type Timeouts struct{ hang, usual atomic.Int64 }

// Set sets both.
func (t *Timeouts) Set(hang, usual time.Duration) {
	t.hang.Store(int64(hang))
	t.usual.Store(int64(usual))
}

// Hang returns the time after which a run is a hang.
func (t *Timeouts) Hang() time.Duration { return time.Duration(t.hang.Load()) }

// Usual returns the time-out that AFL would use.
func (t *Timeouts) Usual() time.Duration { return time.Duration(t.usual.Load()) }

// AFLTimeout is AFL's automatic time-out: a multiple of the seeds' mean time.
func AFLTimeout(seeds []*corpus.Seed) time.Duration {
	const grain = 20 * time.Millisecond
	var sum, slowest time.Duration
	for _, seed := range seeds {
		sum, slowest = sum+seed.RunTime, max(slowest, seed.RunTime)
	}
	mean, factor := sum/time.Duration(len(seeds)), time.Duration(5)
	if mean > 50*time.Millisecond {
		factor = 2
	} else if mean > 10*time.Millisecond {
		factor = 3
	}
	return max(factor*mean, slowest).Truncate(grain) + grain
}

// LeastTimeout is a time slice of the kernel's scheduler. A shorter time-out would
// mostly catch runs that were preempted.
const LeastTimeout = 2 * time.Millisecond

// TimeoutFor returns a time-out for the mutants of an input that runs this long. One
// that needs more may get it from the objective.
func TimeoutFor(runTime time.Duration, t *Timeouts) time.Duration {
	const factor, slowFactor, slack = 8, 2, 2 * time.Millisecond // a slow input's time varies less
	return min(max(min(factor*runTime, slowFactor*runTime+slack), LeastTimeout), t.Hang())
}
