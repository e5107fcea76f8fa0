package status

// Verdict is a campaign's answer in one word.
type Verdict string

// The verdicts.
const (
	Crashed       Verdict = "crashed"
	Reached       Verdict = "reached"
	PartlyReached Verdict = "partly-reached"
	NotReached    Verdict = "not-reached"
	NoTargets     Verdict = "no-targets"
	Undirected    Verdict = "undirected"
)

// Tally counts the resolved goals. Those that crashed count as reached too.
type Tally struct{ Goals, Reached, Crashed int }

// Count tallies the resolved goals among targets.
func Count(targets []Target) Tally {
	var n Tally
	for _, t := range targets {
		if !t.IsGoal() {
			continue
		}
		n.Goals++
		if t.Reached() {
			n.Reached++
		}
		if t.Status == TargetCrashed {
			n.Crashed++
		}
	}
	return n
}

// Judge returns the verdict on targets. A campaign is directed if it was given
// targets or distances, even if none of them matched any code.
func Judge(targets []Target, directed bool) Verdict {
	switch n := Count(targets); {
	case !directed:
		return Undirected
	case n.Goals == 0:
		return NoTargets
	case n.Crashed > 0:
		return Crashed
	case n.Reached == n.Goals:
		return Reached
	case n.Reached > 0:
		return PartlyReached
	}
	return NotReached
}
