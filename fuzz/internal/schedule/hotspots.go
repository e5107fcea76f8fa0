package schedule

import (
	"cmp"
	"math"
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

// HotSpots is SpotFuzz's model of a queue. An edge is a hit hot-spot of a seed that
// runs it more often than the mean of the seeds that run it at all. It is a time
// hot-spot if its mean time lies in the top third of the range of all edges' times.
type HotSpots struct {
	threshold float64
	seeds     []*corpus.Seed
	ratios    []ratios // by seed
	pe, pt    spread

	edges     []edgeStats // by block
	covered   int
	changed   int     // edges that have changed since the last update
	slowAbove float64 // nanoseconds above which an edge is a time hot-spot
}

type ratios struct{ pe, pt float64 }

type edgeStats struct {
	hits           uint64
	seeds, maxHits uint32
	nanos          float64 // mean of the samples
	samples        uint32

	// An edge has changed once its mean has left base by more than gap, since only
	// then can it have passed some seed's hits.
	changed bool
	base    float64 // the mean hits at the last update
	gap     float64 // the smallest difference between a seed's hits and base
}

func (e *edgeStats) mean() float64 { return float64(e.hits) / float64(e.seeds) }

// NewHotSpots returns an empty model, which recalculates the ratios of all seeds when
// more than the share threshold of the covered edges have changed.
func NewHotSpots(threshold float64) *HotSpots { return &HotSpots{threshold: threshold} }

// Add takes in the next seed and its Times, and works out its ratios.
func (h *HotSpots) Add(s *corpus.Seed) {
	h.seeds = append(h.seeds, s)
	for block, hits := range s.Trace.All() {
		e := at(&h.edges, int(block))
		if e.seeds == 0 {
			e.base = float64(hits)
			h.covered++
		}
		e.hits, e.seeds, e.maxHits = e.hits+uint64(hits), e.seeds+1, max(e.maxHits, hits)
		e.gap = min(e.gap, math.Abs(float64(hits)-e.base))
		if !e.changed && math.Abs(e.mean()-e.base) > e.gap {
			e.changed = true
			h.changed++
		}
	}
	h.addTimes(s.Times)
	s.Times = nil
	if float64(h.changed) > h.threshold*float64(h.covered) {
		h.Update()
	} else {
		h.rate(s)
	}
}

func (h *HotSpots) addTimes(times []corpus.EdgeTime) {
	if len(times) == 0 {
		return
	}
	for _, t := range times {
		e := at(&h.edges, int(t.Block))
		e.samples++
		e.nanos += (t.Nanos - e.nanos) / float64(e.samples)
	}
	var all spread
	for i := range h.edges {
		if e := &h.edges[i]; e.samples > 0 {
			all.add(e.nanos)
		}
	}
	h.slowAbove = all.max - (all.max-all.min)/3
}

func (h *HotSpots) isSlow(e *edgeStats) bool { return e.samples > 0 && e.nanos > h.slowAbove }

// Update recalculates the ratios of every seed.
func (h *HotSpots) Update() {
	for i := range h.edges {
		if e := &h.edges[i]; e.seeds > 0 {
			e.base, e.gap, e.changed = e.mean(), math.Inf(1), false
		}
	}
	h.ratios, h.pe, h.pt, h.changed = h.ratios[:0], spread{}, spread{}, 0
	for _, s := range h.seeds {
		h.rate(s)
	}
}

// rate appends the ratios of s, and counts its hits in the gaps.
func (h *HotSpots) rate(s *corpus.Seed) {
	var often, slow float64
	for block, hits := range s.Trace.All() {
		e := &h.edges[block]
		if gap := math.Abs(float64(hits) - e.base); gap < e.gap {
			e.gap = gap
		}
		if uint64(hits)*uint64(e.seeds) > e.hits {
			often++
		}
		if h.isSlow(e) {
			slow++
		}
	}
	edges := float64(max(s.Trace.Len(), 1))
	h.ratios = append(h.ratios, ratios{often / edges, slow / edges})
	h.pe.add(often / edges)
	h.pt.add(slow / edges)
}

// Ratios returns the shares of a seed's edges that are hit and time hot-spots, as last calculated.
func (h *HotSpots) Ratios(s *corpus.Seed) (pe, pt float64) {
	return h.ratios[s.ID].pe, h.ratios[s.ID].pt
}

// Factor returns a seed's energy factor, from 0.4 for the one with most hot-spots to 3
// for the one with fewest. hitWeight is the share that hits have in it; time has the rest.
func (h *HotSpots) Factor(s *corpus.Seed, hitWeight float64) float64 {
	pe, pt := h.Ratios(s)
	c := hitWeight*h.pe.coefficient(pe) + (1-hitWeight)*h.pt.coefficient(pt)
	if c >= 0 {
		return 2 * (c + 0.5)
	}
	return 1 + 0.6*c
}

// HotEdge is what the model knows of one edge.
type HotEdge struct {
	Block       analysis.BlockID
	Seeds       int     // that run it
	MeanHits    float64 // over those seeds
	MaxHits     uint32
	Nanos       float64 // mean time of one execution; 0 if it was never timed
	TimeHotSpot bool
}

// ByHits returns the n edges with the largest mean hits, largest first.
func (h *HotSpots) ByHits(n int) []HotEdge {
	return h.hottest(n, func(e HotEdge) float64 { return e.MeanHits })
}

// ByTime returns the n timed edges with the largest mean time, largest first.
func (h *HotSpots) ByTime(n int) []HotEdge {
	return h.hottest(n, func(e HotEdge) float64 { return e.Nanos })
}

func (h *HotSpots) hottest(n int, heat func(HotEdge) float64) (list []HotEdge) {
	for i := range h.edges {
		if e := &h.edges[i]; e.seeds > 0 {
			edge := HotEdge{analysis.BlockID(i), int(e.seeds), e.mean(), e.maxHits, e.nanos, h.isSlow(e)}
			if heat(edge) > 0 {
				list = append(list, edge)
			}
		}
	}
	slices.SortStableFunc(list, func(a, b HotEdge) int { return cmp.Compare(heat(b), heat(a)) })
	return list[:min(max(n, 0), len(list))]
}
