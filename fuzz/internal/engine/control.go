package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/status"
)

// Counts are numbers of runs.
type Counts struct{ Runs, Cut, Restored uint64 }

// Phase says what the workers are doing, which decides how long a slow run is waited for.
type Phase uint32

// The phases.
const (
	Judging Phase = iota // inputs on which a verdict rests: until an interrupt
	Seeding              // inputs that a resume would run again: until the time is up
	Fuzzing              // until the campaign stops
)

// Control says whether a campaign goes on, counts its runs and collects its warnings.
// Set the exported fields before the first use. Any goroutine may call its methods.
type Control struct {
	Context context.Context
	Clock   Clock
	Before  Counts            // of earlier invocations
	MaxRuns uint64            // of this one; 0 is no limit
	Event   func(line string) // logs a line

	stopped, timeUp     atomic.Bool
	phase               atomic.Uint32
	runs, cut, restored atomic.Uint64

	mu       sync.Mutex
	state    status.State // empty while it runs
	err      error
	warnings []string
}

// Stopped reports whether the campaign is ending.
func (c *Control) Stopped() bool { return c.stopped.Load() }

// Interrupted reports whether the context has ended.
func (c *Control) Interrupted() bool { return c.Context.Err() != nil }

// State returns why the campaign has stopped, if it has, and its error.
func (c *Control) State() (status.State, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == "" {
		return status.Running, nil
	}
	return c.state, c.err
}

// Stop ends the campaign. The first reason stands.
func (c *Control) Stop(state status.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The run that spends the budget may still meet the goal.
	if c.state == "" || c.state == status.Budget && state == status.GoalMet {
		c.state = state
	}
	c.stopped.Store(true)
}

// TimeUp ends the campaign because its time is spent.
func (c *Control) TimeUp() {
	c.Stop(status.Budget)
	c.timeUp.Store(true)
}

// Failed ends the campaign with err if it is an error, and reports whether it is.
func (c *Control) Failed(err error) bool {
	switch {
	case err == nil:
		return false
	case c.Interrupted() && errors.Is(err, context.Canceled):
		c.Stop(status.Interrupted)
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err, c.state = err, status.Failed
	}
	c.stopped.Store(true)
	return true
}

// Enter begins a phase.
func (c *Control) Enter(p Phase) { c.phase.Store(uint32(p)) }

// Hurried reports whether the campaign no longer waits for a slow run.
func (c *Control) Hurried() bool {
	phase := Phase(c.phase.Load())
	return phase == Fuzzing && c.Stopped() || phase == Seeding && c.timeUp.Load() || c.Interrupted()
}

// Warn adds a line to the result's warnings, once.
func (c *Control) Warn(line string) {
	const most = 50
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.warnings) < most && !slices.Contains(c.warnings, line) {
		c.warnings = append(c.warnings, line)
	}
}

// Warnings returns the warnings so far.
func (c *Control) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// Counts returns the campaign's runs, those of earlier invocations included.
func (c *Control) Counts() Counts {
	// The total is read last, so that it is never below a part.
	cut, restored := c.cut.Load(), c.restored.Load()
	return Counts{c.Before.Runs + c.runs.Load(), c.Before.Cut + cut, c.Before.Restored + restored}
}

func (c *Control) count(r executor.Result) {
	if c.runs.Add(1) == c.MaxRuns {
		c.Stop(status.Budget)
	}
	if r.Status == executor.Cut {
		c.cut.Add(1)
	}
	if r.Restored {
		c.restored.Add(1)
	}
}
