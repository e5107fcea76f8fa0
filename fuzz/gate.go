package fuzz

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

const (
	// longestSeed is how long a gate waits for one seed.
	longestSeed = 30 * time.Second
	// longestReplays is how long it spends on a fresh process for seeds that have run whole.
	longestReplays = 10 * time.Second
)

// gate keeps what a campaign has left untested, which a pass must not hide.
type gate struct {
	failOn status.FailOn

	mu       sync.Mutex
	untested []string
	seedsRan bool // the loading has come to its end
	blocked  bool // some seed did not run whole
}

// note adds a sentence on what was not tested.
func (g *gate) note(format string, args ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(g.untested, sentence) {
		g.untested = append(g.untested, sentence)
	}
}

// block does that for seeds, without which a gate does not pass.
func (g *gate) block(format string, args ...any) {
	if len(g.failOn) > 0 {
		g.note(format, args...)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.blocked = true
	}
}

// endSeeds ends the loading, and reports whether no seed is left to run.
func (g *gate) endSeeds() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seedsRan = true
	return !g.blocked
}

// noteLimits says what the builds cannot show, or are not asked to.
func (g *gate) noteLimits(s *subject) {
	traits, err := launch.Inspect(s.bestBuild().launch.Path)
	switch {
	case !g.failOn.SeeksBugs() || s.nothing || err != nil:
	case !traits.Sanitized():
		g.note("The program has no sanitizer, so a memory error or a leak that does not crash it goes unseen.")
	case traits.ASan && !s.bestBuild().launch.SeeksLeaks(s.checks, traits):
		g.note("Leaks were not looked for; --fail-on leak does that.")
	}
}

// judge gives a result what was not tested, and the gate's answer.
func (g *gate) judge(r *status.Result, failed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.Untested = slices.Clone(g.untested); len(g.failOn) == 0 {
		return
	}
	r.Gate = &status.Gate{FailOn: g.failOn, Outcome: status.GatePassed}
	switch n := status.Count(r.Targets); {
	case failed:
		r.Gate.Outcome = status.GateFailed
	case g.blocked || !g.seedsRan || r.State != status.Budget && r.State != status.GoalMet:
		r.Gate.Outcome = status.GateIncomplete
	case g.failOn.Has(status.OnUnreached) && (n.Reached < n.Goals || r.Verdict == status.Undirected):
		r.Gate.Outcome = status.GateUnreached
	}
}

// seedRuns is how the executor fared with the seeds, and on a resume with the queue.
type seedRuns struct {
	atGoal     []outdir.Seed // they exited, and ran a goal
	exited     []outdir.Seed // the others that exited
	unfinished []outdir.Seed // they came to no end and to no crash, in some build
	leftOut    int           // the seeds that were warned of
}

// sortSeed files a seed by its run.
func (w *worker) sortSeed(seed outdir.Seed, o engine.Observation) {
	switch ended := o.Status; {
	case w.objective.SanitizerLagged() || ended != executor.Exited && ended != executor.Crashed:
		w.seeds.unfinished = append(w.seeds.unfinished, seed)
	case ended == executor.Crashed || !w.campaign.gate.failOn.SeeksBugs():
	case o.AtGoal:
		w.seeds.atGoal = append(w.seeds.atGoal, seed)
	default:
		w.seeds.exited = append(w.seeds.exited, seed)
	}
	w.checkWaited(seed.Path, o.Status)
}

// checkWaited keeps a gate for hangs from passing if the time ran out during an input's run.
func (w *worker) checkWaited(path string, ended executor.Status) {
	if c := w.campaign; ended == executor.Lost && c.control.Hurried() && c.gate.failOn.Has(status.OnHang) {
		c.gate.block("There was no time to see whether %s hangs; raise -V, or lower -t.", textfile.Printable(path))
	}
}

// runFresh gives the seeds that the executor got through a fresh process each, for as long as
// that can be spared. A crash may depend on what a fork server changes, such as the heap's layout.
func (w *worker) runFresh(seeds []outdir.Seed) {
	c, began, limit := w.campaign, w.Now(), longestReplays
	switch {
	case c.habits.oneOfMany && c.before.saved != nil: // the harness's first turn has done it
		for _, sentence := range c.before.result.Untested {
			c.gate.note("%s", sentence)
		}
		return
	case c.habits.oneOfMany:
		limit = c.habits.replays
	case c.config.MaxTime > 0:
		limit = min(limit, c.config.MaxTime/4)
	}
	for i, seed := range seeds {
		switch {
		case c.findings.FailsGate() || c.control.Interrupted():
			return
		case w.Now()-began > limit || c.control.Hurried():
			c.gate.note("%s of %s ran only under the fork server, and in no fresh process.", words.Number(len(seeds)-i), words.Count(len(seeds), "seed"))
			return
		}
		w.objective.RunWhole(seed.Data, engine.Origin{Given: &outdir.Origin{Seed: seed.Name}}, max(c.engine.Timeouts.Hang(), triage.DefaultTimeout), w.Evaluator)
	}
}

// runWhole gives a gate's seeds that the executor did not finish a fresh process each. They
// are too slow or too long for it, or empty, or wreck it.
func (w *worker) runWhole(seeds []outdir.Seed) {
	c := w.campaign
	var left []string
	for i, seed := range seeds {
		limit := max(longestSeed, c.config.Timeout)
		if c.config.MaxTime > 0 {
			limit = min(limit, c.config.MaxTime-time.Since(c.began))
		}
		if c.findings.FailsGate() || c.control.Interrupted() || limit <= 0 && i > 0 || !w.runsWhole(seed, max(limit, triage.DefaultTimeout)) {
			left = append(left, textfile.Printable(seed.Path))
		}
	}
	if len(left) > 0 && !c.findings.FailsGate() {
		c.gate.block("%s did not run to the end, such as %s; raise -V or -t, or remove what hangs.", words.Count(len(left), "seed"), left[0])
	}
}

func (w *worker) runsWhole(seed outdir.Seed, limit time.Duration) bool {
	data, err := seed.Whole(launch.MaxInput)
	return err == nil && w.objective.RunWhole(data, engine.Origin{Given: &outdir.Origin{Seed: seed.Name}}, limit, w.Evaluator)
}
