package fuzz

import (
	"io"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/report"
	"fgo/fuzz/internal/schedule"
)

// Hotspots lists the top hottest edges of the campaign in dir, by hits and by time.
func Hotspots(w io.Writer, dir string, top int) error {
	campaign, err := report.Load(dir)
	if err != nil {
		return err
	}
	return campaign.Hotspots(w, top)
}

// timedHeat lists, once each, the hot-spots that a SpotFuzz strategy has found.
func timedHeat(hottest []schedule.HotEdge) (heat []explain.Heat) {
	listed := map[analysis.BlockID]bool{}
	for _, e := range hottest {
		if !listed[e.Block] {
			listed[e.Block] = true
			heat = append(heat, explain.Heat{Block: e.Block, MeanHits: e.MeanHits, MeanNS: e.Nanos})
		}
	}
	return heat
}

// countedHeat returns each block's mean hits over the seeds that run it.
func countedHeat(seeds []*corpus.Seed, blocks int) (heat []explain.Heat) {
	hits, runners := make([]float64, blocks), make([]int32, blocks)
	for _, seed := range seeds {
		for b, n := range seed.Trace.All() {
			hits[b] += float64(n)
			runners[b]++
		}
	}
	for b, n := range runners {
		if n > 0 {
			heat = append(heat, explain.Heat{Block: analysis.BlockID(b), MeanHits: hits[b] / float64(n)})
		}
	}
	return heat
}
