package steer

import (
	"bytes"
	"slices"

	"fgo/analysis"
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
	stations = append(stations, nil)
	for _, start := range g.starts() {
		stations[len(stations)-1] = append(stations[len(stations)-1], start.Block)
	}
	return stations
}

func newApproach(p *analysis.Program, stations [][]analysis.BlockID, needs []analysis.BlockID) *approach {
	a := &approach{needs: needs}
	for _, blocks := range stations {
		s := station{slices.Sorted(slices.Values(blocks)), bytes.Repeat([]byte{far}, len(p.Blocks))}
		for step := range p.Backward(stepsAt(blocks), nil) {
			s.costs[step.Block] = uint8(min(step.Cost, far-1))
		}
		a.stations = append(a.stations, s)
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
