package fuzz

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
	"fgo/internal/shell"
)

// Shares of a worker's time for replaying crashes that took no new edge. Such
// a crash is nearly always a known bug, but only its stack can tell.
const (
	crashShare     = 0.02
	goalCrashShare = 0.25 // of those that passed a goal which has not crashed yet
)

func (w *worker) mayReplay(atGoal bool) bool {
	if w.step.parent == nil && w.step.saved == nil { // a seed or an import
		return true
	}
	if atGoal && w.campaign.findings.uncrashed.Load() {
		return w.within(&w.crashes, goalCrashShare)
	}
	return w.within(&w.crashes, crashShare)
}

// considerCrash looks into the run that has just crashed, if it may be news.
func (w *worker) considerCrash(input []byte, r executor.Result) {
	c, counters := w.campaign, w.exec.Counters()
	novel := c.findings.crashed.Novel(counters) == corpus.NewEdge
	if !novel && !w.mayReplay(r.AtGoal) {
		return
	}
	defer w.crashes.since(time.Now())
	w.counters = append(w.counters[:0], counters...)
	c.mu.Lock()
	c.findings.crashed.Add(counters)
	c.mu.Unlock()
	if w.replay(input, novel, r.Signal) || !novel || c.ctx.Err() != nil {
		return
	}

	// No fresh process shows it. Either the executor's mode caused it, or the
	// program is unsteady.
	mode := executor.Mode(c.mode.Load())
	again := w.run(input, executor.Options{Timeout: w.hangAfter})
	switch {
	case again.Status != executor.Crashed && mode == executor.Restore:
		w.disagree()
		w.consider(input, again)
	case r.Signal != syscall.SIGKILL: // that one comes from outside
		w.noteElusive(input, r.Signal, mode)
	}
}

// considerFreshCrash looks into a fork's crash on an input whose own run, which
// w.counters still holds, ended well.
func (w *worker) considerFreshCrash(input []byte, r executor.Result) {
	counters := slices.Clone(w.counters)
	w.considerCrash(input, r)
	w.counters = counters
}

// replay runs an input in a fresh process, records its crash, and reports
// whether it had one. w.counters holds the coverage of its run under fgo.
func (w *worker) replay(input []byte, novel bool, signal syscall.Signal) bool {
	c := w.campaign
	outcome, runner, err := w.judge.replay(c.ctx, input, false)
	if err == nil && outcome.Status != triage.Crashed && novel {
		if outcome, runner, err = w.judge.replay(c.ctx, input, true); outcome.Crash != nil {
			outcome.Crash.Flaky = true
		}
	}
	if w.failed(err) || outcome.Status != triage.Crashed {
		return false
	}
	crash := outcome.Crash
	c.mu.Lock()
	known := c.findings.bug(crash.ID).stands()
	c.mu.Unlock()
	isNew := true
	if !known {
		if w.failed(runner.Repeat(c.ctx, input, crash)) {
			return false
		}
		if w.judge.baseline != nil {
			old, err := w.judge.baseline.Has(c.ctx, input, crash)
			if w.failed(err) {
				return false
			}
			isNew = !old
		}
	}
	found := &bug{crash: crash, sanitized: runner == w.judge.sanitized, data: slices.Clone(input), Crash: status.Crash{
		ID: crash.ID, Kind: crash.Kind, New: isNew, Flaky: crash.Flaky, Signal: int(cmp.Or(crash.Signal, signal)),
	}}
	for _, f := range crash.Frames {
		found.Frames = append(found.Frames, status.Frame{Function: f.Function, File: f.File, Line: f.Line})
	}
	found.GoalsReached = w.markAllReached(input, crash, w.counters)
	w.failed(w.record(found, crash.Text, novel))
	return true
}

// noteElusive records a crash that the fuzzer saw and no fresh process shows.
func (w *worker) noteElusive(input []byte, signal syscall.Signal, mode executor.Mode) {
	kind, text := crashlog.SignalKind(unix.SignalName(signal)), "It crashed while fuzzing, and not in a fresh process.\n"
	if mode == executor.Loop {
		text = "It crashed in the persistent loop, and is not reproducible alone: it may need the inputs before it.\n"
	}
	w.campaign.warn("an input crashed the program while fuzzing, but is not reproducible alone")
	found := &bug{data: slices.Clone(input), Crash: status.Crash{
		ID: fmt.Sprintf("not-reproducible-%d", signal), Kind: kind, New: true, Flaky: true, Signal: int(signal),
	}}
	w.failed(w.record(found, text, true))
}

// record files a crash under its bug, and marks the goals that it hits.
func (w *worker) record(found *bug, text string, novel bool) error {
	c := w.campaign
	c.mu.Lock()
	defer c.mu.Unlock()
	f := &c.findings
	b := f.bug(found.ID)
	isFirst := b == nil || b.Gone || found.crash != nil && !b.stands()
	// A bug that the baseline has too must not close a goal: a new one may lie behind it.
	var hits []int
	if found.crash != nil && found.New && (isFirst || b.New) {
		hits = slices.DeleteFunc(found.crash.Goals(c.aim.targets), func(i int) bool { return !f.targets[i].IsGoal() })
	}
	firstHit := slices.ContainsFunc(hits, func(i int) bool { return f.targets[i].Status != status.TargetCrashed })

	var path string
	if w.step.saved != nil {
		path = w.step.saved.Path
	} else if novel || isFirst || firstHit {
		entry, err := c.dir.AddCrash(found.data, found.Signal, w.origin())
		if err != nil {
			return err
		}
		path, c.tally.lastCrash = entry.Path, time.Now()
		c.tally.crashes++
	}
	if isFirst {
		if err := w.file(found, text); err != nil {
			return err
		}
		f.bugs = append(slices.DeleteFunc(f.bugs, func(other *bug) bool { return other == b }), found)
		b, path = found, found.Input
	}
	b.Count++
	for _, i := range hits {
		t := &f.targets[i]
		if !slices.Contains(b.GoalsCrashed, t.Spec) {
			b.GoalsCrashed = append(b.GoalsCrashed, t.Spec)
		}
		if t.Status != status.TargetCrashed {
			t.Status, t.CrashInput, t.CrashedS = status.TargetCrashed, new(path), new(w.foundAt().Seconds())
			c.noteChange()
			if c.node != nil {
				c.node.PublishGoal(t.Spec, string(status.TargetCrashed), found.data)
			}
		}
	}
	c.judgeEnd()
	return nil
}

// file gives a new bug its folder.
func (w *worker) file(b *bug, text string) (err error) {
	c := w.campaign
	if b.Input, err = c.dir.SaveBug(b.ID, outdir.BugInput, b.data); err != nil {
		return err
	}
	report, err := c.dir.SaveBug(b.ID, outdir.BugReport, []byte(text))
	if err != nil {
		return err
	}
	b.Report, b.FirstS = &report, w.foundAt().Seconds()
	b.Reproduce = c.reproduce(b, b.Input)
	if c.node != nil && b.crash != nil {
		c.node.PublishBug(b.ID, b.crash.String(), b.data)
	}
	return nil
}

func (c *campaign) reproduce(b *bug, input string) string {
	spec := c.aim.launch
	if b.sanitized {
		spec = c.aim.sanitized.launch
	}
	path, err := filepath.Abs(filepath.Join(c.dir.Path(), input))
	if err != nil {
		return ""
	}
	if spec.InputFile != "" {
		return shell.Join("cp", path, spec.InputFile) + " && " + status.Command(spec.Path, spec.Args, spec.InputFile)
	}
	return status.Command(spec.Path, spec.Args, path)
}

// considerLost looks at an input that wrecked the server or the counters. A
// fresh process of the program may show a crash.
func (w *worker) considerLost(input []byte) {
	if w.err != nil || w.campaign.ctx.Err() != nil {
		return
	}
	w.campaign.warn("some inputs make the program kill its fork server or overwrite fgo's counters; their coverage is lost")
	if w.checker != nil && w.within(&w.crashes, goalCrashShare) {
		defer w.crashes.since(time.Now())
		w.counters = append(w.counters[:0], w.exec.Counters()...)
		w.checkSanitized(input, false)
	}
}
