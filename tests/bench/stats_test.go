package main

import (
	"math"
	"slices"
	"testing"
)

// outcomes makes records of times; a negative time is censored.
func outcomes(times ...float64) (records []record) {
	for _, t := range times {
		records = append(records, record{Found: t > 0, Time: math.Abs(t)})
	}
	return records
}

func TestStatistics(t *testing.T) {
	// Freireich's leukaemia trial, whose published log-rank chi-square is 16.79.
	treated := outcomes(6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35)
	placebo := outcomes(1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23)
	for name, c := range map[string][2]float64{
		"odd median":          {median([]float64{9, 1, 2}), 2},
		"even median":         {median([]float64{9, 1, 2, 4}), 3},
		"geometric mean":      {geometricMean([]float64{2, 8}), 4},
		"A12 apart":           {a12([]float64{3, 4}, []float64{1, 2}), 1},
		"A12 with a tie":      {a12([]float64{1, 2}, []float64{2, 3}), 0.125},
		"log-rank":            {logRank(treated, placebo), 4.17e-5},
		"log-rank, reversed":  {logRank(placebo, treated), 4.17e-5},
		"log-rank, equal":     {logRank(placebo, placebo), 1},
		"log-rank, no events": {logRank(outcomes(-5, -5), outcomes(-5)), 1},
	} {
		if !(math.Abs(c[0]/c[1]-1) < 0.002) {
			t.Errorf("%s = %g, want %g", name, c[0], c[1])
		}
	}
}

func TestLateLinesNeedAMajority(t *testing.T) {
	campaigns := []record{{Late: []string{"a:1", "b:2", "c:3"}}, {Late: []string{"a:1", "c:3"}}, {}}
	lines := lateLines(campaigns, 7)
	if !slices.Equal(lines, lateLines(campaigns, 7)) || !slices.Equal(slices.Sorted(slices.Values(lines)), []string{"a:1", "c:3"}) {
		t.Errorf("got %v", lines)
	}
}
