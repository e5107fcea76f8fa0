package schedule

import (
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
)

type spotFuzz struct {
	model            *HotSpots
	useHits, useTime bool
	hitWeight        float64
}

// SpotFuzz returns SpotFuzz's scheduler, with hit hot-spots, time hot-spots or both. Seeds
// need exact hit counts in any case, because those decide when the ratios are updated.
func SpotFuzz(o Options, r *rng.Rand, useHits, useTime bool) Scheduler {
	p := &spotFuzz{model: NewHotSpots(o.UpdateThreshold), useHits: useHits, useTime: useTime}
	switch {
	case useHits && useTime:
		p.hitWeight = o.HitWeight
	case useHits:
		p.hitWeight = 1
	}
	return newWalk(p, o.SkipDeterministic, r)
}

func (p *spotFuzz) add(s *corpus.Seed) { p.model.Add(s) }

// start keeps the first ratios from depending on the order of the given seeds.
func (p *spotFuzz) start() { p.model.Update() }

func (p *spotFuzz) takes(s, holder *corpus.Seed) bool {
	return NoDearer(s, holder) && p.heat(s) <= p.heat(holder)
}

func (p *spotFuzz) heat(s *corpus.Seed) float64 {
	pe, pt := p.model.Ratios(s)
	switch {
	case !p.useTime:
		return pe
	case !p.useHits:
		return pt
	}
	return pe * pt
}

func (p *spotFuzz) factor(s *corpus.Seed, _ time.Duration) float64 {
	return p.model.Factor(s, p.hitWeight)
}

func (p *spotFuzz) describe(s *corpus.Seed, score *Score) {
	pe, pt := p.model.Ratios(s)
	if p.useHits {
		score.Pe = &pe
	}
	if p.useTime {
		score.Pt = &pt
	}
}

// HotSpotsOf returns the model that a SpotFuzz scheduler keeps, or nil for another.
func HotSpotsOf(s Scheduler) *HotSpots {
	if w, ok := s.(*walk); ok {
		if p, ok := w.policy.(*spotFuzz); ok {
			return p.model
		}
	}
	return nil
}
