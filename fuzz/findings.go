package fuzz

import (
	"slices"
	"sync/atomic"

	"fgo/analysis/target"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/steer"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
)

// findings is the state of every target and every bug. The campaign's lock
// guards all but the atomic fields and the reading of the Seen records.
type findings struct {
	targets []status.Target // one for each of the aim's
	bugs    []*bug
	version atomic.Uint64 // rises when a target's state changes
	changed bool          // steering has not been told yet

	// Edges of the runs that crashed, timed out, proved to be hangs, and passed a goal.
	crashed, timedOut, hung, atGoal *corpus.Seen
	wantVariety                     atomic.Bool // some goal is reached and should crash
	uncrashed                       atomic.Bool // some goal has not crashed
	wantHangs                       bool        // a report asks for a time-out
}

type bug struct {
	status.Crash
	crash     *triage.Crash // nil if no fresh process shows it
	data      []byte
	sanitized bool // it is the sanitized build that shows it
}

func (f *findings) init(targets []target.Target, slots int) {
	for _, t := range targets {
		f.targets = append(f.targets, status.Target{
			Spec: t.Spec, Resolution: string(t.Resolution), Role: string(t.Role), File: t.File, Line: t.Line,
			Status: status.TargetNotReached, Reason: t.Reason, Function: t.Function,
		})
	}
	f.crashed, f.timedOut, f.atGoal = corpus.NewSeen(slots), corpus.NewSeen(slots), corpus.NewSeen(slots)
	f.hung = corpus.NewSeen(slots)
	f.wantHangs = triage.AsksFor(targets, crashlog.Timeout)
	f.version.Store(1)
	f.uncrashed.Store(true)
}

// varied reports whether a run passed a goal in a way that none did before.
func (f *findings) varied(counters []byte) bool {
	return f.wantVariety.Load() && f.atGoal.Novel(counters) != corpus.NoNews
}

func (f *findings) bug(id string) *bug {
	if i := slices.IndexFunc(f.bugs, func(b *bug) bool { return b.ID == id }); i >= 0 {
		return f.bugs[i]
	}
	return nil
}

// stands reports whether a fresh process has shown the bug in this invocation.
func (b *bug) stands() bool { return b != nil && b.crash != nil }

// counts reports whether a bug fails a gate, or ends an undirected campaign.
func (b *bug) counts() bool { return b.New && b.stands() }

// open reports whether there is more to find out about a goal.
func (c *campaign) open(t *status.Target) bool {
	return t.IsGoal() && t.Status != status.TargetCrashed && (!t.Reached() || c.config.Until != untilReached)
}

// noteChange is called, with the lock held, when a target's state has changed.
func (c *campaign) noteChange() {
	f := &c.findings
	f.changed = true
	f.version.Add(1)
	tally := status.Count(f.targets)
	f.uncrashed.Store(tally.Crashed < tally.Goals)
	f.wantVariety.Store(c.config.uses(partVariety) &&
		slices.ContainsFunc(f.targets, func(t status.Target) bool { return t.Reached() && c.open(&t) }))
}

// places lists what steering should aim at: the open goals and their waypoints.
func (c *campaign) places() (places []steer.Place) {
	if !c.config.uses(partClosest) {
		return nil
	}
	open := map[string]bool{}
	for i, t := range c.aim.targets {
		if c.open(&c.findings.targets[i]) {
			open[t.Spec] = true
			places = append(places, steer.Place{Blocks: t.Blocks})
		}
	}
	for _, t := range c.aim.targets {
		if t.Role == target.Waypoint && open[t.Goal] && len(t.Blocks) > 0 {
			places = append(places, steer.Place{Blocks: t.Blocks, Waypoint: true})
		}
	}
	return places
}

// judgeEnd stops the campaign if its goal is met. The lock is held.
func (c *campaign) judgeEnd() {
	tally := status.Count(c.findings.targets)
	anyBug := slices.ContainsFunc(c.findings.bugs, (*bug).counts)
	var met bool
	switch {
	case c.config.Until == untilReached:
		met = tally.Reached == tally.Goals
	case c.config.Until == untilCrash && c.aim.directed():
		met = tally.Crashed > 0
	case c.config.Until == untilCrash || c.config.FailOnCrash:
		met = anyBug
	}
	if met && c.loaded {
		c.stopLocked(status.GoalMet)
	}
}
