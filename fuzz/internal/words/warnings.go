package words

import (
	"fmt"

	"fgo/fuzz/internal/status"
)

const (
	// minStability is where AFL's manual says that a target needs attention.
	minStability = 0.9
	// minRate is in runs per second and worker. AFL calls less than this slow.
	minRate = 100
	// settleS leaves out start-up and calibration, when the rate means little.
	settleS = 10
	// stuckS is the least time without a find that counts as stuck. It must
	// also be half of the campaign, since finds get rarer in any healthy one.
	stuckS = 120
)

// Warning is something wrong with a campaign.
type Warning struct {
	Key  string // stays the same while the figures in Text change
	Text string
}

// Warnings returns the campaign's own warnings and those that its figures call for.
func Warnings(r *status.Result) []Warning {
	var out []Warning
	if r.Stability != nil && *r.Stability < minStability {
		out = append(out, Warning{"unstable", fmt.Sprintf(
			"unstable: only %s of edges repeat on equal inputs; look for threads, clocks or random numbers", Percent(*r.Stability))})
	}
	rate := r.ExecsPerS
	if r.State != status.Running && r.ElapsedS > 0 {
		rate = float64(r.Execs) / r.ElapsedS
	}
	single := len(r.Harnesses) == 0 // the figures of several together tell nothing
	if single && r.ElapsedS >= settleS && rate < minRate*float64(max(r.Workers, 1)) {
		out = append(out, Warning{"slow", fmt.Sprintf(
			"slow: %s runs per second; try smaller seeds, a lower -t or a build with -O2", Amount(rate))})
	}
	idle := r.ElapsedS
	if r.LastFindS != nil {
		idle -= *r.LastFindS
	}
	if single && r.State != status.GoalMet && idle >= max(stuckS, r.ElapsedS/2) {
		out = append(out, Warning{"stuck", fmt.Sprintf(
			"stuck: nothing new for %s; try other seeds or a dictionary (-x)", Duration(idle))})
	}
	for _, text := range r.Warnings {
		out = append(out, Warning{text, text})
	}
	return out
}
