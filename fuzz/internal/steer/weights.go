package steer

import (
	"math/bits"
	"slices"
	"time"
)

// behind orders those who wait for time: the smallest goes first.
func behind(spent time.Duration, weight float64) float64 { return float64(spent+Slice) / weight }

// weight is a seed's claim on time, whatever the goals.
func (s *Steering) weight(id int32, favored []bool) float64 {
	e, w := &s.entries[id], 0.04 // it differs from earlier seeds only in counts
	switch {
	case e.closest || e.family || int(id) < len(favored) && favored[id]:
		w = 1
	case len(e.newBlocks) > 0:
		w = 0.25
	}
	return w * (1 + float64(e.finds)/2) * s.speed(e)
}

// weightAt is a seed's claim on the time of one frontier block.
func (s *Steering) weightAt(g *group, f *frontier, id int32, favored []bool) float64 {
	e := &s.entries[id]
	w := s.weight(id, favored) * float64(uint64(1)<<(2*e.waypoints))
	if !s.options.IgnoreRelevance {
		w *= 1 + 16/float64(1+max(int(g.seeds[id])-f.steps, 0))
	}
	if fed := f.feeding.approach; fed != nil && fed.turning[id].counts {
		w *= 16
	}
	if e.promisingAt == f.block {
		w = max(w, 8*s.speed(e))
	}
	if id == f.closest {
		w *= 32
	}
	return w
}

// speed is 1 for a seed that is as fast as the fastest quarter, and less for a slower one. Equal
// time would give it fewer runs, but a slow family has the more code, and so the more seeds.
func (s *Steering) speed(e *entry) float64 {
	const slack, least, overhead = 2, 1.0 / 64, 100 * time.Microsecond
	return min(max(max(slack*s.fast, float64(overhead))/float64(e.runTime), least), 1)
}

// isSlow reports whether a seed takes several times as long as most.
func (s *Steering) isSlow(e *entry) bool {
	const several = 4
	return float64(e.runTime) > several*s.usual
}

// noteRunTime finds the quantiles anew whenever the queue has grown by an eighth. A slow
// family may come to fill it, so the lower one never rises once there are some dozens of seeds.
func (s *Steering) noteRunTime() {
	const settled = 64
	n := len(s.entries)
	if n%(1<<max(bits.Len(uint(n))-4, 0)) != 0 {
		return
	}
	times := make([]float64, n)
	for i := range s.entries {
		times[i] = float64(max(s.entries[i].runTime, 1))
	}
	slices.Sort(times)
	if s.usual = times[(n-1)/2]; n <= settled || times[n/4] < s.fast {
		s.fast = times[n/4]
	}
}
