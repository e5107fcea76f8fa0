// Package triage says what an input does to a program, by running it in a
// fresh process.
//
// A crash is a fatal signal in any of a run's processes, from which the program does
// not recover, or a harness's exit. An exit status never is one. Its kind
// comes from package crashlog. Its own frames are those in the program's code,
// not in libc, a sanitizer or another library without line tables. Crashes with
// the same kind, place and nearest callers have one ID and count as one bug.
package triage

import (
	"cmp"
	"context"
	"path/filepath"
	"syscall"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/launch"
	"fgo/internal/crashlog"
	"fgo/internal/symbolize"
)

// DefaultTimeout leaves a slow run room on a loaded machine.
const DefaultTimeout = 5 * time.Second

const (
	// steadyRuns equal crashes in a row make a crash steady.
	steadyRuns = 3
	// maxAttempts runs find a crash that shows half of the time in 97 cases of 100.
	maxAttempts = 5
)

// Config says what to run, and what to look for.
type Config struct {
	Launch  launch.Spec
	Program *analysis.Program // optional; tells the program's own code from other code with line tables
	Targets []target.Target   // optional; their reports may make leaks, time-outs and huge allocations crashes
	Checks  launch.Mode       // optional checks beside those that the targets need
	Timeout time.Duration     // per run; DefaultTimeout if 0
	Dir     string            // where to make a scratch folder; the system's place if empty
}

// Status is the class of an outcome.
type Status uint8

// The statuses.
const (
	Clean Status = iota
	TimedOut
	Crashed
)

func (s Status) String() string { return [...]string{"clean", "timeout", "crash"}[s] }

// Outcome is what an input did.
type Outcome struct {
	Status    Status
	Crash     *Crash // set when Status is Crashed
	Hang      *Crash // set when Status is TimedOut: where the program was by then
	WaitsIn   string // the function in which it then waited on a socket, if it did
	ExitCode  int    // when Status is Clean
	Output    string // the end of standard error, raw
	Recovered bool   // the program's own handler recovered from a fatal signal, which is no crash
}

// Runner runs inputs through one program, one at a time.
type Runner struct {
	*launcher
	config  Config
	symbols symbolize.Symbolizer
	sources map[string]bool // base names of the instrumented files, if known
	fastest time.Duration   // of the runs that crashed, or 0
}

// New prepares a Runner. The caller must close it.
func New(config Config) (*Runner, error) {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	l, err := newLauncher(config)
	if err != nil {
		return nil, err
	}
	r := &Runner{launcher: l, config: config}
	if config.Program != nil {
		r.sources = map[string]bool{}
		for _, file := range config.Program.Files {
			r.sources[filepath.Base(file)] = true
		}
	}
	return r, nil
}

// SetTimeout changes the limit on a run, and returns the old one.
func (r *Runner) SetTimeout(limit time.Duration) (old time.Duration) {
	old, r.timeout = r.timeout, limit
	return old
}

type expectationKey struct{}

// ExpectQuickCrash marks the runs under a context as those of an input that has crashed at
// once. An input that acts on an address may crash in one process and hang in the next, so
// such a run gets several short tries before it may take the whole time-out.
func ExpectQuickCrash(ctx context.Context) context.Context {
	return context.WithValue(ctx, expectationKey{}, true)
}

func (r *Runner) executeExpecting(ctx context.Context, input []byte) (ending, error) {
	const shortTries, leastTime, slowdown = 8, 50 * time.Millisecond, 5
	if short := leastTime + slowdown*r.fastest; ctx.Value(expectationKey{}) != nil && r.fastest > 0 {
		whole := r.SetTimeout(short)
		for try := 1; try <= shortTries && time.Duration(2*try)*short <= whole; try++ {
			if end, err := r.executeStarted(ctx, input); err != nil || !end.timedOut {
				r.SetTimeout(whole)
				return end, err
			}
		}
		r.SetTimeout(whole)
	}
	return r.executeStarted(ctx, input)
}

// Run runs an input once. It is an error if the program cannot start.
func (r *Runner) Run(ctx context.Context, input []byte) (Outcome, error) {
	end, err := r.executeExpecting(ctx, input)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{WaitsIn: end.waitsIn, Output: end.output, Recovered: end.recovered}
	if !end.timedOut && !end.status.Signaled() {
		outcome.ExitCode = end.status.ExitStatus()
		return outcome, nil
	}
	if !end.timedOut {
		r.fastest = min(cmp.Or(r.fastest, end.time), end.time)
	}
	crash := r.describe(end)
	if crash.Unplaced && r.traits.Sanitized() && (crash.Kind == crashlog.SEGV || crash.Kind == crashlog.StackOverflow) {
		// Sanitizers lose the stack after a call through a bad pointer, and in a
		// thread that has run out of it. fgo's runtime does not.
		if end, err = r.execute(ctx, input, variation{mode: launch.OwnSegv}); err != nil {
			return Outcome{}, err
		}
		if second := r.describe(end); second.Signal == syscall.SIGSEGV && !second.Unplaced {
			crash = second
		}
	}
	if crash.Kind == crashlog.Timeout && !AsksFor(r.config.Targets, crashlog.Timeout) {
		outcome.Status, outcome.Hang = TimedOut, crash
	} else {
		outcome.Status, outcome.Crash = Crashed, crash
	}
	return outcome, nil
}

// Confirm runs an input that is expected to crash a few times. It returns the
// first crash, marked Flaky unless every run had it, or else the last outcome.
func (r *Runner) Confirm(ctx context.Context, input []byte) (Outcome, error) {
	for attempt := 1; ; attempt++ {
		outcome, err := r.Run(ctx, input)
		if err != nil || outcome.Status == TimedOut || outcome.Status == Clean && attempt == maxAttempts {
			return outcome, err
		}
		if outcome.Status == Clean {
			continue
		}
		if outcome.Crash.Flaky = attempt > 1; !outcome.Crash.Flaky {
			err = r.Repeat(ctx, input, outcome.Crash)
		}
		return outcome, err
	}
}

// Repeat runs the input that caused a crash again, and marks the crash Flaky
// if a run ends in another way.
func (r *Runner) Repeat(ctx context.Context, input []byte, crash *Crash) error {
	for run := 1; run < steadyRuns && !crash.Flaky; run++ {
		again, err := r.Run(ctx, input)
		if err != nil {
			return err
		}
		crash.Flaky = !crash.Equal(again.Crash)
	}
	return nil
}

// Has reports whether an input gives this runner's program the bug that it gave
// another build: a crash of the same kind in the same function.
func (r *Runner) Has(ctx context.Context, input []byte, crash *Crash) (bool, error) {
	attempts := steadyRuns
	if crash.Flaky {
		attempts = 2 * maxAttempts
	}
	for range attempts {
		outcome, err := r.Run(ctx, input)
		if err != nil {
			return false, err
		}
		if ours := cmp.Or(outcome.Crash, outcome.Hang); ours != nil && crash.sameBug(ours) {
			return true, nil
		}
		// With neither fgo's runtime nor a sanitizer, a build shows only its signal.
		if ours := outcome.Crash; ours != nil && r.config.Program == nil && !r.traits.Sanitized() && ours.Signal == crash.Signal && len(ours.stack) == 0 {
			return true, nil
		}
		if outcome.Status == TimedOut {
			break
		}
	}
	return false, nil
}
