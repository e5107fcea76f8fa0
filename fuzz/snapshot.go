package fuzz

import (
	"os"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
	"fgo/internal/shell"
)

var modeNames = [...]string{executor.Fork: "fork", executor.Restore: "restore", executor.Loop: "loop"}

// snapshot returns the campaign's state, and whether it is complete enough to
// replace an earlier result.
func (m *monitor) snapshot() (r status.Result, complete bool) {
	c := m.campaign
	r = status.Result{
		UpdatedAt: time.Now(), Program: c.subject.Program.Path, Args: c.config.Args, BuildID: c.subject.Program.BuildID,
		Strategy: c.config.Strategy, Workers: c.config.Workers, Seed: c.seed,
		TimeoutMS: c.engine.Timeouts.Usual().Seconds() * 1000, Hangs: c.dir.Counts().Hangs, Warnings: c.control.Warnings(),
		HangSites: c.findings.Hangs(), Fixed: c.config.Fixed, Resume: shell.Join(cluster.RedactArgs(c.config.Resume)...),
	}
	r.State, _ = c.control.State()
	r.WorkDir, _ = os.Getwd()
	r.Targets, r.Crashes, complete = c.findings.Snapshot()
	mode, reason := c.engine.Mode.Explain()
	r.Executor, r.ExecutorReason = modeNames[mode], reason
	corpus := c.engine.Corpus.Summary()
	m.describeRuns(&r)
	m.describeCorpus(&r, corpus)
	m.describeTargets(&r, m.coverage(corpus))
	c.gate.judge(&r, c.findings.FailsGate())
	if complete {
		m.history = m.history.Add(status.Sample{TimeS: r.ElapsedS, ExecsPerS: r.ExecsPerS, Edges: r.EdgesCovered, ClosestDistance: r.ClosestDistance})
	}
	r.History = m.history
	return r, complete
}

func (m *monitor) describeRuns(r *status.Result) {
	const memory = 3 * tick // the runs per second are smoothed over this time
	c := m.campaign
	counts := c.control.Counts()
	r.ElapsedS, r.Execs, r.CutExecs, r.RestoredExecs = c.control.Clock.Now().Seconds(), counts.Runs, counts.Cut, counts.Restored
	if c.cutModel != nil && c.subject.Directed() {
		r.Cut = c.cutModel.Figures(counts)
	}
	runs := counts.Runs - c.control.Before.Runs
	if m.lastTick.IsZero() {
		m.speed = float64(runs) / time.Since(c.began).Seconds()
	} else {
		m.speed = (m.speed*memory.Seconds() + float64(runs-m.lastRuns)) / (memory + time.Since(m.lastTick)).Seconds()
	}
	m.lastTick, m.lastRuns, r.ExecsPerS = time.Now(), runs, m.speed
}

func (m *monitor) describeCorpus(r *status.Result, corpus engine.Summary) {
	c := m.campaign
	for _, f := range c.subject.Program.Funcs {
		r.EdgesTotal += int(f.Size)
	}
	r.QueueSize, r.EdgesCovered = len(corpus.Seeds), corpus.Edges
	r.EdgesTotal = max(r.EdgesTotal, r.EdgesCovered) // a harness's extra counters are no blocks
	if corpus.Edges > 0 {
		r.Stability = new(1 - float64(corpus.Unstable)/float64(corpus.Edges))
	}
	if r.QueueSize > 0 {
		r.LastFindS = new(corpus.Seeds[r.QueueSize-1].Found.Seconds())
	}
	if old := &c.before.result; c.behindFolder() {
		r.QueueSize, r.EdgesCovered = max(r.QueueSize, old.QueueSize), max(r.EdgesCovered, old.EdgesCovered)
	}
}

// describeTargets adds to the findings the waypoints that some seed runs, what blocks the
// goals, and the verdict.
func (m *monitor) describeTargets(r *status.Result, coverage explain.Coverage) {
	s := m.campaign.subject
	for i, t := range s.Targets {
		if at := slices.IndexFunc(t.Blocks, coverage.Ran); at >= 0 && t.Role == target.Waypoint {
			r.Targets[i].Status = status.TargetReached
			if input := coverage.Input(t.Blocks[at]); input != "" {
				r.Targets[i].ReachedInput = &input
			}
		}
	}
	m.explainer.Annotate(r.Targets, coverage)
	for _, t := range r.Targets {
		if t.IsGoal() && !t.Reached() && t.ClosestDistance != nil && (r.ClosestDistance == nil || *t.ClosestDistance < *r.ClosestDistance) {
			r.ClosestDistance = t.ClosestDistance
		}
	}
	if tally := status.Count(r.Targets); tally.Goals > 0 && tally.Reached == tally.Goals {
		r.ClosestDistance = new(0.0)
	}
	r.Verdict = status.Judge(r.Targets, s.Directed() || s.nothing)
}

// coverage tells the explanations what has run.
func (m *monitor) coverage(corpus engine.Summary) explain.Coverage {
	c, first := m.campaign, corpus.FirstSeeds
	slots, startup := analysis.BlockID(c.subject.Slots()), c.subject.startup.Load()
	return explain.Coverage{
		Ran: func(b analysis.BlockID) bool {
			return b < slots && (first[b] != 0 || c.findings.Crashed.Has(b) || c.findings.Hung.Has(b) || startup != nil && (*startup)[b] != 0)
		},
		Input: func(b analysis.BlockID) string {
			if first[b] == 0 {
				return ""
			}
			return corpus.Seeds[first[b]-1].File
		},
	}
}
