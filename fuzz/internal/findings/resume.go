package findings

import (
	"bytes"
	"cmp"
	"slices"

	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// Untested ends the loading of a campaign that runs nothing, so that its bugs stay as they were.
func (f *Findings) Untested(old *status.Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.complete = true
	for _, crash := range old.Crashes {
		f.bugs = append(f.bugs, &Bug{Crash: crash})
	}
}

// Complete ends the loading of the folder, whose last result was old; that of a new
// campaign is empty. What was seen anew gets the times at which it was first seen, and
// the bugs that were not are kept as gone. A flaky one gets the benefit of the doubt for
// as long as the program is the same.
func (f *Findings) Complete(old *status.Result, inputs []outdir.Bug, sameBuild bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.listOpen()
	f.complete = true
	for _, hang := range old.HangSites {
		if sameBuild {
			f.hangs = append(f.hangs, &Hang{Hang: hang})
		}
	}
	flaky := map[string]bool{}
	for _, crash := range old.Crashes {
		b := f.bug(crash.ID)
		if b != nil {
			if b.MinimizedInput = crash.MinimizedInput; b.MinimizedInput != nil && len(b.Options) > 0 && sameBuild {
				b.Reproduce, b.Varied = crash.Reproduce, crash.Varied
			}
		} else if b = f.successor(crash, inputs); b == nil {
			crash.Gone = crash.Gone || !crash.Flaky || !sameBuild
			f.bugs = append(f.bugs, &Bug{Crash: crash})
			for _, spec := range crash.GoalsCrashed {
				flaky[spec] = flaky[spec] || !crash.Gone
			}
			continue
		}
		b.FirstS, b.Count, b.Flaky = min(b.FirstS, crash.FirstS), max(b.Count, crash.Count), b.Flaky || crash.Flaky
	}
	slices.SortStableFunc(f.bugs, func(a, b *Bug) int { return cmp.Compare(a.FirstS, b.FirstS) })
	for i := range f.targets {
		t := &f.targets[i]
		at := slices.IndexFunc(old.Targets, func(o status.Target) bool { return o.Spec == t.Spec && o.Role == t.Role })
		if at < 0 {
			continue
		}
		was := old.Targets[at]
		if flaky[t.Spec] && was.Status == status.TargetCrashed {
			t.Status = status.TargetCrashed
		}
		if t.Reached() && was.Reached() {
			t.ReachedS, t.ReachedExecs = was.ReachedS, was.ReachedExecs
			t.ReachedInput = cmp.Or(t.ReachedInput, was.ReachedInput)
			if sameBuild {
				if t.MinimizedInput = was.MinimizedInput; t.MinimizedInput != nil {
					t.Options = was.Options
				}
				f.runs[i].Add(was.Runs)
			}
		}
		if t.Status == status.TargetCrashed && was.Status == status.TargetCrashed {
			t.CrashedS, t.CrashInput = was.CrashedS, cmp.Or(t.CrashInput, was.CrashInput)
		}
	}
}

// successor returns the bug that an old one has become, if its input still crashes
// alike. A bug's id changes when an edit moves its lines.
func (f *Findings) successor(old status.Crash, inputs []outdir.Bug) *Bug {
	at := slices.IndexFunc(inputs, func(in outdir.Bug) bool { return in.ID == old.ID })
	sameFunction := func(a, b status.Frame) bool { return a.Function == b.Function }
	for _, b := range f.bugs {
		if at >= 0 && b.stands() && b.Kind == old.Kind && bytes.Equal(b.Data, inputs[at].Data) && slices.EqualFunc(b.Frames, old.Frames, sameFunction) {
			return b
		}
	}
	return nil
}
