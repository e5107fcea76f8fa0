package target

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/internal/crashlog"
)

// Match says what counts as a report's bug. The zero value means MatchStack.
type Match string

// The ways to match.
const (
	MatchStack Match = "stack" // its kind, its place and its nearest callers
	MatchLine  Match = "line"  // its kind and its place
)

// ParseMatch reads the value of --match.
func ParseMatch(text string) (Match, error) {
	if m := Match(text); m == MatchStack || m == MatchLine {
		return m, nil
	}
	return "", fmt.Errorf("--match is stack or line, not %q", text)
}

// Apply makes resolved targets match in this way. MatchLine leaves them no Path.
func (m Match) Apply(targets []Target) {
	for i := range targets {
		if m == MatchLine {
			targets[i].Path = nil
		}
	}
}

// Caller is a call on the way to a report's bug.
type Caller struct {
	Function string             `json:"function"`
	File     string             `json:"file"`
	Line     int                `json:"line"`             // 0 if the report has none and several lines make the call
	Blocks   []analysis.BlockID `json:"blocks,omitempty"` // those that make the call; none if the graph does not show it

	spot spot
	// indirect says that the report may lack frames between this one and the one
	// before, as it does after a tail call or in code that this build lacks.
	indirect bool
	unsure   bool // this build does not make the call on the report's line
	inlines  bool // this build has the callee inlined here
}

// Calls yields, from the outermost in, the blocks of each call of a goal's Path that this
// build is known to make. A run under the path runs one block of each.
func (t *Target) Calls() iter.Seq[[]analysis.BlockID] {
	return func(yield func([]analysis.BlockID) bool) {
		for i := len(t.Path) - 1; i >= 0; i-- {
			if c := &t.Path[i]; !c.unsure && !yield(c.Blocks) {
				return
			}
		}
	}
}

// spot is where a frame of a crash may stand to be the same as a frame of a report.
type spot struct {
	function    string
	lines, body []region
}

func coversAny(regions []region, f crashlog.Frame) bool {
	return slices.ContainsFunc(regions, func(r region) bool { return r.covers(f) })
}

// holds lets a frame that the optimiser has left without a line be anywhere in its function.
func (s *spot) holds(f crashlog.Frame) bool {
	return coversAny(s.lines, f) || f.Line == 0 && s.within(f)
}

func (s *spot) within(f crashlog.Frame) bool {
	return coversAny(s.body, f) && (f.Function == "" || nameOf(f) == lastName(s.function))
}

// above is what may stand above a report's place in a crash of its bug.
type above struct {
	helpers []spot // the report's abort helpers
	unknown int    // frames of any function: the report has as many that cannot be placed
	inlined int    // frames of functions that may have been inlined without the report saying so
}

// Fit says how nearly a crash's stack agrees with a report's.
type Fit uint8

// The fits, from the worst to the best.
const (
	FitNone     Fit = iota
	FitFunction     // the same function under the same callers, at another line
	FitPlace        // the same place under other callers
	FitPath         // the same place under the same nearest callers
)

// Accepts reports whether a crash of this kind can meet the goal.
func (t *Target) Accepts(kind string) bool {
	switch {
	case t.Report != nil:
		return t.Report.SameKind(kind)
	case t.Kind != "":
		return (&crashlog.Report{Kind: t.Kind}).SameKind(kind)
	}
	return kind != crashlog.Timeout // a time-out is a crash only for a goal that asks for one
}

// Fit compares a crash with a goal. stack holds the crash's frames in the program's
// own code, of which the first few may be abort helpers. A goal that does not
// come from a report has no callers, and a stack need only pass through it.
func (t *Target) Fit(stack []crashlog.Frame, helpers int) (best Fit) {
	if t.Report == nil {
		if slices.ContainsFunc(stack, func(f crashlog.Frame) bool { return t.Covers(f) || t.spot.holds(f) }) {
			return FitPath
		}
		return FitNone
	}
	for i, f := range stack {
		here := t.spot.holds(f) || t.Covers(f)
		if !here && !t.spot.within(f) || !t.above.admits(stack[:i+1], helpers) {
			continue
		}
		switch under := t.under(stack, i+1); {
		case here && under:
			return FitPath
		case here:
			best = FitPlace
		case under:
			best = max(best, FitFunction)
		}
	}
	// Code that was merged from inlined copies has no line, and belongs to their caller.
	if len(stack) > 0 && stack[0].Line == 0 && len(t.Path) > 0 && t.Path[0].inlines && t.under(stack, 0) {
		return FitPath
	}
	return best
}

// admits reports whether the frames before the last of a stack may stand above a report's place.
func (a *above) admits(stack []crashlog.Frame, helpers int) bool {
	place := stack[len(stack)-1]
	for i, f := range stack[:len(stack)-1] {
		if at := slices.IndexFunc(a.helpers, func(s spot) bool { return s.within(f) }); at >= 0 {
			if !a.helpers[at].holds(f) {
				return false
			}
			helpers = max(helpers, i+1)
		}
	}
	rest := stack[min(helpers, len(stack)-1) : len(stack)-1]
	// Only a function of the same file or of a header can be inlined without link-time optimisation.
	apart := keep(rest, func(f crashlog.Frame) bool {
		return f.File != place.File && !strings.HasPrefix(path.Ext(f.File), ".h") && f.Address != place.Address
	})
	return len(apart) <= a.unknown && len(rest) <= a.unknown+a.inlined
}

// Under reports whether a stack that is at the goal is under the goal's Path. It
// holds frames in the program's own code, and its first frame in the goal's
// function counts as the goal's.
func (t *Target) Under(stack []crashlog.Frame) bool {
	if len(t.Path) == 0 {
		return true
	}
	at := slices.IndexFunc(stack, t.spot.within)
	return at >= 0 && t.under(stack[at:], 1)
}

// under reports whether the frames after the first n of a stack agree with the
// path. A function that the stack has had before is passed over, so the depth of
// a recursion does not count. A stack that is cut short agrees as far as it goes.
func (t *Target) under(stack []crashlog.Frame, n int) bool {
	seen := map[string]bool{}
	path, adjacent := t.Path, true
	for i, f := range stack {
		if len(path) == 0 {
			break
		}
		c, name := &path[0], crashlog.BareName(f.Function)
		switch {
		case i < n:
		case c.spot.holds(f), c.unsure && adjacent && c.spot.within(f):
			path, adjacent = path[1:], true
		case seen[name]:
		case !c.indirect || c.spot.within(f):
			return false
		default:
			adjacent = false
		}
		seen[name] = true
	}
	return adjacent
}
