package objective

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
)

// minimizeRuns bounds the work on one input. fgo minimize can take it further.
const minimizeRuns = 2000

// MinimizeBugs minimises the bugs' inputs until ctx ends, those of goals first.
func (j *Objective) MinimizeBugs(ctx context.Context, e *engine.Evaluator) error {
	bugs := j.Findings.Bugs()
	for _, goalsOnly := range []bool{true, false} {
		for _, b := range bugs {
			if b.Replayed == nil || b.Flaky || b.MinimizedInput != nil || (len(b.GoalsCrashed) > 0) != goalsOnly || ctx.Err() != nil {
				continue
			}
			build := j.Builds.Plain
			if b.Sanitized {
				build = j.Builds.Sanitized
			}
			small, _, err := build.Shrink(ctx, b.Data, b.Replayed, minimizeRuns, j.crashesLike(&b, e))
			if err != nil && ctx.Err() == nil {
				return err
			}
			if small == nil {
				continue
			}
			// A smaller input may show the bug by a cause that the reference build has too.
			if shared, err := j.Builds.referenceHas(small, b.Replayed, e.Control); err == nil && (!shared || !b.New) {
				j.Findings.SetSmallCrash(b.ID, small)
			}
		}
	}
	return nil
}

// crashesLike returns a test of whether an input ends as a bug's does. It reads no
// stack, so it is far quicker than a replay. It is nil if no executor shows the bug.
func (j *Objective) crashesLike(b *findings.Bug, e *engine.Evaluator) func([]byte) bool {
	runner, o := e.Exec.Runner, e.Exec.Patient()
	if b.Sanitized {
		runner, o = j.Sanitized, e.Exec.Fresh()
	}
	if runner == nil {
		return nil
	}
	run := func(input []byte) (executor.Result, error) {
		return runner.Run(input[:min(len(input), j.Engine.Env().MaxInput)], o)
	}
	want, err := run(b.Data)
	if err != nil || want.Status != executor.Crashed {
		return nil
	}
	o.Timeout = engine.TimeoutFor(max(want.Time, engine.LeastTimeout), j.Engine.Timeouts)
	return func(input []byte) bool {
		r, err := run(input)
		return err == nil && r.Status == executor.Crashed && r.Signal == want.Signal && r.AtGoal == want.AtGoal &&
			(j.Reference == nil || !b.New || j.Builds.Sanitized != nil || j.referenceEnds(input, o.Timeout, e))
	}
}

// MinimizeReached saves, until ctx ends, a small input beside the first one of each goal
// that is reached. Those must be in their files.
func (j *Objective) MinimizeReached(ctx context.Context, e *engine.Evaluator) {
	targets, _, _ := j.Findings.Snapshot()
	for i, t := range targets {
		if t.Status != status.TargetReached || ctx.Err() != nil {
			continue
		}
		first, err := os.ReadFile(filepath.Join(j.Folder, *t.ReachedInput))
		if err != nil || len(first) > j.Engine.Env().MaxInput {
			continue // the user has removed it
		}
		reaches := func(o executor.Options) func([]byte) bool {
			return func(input []byte) bool {
				r, err := e.Exec.Runner.Run(input, o)
				return err == nil && r.Status == executor.Exited && r.AtGoal &&
					j.reach.enters(i, e.Exec.Runner.Counters())
			}
		}
		if fresh := reaches(e.Exec.Fresh()); fresh(first) {
			small, _ := triage.Minimize(ctx, first, minimizeRuns, reaches(e.Exec.Uncut(j.Engine.Timeouts.Usual())))
			o := engine.Observation{Input: small, Result: executor.Result{Time: j.Engine.Timeouts.Hang()}, Options: e.Exec.Fresh(), Counters: e.Exec.Runner.Counters()}
			if fresh(small) && slices.Contains(j.reach.by(o, nil, e), i) {
				j.Findings.SetSmallReach(i, small, outdir.Origin{Time: e.Now(), Execs: e.Control.Counts().Runs, Op: "minimize"})
			}
		}
	}
}
