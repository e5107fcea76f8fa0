package steer

import (
	"slices"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/schedule"
)

type ids = []analysis.BlockID

// oneFunction returns steering for places in a function of n blocks.
func oneFunction(n int, succs func(b analysis.BlockID) ids, places ...Place) *Steering {
	p := &analysis.Program{Funcs: []analysis.Func{{Entry: 1, Size: int32(n - 1)}}, Blocks: make([]analysis.Block, n)}
	for b := range p.Blocks {
		p.Blocks[b].Succs = succs(analysis.BlockID(b))
	}
	for i := range places {
		places[i].ID = i
	}
	told := false
	return New(p, Options{Places: func() (_ []Place, changed bool) {
		changed, told = !told, true
		return places, changed
	}})
}

// The goal is block 9. The short way is 1-2-9, and the long one 1-3-4-5-9. Every
// branch can also go to 8, which loops back to 1.
func twoWays(places ...Place) *Steering {
	succs := map[analysis.BlockID]ids{1: {2, 3}, 2: {9, 8}, 3: {4, 8}, 4: {5, 8}, 5: {9, 8}, 8: {1}}
	if places == nil {
		places = []Place{{Blocks: ids{9}}}
	}
	return oneFunction(64, func(b analysis.BlockID) ids { return succs[b] }, places...)
}

func add(s *Steering, blocks ...analysis.BlockID) *corpus.Seed {
	counters := make([]byte, len(s.goals.first))
	for _, b := range blocks {
		counters[b] = 1
	}
	seed := &corpus.Seed{ID: len(s.entries), Data: []byte{0}, Trace: corpus.TraceOf(counters), RunTime: time.Microsecond, Parent: corpus.NoParent}
	s.Add(seed, schedule.Novel, nil)
	return seed
}

// turns counts n turns by their frontier block, or under 0 if they explore.
func turns(s *Steering, n int) map[analysis.BlockID]int {
	count := map[analysis.BlockID]int{}
	for range n {
		if f := s.Next(0).Frontier; f != nil {
			count[f.Block]++
		} else {
			count[0]++
		}
	}
	return count
}

func TestFrontierFollowsCoverage(t *testing.T) {
	s := twoWays()
	for _, c := range []struct{ run, want ids }{
		{ids{1, 2, 8}, ids{2, 1}},
		{ids{1, 3, 8}, ids{2, 3}},
		{ids{1, 3, 4, 8}, ids{2, 4}},
		{ids{1, 2, 9}, ids{9}},
	} {
		add(s, c.run...)
		s.refresh()
		var got ids
		for _, f := range s.goals.groups[0].frontiers {
			got = append(got, f.block)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("after %v the frontier is %v, want %v", c.run, got, c.want)
		}
	}
}

func TestStuckFrontierLeavesTimeForOthers(t *testing.T) {
	s := twoWays()
	runner := map[analysis.BlockID]*corpus.Seed{2: add(s, 1, 2, 8), 3: add(s, 1, 3, 8)}
	for range 100 {
		if turn := s.Next(0); turn.Frontier != nil && turn.Seed != runner[turn.Frontier.Block] {
			t.Fatalf("seed %d does not run block %d", turn.Seed.ID, turn.Frontier.Block)
		}
	}
	if n := turns(s, 2900); n[2] <= n[3] || n[3] < n[2]/5 || n[0] < 1200 {
		t.Errorf("turns by block: %v", n)
	}
	nearer := add(s, 1, 3, 4, 8)
	if turn := s.Next(0); turn.Frontier == nil || turn.Frontier.Block != 4 || turn.Seed != nearer {
		t.Errorf("after progress, the next turn is seed %d at %+v", turn.Seed.ID, turn.Frontier)
	}
}

func TestBriefTurnsGetAsMuchTimeAsTheSolver(t *testing.T) {
	s := twoWays(Place{Blocks: ids{2}})
	for range 200 {
		add(s, 1, 2)
	}
	var solving, brief time.Duration
	mutated := map[int]bool{}
	for solving < 4*time.Second {
		turn, took := s.Next(0), Slice
		switch {
		case turn.Brief:
			brief, mutated[turn.Seed.ID] = brief+took, true
		case turn.Frontier != nil:
			took = 50 * Slice
			solving += took
		}
		turn.Mutated = Slice
		s.Finish(turn, took)
	}
	if 5*brief < 4*solving || brief > solving || len(mutated) < 60 {
		t.Errorf("%d seeds had brief turns for %v, beside %v of long ones", len(mutated), brief, solving)
	}
}

func TestWaypointsComeInOrder(t *testing.T) {
	s := twoWays(Place{Blocks: ids{2}, Waypoint: true}, Place{Blocks: ids{4}, Waypoint: true}, Place{Blocks: ids{5}, Waypoint: true})
	byWaypoint := func() (n [3]int) {
		for range 3000 {
			if f := s.Next(0).Frontier; f != nil {
				n[f.Group]++
			}
		}
		return n
	}
	add(s, 1, 3, 8)
	if n := byWaypoint(); n[0] < 3*n[1] || n[1] < 2*n[2] || n[2] == 0 {
		t.Errorf("turns by waypoint: %v", n)
	}
	add(s, 1, 2, 8)
	if n := byWaypoint(); n[0] != 0 || n[1] < 3*n[2] {
		t.Errorf("turns by waypoint once the first has run: %v", n)
	}
}

// ladder returns a function with n rungs. Block 2i+1 branches to block 2i+2, a goal,
// or to the next rung.
func ladder(n int) *Steering {
	var places []Place
	for i := range n {
		places = append(places, Place{Blocks: ids{analysis.BlockID(2*i + 2)}})
	}
	return oneFunction(2*n+2, func(b analysis.BlockID) ids {
		if b%2 == 0 || int(b) > 2*n {
			return nil
		}
		return ids{b + 1, b + 2}
	}, places...)
}

func TestUnreachedGoalGetsItsShareAmongReachedOnes(t *testing.T) {
	const goals, missing = 1001, 1202
	s := ladder(goals)
	var blocks ids
	for b := range analysis.BlockID(2 * goals) {
		if b+1 != missing {
			blocks = append(blocks, b+1)
		}
	}
	add(s, blocks...)
	n := turns(s, 20_000)
	if share := float64(n[missing-1]) / float64(20_000-n[0]); share < 0.24 || share > 0.26 {
		t.Errorf("it had %.3f of the directed turns, want a quarter", share)
	}
	if len(n) != goals+1 {
		t.Errorf("only %d of %d goals had a turn", len(n)-1, goals)
	}
}

func TestEachOfManyUnreachedGoalsGetsTurns(t *testing.T) {
	const goals = 1000
	s := ladder(goals)
	var rungs ids
	for i := range goals {
		rungs = append(rungs, analysis.BlockID(2*i+1))
	}
	add(s, rungs...)
	if n := turns(s, 5000); len(n) != goals+1 {
		t.Errorf("only %d of %d goals had a turn", len(n)-1, goals)
	}
}

func TestShortlistIsExactWithinItsWindowAndFairBeyond(t *testing.T) {
	for _, n := range []int{1, 40, window, 20 * window} {
		r := rng.New(1)
		list, weights, spent := make([]int32, n), make([]float64, n), make([]float64, n)
		for i := range list {
			list[i], weights[i] = int32(i), 1
			if r.OneIn(10) {
				weights[i] = 25
			}
		}
		key := func(id int32) float64 { return (spent[id] + 1) / weights[id] }
		var l shortlist
		for range 10 * n {
			got := l.pick(list, key)
			if n <= window && slices.ContainsFunc(list, func(id int32) bool { return key(id) < key(got) }) {
				t.Fatalf("of %d seeds, %d is not the furthest behind", n, got)
			}
			spent[got]++
		}
		lowest, highest := key(0), key(0)
		for _, id := range list {
			lowest, highest = min(lowest, key(id)), max(highest, key(id))
		}
		if highest > lowest+1.5 {
			t.Errorf("of %d seeds, one has had %.1f turns for its weight and another %.1f", n, highest, lowest)
		}
	}
}

// BenchmarkNext chooses turns among 100,000 seeds of 1,000 blocks each, for 1,000 goals of
// which half are reached.
func BenchmarkNext(b *testing.B) {
	const seeds, goals = 100_000, 1000
	s, r := ladder(goals), rng.New(1)
	for range seeds {
		var blocks ids
		for i := range goals {
			if blocks = append(blocks, analysis.BlockID(2*i+1)); i%2 == 0 && r.OneIn(100) {
				blocks = append(blocks, analysis.BlockID(2*i+2))
			}
		}
		add(s, blocks...)
	}
	turns(s, 100)
	for b.Loop() {
		s.Finish(s.Next(0), Slice)
	}
}
