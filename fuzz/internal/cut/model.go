package cut

import (
	"sync"
	"time"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/status"
)

// Model collects, from all workers, the figures of the FGo paper's model.
type Model struct {
	Policy schedule.Cut

	mu      sync.Mutex
	samples float64
	total   sums
}

type sums struct {
	unarmed, armed      float64 // blocks that uncut runs executed
	fixed, uncut, asRun time.Duration
}

func (m *Model) add(s sums) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.total
	m.samples, m.total = m.samples+1, sums{t.unarmed + s.unarmed, t.armed + s.armed, t.fixed + s.fixed, t.uncut + s.uncut, t.asRun + s.asRun}
}

// Figures returns the result's cut section.
func (m *Model) Figures(counts engine.Counts) *status.Cut {
	m.mu.Lock()
	defer m.mu.Unlock()
	cut := &status.Cut{Rule: m.Policy.Rule.String(), Draw: map[bool]string{false: "block", true: "run"}[m.Policy.PerRun],
		P: m.Policy.Probability, Share: float64(counts.Cut) / float64(max(counts.Runs, 1))}
	if m.samples == 0 {
		return cut
	}
	t1 := time.Duration(float64(min(m.total.fixed, m.total.uncut)) / m.samples)
	t2 := time.Duration(float64(m.total.uncut)/m.samples) - t1
	cut.R, cut.U, cut.T1S = new(m.total.unarmed/m.samples), new(m.total.armed/m.samples), new(t1.Seconds())
	if t2 > 0 { // otherwise the program's own time is lost in the noise
		cut.T2S = new(t2.Seconds())
		cut.PredictedSpeedup = new(schedule.SpeedUp(m.Policy.SavedShare(*cut.R, *cut.U), t1, t2))
	}
	cut.MeasuredSpeedup = new(float64(m.total.uncut) / float64(max(m.total.asRun, 1)))
	return cut
}
