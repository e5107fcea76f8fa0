package fuzz

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// Minimising at the end must not keep the user waiting for an answer that is
// already there. fgo minimize can take it further.
const (
	polishTime = 3 * time.Second
	polishRuns = 2000
)

// polish minimises the inputs that answer the campaign's question.
func (w *worker) polish() error {
	c := w.campaign
	if state := c.stateNow(); state != status.GoalMet && state != status.Budget {
		return nil
	}
	limit := min(polishTime, time.Second/2+time.Since(c.began)/10)
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	// The other workers have ended, so only the monitor reads the findings.
	for _, goalsOnly := range []bool{true, false} {
		for _, b := range c.findings.bugs {
			if b.crash != nil && !b.Flaky && b.MinimizedInput == nil && (len(b.GoalsCrashed) > 0) == goalsOnly && ctx.Err() == nil {
				if err := w.shrinkBug(ctx, b); err != nil {
					return err
				}
			}
		}
	}
	for i := range c.findings.targets {
		if t := &c.findings.targets[i]; t.Status == status.TargetReached && c.config.Until == untilReached && ctx.Err() == nil {
			if err := w.shrinkReach(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) shrinkBug(ctx context.Context, b *bug) error {
	c, runner := w.campaign, w.judge.plain
	if b.sanitized {
		runner = w.judge.sanitized
	}
	small, _, err := runner.Shrink(ctx, b.data, b.crash, polishRuns, w.crashesLike(b))
	if err != nil && ctx.Err() == nil {
		return err
	}
	if small == nil {
		return nil
	}
	path, err := c.dir.SaveBug(b.ID, outdir.BugMinimized, small)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	b.MinimizedInput, b.Reproduce = &path, c.reproduce(b, path)
	return nil
}

// crashesLike returns a test of whether an input ends as a bug's does. It reads no
// stack, so it is far quicker than a replay. It is nil if no executor shows the bug.
func (w *worker) crashesLike(b *bug) func([]byte) bool {
	exec, o := w.exec, w.uncut(w.hangAfter)
	if b.sanitized {
		exec, o.Mode = w.checker.exec, executor.Fork
	}
	if exec == nil {
		return nil
	}
	want, err := exec.Run(w.campaign.config.fitted(b.data), o)
	if err != nil || want.Status != executor.Crashed {
		return nil
	}
	o.Timeout = min(o.Timeout, patience*max(want.Time, leastPatience))
	return func(input []byte) bool {
		r, err := exec.Run(w.campaign.config.fitted(input), o)
		return err == nil && r.Status == executor.Crashed && r.Signal == want.Signal && r.AtGoal == want.AtGoal
	}
}

// shrinkReach saves a small input that reaches a goal beside the first one.
func (w *worker) shrinkReach(ctx context.Context, i int) error {
	c := w.campaign
	t := &c.findings.targets[i]
	first, err := os.ReadFile(filepath.Join(c.dir.Path(), *t.ReachedInput))
	if err != nil || len(first) > c.config.MaxInput {
		return nil // the user has removed it
	}
	reaches := func(o executor.Options) func([]byte) bool {
		return func(input []byte) bool {
			r, err := w.exec.Run(input, o)
			return err == nil && r.Status == executor.Exited && r.AtGoal &&
				(*triage.Crash)(nil).Reached(c.aim.program, &c.aim.targets[i], w.exec.Counters())
		}
	}
	fresh := reaches(executor.Options{Timeout: w.hangAfter})
	if !fresh(first) {
		return nil
	}
	small, _ := triage.Minimize(ctx, first, polishRuns, reaches(w.uncut(cmp.Or(c.timeout, w.hangAfter))))
	if !fresh(small) {
		return nil
	}
	path, err := c.dir.AddReached(t.Spec+" minimized", small, outdir.Origin{Time: c.elapsed(), Execs: c.execs(), Op: "minimize"})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t.MinimizedInput = &path
	return nil
}
