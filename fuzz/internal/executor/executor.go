// Package executor runs inputs in an instrumented program and shows what each
// run did. It knows nothing of goals or distances: its caller arms the guards.
//
// The program is started once and stops in its runtime's fork server. A run is
// then a fresh child of that server or, in the other modes, a child that stays:
// one that restores its own state after each run, or that runs the program's
// own persistent loop.
//
// An Executor belongs to one goroutine, and Run allocates nothing.
package executor

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/channel"
	"fgo/fuzz/internal/launch"
	"fgo/rt"
)

// Config says what to run.
type Config struct {
	Launch   launch.Spec
	Program  *analysis.Program
	Dir      string      // an existing folder for the input file
	MaxInput int         // bytes; 0 means DefaultMaxInput
	Checks   launch.Mode // optional sanitizer checks
	CPU      *CPU        // the core to run on, or nil for any
	// Cancel, once closed, makes a slow run or start time out at once. Hurry, if
	// set, does that to a run for as long as it returns true.
	Cancel <-chan struct{}
	Hurry  func() bool
	// CountWork measures runs and their time-outs in work, not on the clock, and fixes
	// the program's addresses. Equal inputs then give equal results on a busy machine too.
	CountWork bool
}

// DefaultMaxInput is AFL's limit on the size of an input.
const DefaultMaxInput = 1 << 20

// Mode says in what kind of process an input runs.
type Mode uint8

// The modes.
const (
	Fork    Mode = iota // a fresh child: the reference
	Restore             // a child that puts its state back after each run
	Loop                // a turn of the program's persistent loop
	scout               // see StartLate
)

var modes = [...]uint32{Fork: rt.ModeFork, Restore: rt.ModeRestore, Loop: rt.ModeLoop, scout: rt.ModeScout}

// Options are the settings of one run.
type Options struct {
	Timeout time.Duration
	Mode    Mode
	// Countdown ends the run at that many blocks armed with rt.ActCut, or at the
	// first with rt.ActStop, unless one with rt.ActGoal came first. 0 never cuts.
	Countdown uint32
	// MapLimit cuts a restored run once it has mapped this many bytes, with the
	// same exception. 0 never does.
	MapLimit uint64
	// CutAfterGoal takes that exception from both, but not from rt.ActStop.
	CutAfterGoal bool
	// Stacks makes Comparisons hold the stacks at the blocks with rt.ActGoal. It needs Fork.
	Stacks bool
}

// Status says how a run ended.
type Status uint8

// The statuses.
const (
	Exited   Status = iota
	Crashed         // a signal ended it or a process of its own, or the program did not recover from one
	TimedOut        // it was ended at the time-out
	Cut             // the countdown ran out
	Lost            // it wrecked the fork server or the counters, so nothing is known
)

// Result describes one run.
type Result struct {
	Status   Status
	Signal   syscall.Signal // if Crashed
	ExitCode int            // if Exited
	Time     time.Duration
	Mapped   uint64 // bytes, if it was restored
	AtGoal   bool   // a block armed with rt.ActGoal ran
	Rejected bool   // the harness asked that the input not be kept
	Restored bool   // its process outlived it
	Stacks   bool   // Options.Stacks asked for them, and the runtime is new enough to log them
	ByClock  bool   // with CountWork: it timed out on the clock, which may not repeat
}

// Executor runs inputs in one program.
type Executor struct {
	probes
	config  Config
	server  server
	exposed bool // a run may have changed the input's file since it was last checked

	startup []byte
	unknown []string
	escape  int    // the last system call that ended restoring, or -1
	seen    uint32 // the events of the runs that ended well
}

// Start starts the program and waits for its fork server.
func Start(config Config) (_ *Executor, err error) {
	if config.MaxInput == 0 {
		config.MaxInput = DefaultMaxInput
	}
	e := &Executor{config: config, escape: -1, exposed: true}
	defer func() {
		if err != nil {
			e.Close()
		}
	}()
	if e.server.traits, err = launch.Inspect(config.Launch.Pinned(config.Launch.Path)); err != nil {
		return nil, err
	}
	if config.Launch.MemLimit != 0 && e.server.traits.ReservesMemory() {
		return nil, errors.New("a sanitizer reserves more address space than any -m allows; use -m none")
	}
	if e.memory, err = newMemory(config.Launch, config.Program, config.MaxInput); err != nil {
		return nil, err
	}
	if maySetLocale(config.Launch.Pinned(config.Launch.Path), config.Program) {
		e.memory.initial.SetsLocale = 1
	}
	if config.Launch.SeeksLeaks(config.Checks, e.server.traits) {
		e.memory.initial.SeeksLeaks = 1
	}
	if config.Launch.VaryOptions {
		e.memory.initial.ArgumentsAt = 1 + uint32(channel.OptionsAt(config.Launch))
	}
	if e.server.input, err = channel.Open(config.Launch, e.server.traits, config.Dir); err != nil {
		return nil, err
	}
	e.server.config, e.server.memory, e.server.wipe = &e.config, e.memory, e.wipe
	e.armed, e.counted = make([]byte, len(e.memory.guards)), config.CountWork
	e.Arm(nil)
	if err := e.server.startFirst(); err != nil {
		return nil, err
	}
	if err := e.checkOptions(); err != nil {
		return nil, err
	}
	if config.CountWork && e.server.features&rt.FeatureFuel == 0 {
		return nil, fmt.Errorf("%s was linked by an older fgo-cc, and cannot count its work for --repeatable; link it again", config.Launch.Path)
	}
	e.startup = slices.Clone(e.memory.counters)
	return e, e.noteRareEvents(e.memory.control.Events)
}

// Close ends the program's processes and frees the shared memory.
func (e *Executor) Close() {
	e.server.stop()
	e.server.input.Close()
	if e.memory != nil {
		e.memory.close()
	}
	e.server.input, e.memory = channel.Input{}, nil
}

// Traits describes the program's file.
func (e *Executor) Traits() launch.Traits { return e.server.traits }

// Startup returns the counters of what ran once, before the fork server started.
func (e *Executor) Startup() []byte { return e.startup }

// UnknownLibraries lists the instrumented libraries that the program has loaded and
// that are not modules of its graph. Their blocks are not counted.
func (e *Executor) UnknownLibraries() []string { return e.unknown }

// Run runs one input. An error means that the executor is no longer usable.
func (e *Executor) Run(input []byte, o Options) (Result, error) {
	if e.config.CountWork {
		return e.runCounted(input, o)
	}
	return e.run(input, o)
}

func (e *Executor) run(input []byte, o Options) (Result, error) {
	if len(input) > e.config.MaxInput {
		return Result{}, fmt.Errorf("an input of %d bytes is over the limit of %d", len(input), e.config.MaxInput)
	}
	if err := e.ready(); err != nil {
		return Result{}, err
	}
	if err := e.deliver(e.deliverOptions(input), o.Mode); err != nil {
		return Result{}, err
	}
	if prefix := e.server.prefix; prefix != nil {
		copy(e.memory.counters, prefix)
	} else {
		clear(e.memory.counters)
	}
	c := e.memory.control
	c.Mode, c.Events, c.Countdown = modes[o.Mode], 0, rt.NoCut
	c.MapLimit, c.Mapped, c.Fault, c.Handling = o.MapLimit, 0, 0, 0
	if c.CutAfterGoal = 0; o.CutAfterGoal {
		c.CutAfterGoal = 1
	}
	if o.Stacks {
		c.Profile = rt.ProfileStacks
	} else if c.Profile == rt.ProfileStacks {
		c.Profile = rt.ProfileNone
	}
	if o.Countdown != 0 {
		c.Countdown = uint64(o.Countdown)
	}

	began := now()
	e.server.send()
	answered := e.server.await(began, o.Timeout, e.server.runCancelled)
	elapsed := now() - began
	timedOut := !answered && !e.server.gone()
	repeated := false
	if !answered {
		if e.server.overdue != nil && timedOut {
			e.server.overdue(e.server.current.process.Pid)
		}
		answered, repeated = e.server.abort()
	}
	if !answered {
		e.server.stop()
		return Result{Status: Lost, Time: elapsed}, nil
	}
	if !e.memory.intact(e.server.input.Path()) {
		e.server.stop()
		if status := syscall.WaitStatus(c.Status); !timedOut && status.Signaled() {
			return Result{Status: Crashed, Signal: status.Signal(), Time: elapsed}, nil
		}
		return Result{Status: Lost, Time: elapsed}, nil
	}
	if c.Events&rt.EventNoInput != 0 && o.Mode == Restore {
		return e.runAgainForked(input, o)
	}
	r, err := e.result(elapsed, timedOut)
	r.Stacks = o.Stacks && c.Features&rt.FeatureMargins != 0
	if timedOut && r.Restored && (repeated || r.Status != TimedOut) {
		e.server.settle()
	}
	return r, err
}

// ready starts the server if it was lost, and clears the last run's log.
func (e *Executor) ready() error {
	if e.server.gone() {
		e.server.stop()
		e.logged = 0
		if err := e.server.start(); err != nil {
			return err
		}
		return e.noteRareEvents(e.memory.control.Events)
	}
	e.forgetComparisons()
	return nil
}

// runAgainForked repeats a run for which the runtime could not write the input
// file. The driver then writes it, or says why it cannot.
func (e *Executor) runAgainForked(input []byte, o Options) (Result, error) {
	clear(e.memory.hits)
	clear(e.memory.ticks)
	o.Mode = Fork
	return e.run(input, o)
}

func (e *Executor) result(elapsed time.Duration, timedOut bool) (Result, error) {
	c := e.memory.control
	events, status := c.Events, syscall.WaitStatus(c.Status)
	e.logged = int(min(c.Comparisons, rt.LogSize))
	if events&(rt.EventNoFork|rt.EventWrote|rt.EventStranger|rt.EventEscaped) != 0 {
		if err := e.noteRareEvents(events); err != nil {
			return Result{}, err
		}
	}
	r := Result{
		Time:     elapsed,
		Mapped:   c.Mapped,
		AtGoal:   events&rt.EventGoal != 0,
		Rejected: events&rt.EventRejected != 0,
		Restored: events&rt.EventRestored != 0,
	}
	switch {
	case isSignal(c.Fault) && c.Handling == 0:
		r.Status, r.Signal = Crashed, syscall.Signal(c.Fault)
	case timedOut && (status.Signal() == syscall.SIGKILL || status.Signal() == syscall.SIGSYS):
		r.Status = TimedOut
	case events&rt.EventOutOfFuel != 0 && !status.Signaled():
		r.Status = TimedOut
	case c.Handling != 0 && isSignal(c.Handled):
		r.Status, r.Signal = Crashed, syscall.Signal(c.Handled)
	case events&rt.EventServed != 0 && status.Signal() == syscall.SIGKILL: // by a worker of its own
	case status.Signaled():
		r.Status, r.Signal = Crashed, status.Signal()
	case events&rt.EventCut != 0:
		r.Status = Cut
	default:
		r.ExitCode = status.ExitStatus()
	}
	if r.Status == Exited {
		e.seen |= events
	}
	if e.memory.scribbled() {
		e.wipe()
		if r.AtGoal = false; r.Status != Crashed {
			r.Status = Lost
		}
	} else if r.Status == Crashed {
		copy(e.memory.guards, e.armed) // it may have run over a library's
	}
	return r, nil
}

func isSignal(n uint32) bool { return n > 0 && n < 32 }

func (e *Executor) noteRareEvents(events uint32) error {
	c := e.memory.control
	if events&rt.EventNoFork != 0 && c.Status < 256 {
		return fmt.Errorf("the program cannot fork: %w; raise the limit on processes or memory", syscall.Errno(c.Status))
	}
	if events&rt.EventWrote != 0 {
		e.exposed = true
	}
	if events&rt.EventEscaped != 0 {
		e.escape = int(c.Escape)
	}
	if events&rt.EventStranger != 0 && len(e.unknown) < rt.MaxModules {
		if path := cString(c.Stranger[:]); !slices.Contains(e.unknown, path) {
			e.unknown = append(e.unknown, path)
		}
	}
	return nil
}
