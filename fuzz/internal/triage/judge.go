package triage

import (
	"slices"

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
