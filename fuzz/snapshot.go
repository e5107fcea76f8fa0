package fuzz

import (
	"os"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
)

// snapshot returns the campaign's state, and whether it is complete enough to
// replace an earlier result.
func (c *campaign) snapshot() (status.Result, bool) {
	r := status.Result{
		UpdatedAt: time.Now(), ElapsedS: c.elapsed().Seconds(),
		CutExecs: c.before.cut + c.cut.Load(), RestoredExecs: c.before.restored + c.restored.Load(), Execs: c.execs(),
		Program: c.aim.program.Path, Args: c.config.Args, BuildID: c.aim.program.BuildID,
		Strategy: c.config.Strategy, Executor: modeNames[c.mode.Load()], Workers: c.config.Workers, Seed: c.seed,
		ExecsPerS: c.speed(), QueueSize: c.queue.Len(),
	}
	r.WorkDir, _ = os.Getwd()
	for _, f := range c.aim.program.Funcs {
		r.EdgesTotal += int(f.Size)
	}

	c.mu.Lock()
	r.State, r.ExecutorReason, r.TimeoutMS = c.state, c.modeReason, c.timeout.Seconds()*1000
	r.Targets, r.Warnings = slices.Clone(c.findings.targets), slices.Clone(c.warnings)
	for _, b := range c.findings.bugs {
		crash := b.Crash
		crash.GoalsCrashed = slices.Clone(crash.GoalsCrashed)
		r.Crashes = append(r.Crashes, crash)
	}
	r.EdgesCovered, r.Hangs, r.Cut = c.seen.Edges(), c.tally.hangs, c.cutFigures(&r)
	if r.EdgesCovered > 0 {
		r.Stability = new(1 - float64(len(c.tally.unstable))/float64(r.EdgesCovered))
	}
	if old := &c.before.result; c.behindFolder() {
		r.QueueSize, r.EdgesCovered = max(r.QueueSize, old.QueueSize), max(r.EdgesCovered, old.EdgesCovered)
	}
	if seeds := c.queue.Seeds(); len(seeds) > 0 {
		r.LastFindS = new(seeds[len(seeds)-1].Found.Seconds())
	}
	loaded, coverage := c.loaded, c.coverage()
	c.mu.Unlock()

	c.noteWaypoints(r.Targets, coverage)
	c.explainer().Annotate(r.Targets, coverage)
	for _, t := range r.Targets {
		if t.IsGoal() && !t.Reached() && t.ClosestDistance != nil && (r.ClosestDistance == nil || *t.ClosestDistance < *r.ClosestDistance) {
			r.ClosestDistance = t.ClosestDistance
		}
	}
	if tally := status.Count(r.Targets); tally.Goals > 0 && tally.Reached == tally.Goals {
		r.ClosestDistance = new(0.0)
	}
	r.Verdict = status.Judge(r.Targets, c.aim.directed() || c.aim.nothing)
	if loaded {
		c.tally.history = c.tally.history.Add(status.Sample{TimeS: r.ElapsedS, ExecsPerS: r.ExecsPerS, Edges: r.EdgesCovered, ClosestDistance: r.ClosestDistance})
	}
	r.History = c.tally.history
	return r, loaded
}

// behindFolder reports whether the folder knows more of the program's coverage than
// a resumed campaign has loaded so far.
func (c *campaign) behindFolder() bool { return c.reloading.Load() && c.sameBuild() }

// speed returns the runs per second, smoothed over a few ticks.
func (c *campaign) speed() float64 {
	const memory = 3 * tick
	t, runs := &c.tally, c.runs.Load()
	if t.lastTick.IsZero() {
		t.speed = float64(runs) / time.Since(c.began).Seconds()
	} else {
		span := time.Since(t.lastTick)
		t.speed = (t.speed*memory.Seconds() + float64(runs-t.lastRuns)) / (memory + span).Seconds()
	}
	t.lastTick, t.lastRuns = time.Now(), runs
	return t.speed
}

// coverage copies what the explanations need to know. The lock is held.
func (c *campaign) coverage() explain.Coverage {
	first, seeds := slices.Clone(c.firstSeeds), c.queue.Seeds()
	slots, startup := analysis.BlockID(executor.Slots(c.aim.program)), c.tally.startup
	return explain.Coverage{
		Ran: func(b analysis.BlockID) bool {
			return b < slots && (first[b] != 0 || c.findings.crashed.Covered(b) || c.findings.hung.Covered(b) || startup != nil && startup[b] != 0)
		},
		Input: func(b analysis.BlockID) string {
			if first[b] == 0 {
				return ""
			}
			return seeds[first[b]-1].File
		},
	}
}

// noteWaypoints marks the waypoints that some seed runs.
func (c *campaign) noteWaypoints(targets []status.Target, coverage explain.Coverage) {
	for i, t := range c.aim.targets {
		if t.Role != target.Waypoint {
			continue
		}
		if at := slices.IndexFunc(t.Blocks, coverage.Ran); at >= 0 {
			targets[i].Status = status.TargetReached
			if input := coverage.Input(t.Blocks[at]); input != "" {
				targets[i].ReachedInput = &input
			}
		}
	}
}

func (c *campaign) explainer() *explain.Explainer {
	if c.tally.explainer == nil {
		var goals []explain.Goal
		for _, t := range c.aim.targets {
			if t.IsGoal() {
				goals = append(goals, explain.Goal{Spec: t.Spec, Blocks: t.Blocks})
			}
		}
		c.tally.explainer = explain.New(c.aim.program, c.aim.distances, goals)
	}
	return c.tally.explainer
}
