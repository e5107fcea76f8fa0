package engine

import (
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/executor"
	"fgo/rt"
)

// Runner runs inputs: an *executor.Executor, which documents the methods, or a
// simulated program.
type Runner interface {
	Run(input []byte, o executor.Options) (executor.Result, error)
	Profile(input []byte, o executor.Options, timed bool, into *executor.Profile) (executor.Result, error)
	Counters() []byte
	Before() []byte
	Comparisons() []rt.Comparison
	Arm(guards []byte)
	ArmBlock(b analysis.BlockID, actions byte)
	Watch(w *Watch)
	Obstacle() string
	Mutator() executor.Mutator
}

// Exec is a worker's Runner, with each run counted and turned into an Observation.
// An error stops the campaign, and from then on every run is Lost.
type Exec struct {
	Runner Runner
	Fixed  Runner // runs Subject.Fix.Program; may be nil

	engine         *Engine
	standing, held *Watch             // what the feedbacks watch, and what the runner does
	always         []analysis.BlockID // are watched in every run
	joined         Watch              // those and the held ones
	profile        executor.Profile
	broken         bool
	cold           bool // the last run's process is gone
	lately         struct{ runs, restored int }
}

// Uncut returns the options of a run whose result is to be trusted.
func (x *Exec) Uncut(timeout time.Duration) executor.Options {
	return executor.Options{Timeout: timeout, Mode: x.engine.Mode.Get()}
}

// Patient is Uncut with all the time that a run may take.
func (x *Exec) Patient() executor.Options { return x.Uncut(x.engine.Timeouts.Hang()) }

// Fresh is Patient in a fresh fork, the reference for every other mode.
func (x *Exec) Fresh() executor.Options { return executor.Options{Timeout: x.engine.Timeouts.Hang()} }

// Arm sets the guards. Those of the goals' blocks are overwritten, in guards too.
func (x *Exec) Arm(guards []byte) {
	x.Runner.Arm(x.engine.env.markGoals(guards))
	x.hold(nil, true)
}

// WatchAlways makes every later run log the comparisons in these blocks too.
func (x *Exec) WatchAlways(blocks []analysis.BlockID) {
	x.always = blocks
	x.hold(x.held, true)
}

// Stopped reports whether the campaign is ending.
func (x *Exec) Stopped() bool { return x.engine.Control.Stopped() }

// Watch makes the rest of the turn's runs log comparisons. w must not change meanwhile.
func (x *Exec) Watch(w *Watch) {
	x.standing = w
	x.hold(nil, false) // w may be the last turn's, with other blocks
}

// WatchingOnly calls work, whose runs log for the feedbacks only what w says, which may be nil.
func (x *Exec) WatchingOnly(w *Watch, work func()) {
	standing := x.standing
	x.standing = w
	work()
	x.standing = standing
}

func (x *Exec) hold(w *Watch, anew bool) {
	const leastLimit = 32
	if w == x.held && !anew {
		return
	}
	if x.held = w; len(x.always) > 0 {
		blocks := append(x.joined.Blocks[:0], x.always...)
		if x.joined = (Watch{}); w != nil {
			x.joined = *w
		}
		x.joined.Blocks, x.joined.Limit = append(blocks, x.joined.Blocks...), max(x.joined.Limit, leastLimit)
		w = &x.joined
	}
	x.Runner.Watch(w)
}

// Run runs an input.
func (x *Exec) Run(input []byte, from Origin, o executor.Options) Observation {
	return x.RunWatching(x.standing, input, from, o)
}

// RunWatching is Run with other comparisons logged than the feedbacks watch, or with none.
func (x *Exec) RunWatching(w *Watch, input []byte, from Origin, o executor.Options) Observation {
	x.hold(w, false)
	run := Observation{Result: x.count(x.Measure(input, o)), Input: input, From: from, Options: o, Counters: x.Runner.Counters(), Watch: w}
	if w != nil || len(x.always) > 0 {
		run.Comparisons, run.Before = x.Runner.Comparisons(), x.Runner.Before()
	}
	return run
}

// Measure runs an input without counting it against the budget.
func (x *Exec) Measure(input []byte, o executor.Options) executor.Result {
	const freshChild = 10 * time.Millisecond // its fork and its first page faults, with a sanitizer
	if x.broken {
		return executor.Result{Status: executor.Lost}
	}
	if o.Stacks {
		x.hold(nil, false) // they need room in the log
	}
	if x.cold && o.Mode != executor.Fork {
		o.Timeout += freshChild
	}
	return x.check(x.Runner.Run(input, o))
}

// Profile returns an input's exact hit counts, and its blocks' times if timed. They last
// until the next call. It returns nil unless the run ended by itself.
func (x *Exec) Profile(input []byte, timed bool) *executor.Profile {
	const slowdown = 20 // armed probes make a tight loop about this much slower
	if x.engine.Control.Stopped() {
		return nil
	}
	if x.count(x.check(x.Runner.Profile(input, x.Uncut(slowdown*x.engine.Timeouts.Hang()), timed, &x.profile))).Status != executor.Exited {
		return nil
	}
	return &x.profile
}

// Broken reports whether the runner has failed.
func (x *Exec) Broken() bool { return x.broken }

func (x *Exec) check(r executor.Result, err error) executor.Result {
	control := x.engine.Control
	control.Clock.Spend(r.Time)
	x.broken, x.cold = x.broken || control.Failed(err), !r.Restored
	if x.broken || r.Status == executor.TimedOut && control.Hurried() {
		return executor.Result{Status: executor.Lost}
	}
	if r.ByClock {
		control.Warn("some runs waited, or spent seconds in code without probes, and were ended by the clock; this campaign may not repeat exactly")
	}
	return r
}

func (x *Exec) count(r executor.Result) executor.Result {
	if r.Status == executor.Lost && (x.broken || x.engine.Control.Hurried()) {
		return r // it was not made, or not waited for
	}
	x.engine.Control.count(r)
	if x.engine.Mode.Get() != executor.Restore {
		return r
	}
	if x.lately.runs++; r.Restored {
		x.lately.restored++
	}
	return r
}
