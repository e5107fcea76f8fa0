package cut

import (
	"math/bits"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
	"fgo/rt"
)

// A mutant may go round the armed loops, and map memory, this many times as much as its seed.
const allowanceFactor = 3

type auto struct {
	program *analysis.Program
	rand    *rng.Rand
	warmUp  time.Duration
	guards  []byte
	// afterGoal says that every goal is the very place of a crash, so a run that has passed
	// one is worth no more than another.
	afterGoal bool

	turn      *engine.Turn
	allowance uint32 // rounds of the armed loops, in this turn; 0 if nothing is cut
	mapLimit  uint64
	stale     bool // more loops have been armed since the allowance was set
}

// Auto ends a run at its first dead block. It also arms the loops in which slow runs have
// spent their time, and ends a mutant that goes round those, or maps memory, far more than
// its seed does. Nothing is cut before warmUp.
func Auto(warmUp time.Duration) func(*engine.Env) engine.Cutter {
	return func(env *engine.Env) engine.Cutter {
		if env.Unrouted() || env.FailOn.Has(status.OnHang) || triage.AsksFor(env.Targets, crashlog.Timeout) {
			return None(env)
		}
		guards, _ := guardsFor(&env.Subject, rt.ActStop, func(class analysis.Class) bool { return class == analysis.Dead })
		return &auto{program: env.Program, rand: env.Rand, warmUp: warmUp, guards: guards, afterGoal: !env.Anywhere() &&
			!slices.ContainsFunc(env.Targets, func(t target.Target) bool {
				return t.IsGoal() && (t.Report == nil || t.Report.Tool == crashlog.ToolAdvisory || t.Accepts(crashlog.Leak) || t.Accepts(crashlog.StackOverflow))
			})}
	}
}

func (c *auto) Guards() []byte { return c.guards }

func (c *auto) Begin(t *engine.Turn, e *engine.Evaluator) {
	const slowFactor = 4
	const leastMapped = 2 << 20 // faulting this in takes as long as some dozens of runs
	c.turn, c.allowance, c.mapLimit, c.stale = t, 0, 0, false
	// A cut ends a persistent loop's process, which costs more than it saves.
	if e.Uncut().Mode != executor.Loop && t.Began >= c.warmUp {
		c.mapLimit, t.SlowAfter = allowanceFactor*t.Seed.Mapped+leastMapped, slowFactor*t.RunTime
		c.setAllowance(e)
	}
}

// setAllowance counts how often the turn's seed runs the armed blocks.
func (c *auto) setAllowance(e *engine.Evaluator) {
	const least = 100
	var rounds uint64
	var full []analysis.BlockID // the trace may say 255 where the truth is more
	for b, hits := range c.turn.Seed.Trace.All() {
		if c.guards[b]&rt.ActCut != 0 {
			if rounds += uint64(hits); hits == 255 {
				full = append(full, b)
			}
		}
	}
	if len(full) > 0 {
		if profile := e.Exec.Profile(c.turn.Seed.Bytes(), false); profile != nil {
			for _, b := range full {
				rounds += uint64(max(profile.Hits[b], 255) - 255)
			}
		}
	}
	c.allowance, c.stale = uint32(min(allowanceFactor*rounds+least, 1<<24)), false
}

func (c *auto) Bound(o executor.Options, e *engine.Evaluator) executor.Options {
	if c.stale {
		c.setAllowance(e)
	}
	o.Countdown, o.MapLimit, o.CutAfterGoal = c.allowance, c.mapLimit, c.afterGoal
	return o
}

func (c *auto) Try(input []byte, from engine.Origin, o executor.Options, e *engine.Evaluator) bool {
	// Each doubling of the limits is a quarter as likely as the last. So the mean stays
	// small, and yet no length of run is ruled out.
	const mostDoublings, mapFreelyIn = 7, 64
	if c.stale {
		c.setAllowance(e)
	}
	doublings := bits.TrailingZeros64(c.rand.Uint64()) / 2
	if o.CutAfterGoal = c.afterGoal; doublings < mostDoublings {
		o.Countdown = c.allowance << doublings
	}
	if !c.rand.OneIn(mapFreelyIn) {
		o.MapLimit = c.mapLimit << doublings
	}
	return e.Judge(e.Run(input, from, o))
}

// Slow arms the loops and recursions that went round often in a run. Every cycle has an edge
// that does not lead forward.
func (c *auto) Slow(counters []byte, runner engine.Runner) {
	const often = 64
	p := c.program
	unarmed := func(b analysis.BlockID) bool { return counters[b] >= often && c.guards[b] == 0 }
	arm := func(b analysis.BlockID) {
		c.guards[b], c.stale = rt.ActCut, true
		runner.ArmBlock(b, rt.ActCut)
	}
	for from, count := range counters[:min(len(counters), len(p.Blocks))] {
		if count < often {
			continue
		}
		block := &p.Blocks[from]
		for _, next := range block.Succs {
			if int(next) <= from && unarmed(next) {
				arm(next)
			}
		}
		for f := range block.Callees() {
			if entry := p.Funcs[f].Entry; int(entry) <= from && unarmed(entry) && calls(p, f) {
				arm(entry)
			}
		}
	}
}

// calls reports whether a function calls any: a leaf is in no recursion.
func calls(p *analysis.Program, f analysis.FuncID) bool {
	blocks := p.Blocks[p.Funcs[f].Entry:][:p.Funcs[f].Size]
	return slices.ContainsFunc(blocks, func(b analysis.Block) bool { return b.HasCallees() })
}
