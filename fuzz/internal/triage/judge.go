package triage

import (
	"iter"
	"path/filepath"
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/crashlog"
)

// Goals returns the indices of the targets that the crash hits.
func (c *Crash) Goals(targets []target.Target) []int {
	var hit []int
	for i := range targets {
		if c.Hits(&targets[i]) {
			hit = append(hit, i)
		}
	}
	return hit
}

// Hits reports whether this is a crash of a goal. For a plain goal its stack
// must pass through the goal, and for a warning its kind must also fit the rule.
// For one that comes from a report, it must be of the report's kind and happen at
// the goal itself, under the goal's Path. An Unplaced crash hits nothing.
func (c *Crash) Hits(t *target.Target) bool {
	return t.IsGoal() && t.Accepts(c.Kind) && c.fit(t) == target.FitPath
}

// Relation says how a crash that does not hit a goal resembles the goal's bug.
type Relation string

// The relations.
const (
	Unrelated Relation = ""
	OtherPath Relation = "other-path" // the same kind and place, under other callers
	OtherKind Relation = "other-kind" // the same place
	OtherLine Relation = "other-line" // the same kind, function and callers
)

// Related says how a crash resembles the bug of a report's or a warning's goal.
// A crash that hits the goal is Unrelated.
func (c *Crash) Related(t *target.Target) Relation {
	if !t.IsGoal() || t.Report == nil && t.Kind == "" {
		return Unrelated
	}
	switch fit, sameKind := c.fit(t), t.Accepts(c.Kind); {
	case sameKind && fit == target.FitPlace:
		return OtherPath
	case sameKind && fit == target.FitFunction:
		return OtherLine
	case !sameKind && fit >= target.FitPlace:
		return OtherKind
	}
	return Unrelated
}

// Under reports whether a symbolised stack that is at a goal's line is under the
// goal's Path, as Hits asks of a crash. The stack starts with the innermost frame
// and has one in the goal's function. It may have runtime frames, and be cut short.
func Under(t *target.Target, stack []crashlog.Frame) bool {
	return t.Under(slices.DeleteFunc(slices.Clone(stack), func(f crashlog.Frame) bool { return f.File == "" || f.IsRuntime() }))
}

// fit compares the crash's stack with a goal, whatever its kind.
func (c *Crash) fit(t *target.Target) target.Fit {
	switch {
	case c.Unplaced:
		return target.FitNone
	case t.Report == nil:
		return t.Fit(c.stack, 0)
	case !t.Accepts(c.Kind):
	case c.Kind == crashlog.Timeout: // it stops at another place each time, as a recursion does
		return fitIf(sameLoop(c.own, reportedFrames(t.Report)))
	case len(c.recursion()) > 0:
		reported, cycle := Crash{Kind: c.Kind, own: reportedFrames(t.Report)}, c.recursion()
		if theirs := reported.recursion(); len(theirs) > 0 {
			return fitIf(contains(cycle, theirs) || contains(theirs, cycle))
		}
		if slices.Contains(cycle, crashlog.BareName(t.Function)) { // the report was cut short
			return target.FitPath
		}
	}
	return t.Fit(c.own, c.helpers)
}

func fitIf(same bool) target.Fit {
	if same {
		return target.FitPath
	}
	return target.FitNone
}

func reportedFrames(report *crashlog.Report) []crashlog.Frame {
	return slices.DeleteFunc(slices.Clone(report.Primary()), func(f crashlog.Frame) bool { return f.Function == "" || f.IsRuntime() })
}

func contains(set, subset []string) bool {
	return !slices.ContainsFunc(subset, func(s string) bool { return !slices.Contains(set, s) })
}

// sameLoop reports whether two samples of a stack can come from one loop: they
// end in the same function, or one ends in a function that the other called.
func sameLoop(a, b []crashlog.Frame) bool {
	within := func(outer, inner []crashlog.Frame) bool {
		return len(outer) > 0 && slices.ContainsFunc(inner, func(f crashlog.Frame) bool { return functionKey(f) == functionKey(outer[0]) })
	}
	return within(a, b) || within(b, a)
}

// sameBug compares crashes of two builds, in which lines may have shifted.
func (c *Crash) sameBug(other *Crash) bool {
	if c.Kind != other.Kind {
		return false
	}
	ours, theirs := c.recursion(), other.recursion()
	switch {
	case len(ours) > 0 && len(theirs) > 0:
		return contains(ours, theirs) || contains(theirs, ours)
	case len(c.own) == 0 || len(other.own) == 0:
		return len(c.own) == len(other.own)
	case c.Kind == crashlog.Timeout:
		return sameLoop(c.own, other.own)
	}
	// Many checks may fail through one abort helper.
	for i := range min(max(c.helpers, other.helpers)+1, len(c.nearest), len(other.nearest)) {
		if functionKey(c.nearest[i]) != functionKey(other.nearest[i]) {
			return false
		}
	}
	return true
}

// Reached reports whether a run got to a goal's line, given the run's counters.
// A counter only says that a block began, so a run that c ended inside the
// block, before the line, does not count. c is nil for a run that ended by
// itself, and may be an Outcome's Hang.
func (c *Crash) Reached(p *analysis.Program, t *target.Target, counters []byte) bool {
	return slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool {
		return counters[b] > 0 && (c == nil || wasLeft(p, b, counters) || !c.stoppedBefore(p, t, b, counters[b]))
	})
}

// Passed reports whether the counters alone prove that a run which entered a
// goal's block got to the goal's line, wherever the run was stopped.
func Passed(p *analysis.Program, t *target.Target, b analysis.BlockID, counters []byte) bool {
	again := counters[b] > 1 && !p.Blocks[b].HasCallees() // and not by recursion
	return again || lineIndex(p, t, b) <= 0 || wasLeft(p, b, counters)
}

// lineIndex returns the place of a goal's first line among a block's, or -1.
func lineIndex(p *analysis.Program, t *target.Target, b analysis.BlockID) int {
	return slices.IndexFunc(p.Blocks[b].Lines, func(l analysis.Line) bool { return t.Covers(frameOf(p, l)) })
}

// wasLeft reports whether the counters prove that a block ran to its end: a
// successor ran that nothing else can have led to.
func wasLeft(p *analysis.Program, b analysis.BlockID, counters []byte) bool {
	function := p.Funcs[p.Blocks[b].Func]
	return slices.ContainsFunc(p.Blocks[b].Succs, func(next analysis.BlockID) bool {
		for other := function.Entry; other < function.Entry+analysis.BlockID(function.Size); other++ {
			if other != b && counters[other] > 0 && slices.Contains(p.Blocks[other].Succs, next) {
				return false
			}
		}
		return counters[next] > 0
	})
}

// stoppedBefore reports whether none of the count times that a run entered one
// of a goal's blocks is known to have got to the goal's line, because the
// crash happened earlier in the block or in something called from there.
func (c *Crash) stoppedBefore(p *analysis.Program, t *target.Target, b analysis.BlockID, count byte) bool {
	lines, goal := p.Blocks[b].Lines, lineIndex(p, t, b)
	switch {
	case goal <= 0, c.Kind == crashlog.Leak, slices.ContainsFunc(c.stack, t.Covers):
		return false
	case c.Unplaced:
		return count == 1
	}
	stopped := 0
	for call := range calls(c.stack) {
		if isAmong(p, call, lines[:goal], p.Funcs[p.Blocks[b].Func]) {
			stopped++
		}
	}
	// A stack is cut short where a recursion ran away, so its calls cannot be counted.
	return stopped >= int(count) || stopped > 0 && c.Kind == crashlog.StackOverflow
}

func frameOf(p *analysis.Program, l analysis.Line) crashlog.Frame {
	f := crashlog.Frame{File: p.Files[l.File], Line: int(l.Line), Column: int(l.Column)}
	if l.Scope >= 0 {
		f.Function = p.Scopes[l.Scope].Name
	}
	return f
}

// calls yields the frames of each machine-level call: a function, after those
// that were inlined into it.
func calls(stack []crashlog.Frame) iter.Seq[[]crashlog.Frame] {
	return func(yield func([]crashlog.Frame) bool) {
		for len(stack) > 0 {
			n := 1
			// A recursion repeats an address, and then repeats the innermost frame too.
			for n < len(stack) && stack[n].Address == stack[0].Address && stack[n] != stack[0] {
				n++
			}
			if !yield(stack[:n]) {
				return
			}
			stack = stack[n:]
		}
	}
}

// isAmong reports whether a call stands at one of a function's lines, or may do
// so because the optimiser left it without a line.
func isAmong(p *analysis.Program, call []crashlog.Frame, lines []analysis.Line, function analysis.Func) bool {
	outer := call[len(call)-1]
	if outer.Line == 0 && functionKey(outer) != crashlog.BareName(function.Name) {
		return false
	}
	for _, f := range call {
		at := func(l analysis.Line) bool { return int(l.Line) == f.Line && sameFile(p.Files[l.File], f.File) }
		if f.Line > 0 && !slices.ContainsFunc(lines, at) {
			return false
		}
	}
	return true
}

func sameFile(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }
