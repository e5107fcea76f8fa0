package triage

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"fgo/analysis"
	"fgo/internal/crashlog"
)

const (
	// topFrames is how many own frames a Crash lists.
	topFrames = 8
	// A function belongs to a runaway recursion if the stack has it at least
	// minRepeats times, and at least 1/rarestShare as often as the commonest one.
	minRepeats, rarestShare = 3, 4
)

// Crash is one crash, symbolised.
type Crash struct {
	ID      string // equal for crashes of one bug in one build
	Kind    string
	Message string // the sanitizer's or libc's own words, raw
	Signal  syscall.Signal
	Stacks  []crashlog.Stack // inlined functions have frames of their own
	// Frames holds the top own frames of the stack that says where the bug is.
	// If that stack has no source lines, they are addresses and Unplaced is set.
	Frames   []crashlog.Frame
	Unplaced bool
	Flaky    bool   // set by Confirm and Repeat
	Text     string // the whole report, safe for a terminal

	stack []crashlog.Frame // the one that says where the bug is
	own   []crashlog.Frame // all of its own frames
	// nearest holds the own frames that tell its bug from others, each function
	// once: abort helpers, the place, and the nearest callers.
	nearest []crashlog.Frame
	helpers int // how many of those are abort helpers
}

// Equal reports whether other, which may be nil, is a crash of the same bug.
func (c *Crash) Equal(other *Crash) bool {
	if other != nil && c.Kind == crashlog.Timeout {
		return c.sameBug(other) // a loop is caught at another place each time
	}
	return other != nil && c.ID == other.ID
}

// String gives the kind and the place.
func (c *Crash) String() string {
	if len(c.Frames) == 0 {
		return c.Kind + " at an unknown place"
	}
	return c.Kind + " in " + c.Place().String()
}

// Place returns the top own frame that is no abort helper, or a zero one.
func (c *Crash) Place() crashlog.Frame {
	if len(c.nearest) == 0 {
		return crashlog.Frame{}
	}
	return c.nearest[c.helpers]
}

func signalKind(signal syscall.Signal) string {
	return cmp.Or(crashlog.SignalKind(unix.SignalName(signal)), fmt.Sprintf("signal-%d", int(signal)))
}

// describe interprets a run that ended in a signal or timed out. Of several
// reports, as leaks give, it takes the first that hits a goal, or else the first.
func (r *Runner) describe(end ending) *Crash {
	reports := crashlog.Parse(end.log)
	if len(reports) == 0 {
		reports = []crashlog.Report{{}}
	}
	var crash *Crash
	for _, report := range reports {
		candidate := r.newCrash(report, end)
		if crash == nil {
			crash = candidate
		}
		if len(candidate.Goals(r.config.Targets)) > 0 {
			crash = candidate
			break
		}
	}
	crash.Text = r.text(crash, end)
	return crash
}

func (r *Runner) newCrash(report crashlog.Report, end ending) *Crash {
	for i, stack := range report.Stacks {
		report.Stacks[i].Frames = r.symbolise(stack.Frames)
	}
	c := &Crash{Kind: report.Kind, Message: report.Message, Stacks: report.Stacks, stack: report.Primary()}
	if end.status.Signaled() {
		c.Signal = end.status.Signal()
	}
	switch {
	case end.timedOut && (c.Kind == "" || c.Kind == crashlog.ABRT):
		c.Kind, c.Message = crashlog.Timeout, fmt.Sprintf("still running after %v", r.timeout)
	case c.Kind == "":
		c.Kind = signalKind(c.Signal)
	}
	if c.Kind == crashlog.ABRT {
		c.explainAbort(end.output)
	}
	c.own = slices.DeleteFunc(slices.Clone(c.stack), func(f crashlog.Frame) bool { return !r.isOwn(f) })
	if c.Unplaced = len(c.own) == 0; c.Unplaced {
		c.own = slices.DeleteFunc(slices.Clone(c.stack), func(f crashlog.Frame) bool { return f.Offset == 0 || f.IsRuntime() })
	}
	c.Frames = c.own[:min(len(c.own), topFrames)]
	c.findNearest(r.config.Program)
	sum := sha256.Sum256([]byte(c.Kind + "\n" + strings.Join(c.identity(), "\n")))
	c.ID = hex.EncodeToString(sum[:6])
	return c
}

// symbolise replaces each address by its source frames.
func (r *Runner) symbolise(frames []crashlog.Frame) []crashlog.Frame {
	var result []crashlog.Frame
	for _, frame := range frames {
		places := r.symbols.Lookup(r.config.Launch.Pinned(frame.Module), frame.Offset)
		if len(places) == 0 {
			result = append(result, frame)
		}
		for _, place := range places {
			frame.Function, frame.File, frame.Line, frame.Column = place.Function, place.File, place.Line, place.Column
			result = append(result, frame)
		}
	}
	return result
}

func (r *Runner) isOwn(f crashlog.Frame) bool {
	return f.File != "" && (r.sources == nil || r.sources[filepath.Base(f.File)]) && !f.IsRuntime()
}

var uncaughtException = regexp.MustCompile(`terminat(?:e called after throwing an instance of|ing (?:with|due to) uncaught exception of type) .*`)

// explainAbort refines the kind by libc's or the C++ library's last words.
func (c *Crash) explainAbort(output string) {
	const lastWords = 3 // lines; anything earlier is the program's own talk
	lines := strings.Split(strings.TrimSpace(output), "\n")
	output = strings.Join(lines[max(0, len(lines)-lastWords):], "\n")
	for _, report := range crashlog.Parse(output) {
		if report.Tool == crashlog.ToolLibc {
			c.Kind, c.Message = report.Kind, report.Message
		}
	}
	if message := uncaughtException.FindString(output); message != "" {
		if c.Message = message; strings.Contains(message, "std::bad_alloc") {
			c.Kind = crashlog.OutOfMemory
		}
	}
	if slices.ContainsFunc(c.stack, func(f crashlog.Frame) bool { return f.Function == "__assert_fail" }) {
		c.Kind = crashlog.Assertion // also when standard error is closed
	}
}

// identity lists what, beside the kind, makes this bug this bug.
func (c *Crash) identity() []string {
	if cycle := c.recursion(); len(cycle) > 0 {
		return cycle
	}
	if c.Kind == crashlog.Timeout && len(c.own) > 0 {
		return []string{functionKey(c.own[0])}
	}
	var places []string
	for _, f := range c.nearest {
		places = append(places, placeKey(f))
	}
	return places
}

func (c *Crash) findNearest(p *analysis.Program) {
	seen := map[string]bool{} // so that the depth of a recursion does not count
	for _, f := range c.own {
		if key := functionKey(f); !seen[key] {
			seen[key] = true
			c.nearest = append(c.nearest, f)
		}
	}
	var end int
	c.helpers, end = p.NearestFrames(c.Kind, c.nearest)
	c.nearest = c.nearest[:end]
}

// recursion returns the functions that overflowed the stack, sorted. Which of
// them, or of their callees, happened to be on top does not matter.
func (c *Crash) recursion() []string {
	if c.Kind != crashlog.StackOverflow {
		return nil
	}
	counts, most := map[string]int{}, 0
	for _, f := range c.own {
		key := functionKey(f)
		counts[key]++
		most = max(most, counts[key])
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n < minRepeats || n*rarestShare < most })
	return slices.Sorted(maps.Keys(counts))
}

// functionKey names a frame's function in a way that holds across builds.
func functionKey(f crashlog.Frame) string {
	if f.Function == "" {
		return placeKey(f)
	}
	return crashlog.BareName(f.Function)
}

func placeKey(f crashlog.Frame) string {
	if f.File == "" {
		return fmt.Sprintf("%s+%#x", filepath.Base(f.Module), f.Offset)
	}
	return fmt.Sprintf("%s %s:%d", crashlog.BareName(f.Function), filepath.Base(f.File), f.Line)
}
