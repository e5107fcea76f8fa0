package fuzz

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// reload runs again all that the folder holds. The program may have been
// rebuilt, so a verdict stands only if it is seen anew; it then keeps its time.
func (w *worker) reload(saved *outdir.Saved) error {
	c := w.campaign
	harmless := w.reloadVerdicts(saved)
	if c.ctx.Err() != nil || w.err != nil {
		return w.err
	}
	c.mu.Lock()
	c.findings.carryOver(&c.before.result, saved.Bugs, c.sameBuild())
	c.loaded = true
	c.seeding.Store(true)
	c.noteChange()
	c.mu.Unlock()

	w.reloadQueue(saved.Queue)
	c.mu.Lock()
	c.judgeEnd()
	c.mu.Unlock()
	w.reloadHangs(saved.Hangs)
	// After a fix, the inputs that used to crash are the closest seeds there are.
	for _, entry := range harmless {
		if !c.stopped.Load() {
			w.offer(entry.Data, step{origin: outdir.Origin{Seed: "earlier-finding"}})
		}
	}
	return w.err
}

// sameBuild reports whether the folder's last result is of this very program.
func (c *campaign) sameBuild() bool { return c.before.result.BuildID == c.aim.program.BuildID }

// reloadVerdicts runs the inputs on which a verdict rests, whatever the budget, and
// then the other crashes. It returns those that the program gets through.
func (w *worker) reloadVerdicts(saved *outdir.Saved) (harmless []outdir.Entry) {
	c := w.campaign
	// These go first, since a goal keeps the first input that reaches it.
	for _, entry := range saved.Reached {
		w.step = step{saved: &entry}
		if r := w.run(c.config.fitted(entry.Data), executor.Options{Timeout: w.hangAfter}); r.Status == executor.Exited && r.AtGoal {
			w.noteReach(entry.Data, nil, w.exec.Counters())
		}
	}
	bugs := slices.Clone(saved.Bugs)
	for _, t := range c.before.result.Targets {
		if t.CrashInput == nil || slices.ContainsFunc(bugs, func(b outdir.Bug) bool { return b.Path == *t.CrashInput }) {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(c.dir.Path(), filepath.Clean("/"+*t.CrashInput))); err == nil {
			bugs = append(bugs, outdir.Bug{Path: *t.CrashInput, Data: data})
		}
	}
	for _, bug := range bugs {
		w.recheck(bug)
	}
	for i, entry := range slices.Concat(saved.Reached, saved.Crashes) {
		if i >= len(saved.Reached) && c.stopped.Load() {
			break // reloadQueue says that the result is incomplete
		}
		if w.offer(entry.Data, step{saved: &entry}).Status == executor.Exited {
			harmless = append(harmless, entry)
		}
	}
	return harmless
}

// recheck replays the input of a bug that an earlier invocation saved.
func (w *worker) recheck(saved outdir.Bug) {
	c := w.campaign
	w.step = step{saved: &outdir.Entry{Path: saved.Path, Origin: outdir.Origin{Time: c.elapsed(), Execs: c.execs(), Op: "resume"}}}
	r := w.run(c.config.fitted(saved.Data), executor.Options{Timeout: w.hangAfter})
	w.counters = append(w.counters[:0], w.exec.Counters()...)
	w.replay(saved.Data, true, r.Signal)
}

func (w *worker) reloadQueue(queue []outdir.Entry) {
	c := w.campaign
	for i, entry := range queue {
		if c.stopped.Load() {
			if c.stateNow() == status.Budget {
				c.warn(fmt.Sprintf("the budget ran out after %d of the queue's %d inputs, so this result is incomplete; resume with a higher -E or -V", i, len(queue)))
			}
			return
		}
		w.offer(entry.Data, step{saved: &entry, queued: true})
	}
	c.reloading.Store(false)
}

// reloadHangs learns the edges of the saved hangs, so that they are not saved again.
func (w *worker) reloadHangs(hangs []outdir.Entry) {
	const glimpse = 5 * leastPatience
	c := w.campaign
	for _, entry := range hangs {
		if c.stopped.Load() {
			return
		}
		if w.run(c.config.fitted(entry.Data), w.uncut(min(glimpse, w.hangAfter))).Status == executor.TimedOut {
			c.mu.Lock()
			c.findings.hung.Add(w.exec.Counters())
			c.findings.timedOut.Add(w.exec.Counters())
			c.mu.Unlock()
		}
	}
}

// carryOver gives what was seen anew the times at which it was first seen, and
// keeps the bugs that were not. A flaky one gets the benefit of the doubt for as
// long as the program is the same.
func (f *findings) carryOver(old *status.Result, inputs []outdir.Bug, sameBuild bool) {
	flaky := map[string]bool{}
	for _, crash := range old.Crashes {
		b := f.bug(crash.ID)
		if b != nil {
			b.MinimizedInput = crash.MinimizedInput
		} else if b = f.successor(crash, inputs); b == nil {
			crash.Gone = crash.Gone || !crash.Flaky || !sameBuild
			f.bugs = append(f.bugs, &bug{Crash: crash})
			for _, spec := range crash.GoalsCrashed {
				flaky[spec] = flaky[spec] || !crash.Gone
			}
			continue
		}
		b.FirstS, b.Count, b.Flaky = min(b.FirstS, crash.FirstS), max(b.Count, crash.Count), b.Flaky || crash.Flaky
	}
	slices.SortStableFunc(f.bugs, func(a, b *bug) int { return cmp.Compare(a.FirstS, b.FirstS) })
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
				t.MinimizedInput = was.MinimizedInput
			}
		}
		if t.Status == status.TargetCrashed && was.Status == status.TargetCrashed {
			t.CrashedS, t.CrashInput = was.CrashedS, cmp.Or(t.CrashInput, was.CrashInput)
		}
	}
}

// successor returns the bug that an old one has become, if its input still crashes
// alike. A bug's id changes when an edit moves its lines.
func (f *findings) successor(old status.Crash, inputs []outdir.Bug) *bug {
	at := slices.IndexFunc(inputs, func(in outdir.Bug) bool { return in.ID == old.ID })
	sameFunction := func(a, b status.Frame) bool { return a.Function == b.Function }
	for _, b := range f.bugs {
		if at >= 0 && b.stands() && b.Kind == old.Kind && bytes.Equal(b.data, inputs[at].Data) && slices.EqualFunc(b.Frames, old.Frames, sameFunction) {
			return b
		}
	}
	return nil
}
