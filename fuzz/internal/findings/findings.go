// Package findings keeps what a campaign has found: the state of each target, the
// bugs and the hangs. It has a lock of its own, and writes no file under it.
package findings

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fgo/analysis/target"
	"fgo/fuzz/internal/options"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

// Store saves findings, as *outdir.Dir does. It must not wait for the disk.
type Store interface {
	AddCrash(data []byte, signal int, origin outdir.Origin) outdir.Entry
	AddHang(data []byte, origin outdir.Origin) outdir.Entry
	AddReached(goal string, data []byte, origin outdir.Origin) string
	SaveBug(id string, file outdir.BugFile, data []byte) string
	SaveFile(data []byte) string
}

// Peers hear of findings, as a *cluster.Node does. They must not wait for the network.
type Peers interface {
	PublishBug(id, description string, data []byte)
	PublishGoal(spec, state string, data []byte)
}

// Config says what is sought, and where it goes.
type Config struct {
	Targets []target.Target
	Slots   int // the length of a run's counters
	Until   Until
	FailOn  status.FailOn
	Met     func() // is called when Until holds
	Store   Store
	Peers   Peers // may be nil

	Options *options.Catalog // nil unless inputs hold options
}

// Evidence is an input that shows something.
type Evidence struct {
	Input []byte
	Name  outdir.Origin // for the name of its file
	Path  string        // if it is in the folder already
	At    time.Duration // when it was found
	Runs  uint64        // of the campaign so far
}

// Open lists the goals about which there is more to find out. It never changes: a new
// one takes its place.
type Open struct {
	Targets   []int // indices of those goals, and of their waypoints
	Unreached []int // those that no input has reached
	Counted   []int // those whose runs are counted, which is all unless there are very many
	Reached   bool  // some of them are reached, and should crash
}

// Findings is safe for concurrent use.
type Findings struct {
	// The edges of the runs that crashed, that timed out, and that proved to be hangs.
	Crashed, TimedOut, Hung *Edges

	config Config
	open   atomic.Pointer[Open]
	runs   []atomic.Uint64 // by target

	mu       sync.Mutex
	targets  []status.Target // one for each of the config's
	bugs     []*Bug
	hangs    []*Hang
	complete bool
	seedsRan bool
}

// New returns findings in which no goal is reached. They are not complete yet.
func New(config Config) *Findings {
	f := &Findings{config: config, Crashed: newEdges(config.Slots), TimedOut: newEdges(config.Slots), Hung: newEdges(config.Slots)}
	for _, t := range config.Targets {
		state := status.Target{
			Spec: t.Spec, Resolution: string(t.Resolution), Role: string(t.Role), File: t.File, Line: t.Line,
			Status: status.TargetNotReached, Reason: t.Reason, Function: t.Function,
			Kind: t.Kind, Sanitizer: t.Sanitizer, Rule: t.Rule, Message: t.Message,
		}
		for _, c := range t.Path {
			state.Callers = append(state.Callers, status.Frame{Function: c.Function, File: c.File, Line: c.Line})
		}
		f.targets = append(f.targets, state)
	}
	f.runs = make([]atomic.Uint64, len(f.targets))
	f.listOpen()
	return f
}

// Open returns the open goals. It takes no lock.
func (f *Findings) Open() *Open { return f.open.Load() }

func (f *Findings) listOpen() {
	const mostCounted = 100 // each costs every run at a goal some nanoseconds
	open, specs := new(Open), map[string]bool{}
	for i := range f.targets {
		t := &f.targets[i]
		if !t.IsGoal() || t.Status == status.TargetCrashed {
			continue
		}
		if !t.Reached() {
			open.Unreached = append(open.Unreached, i)
		} else if f.config.Until == AllReached {
			continue
		}
		open.Targets, open.Reached = append(open.Targets, i), open.Reached || t.Reached()
		if next := f.config.Targets[i+1:]; len(next) > 0 && next[0].Role == target.Waypoint { // they follow their goal
			specs[t.Spec] = true
		}
	}
	if len(open.Targets) <= mostCounted {
		open.Counted = slices.Clone(open.Targets)
	}
	for i := range f.config.Targets {
		if t := &f.config.Targets[i]; t.Role == target.Waypoint && specs[t.Goal] && len(t.Blocks) > 0 {
			open.Targets = append(open.Targets, i)
		}
	}
	f.open.Store(open)
}

// Reach records that an input reached some goals, given by their indices.
func (f *Findings) Reach(goals []int, e Evidence) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var input []byte
	var path string
	changed := false
	for _, i := range goals {
		t := &f.targets[i]
		if t.Reached() {
			continue
		}
		if !changed {
			input, changed = slices.Clone(e.Input), true
			path = f.config.Store.AddReached(t.Spec, input, e.Name)
		}
		t.Status, t.ReachedInput, t.Options = status.TargetReached, new(path), f.optionsOf(input)
		t.ReachedS, t.ReachedExecs = new(e.At.Seconds()), new(e.Runs)
		if f.config.Peers != nil {
			f.config.Peers.PublishGoal(t.Spec, string(status.TargetReached), input)
		}
	}
	if changed {
		f.listOpen()
		f.checkEnd()
	}
}

// SetSmallReach saves a small input that reaches a goal beside the first one.
func (f *Findings) SetSmallReach(goal int, input []byte, name outdir.Origin) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := &f.targets[goal]
	t.MinimizedInput = new(f.config.Store.AddReached(t.Spec+" minimized", input, name))
	t.Options = f.optionsOf(input)
}

// CountRun counts a run that passed one of Open's Counted goals. It takes no lock.
func (f *Findings) CountRun(goal int) { f.runs[goal].Add(1) }

// SetPaths notes by which paths inputs get to a goal's line.
func (f *Findings) SetPaths(goal int, paths []status.Path) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.targets[goal].Paths = paths
}

// Snapshot copies the findings for a result, and reports whether they are complete:
// whether nothing of an earlier result would be lost by replacing it.
func (f *Findings) Snapshot() (targets []status.Target, crashes []status.Crash, complete bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range f.bugs {
		crash := b.Crash
		crash.GoalsCrashed = slices.Clone(crash.GoalsCrashed)
		crashes = append(crashes, crash)
	}
	targets = slices.Clone(f.targets)
	for i := range targets {
		if targets[i].Reached() {
			targets[i].Runs = f.runs[i].Load()
		}
	}
	return targets, crashes, f.complete
}
