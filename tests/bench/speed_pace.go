package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// window is the length in seconds of the stretches that are compared with a campaign's mean.
const window = 10

// A sample is the number of runs that a campaign had made by some second.
type sample struct{ second, runs float64 }

// parsePlot reads a plot_data file, which fgo and AFL++ write alike. It leaves out rows that are torn or go back.
func parsePlot(text string) []sample {
	heading, rows, _ := strings.Cut(text, "\n")
	total, samples := slices.Index(strings.Split(heading, ", "), "total_execs"), []sample{{}}
	for row := range strings.Lines(rows) {
		cells := strings.Split(row, ", ")
		if total < 0 || total+1 >= len(cells) {
			continue
		}
		second, errSecond := strconv.ParseUint(cells[0], 10, 32)
		runs, errRuns := strconv.ParseUint(cells[total], 10, 64)
		s, last := sample{float64(second), float64(runs)}, samples[len(samples)-1]
		if errSecond == nil && errRuns == nil && s.second > last.second && s.runs >= last.runs {
			samples = append(samples, s)
		}
	}
	return samples
}

// slowestRate returns the fewest runs per second between two samples that are a window
// apart, or nil if none are. Samples after the budget do not count.
func slowestRate(samples []sample, seconds int) *float64 {
	slowest := math.Inf(1)
	for i, from := range samples {
		j := slices.IndexFunc(samples[i:], func(to sample) bool { return to.second >= from.second+window })
		if to := samples[i+max(j, 0)]; j >= 0 && to.second <= float64(seconds) {
			slowest = min(slowest, (to.runs-from.runs)/(to.second-from.second))
		}
	}
	if math.IsInf(slowest, 0) {
		return nil
	}
	return &slowest
}

// readSlowest is slowestRate for a campaign's folder. libFuzzer's has no plot_data.
func readSlowest(folder string, seconds int) *float64 {
	text, _ := os.ReadFile(filepath.Join(folder, "plot_data"))
	return slowestRate(parsePlot(string(text)), seconds)
}
