package schedule

import (
	"fmt"
	"math"
	"slices"
	"time"

	"fgo/analysis"
)

// CutRule says which blocks may end a run.
type CutRule uint8

// The rules.
const (
	CutDead       CutRule = iota // only blocks after which no goal can run
	CutNoDistance                // every block without a distance, as in the paper
)

var ruleNames = []string{CutDead: "dead", CutNoDistance: "no-distance"}

func (r CutRule) String() string { return ruleNames[r] }

// ParseCutRule reads the value of --cut-rule.
func ParseCutRule(name string) (CutRule, error) {
	if i := slices.Index(ruleNames, name); i >= 0 {
		return CutRule(i), nil
	}
	return 0, fmt.Errorf("there is no cut rule %q; use dead or no-distance", name)
}

// Arms reports whether a block of a class may end a run.
func (r CutRule) Arms(class analysis.Class) bool {
	return class == analysis.Dead || class == analysis.Detour && r == CutNoDistance
}

// Cut is FGo's cut-the-loss policy.
type Cut struct {
	Probability float64       // from 0 to 1, for each armed block that a run executes
	WarmUp      time.Duration // nothing is cut before this
	Rule        CutRule
	// PerRun draws once for a run, which then ends at its first armed block or not at all.
	// That is what the paper's listing does.
	PerRun bool
}

// SavedShare returns the share of the program's time that the policy saves, for runs of r
// blocks that are not armed and u that are.
func (c Cut) SavedShare(r, u float64) float64 {
	if c.PerRun {
		return c.Probability * SavedShare(1, r, u)
	}
	return SavedShare(c.Probability, r, u)
}

// At returns the probability that holds at a time of the campaign.
func (c Cut) At(elapsed time.Duration) float64 {
	if elapsed < c.WarmUp {
		return 0
	}
	return c.Probability
}

// SavedShare is formula (1) of the FGo paper: the share s of the program's time that
// cutting with probability p saves, when a run executes r blocks that are not armed and
// u that are. The sum's closed form lets u be a mean that is not whole.
func SavedShare(p, r, u float64) float64 {
	if p <= 0 || u <= 0 {
		return 0
	}
	cutShare := -math.Expm1(u * math.Log1p(-p)) // 1 - (1-p)^u
	return max(0, u-cutShare*(1-p)/p) / (r + u)
}

// SpeedUp is formula (2): the gain in runs per second when a run has a fixed cost t1
// and the program's own time t2, of which the share s is saved. It is 1 when no time
// would be left, which a measurement cannot show.
func SpeedUp(s float64, t1, t2 time.Duration) float64 {
	left := float64(t1) + (1-s)*float64(t2)
	if left <= 0 {
		return 1
	}
	return float64(t1+t2) / left
}
