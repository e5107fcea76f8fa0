package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// median is the middle value, or the mean of the middle two; NaN of none.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func geometricMean(values []float64) float64 { return stat.GeometricMean(values, nil) }

// spread writes the median and the range.
func spread(values []float64, decimals int) string {
	switch len(values) {
	case 0:
		return "-"
	case 1:
		return fmt.Sprintf("%.*f", decimals, values[0])
	}
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, median(values), decimals, slices.Min(values), decimals, slices.Max(values))
}

// a12 is Vargha and Delaney's effect size: the chance that a value of a exceeds one of b, a tie counting half.
func a12(a, b []float64) float64 {
	var wins float64
	for _, x := range a {
		for _, y := range b {
			if x > y {
				wins++
			} else if x == y {
				wins += 0.5
			}
		}
	}
	return wins / float64(len(a)*len(b))
}

// logRank is the two-sided p-value of the log-rank test. A record that is not
// Found is censored at its Time.
func logRank(a, b []record) float64 {
	var times []float64
	for _, r := range slices.Concat(a, b) {
		if r.Found {
			times = append(times, r.Time)
		}
	}
	slices.Sort(times)
	var excess, variance float64
	for _, t := range slices.Compact(times) {
		riskA, eventsA := atRisk(a, t)
		riskB, eventsB := atRisk(b, t)
		risk, events := riskA+riskB, eventsA+eventsB
		excess += eventsA - events*riskA/risk
		if risk > 1 {
			variance += events * riskA * riskB * (risk - events) / (risk * risk * (risk - 1))
		}
	}
	if variance == 0 {
		return 1
	}
	return distuv.ChiSquared{K: 1}.Survival(excess * excess / variance)
}

// atRisk counts the trials still searching just before t, and those that succeed at t.
func atRisk(records []record, t float64) (risk, events float64) {
	for _, r := range records {
		if r.Time >= t {
			risk++
		}
		if r.Found && r.Time == t {
			events++
		}
	}
	return risk, events
}
