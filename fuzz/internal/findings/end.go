package findings

import (
	"slices"

	"fgo/fuzz/internal/status"
)

// Until says what ends a campaign.
type Until uint8

// The conditions.
const (
	Forever     Until = iota
	AllReached        // every goal has run
	GoalCrashed       // some goal has crashed
	AnyBug            // there is a new bug anywhere
	GateFails         // there is something that Config.FailOn names
)

// CheckEnd calls Config.Met if the findings are complete and the campaign's goal is met.
// Until the seeds have run, only a failure ends a gate.
func (f *Findings) CheckEnd(seedsRan bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seedsRan = seedsRan
	f.checkEnd()
}

func (f *Findings) checkEnd() {
	var met bool
	switch tally := status.Count(f.targets); f.config.Until {
	case AllReached:
		met = tally.Reached == tally.Goals
	case GoalCrashed:
		met = tally.Crashed > 0
	case AnyBug:
		met = slices.ContainsFunc(f.bugs, (*Bug).counts)
	case GateFails:
		met = f.failsGate()
	}
	if met && f.complete && (f.seedsRan || !f.config.FailOn.SeeksBugs() || f.failsGate()) {
		f.config.Met()
	}
}

// FailsGate reports whether a fresh process has shown a new bug or hang that Config.FailOn names.
func (f *Findings) FailsGate() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failsGate()
}

func (f *Findings) failsGate() bool {
	failOn := f.config.FailOn
	return slices.ContainsFunc(f.bugs, func(b *Bug) bool { return b.counts() && failOn.Counts(b.Kind) }) ||
		failOn.Has(status.OnHang) && slices.ContainsFunc(f.hangs, func(h *Hang) bool { return h.New && h.Replayed != nil })
}
