package findings

import (
	"slices"

	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// Bug is the crashes that have one ID.
type Bug struct {
	status.Crash
	Replayed  *triage.Crash // nil if no fresh process has shown it in this invocation
	Sanitized bool          // it is the sanitized build that shows it
	Data      []byte        // its first input
	Command   Command
}

// stands reports whether a fresh process has shown the bug in this invocation.
func (b *Bug) stands() bool { return b != nil && b.Replayed != nil }

// counts reports whether a bug fails a gate, or ends an undirected campaign.
func (b *Bug) counts() bool { return b.New && b.stands() }

func (f *Findings) bug(id string) *Bug {
	if i := slices.IndexFunc(f.bugs, func(b *Bug) bool { return b.ID == id }); i >= 0 {
		return f.bugs[i]
	}
	return nil
}

// Known reports whether a fresh process has shown a bug in this invocation, and if so
// whether it is new.
func (f *Findings) Known(id string) (stands, isNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b := f.bug(id)
	return b.stands(), b.stands() && b.New
}

// Bugs returns copies of the bugs.
func (f *Findings) Bugs() (bugs []Bug) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range f.bugs {
		bugs = append(bugs, *b)
	}
	return bugs
}

// Record files a crash under its bug, and marks the goals that it hits. found describes
// the bug as if it were the first, and report is its text. A novel crash, one that took an edge
// which no crash did before, is saved even if its bug is known. An input that only this
// build crashes on takes over a bug that seemed old.
func (f *Findings) Record(found *Bug, hits []int, report string, novel bool, e Evidence) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found.Data = slices.Clone(e.Input)
	b := f.bug(found.ID)
	isFirst := b == nil || b.Gone || found.stands() && (!b.stands() || found.New && !b.New)
	if !found.counts() {
		hits = nil // a bug that the baseline has too must not close a goal: a new one may lie behind it
	}
	firstHit := slices.ContainsFunc(hits, func(i int) bool { return f.targets[i].Status != status.TargetCrashed })

	path := e.Path
	if path == "" && (novel || isFirst || firstHit) {
		path = f.config.Store.AddCrash(found.Data, found.Signal, e.Name).Path
	}
	if isFirst {
		f.file(found, report, e)
		f.bugs = append(slices.DeleteFunc(f.bugs, func(other *Bug) bool { return other == b }), found)
		b, path = found, found.Input
	}
	b.Count++
	for _, i := range hits {
		t := &f.targets[i]
		if !slices.Contains(b.GoalsCrashed, t.Spec) {
			b.GoalsCrashed = append(b.GoalsCrashed, t.Spec)
		}
		if t.Status != status.TargetCrashed {
			t.Status, t.CrashInput, t.CrashedS = status.TargetCrashed, new(path), new(e.At.Seconds())
			if f.config.Peers != nil {
				f.config.Peers.PublishGoal(t.Spec, string(status.TargetCrashed), found.Data)
			}
		}
	}
	if firstHit {
		f.listOpen()
	}
	f.checkEnd()
}

// file gives a new bug its folder.
func (f *Findings) file(b *Bug, report string, e Evidence) {
	b.Input = f.config.Store.SaveBug(b.ID, outdir.BugInput, b.Data)
	b.Report = new(f.config.Store.SaveBug(b.ID, outdir.BugReport, []byte(report)))
	b.FirstS = e.At.Seconds()
	b.Reproduce, b.Varied = f.reproduce(b.Command, b.Input, b.Data)
	if f.config.Peers != nil && b.stands() {
		f.config.Peers.PublishBug(b.ID, b.Replayed.String(), b.Data)
	}
}

// SetSmallCrash saves the minimised input of a bug that stands.
func (f *Findings) SetSmallCrash(id string, input []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b, path := f.bug(id), f.config.Store.SaveBug(id, outdir.BugMinimized, input)
	b.MinimizedInput = &path
	b.Reproduce, b.Varied = f.reproduce(b.Command, path, input)
}
