package fuzz

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// longestSeed is how long a gate waits for one seed.
const longestSeed = 30 * time.Second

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
	g.untested = append(g.untested, fmt.Sprintf(format, args...))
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
