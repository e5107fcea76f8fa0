package steer

import (
	"slices"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

// The goal is block 9. The short way is 1-2-9, and the long one 1-3-4-5-9. Every
// branch can also go to 8, which loops back to 1.
func twoWays() *Steering {
	succs := map[int][]analysis.BlockID{1: {2, 3}, 2: {9, 8}, 3: {4, 8}, 4: {5, 8}, 5: {9, 8}, 8: {1}}
	p := &analysis.Program{Funcs: []analysis.Func{{Entry: 1, Size: 9}}, Blocks: make([]analysis.Block, 64)}
	for b := range p.Blocks {
		p.Blocks[b].Succs = succs[b]
	}
	s := New(p, Options{})
	s.Aim([]Place{{Blocks: []analysis.BlockID{9}}})
	return s
}

func add(s *Steering, why Reason, blocks ...int) *corpus.Seed {
	counters := make([]byte, 64)
	for _, b := range blocks {
		counters[b] = 1
	}
	seed := &corpus.Seed{ID: len(s.entries), Data: []byte{0}, Trace: corpus.TraceOf(counters), RunTime: time.Microsecond, Parent: corpus.NoParent}
	s.Add(seed, why)
	return seed
}

func fronts(s *Steering) (blocks []analysis.BlockID) {
	for _, f := range s.courses[0].fronts {
		blocks = append(blocks, f.block)
	}
	return blocks
}

func TestFrontsFollowCoverage(t *testing.T) {
	s := twoWays()
	for _, c := range []struct {
		run  []int
		want []analysis.BlockID
	}{
		{[]int{1, 2, 8}, []analysis.BlockID{2, 1}},
		{[]int{1, 3, 8}, []analysis.BlockID{2, 3}},
		{[]int{1, 3, 4, 8}, []analysis.BlockID{2, 4}},
		{[]int{1, 2, 9}, []analysis.BlockID{9}},
	} {
		if add(s, Coverage, c.run...); !slices.Equal(fronts(s), c.want) {
			t.Errorf("after %v the fronts are %v, want %v", c.run, fronts(s), c.want)
		}
	}
}

func TestStuckFrontLeavesTimeForOthers(t *testing.T) {
	s := twoWays()
	short, long := add(s, Coverage, 1, 2, 8), add(s, Coverage, 1, 3, 8)
	turns := map[analysis.BlockID]int{}
	for range 3000 {
		plan := s.Next(0)
		turns[plan.Front]++
		if plan.Front == 2 && plan.Seed != short || plan.Front == 3 && plan.Seed != long {
			t.Fatalf("seed %d does not run front %d", plan.Seed.ID, plan.Front)
		}
	}
	if turns[2] <= turns[3] || turns[3] < turns[2]/5 || turns[NoFront] < 1200 {
		t.Errorf("turns by front: %v", turns)
	}

	nearer := add(s, Coverage, 1, 3, 4, 8)
	if plan := s.Next(0); plan.Front != 4 || plan.Seed != nearer {
		t.Errorf("after progress, the next turn is seed %d at front %d", plan.Seed.ID, plan.Front)
	}
}

func TestWaypointsComeInOrder(t *testing.T) {
	s := twoWays()
	s.Aim([]Place{{Blocks: []analysis.BlockID{2}, Waypoint: true}, {Blocks: []analysis.BlockID{4}, Waypoint: true}, {Blocks: []analysis.BlockID{5}, Waypoint: true}})
	turns := func() (byCourse [3]int) {
		for range 3000 {
			if i := slices.Index(s.courses, s.Next(0).course); i >= 0 {
				byCourse[i]++
			}
		}
		return byCourse
	}
	add(s, Coverage, 1, 3, 8)
	if n := turns(); n[0] < 3*n[1] || n[1] < 2*n[2] || n[2] == 0 {
		t.Errorf("turns by waypoint: %v", n)
	}
	add(s, Coverage, 1, 2, 8)
	if n := turns(); n[0] != 0 || n[1] < 3*n[2] {
		t.Errorf("turns by waypoint once the first has run: %v", n)
	}
}
