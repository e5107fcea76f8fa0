package schedule

import (
	"encoding/csv"
	"os"
	"slices"
	"strconv"
	"testing"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
)

// tableA1 returns the nine seeds of the SpotFuzz paper's example.
func tableA1(t *testing.T) []*corpus.Seed {
	f, err := os.Open("testdata/spotfuzz-table-a1.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	number := func(text string) float64 {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	var seeds []*corpus.Seed
	for id := range 9 {
		hits := make([]uint32, 1<<16)
		var times []corpus.EdgeTime
		for _, row := range rows[1:] {
			edge := analysis.BlockID(number(row[0]))
			if hits[edge] = uint32(number(row[1+id])); hits[edge] > 0 {
				times = append(times, corpus.EdgeTime{Block: edge, Nanos: 1000 * number(row[10])})
			}
		}
		seeds = append(seeds, seed(id, hits...))
		seeds[id].Times = times
	}
	return seeds
}

func TestTableA1(t *testing.T) {
	strategy := start(t, "spotfuzz", Defaults(), tableA1(t)...)
	scores := strategy.Scores(0)
	for s, want := range map[int][2]float64{4: {0. / 3, 1. / 3}, 6: {5. / 23, 1. / 23}, 8: {14. / 23, 1. / 23}, 9: {13. / 23, 1. / 23}} {
		if got := scores[s-1]; !near(*got.Pe, want[0]) || !near(*got.Pt, want[1]) || got.Distance != nil {
			t.Errorf("s%d: pe %v, pt %v, want %v", s, *got.Pe, *got.Pt, want)
		}
	}
	if a, b := *scores[7].EnergyFactor, *scores[8].EnergyFactor; a >= 1 || b >= 1 {
		t.Errorf("s8 and s9 have factors %v and %v, but the paper has them lose energy", a, b)
	}
	byHits, byTime := HotSpotsOf(strategy).ByHits(1), HotSpotsOf(strategy).ByTime(2)
	if e := byHits[0]; len(byHits) != 1 || e.Block != 42132 || e.Seeds != 6 || e.MaxHits != 248 || !near(e.MeanHits, 649./6) {
		t.Errorf("hottest by hits: %+v", byHits)
	}
	if byTime[0].Block != 115 || !byTime[0].TimeHotSpot || !near(byTime[0].Nanos, 90509) || byTime[1].Block != 3628 || byTime[1].TimeHotSpot {
		t.Errorf("hottest by time: %+v", byTime)
	}
}

// threeSeeds have pe = 0, 1/4, 2/4 and pt = 1/4, 0, 0.
func threeSeeds() []*corpus.Seed {
	seeds := []*corpus.Seed{seed(0, 1, 1, 1, 0, 1), seed(1, 1, 1, 9, 1), seed(2, 9, 9, 1, 1)}
	seeds[0].Times = []corpus.EdgeTime{{Block: 0, Nanos: 1}, {Block: 1, Nanos: 66}, {Block: 4, Nanos: 100}}
	return seeds
}

func TestSpotFuzzFactors(t *testing.T) {
	even := Defaults()
	even.HitWeight = 0.5
	for _, c := range []struct {
		name    string
		options Options
		want    [3]float64
	}{
		{"spotfuzz-h", Defaults(), [3]float64{3, 1, 0.4}},
		{"spotfuzz-t", Defaults(), [3]float64{0.4, 3, 3}},
		{"spotfuzz", Defaults(), [3]float64{1.6, 1.7, 0.82}}, // C = 0.3, 0.35, -0.3
		{"spotfuzz", even, [3]float64{1, 2, 1}},
	} {
		for i, score := range start(t, c.name, c.options, threeSeeds()...).Scores(0) {
			if !near(*score.EnergyFactor, c.want[i]) || (score.Pe == nil) != (c.name == "spotfuzz-t") || (score.Pt == nil) != (c.name == "spotfuzz-h") {
				t.Errorf("%s, seed %d: factor %v, want %v; %+v", c.name, i, *score.EnergyFactor, c.want[i], score)
			}
		}
	}
}

func TestEqualRatiosHaveNoCoefficient(t *testing.T) {
	var s spread
	for range 1000 {
		if s.add(0.1); s.coefficient(0.1) != 0 {
			t.Fatalf("coefficient %v among %d equal values", s.coefficient(0.1), s.count)
		}
	}
}

func TestSpotFuzzFavourites(t *testing.T) {
	for name, want := range map[string]bool{"afl": true, "spotfuzz-h": false, "spotfuzz-t": true, "spotfuzz": false} {
		holder, shorter := seed(0, 1, 1), seed(1, 50, 1)
		holder.Times, shorter.Data = []corpus.EdgeTime{{Block: 0, Nanos: 1}, {Block: 1, Nanos: 9}}, []byte("x")
		if scores := start(t, name, Defaults(), holder, shorter).Scores(0); scores[1].Favored != want || scores[0].Favored == want {
			t.Errorf("%s: the shorter seed with more hit hot-spots is favoured: %v", name, scores[1].Favored)
		}
	}
}

func TestUpdateWaitsForAQuarterOfTheEdges(t *testing.T) {
	h, watched := NewHotSpots(Defaults().UpdateThreshold), seed(1, 20, 20, 20, 20, 20, 20, 20, 20)
	h.Add(seed(0, 10, 10, 10, 10, 10, 10, 10, 10))
	h.Add(watched) // means 15, gaps 5
	for i, step := range []struct {
		hits []uint32
		want float64
	}{
		{[]uint32{21, 21, 21, 21, 21, 21, 21, 21}, 1}, // the means move by 2
		{[]uint32{999, 999}, 1},                       // a quarter has changed, which is not more
		{[]uint32{0, 0, 999}, 5. / 8},
	} {
		h.Add(seed(2+i, step.hits...))
		if pe, _ := h.Ratios(watched); pe != step.want {
			t.Errorf("step %d: pe %v, want %v", i, pe, step.want)
		}
	}
}

// With a threshold of 0 the lazy update may miss only a mean that lands exactly on a seed's hits.
func TestLazyUpdateAgreesWithTheDefinition(t *testing.T) {
	r := rng.New(1)
	for range 50 {
		h := NewHotSpots(0)
		var table [][6]uint32
		for id := range 30 {
			var hits [6]uint32
			for j := range hits {
				hits[j] = uint32(r.Intn(2) * r.Intn(1<<r.Intn(20)))
			}
			table = append(table, hits)
			h.Add(seed(id, hits[:]...))
			for i, s := range h.seeds {
				above, at := countAbove(table, i)
				if pe, _ := h.Ratios(s); pe*float64(s.Trace.Len()) < above-1e-9 || pe*float64(s.Trace.Len()) > above+at+1e-9 {
					t.Fatalf("seed %d of %v: pe %v, but %v edges are above their mean", i, table, pe, above)
				}
				if f := h.Factor(s, Defaults().HitWeight); !(f >= 0.4-1e-9 && f <= 3+1e-9) {
					t.Fatalf("factor %v", f)
				}
			}
		}
	}
}

func countAbove(table [][6]uint32, i int) (above, at float64) {
	for j, hits := range table[i] {
		var sum, seeds uint32
		for _, row := range table {
			sum, seeds = sum+row[j], seeds+min(row[j], 1)
		}
		if hits*seeds > sum {
			above++
		} else if hits > 0 && hits*seeds == sum {
			at++
		}
	}
	return above, at
}

// The monitor asks by the clock on the wall, perhaps while the given seeds are still being added.
func TestReportsDoNotChangeTheTurns(t *testing.T) {
	for _, name := range []string{"afl", "aflgo", "spotfuzz", "spotfuzz-h"} {
		turns := func(report bool) (energies []Energy) {
			o, r := Defaults(), rng.New(1)
			o.UpdateThreshold = 1 // only the first turn updates the ratios
			scheduler := start(t, name, o)
			for id := range 8 {
				hits := make([]uint32, 8)
				for i := range hits {
					hits[i] = uint32(r.Intn(9))
				}
				if scheduler.Add(seed(id, hits...), Novel, nil); report && id == 2 {
					scheduler.Scores(0)
					scheduler.Progress()
				}
			}
			for range 16 {
				energies = append(energies, scheduler.Next(0).Energy)
			}
			return energies
		}
		if with, without := turns(true), turns(false); !slices.Equal(with, without) {
			t.Errorf("%s: the turns are %v after a report, and %v without", name, with, without)
		}
	}
}
