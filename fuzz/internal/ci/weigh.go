package ci

import "fgo/fuzz/internal/status"

// What a harness has to do, in parts of the budget.
const (
	atGoal    = 1.0  // to crash a goal; the harnesses that reach it share this
	toGoal    = 1.0  // to reach a goal that none has; those with a route share this
	afterGoal = 0.1  // to reach a goal that another has; likewise
	anywhere  = 0.05 // to crash the rest of the program, twice as much while its coverage grows
)

// Weigh returns how much of the remaining budget each harness should get, given the results
// so far. A harness with a nil result gets none.
func Weigh(aims []Aim, results []*status.Result) []float64 {
	reached, routed := map[string][]int{}, map[string][]int{}
	weights := make([]float64, len(aims))
	for i, r := range results {
		if r == nil {
			continue
		}
		if weights[i] = anywhere; r.LastFindS != nil && *r.LastFindS > r.ElapsedS/2 {
			weights[i] *= 2
		}
		has := map[string]bool{}
		for _, t := range r.Targets {
			if t.IsGoal() && t.Reached() {
				reached[t.Spec], has[t.Spec] = append(reached[t.Spec], i), true
			}
		}
		for _, spec := range aims[i].Routed {
			if !has[spec] {
				routed[spec] = append(routed[spec], i)
			}
		}
	}
	share := func(weight float64, among []int) {
		for _, i := range among {
			weights[i] += weight / float64(len(among))
		}
	}
	for _, among := range reached {
		share(atGoal, among)
	}
	for spec, among := range routed {
		if reached[spec] == nil {
			share(toGoal, among)
		} else {
			share(afterGoal, among)
		}
	}
	return weights
}
