package steer

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/schedule"
)

// approach is about the seeds that miss some blocks, which others reach. The first inputs
// to get to a line are often of the wrong family for its bug, or for its branch.
type approach struct {
	frontier // it has no block, and only keeps the time and the choice of seeds

	stations []station          // what a run must pass, in order
	needs    []analysis.BlockID // if not nil, sorted; only the seeds that run one of them count
	outside  []int32            // the seeds that miss one
	inside   int                // how many miss none
	repeats  int32              // the turns that the last seed to be chosen had had, up to mostRepeats
	turning  []turning          // by seed
}

// station is a call that a place must be reached through, or the places themselves.
type station struct {
	blocks []analysis.BlockID
	costs  []uint8 // by block: the decisions on a way there
}

// turning is where a seed comes nearest to the first station that it misses.
type turning struct {
	block   analysis.BlockID
	station uint8
	missed  bool
	counts  bool
	turns   int32
}

// stations returns the blocks of the calls that a group's place must be reached through, and then its own.
func (g *group) stations() (stations [][]analysis.BlockID) {
	if len(g.places) == 1 {
		stations = slices.Clone(g.places[0].Calls)
	}
	var own []analysis.BlockID
	for _, p := range g.places {
		own = append(own, p.Blocks...)
	}
	return append(stations, own)
}

func newApproach(p *analysis.Program, stations [][]analysis.BlockID, needs []analysis.BlockID) *approach {
	a := &approach{needs: needs}
	for _, blocks := range stations {
		a.stations = append(a.stations, station{slices.Sorted(slices.Values(blocks)), costsOf(p, p.Backward(stepsAt(blocks), nil))})
	}
	return a
}

func stepsAt(blocks []analysis.BlockID) (steps []analysis.Step) {
	for _, b := range blocks {
		steps = append(steps, analysis.Step{Block: b})
	}
	return steps
}

// update takes in the new seeds.
func (a *approach) update(entries []entry) {
	const farthest = 24 // decisions; a seed that is farther is no nearer than any
	for _, e := range entries[len(a.turning):] {
		if a.needs != nil && !e.seed.Trace.HasAny(a.needs) {
			a.turning = append(a.turning, turning{})
			continue
		}
		t := turning{counts: true}
		for i, s := range a.stations {
			if b, missed := s.nearest(e); missed {
				if t = (turning{block: b, station: uint8(i), missed: true, counts: true}); s.costs[b] > 0 && s.costs[b] <= farthest {
					a.outside = append(a.outside, int32(e.seed.ID))
				}
				break
			}
		}
		if !t.missed {
			a.inside++
		}
		a.turning = append(a.turning, t)
	}
}

// isDue reports whether a frontier block's turn with this number goes to a seed from outside.
// Two in three do until one that counts has got there.
func (a *approach) isDue(entries []entry, turn int) bool {
	a.update(entries)
	return len(a.outside) > 0 && (turn%3 == 0 || turn%3 == 1 && a.inside == 0)
}

func (s station) nearest(e entry) (nearest analysis.BlockID, missed bool) {
	for b := range e.seed.Trace.All() {
		if s.costs[b] == 0 {
			if _, there := slices.BinarySearch(s.blocks, b); there {
				return b, false
			}
		}
		if s.costs[b] <= s.costs[nearest] {
			nearest = b
		}
	}
	return nearest, true
}

// steps returns the decisions between a seed and the station that it misses.
func (a *approach) steps(id int32) int {
	t := a.turning[id]
	return int(a.stations[t.station].costs[t.block])
}

// approaches reports whether a reached group's turn goes to a seed that misses it.
func (s *Steering) approaches(g *group) bool {
	const directPerApproach = 2
	const mostPlaces = 4 // each one that joins a group costs a pass over all traces
	if g.kind != reached || s.options.OneFamily || len(g.places) > mostPlaces {
		return false
	}
	if g.approach == nil {
		g.approach = newApproach(s.goals.program, g.stations(), nil)
	}
	a, known := g.approach, len(g.approach.outside)
	if a.update(s.entries); len(a.outside) > known && a.repeats > 0 {
		a.repeats--
	}
	if len(a.outside) > 0 && a.inside == 0 {
		a.spent = 0 // it has no debt when the first gets there
		return true
	}
	// Its seeds may be few, and each one's first turns are the likeliest to help.
	return len(a.outside) > 0 && time.Duration(directPerApproach+a.repeats/2)*a.spent < g.direct
}

func (s *Steering) fromOutside(g *group, a *approach) (*entry, *schedule.Frontier) {
	id := a.seeds.pick(a.outside, func(id int32) float64 {
		e, t, steps := &s.entries[id], a.turning[id], float64(a.steps(id))
		weight := float64(uint64(1)<<(2*t.station)) / (steps * steps) * s.speed(e)
		if len(e.newBlocks) == 0 && !e.family {
			weight /= 32 // it has no code of its own to bring along
		} else if e.seed.Parent == corpus.NoParent {
			weight *= 4 // it is likely to be well formed
		}
		return behind(time.Duration(t.turns)*Slice, weight)
	})
	t := &a.turning[id]
	a.repeats = min(t.turns, mostRepeats)
	t.turns++
	return &s.entries[id], &schedule.Frontier{Block: t.block, Group: g.key, Steps: a.steps(id), Attempts: 1,
		Relevance: g.relevance, Costs: a.stations[t.station].costs}
}
