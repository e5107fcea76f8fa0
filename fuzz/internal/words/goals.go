package words

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/internal/textfile"
)

// GoalFacts lists what a goal claims, and what is known of how it ran.
func GoalFacts(r *status.Result, t status.Target) (facts []Fact) {
	add := func(label, value string) { facts = append(facts, Fact{label, value}) }
	if claim := Claim(t); claim != "" {
		add("claim", claim)
		add("outcome", outcome(t))
	}
	if t.Status == status.TargetCrashed {
		return facts
	}
	if len(t.Options) > 0 {
		add("options", arguments(t.Options))
	}
	if len(t.Callers) > 0 {
		add("sought", calledFrom(t.Callers))
	}
	if t.Runs > 0 {
		add("ran", "in "+Count(t.Runs, "run")+" that did not crash")
	}
	for _, p := range t.Paths {
		add("path", calledFrom(p.Callers)+" ("+Count(p.Inputs, "sampled input")+")")
	}
	for _, c := range Present(r) {
		if at := slices.IndexFunc(c.GoalsRelated, func(to status.Related) bool { return to.Spec == t.Spec }); at >= 0 {
			if f := (Fact{"related", Bug(c) + ": " + Relation(c.GoalsRelated[at].Relation)}); !slices.Contains(facts, f) {
				facts = append(facts, f)
			}
		}
	}
	return facts
}

// Claim gives a warning's rule and message, or an advisory's words.
func Claim(t status.Target) string { return strings.Trim(t.Rule+": "+t.Message, ": ") }

func outcome(t status.Target) string {
	text := "untested"
	switch t.Status {
	case status.TargetCrashed:
		return "confirmed by a crash"
	case status.TargetReached:
		text = "its line ran, and no crash confirmed it"
	}
	if t.Sanitizer != "" {
		text += "; a build with " + t.Sanitizer + " can confirm it"
	}
	return text
}

func calledFrom(callers []status.Frame) string {
	var places []string
	for _, f := range callers {
		places = append(places, In(Position(f.File, f.Line), f.Function))
	}
	return "from " + strings.Join(places, ", from ")
}

// Relation describes how a crash resembles a goal's bug, in a phrase.
func Relation(relation string) string {
	return map[string]string{
		"other-path": "the same kind and line, by another path",
		"other-kind": "the same place, but another kind",
		"other-line": "the same kind, function and callers, but another line",
	}[relation]
}

// FileRow tallies the goals of a file.
type FileRow struct {
	File                         string
	Crashed, Reached, NotReached int // each goal counts once
}

// ByFile returns a short table of many goals, with the files that need attention first and
// the rest in one row. It returns none for a few goals.
func ByFile(r *status.Result) []FileRow {
	const few, mostRows = 5, 8
	goals := Goals(r)
	if len(goals) <= few {
		return nil
	}
	files := map[string]FileRow{}
	for _, t := range goals {
		row := files[t.File]
		switch row.File = cmp.Or(Path(r.WorkDir, t.File, 0), "(no file)"); t.Status {
		case status.TargetCrashed:
			row.Crashed++
		case status.TargetReached:
			row.Reached++
		default:
			row.NotReached++
		}
		files[t.File] = row
	}
	rows := slices.SortedFunc(maps.Values(files), func(a, b FileRow) int {
		return cmp.Or(b.Crashed-a.Crashed, b.NotReached-a.NotReached, cmp.Compare(a.File, b.File))
	})
	if len(rows) <= mostRows {
		return rows
	}
	rest := FileRow{File: Count(len(rows)-mostRows+1, "other file")}
	for _, row := range rows[mostRows-1:] {
		rest.Crashed, rest.Reached, rest.NotReached = rest.Crashed+row.Crashed, rest.Reached+row.Reached, rest.NotReached+row.NotReached
	}
	return append(rows[:mostRows-1], rest)
}

// Goals returns the resolved goals: those that crashed, then those not
// reached, then the rest, which is the order in which they need attention.
func Goals(r *status.Result) []status.Target {
	goals := slices.DeleteFunc(slices.Clone(r.Targets), func(t status.Target) bool { return !t.IsGoal() })
	rank := map[status.Progress]int{status.TargetCrashed: -1, status.TargetReached: 1}
	slices.SortStableFunc(goals, func(a, b status.Target) int { return rank[a.Status] - rank[b.Status] })
	return goals
}

// Unresolved returns the goals that match no code.
func Unresolved(r *status.Result) []status.Target {
	return slices.DeleteFunc(slices.Clone(r.Targets), func(t status.Target) bool {
		return t.Role != status.RoleGoal || t.IsGoal()
	})
}

// Target names a target as the user wrote it, and adds where that turned out to be.
func Target(t status.Target) string {
	name, position := t.Spec, Position(textfile.Escape(t.File), t.Line)
	if t.Resolution == status.Unresolved {
		return name
	}
	if position != "" && !strings.Contains(name, position) {
		name += " (" + position + ")"
	}
	if t.Function != "" && t.Spec != t.Function {
		name += " in " + t.Function
	}
	return name
}

// Progress writes a target's status for people.
func Progress(t status.Target) string {
	switch {
	case t.Resolution == status.Unresolved:
		return "unresolved"
	case t.Reached():
		return string(t.Status)
	}
	return "not reached"
}

// Reached says when a target was first reached.
func Reached(t status.Target) string {
	if t.ReachedS == nil {
		return "reached"
	}
	s := "reached after " + Duration(*t.ReachedS)
	if t.ReachedExecs != nil {
		s += " and " + Count(*t.ReachedExecs, "run")
	}
	return s
}

// Crashed says when a target first crashed.
func Crashed(t status.Target) string {
	if t.CrashedS == nil {
		return "crashed"
	}
	return "crashed after " + Duration(*t.CrashedS)
}
