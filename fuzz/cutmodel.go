package fuzz

import (
	"time"

	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

// cutModel holds the sums behind the figures of the FGo paper's model.
type cutModel struct {
	samples             float64
	unarmed, armed      float64 // blocks that uncut runs executed
	fixed, uncut, asRun time.Duration
}

// sampleCutModel now and then measures the input of a run that could be cut:
// whole, counted, and cut at its very first block, which leaves the fixed cost.
func (w *worker) sampleCutModel(input []byte, asRun executor.Result) {
	const every, longest = 512, 1 << 30
	c, k := w.campaign, &w.cutter
	if k.sinceSample++; k.sinceSample%every != 1 || asRun.Status != executor.Exited && asRun.Status != executor.Cut {
		return
	}
	whole := w.run(input, w.uncut(w.timeout))
	if whole.Status != executor.Exited || !w.profileRun(input, false) {
		return
	}
	var armed, unarmed float64
	for b, hits := range w.profile.Hits {
		if k.guards[b]&rt.ActCut != 0 {
			armed += float64(hits)
		} else {
			unarmed += float64(hits)
		}
	}
	whole, asRun = w.quickest(input, 0), w.quickest(input, w.rand.Geometric(k.probability))
	w.exec.ArmAll(rt.ActStop)
	empty := w.quickest(input, longest)
	w.exec.Arm(k.guards)
	if w.err != nil || empty.Status != executor.Cut {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &c.cutModel
	m.samples, m.armed, m.unarmed = m.samples+1, m.armed+armed, m.unarmed+unarmed
	m.fixed, m.uncut, m.asRun = m.fixed+empty.Time, m.uncut+whole.Time, m.asRun+asRun.Time
}

// quickest returns the fastest of a few equal runs. One that was preempted
// would outweigh a hundred others in the sums.
func (w *worker) quickest(input []byte, countdown uint32) (best executor.Result) {
	const tries = 3
	o := w.uncut(w.timeout)
	o.Countdown = countdown
	for i := range tries {
		r, err := w.exec.Run(input, o)
		if w.failed(err) {
			return executor.Result{Status: executor.Lost}
		}
		if i == 0 || r.Time < best.Time {
			best = r
		}
	}
	return best
}

// cutFigures returns the result's cut section. The lock is held.
func (c *campaign) cutFigures(r *status.Result) *status.Cut {
	if !c.config.cutsByLaw() || !c.aim.directed() {
		return nil
	}
	policy, m := c.options.Cut, c.cutModel
	cut := &status.Cut{Rule: policy.Rule.String(), P: policy.Probability, Share: float64(r.CutExecs) / float64(max(r.Execs, 1))}
	if m.samples == 0 {
		return cut
	}
	t1 := time.Duration(float64(min(m.fixed, m.uncut)) / m.samples)
	t2 := time.Duration(float64(m.uncut)/m.samples) - t1
	cut.R, cut.U, cut.T1S = new(m.unarmed/m.samples), new(m.armed/m.samples), new(t1.Seconds())
	if t2 > 0 { // otherwise the program's own time is lost in the noise
		cut.T2S = new(t2.Seconds())
		cut.PredictedSpeedup = new(schedule.SpeedUp(schedule.SavedShare(policy.Probability, *cut.R, *cut.U), t1, t2))
	}
	cut.MeasuredSpeedup = new(float64(m.uncut) / float64(m.asRun))
	return cut
}
