package schedule

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func seed(id int, hits ...uint32) *corpus.Seed {
	return &corpus.Seed{ID: id, Data: []byte("seed"), Trace: corpus.ExactTrace(hits), RunTime: time.Millisecond, Depth: 1, Distance: analysis.NoDistance}
}

func start(t testing.TB, name string, o Options, seeds ...*corpus.Seed) Scheduler {
	t.Helper()
	r := rng.New(1)
	strategy := map[string]Scheduler{
		"afl": AFL(o, r), "aflgo": AFLGo(o, r), "spotfuzz": SpotFuzz(o, r, true, true),
		"spotfuzz-h": SpotFuzz(o, r, true, false), "spotfuzz-t": SpotFuzz(o, r, false, true),
	}[name]
	for _, s := range seeds {
		strategy.Add(s, Novel, nil)
	}
	return strategy
}

func TestTemperatures(t *testing.T) {
	for name, half := range map[string]float64{"exp": 1 / math.Sqrt(20), "log": 1 / (1 + 2*math.Log(6680.36341485)), "lin": 2. / 21, "quad": 4. / 23} {
		cooling, err := ParseCooling(name)
		if err != nil || cooling.String() != name {
			t.Fatal(cooling, err)
		}
		for elapsed, want := range map[time.Duration]float64{0: 1, 15 * time.Second: half, 30 * time.Second: 0.05} {
			if got := (Annealing{cooling, 30 * time.Second}).Temperature(elapsed); !near(got, want) {
				t.Errorf("%s at %v: %v, want %v", name, elapsed, got, want)
			}
		}
	}
}

func TestAFLGoFactors(t *testing.T) {
	var seeds []*corpus.Seed
	for id, distance := range []float64{10, 20, 30, analysis.NoDistance} {
		seeds = append(seeds, seed(id, 1))
		seeds[id].Distance = distance
	}
	strategy := start(t, "aflgo", Defaults(), seeds...)
	for elapsed, want := range map[time.Duration][4]float64{
		0:                                 {1, 1, 1, 1},
		Defaults().Annealing.Exploitation: {math.Exp2(4.75), 1, math.Exp2(-4.75), 1},
		1000 * time.Hour:                  {32, 1, 1. / 32, 1},
	} {
		for i, score := range strategy.Scores(elapsed) {
			if !near(*score.EnergyFactor, want[i]) || score.Pe != nil || (score.Distance == nil) != (i == 3) || i < 3 && *score.Distance != seeds[i].Distance {
				t.Errorf("seed %d at %v: factor %v, want %v; %+v", i, elapsed, *score.EnergyFactor, want[i], score)
			}
		}
	}
	o := Defaults()
	o.Annealing.Exploitation, o.SkipDeterministic = 0, true
	if turn := start(t, "aflgo", o, seeds[1]).Next(0); turn.Energy.Rounds != 256*MaxScore/100 || turn.Energy.Doublings != 1 {
		t.Errorf("a lone seed is the nearest and its score must stop at the cap: %+v", turn)
	}
}

func TestCutRules(t *testing.T) {
	for name, want := range map[string][3]bool{"dead": {true, false, false}, "no-distance": {true, true, false}} {
		rule, err := ParseCutRule(name)
		if got := [3]bool{rule.Arms(analysis.Dead), rule.Arms(analysis.Detour), rule.Arms(analysis.Path)}; err != nil || got != want || rule.String() != name {
			t.Errorf("%s arms %v, %v", name, got, err)
		}
	}
}

func TestModelEqualsThePapersSum(t *testing.T) {
	for _, p := range []float64{0, 0.001, 0.1, 0.4, 1} {
		for _, u := range []float64{0, 1, 10, 5000} {
			sum := 0.0
			for i := 1.0; i <= u; i++ {
				sum += math.Pow(1-p, i-1) * p * (u + 1 - i) / (30 + u)
			}
			if got := SavedShare(p, 30, u); !near(got, sum) {
				t.Errorf("p=%v u=%v: %v, want %v", p, u, got, sum)
			}
		}
	}
	if got := SpeedUp(0.5, time.Second, 4*time.Second); !near(got, 1.25/0.75) || SpeedUp(1, 0, 0) != 1 {
		t.Errorf("speed-up %v", got)
	}
}

func TestBadOptions(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"cut probability is 150%": func(o *Options) { o.Cut.Probability = 1.5 },
		"hot-spots is NaN":        func(o *Options) { o.HitWeight = math.NaN() },
		"threshold is -1":         func(o *Options) { o.UpdateThreshold = -1 },
		"exploitation is -1s":     func(o *Options) { o.Annealing.Exploitation = -time.Second },
		"warm-up time is -1s":     func(o *Options) { o.Cut.WarmUp = -time.Second },
	} {
		o := Defaults()
		change(&o)
		if err := o.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFLScore(t *testing.T) {
	sized := func(micros, edges, depth int) *corpus.Seed {
		s := seed(0, slices.Repeat([]uint32{1}, edges)...)
		s.RunTime, s.Depth = time.Duration(micros)*time.Microsecond, depth
		return s
	}
	var scorer Scorer
	scorer.Add(sized(60, 30, 1))
	scorer.Add(sized(180, 90, 1))
	for measures, want := range map[[3]int]float64{
		{1201, 60, 1}: 10, {1200, 60, 1}: 25, {241, 60, 1}: 50, {161, 60, 1}: 75, {160, 60, 1}: 100, {60, 60, 1}: 100, {59, 60, 1}: 150, {39, 60, 1}: 200, {29, 60, 1}: 300,
		{120, 201, 1}: 300, {120, 121, 1}: 200, {120, 81, 1}: 150, {120, 39, 1}: 75, {120, 29, 1}: 50, {120, 19, 1}: 25,
		{120, 60, 3}: 100, {120, 60, 4}: 200, {120, 60, 8}: 300, {120, 60, 25}: 400, {120, 60, 26}: 500, {29, 201, 26}: 4500,
	} {
		if got := scorer.Score(sized(measures[0], measures[1], measures[2])); got != want {
			t.Errorf("time, edges and depth %v: %v, want %v", measures, got, want)
		}
	}
	late := &corpus.Seed{Handicap: 6}
	if got := [4]float64{SpendHandicap(late), SpendHandicap(late), SpendHandicap(late), SpendHandicap(late)}; got != [4]float64{4, 2, 2, 1} {
		t.Errorf("handicap factors %v", got)
	}
}

func TestWalkFollowsAFL(t *testing.T) {
	strategy := start(t, "afl", Defaults())
	a, b, c := seed(0, 1), seed(1, 0, 1), seed(2, 0, 0, 1)
	strategy.Add(a, Novel, nil)
	strategy.Add(b, Novel, nil)
	expect := func(want Turn) {
		t.Helper()
		if got := strategy.Next(0); got.Seed != want.Seed || got.Deterministic != want.Deterministic || got.Energy != want.Energy {
			t.Errorf("turn %+v, want %+v", got, want)
		}
	}
	expect(Turn{Seed: a, Deterministic: true, Energy: Energy{Rounds: 1024, Doublings: 5}})
	expect(Turn{Seed: b, Deterministic: true, Energy: Energy{Rounds: 1024, Doublings: 5}})
	expect(Turn{Seed: a, Energy: Energy{Rounds: 256, Splices: 15, SpliceRounds: 32, Doublings: 5}}) // a cycle found nothing
	strategy.Add(c, Novel, nil)
	if got, want := strategy.Progress(), (Progress{Cycles: 1, Favored: 3, Pending: 1, PendingFavored: 1, MaxDepth: 1}); got != want {
		t.Errorf("progress %+v, want %+v", got, want)
	}
	expect(Turn{Seed: c, Deterministic: true, Energy: Energy{Rounds: 2048, Splices: 15, SpliceRounds: 64, Doublings: 4}}) // it missed a cycle
	for range 4 {
		strategy.Next(0)
	}
	if got, want := strategy.Progress(), (Progress{Cycles: 3, CyclesWithoutFinds: 1, Favored: 3, MaxDepth: 1}); got != want {
		t.Errorf("progress %+v, want %+v", got, want)
	}
}

func TestOthersGetOneTurnInTwenty(t *testing.T) {
	strategy := start(t, "afl", Defaults())
	for id := range 21 {
		strategy.Add(seed(id, 1), Novel, nil)
	}
	others := 0
	for range 10000 {
		if strategy.Next(0).Seed.ID != 20 { // the latest wins a tie
			others++
		}
	}
	if others < 4700 || others > 5300 {
		t.Errorf("twenty others had %d of 10000 turns beside one favourite, want half", others)
	}
}

// plainFavorites is AFL's culling without any bookkeeping.
func plainFavorites(holders map[analysis.BlockID]*corpus.Seed, edges analysis.BlockID) (list []*corpus.Seed) {
	done := map[analysis.BlockID]bool{}
	for edge := range edges {
		if s := holders[edge]; s != nil && !done[edge] {
			list = append(list, s)
			for block := range s.Trace.All() {
				done[block] = true
			}
		}
	}
	return list
}

func TestFavoritesAgreeWithPlainCulling(t *testing.T) {
	const edges = 300
	r := rng.New(2)
	var f Favorites
	var seeds []*corpus.Seed
	holders := map[analysis.BlockID]*corpus.Seed{}
	for id := range 1500 {
		hits := make([]uint32, edges)
		for range r.Intn(12) {
			hits[r.Intn(min(edges, 1+id/3))] = 1
		}
		s := seed(id, hits...)
		s.Data = make([]byte, 1+r.Intn(2000))
		if seeds = append(seeds, s); r.OneIn(4) {
			s = seeds[r.Intn(len(seeds))]
			s.Data = s.Data[:len(s.Data)/2]
		}
		f.Offer(s, NoDearer)
		for block := range s.Trace.All() {
			if holders[block] == nil || len(s.Data) <= len(holders[block].Data) {
				holders[block] = s
			}
		}
		f.CountTurn(seeds[r.Intn(len(seeds))])
		want := plainFavorites(holders, edges)
		pending := slices.DeleteFunc(slices.Clone(want), func(s *corpus.Seed) bool { return s.Fuzzed > 0 })
		if !slices.Equal(f.List(), want) || f.Pending() != len(pending) || f.Has(s) != slices.Contains(want, s) {
			t.Fatalf("seed %d: %d favourites, %d pending, want %d and %d", id, len(f.List()), f.Pending(), len(want), len(pending))
		}
	}
}

// BenchmarkFindAndTurn adds a seed with 2,000 of 20,000 edges to a queue of 10,000 and takes a turn.
func BenchmarkFindAndTurn(b *testing.B) {
	r, id := rng.New(1), 0
	strategy := start(b, "aflgo", Defaults())
	hits := make([]uint32, 100000)
	find := func() {
		clear(hits)
		for range 2000 {
			hits[5*r.Intn(1+r.Intn(1+r.Intn(20000)))] = uint32(1 + r.Intn(3))
		}
		s := seed(id, hits...)
		s.RunTime = time.Duration(r.Intn(1e6))
		strategy.Add(s, Novel, nil)
		id++
	}
	for range 10000 {
		find()
	}
	for b.Loop() {
		find()
		strategy.Next(0)
	}
}
