package schedule

import (
	"time"

	"fgo/fuzz/internal/corpus"
)

type spotFuzz struct {
	model            *HotSpots
	useHits, useTime bool
	hitWeight        float64
	started          bool
}

func newSpotFuzz(o Options, useHits, useTime bool) *spotFuzz {
	p := &spotFuzz{model: NewHotSpots(o.UpdateThreshold), useHits: useHits, useTime: useTime}
	switch {
	case useHits && useTime:
		p.hitWeight = o.HitWeight
	case useHits:
		p.hitWeight = 1
	}
	return p
}

// Even spotfuzz-t needs exact hits, because they decide when the ratios are updated.
func (p *spotFuzz) needs() Needs                       { return Needs{ExactHits: true, EdgeTimes: p.useTime} }
func (p *spotFuzz) add(s *corpus.Seed)                 { p.model.Add(s) }
func (*spotFuzz) cutProbability(time.Duration) float64 { return 0 }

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
	if !p.started { // so that the first ratios do not depend on the order of the given seeds
		p.started = true
		p.model.Update()
	}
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

// HotSpotsOf returns the model that a SpotFuzz strategy keeps, or nil for another strategy.
func HotSpotsOf(s Strategy) *HotSpots {
	if w, ok := s.(*walk); ok {
		if p, ok := w.policy.(*spotFuzz); ok {
			return p.model
		}
	}
	return nil
}
