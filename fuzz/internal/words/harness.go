package words

import (
	"fmt"
	"slices"
	"strings"

	"fgo/analysis/target"
	"fgo/fuzz/internal/status"
)

// Harness says in a line what fgo ci did with a harness.
func Harness(h status.Harness) string {
	parts := []string{h.Outcome}
	if reason, _, _ := strings.Cut(h.Reason, "\n"); reason != "" {
		parts = append(parts, reason)
	}
	if h.Folder != "" {
		parts = append(parts, Count(h.Execs, "run")+" in "+Duration(h.TimeS))
	}
	if h.Folder != "" && h.Routed+h.Reached > 0 {
		parts = append(parts, fmt.Sprintf("reached %s of %s", Number(h.Reached), Count(max(h.Routed, h.Reached), "goal")))
	}
	if h.Corpus != nil {
		parts = append(parts, Count(*h.Corpus, "input")+" in its corpus")
	}
	return strings.Join(parts, "; ")
}

// OutOfReach returns the targets that no harness has a route to, or has code for.
func OutOfReach(r *status.Result) []status.Target {
	return append(slices.DeleteFunc(Goals(r), func(t status.Target) bool { return !HasNoRoute(t) }), slices.DeleteFunc(Unresolved(r), mayAffect)...)
}

// Unaimed returns the parts of a change that may affect a harness, and give no goal.
func Unaimed(r *status.Result) []status.Target {
	return slices.DeleteFunc(Unresolved(r), func(t status.Target) bool { return !mayAffect(t) })
}

func mayAffect(t status.Target) bool { return strings.HasPrefix(t.Reason, string(target.MayAffect)) }

// HasNoRoute reports whether a goal did not run, and no known calls lead to it.
func HasNoRoute(t status.Target) bool {
	return !t.Reached() && t.Blocker != nil && t.Blocker.Kind == status.NoRoute
}
