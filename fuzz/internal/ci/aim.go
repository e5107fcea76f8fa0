package ci

import (
	"errors"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/exports"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/status"
)

// Aim is what the targets are to one harness.
type Aim struct {
	Targets []target.Target
	Routed  []string // the specs of the goals to which it has a route
	Dropped string   // why it need not run, if so
	Missed  error    // set if the targets must name some code, and name none of this harness

	wayIn map[string]string // by the spec of a goal without a route: the exported functions that lead there
}

// AimAt resolves the targets in a harness. It drops the harness only if the graph proves that
// no goal can run, and no part of a change may affect the harness in another way.
func AimAt(harness string, entries []target.Entry) (a Aim, err error) {
	p, err := analysis.Load(harness)
	if err != nil || len(entries) == 0 {
		return a, err
	}
	a.Targets = target.Resolve(p, entries)
	a.wayIn = map[string]string{}
	finder, doubt := exports.New(p), false
	for _, t := range a.Targets {
		switch {
		case t.Cause == target.NoDebugInfo || t.Cause == target.OtherSide:
			err = errors.New(t.Spec + ": " + t.Reason)
		case t.IsGoal() && !t.Unrouted:
			a.Routed = append(a.Routed, t.Spec)
		case t.IsGoal():
			a.wayIn[t.Spec] = exports.Names(finder.Nearest(t.Blocks))
		case t.FromPatch() && t.Cause != target.NoTargets && t.Cause != target.NotInProgram:
			doubt = true
		}
	}
	switch check := target.Check(a.Targets); {
	case check != nil && err != nil:
		return a, err
	case a.Routed != nil || doubt:
	case check == nil && !slices.ContainsFunc(target.GoalBlocks(a.Targets), p.MayRun):
		a.Dropped = "it has no route to a goal"
	case check != nil:
		if a.Dropped = "it has none of the targets' code"; !errors.Is(check, target.ErrNoTargets) {
			a.Missed = check
		}
	}
	return a, nil
}

// HasGoal reports whether some target is code of the harness.
func (a *Aim) HasGoal() bool { return target.Check(a.Targets) == nil }

// Unrun returns the targets as they stand before any run.
func (a *Aim) Unrun() []status.Target {
	targets, _, _ := findings.New(findings.Config{Targets: a.Targets}).Snapshot()
	for i, t := range a.Targets {
		if t.IsGoal() && t.Unrouted {
			targets[i].Blocker = &status.Blocker{Kind: status.NoRoute, Message: "No harness has a route there."}
			if names := a.wayIn[t.Spec]; names != "" {
				targets[i].Blocker.Needs = "a harness that calls " + names
			}
		}
	}
	return targets
}

// Settled reports whether a target that some harness did not resolve needs no mention: it asks
// for nothing, or it is a part of a diff that is a goal of another harness under another spec.
func Settled(spec string, aims []Aim) bool {
	for _, a := range aims {
		for _, t := range a.Targets {
			if t.Spec == spec && t.Resolution == target.Unresolved {
				return t.Cause == target.NoTargets || t.FromPatch() && slices.ContainsFunc(aims, func(other Aim) bool { return other.places(&t) })
			}
		}
	}
	return false
}

func (a *Aim) places(t *target.Target) bool {
	return slices.ContainsFunc(a.Targets, func(g target.Target) bool {
		sameFile := strings.HasPrefix(g.Spec, t.File+":") || strings.HasSuffix("/"+g.File, "/"+t.File)
		return g.IsGoal() && sameFile && (t.Cause != target.NoCode || g.Line <= max(t.Line, t.EndLine) && t.Line <= max(g.Line, g.EndLine))
	})
}
