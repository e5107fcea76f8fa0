package words

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/internal/textfile"
)

// Position writes a source line as base name and number, or just the name
// without a number.
func Position(file string, line int) string {
	if file == "" {
		return ""
	}
	return withLine(filepath.Base(file), line)
}

// Path writes a source line with its whole path, relative to dir if it lies inside.
func Path(dir, file string, line int) string {
	if rel, err := filepath.Rel(dir, file); err == nil && file != "" && filepath.IsLocal(rel) {
		file = rel
	}
	return withLine(file, line)
}

func withLine(file string, line int) string {
	if file == "" || line <= 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// In joins a position and a function, either of which may be empty.
func In(position, function string) string {
	switch {
	case position == "" && function == "":
		return "an unknown place"
	case position == "" || function == "":
		return position + function
	}
	return position + " in " + function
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

// Present returns the crashes that the program still has, in the order of Bugs.
func Present(r *status.Result) []status.Crash {
	return slices.DeleteFunc(Bugs(r), func(c status.Crash) bool { return c.Gone })
}

// Bugs returns the crashes: those at a goal, other new ones, the baseline's, and
// last those that are gone.
func Bugs(r *status.Result) []status.Crash {
	rank := func(c status.Crash) int {
		switch {
		case c.Gone:
			return 3
		case len(c.GoalsCrashed) > 0:
			return 0
		case c.New:
			return 1
		}
		return 2
	}
	bugs := slices.Clone(r.Crashes)
	slices.SortStableFunc(bugs, func(a, b status.Crash) int { return rank(a) - rank(b) })
	return bugs
}

// Site returns the innermost frame of a crash that has a source line, else
// the innermost one.
func Site(c status.Crash) status.Frame {
	for _, f := range c.Frames {
		if f.File != "" && f.Line > 0 {
			return f
		}
	}
	if len(c.Frames) > 0 {
		return c.Frames[0]
	}
	return status.Frame{}
}

// Bug names a crash by its kind and place.
func Bug(c status.Crash) string { return c.Kind + " at " + Where(c) }

// Where writes a crash's Site.
func Where(c status.Crash) string {
	f := Site(c)
	return In(Position(f.File, f.Line), f.Function)
}

// BugNotes lists what else there is to know about a crash.
func BugNotes(r *status.Result, c status.Crash) []string {
	var notes []string
	switch {
	case c.Gone:
		notes = append(notes, "no longer reproduces")
	case len(c.GoalsCrashed) > 0 && r.Fixed != "":
		notes = append(notes, "the patch cures it")
	case len(c.GoalsCrashed) > 0:
		notes = append(notes, "crashes the goal "+some(c.GoalsCrashed))
	case len(c.GoalsRelated) > 0:
		notes = append(notes, "related to the goal "+c.GoalsRelated[0].Spec+": "+Relation(c.GoalsRelated[0].Relation))
	case len(c.GoalsReached) > 0:
		notes = append(notes, "runs the goal "+some(c.GoalsReached)+", but is not the crash sought there")
	case status.Count(r.Targets).Goals > 0:
		notes = append(notes, "not at a goal")
	}
	notes = append(notes, "found after "+Duration(c.FirstS))
	if c.Count > 1 {
		notes = append(notes, "seen "+Number(c.Count)+" times")
	}
	if c.Flaky {
		notes = append(notes, "flaky: it does not crash on every run")
	}
	if !c.New {
		notes = append(notes, Reference(r)+" has it too")
	}
	if c.IncompleteFix {
		notes = append(notes, "it is near the patch, so the fix may be incomplete")
	}
	return append(notes, optionNotes(c.Varied)...)
}

func some(specs []string) string {
	if len(specs) == 1 {
		return specs[0]
	}
	return fmt.Sprintf("%s and %d more", specs[0], len(specs)-1)
}

// Verdict writes the verdict as a title.
func Verdict(v status.Verdict) string { return strings.ReplaceAll(string(v), "-", " ") }

// Headline explains the verdict in a sentence or two.
func Headline(r *status.Result) string {
	n, goals, bugs := status.Count(r.Targets), Goals(r), Present(r)
	var s string
	switch {
	case r.Verdict == status.Undirected && len(bugs) == 0:
		return "No goal was set, and no crash was found."
	case r.Verdict == status.Undirected:
		return "No goal was set. Found " + Count(len(bugs), "bug") + "."
	case n.Goals == 0:
		s = "No target matches code in the program."
	case n.Crashed > 0 && r.Fixed != "":
		s = "An input crashes the program, and not the fixed build."
	case n.Crashed == 1:
		s = "An input crashes the program at " + Target(goals[0]) + "."
	case n.Crashed > 1:
		s = fmt.Sprintf("Inputs crash the program at %s of %s.", Number(n.Crashed), Count(n.Goals, "goal"))
	case n.Goals == 1 && n.Reached == 1:
		s = "An input reaches " + Target(goals[0]) + "."
	case n.Goals == 1 && len(goals[0].Callers) > 0:
		s = "No input reached " + Target(goals[0]) + " under the report's callers."
	case n.Goals == 1:
		s = "No input reached " + Target(goals[0]) + "."
	case n.Reached == 0:
		s = "No input reached any of the " + Count(n.Goals, "goal") + "."
	case n.Reached == n.Goals:
		s = "Inputs reach all " + Count(n.Goals, "goal") + "."
	default:
		s = fmt.Sprintf("Inputs reach %s of %s.", Number(n.Reached), Count(n.Goals, "goal"))
	}
	others := 0
	for _, c := range bugs {
		if len(c.GoalsCrashed) == 0 {
			others++
		}
	}
	switch {
	case others > 0 && n.Crashed > 0:
		s += " Found " + Count(others, "other bug") + "."
	case others > 0 && n.Reached > 0:
		s += " Found " + Count(others, "bug") + ", but not the crash sought."
	case others > 0:
		s += " Found " + Count(others, "bug") + "."
	case n.Reached > 0 && n.Crashed == 0:
		s += " No crash was found."
	}
	return s
}

// Effort says why the campaign ended and how much it ran.
func Effort(r *status.Result) string {
	ending := map[status.State]string{
		status.Running:     "Running for",
		status.GoalMet:     "The goal was met after",
		status.Budget:      "The budget ran out after",
		status.Interrupted: "Interrupted after",
		status.Failed:      "An error ended the campaign after",
	}[r.State]
	noGoalMet := r.Verdict == status.NoTargets || r.Gate != nil && r.Gate.Outcome == status.GateFailed && r.Verdict != status.Crashed
	if ending == "" || r.State == status.Budget && len(r.Harnesses) > 0 && r.Execs == 0 || r.State == status.GoalMet && noGoalMet {
		ending = "Ended after"
	}
	s := fmt.Sprintf("%s %s and %s", ending, Duration(r.ElapsedS), Count(r.Execs, "run"))
	if r.ElapsedS > 0 && r.Execs > 0 {
		s += " (" + Amount(float64(r.Execs)/r.ElapsedS) + " per second)"
	}
	return s + "."
}

// Coverage writes the edges covered of all edges.
func Coverage(r *status.Result) string {
	return Number(r.EdgesCovered) + " of " + Count(r.EdgesTotal, "edge")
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

// Fact is a labelled figure.
type Fact struct{ Label, Value string }

// ShareCut writes the share of runs that were cut.
func ShareCut(r *status.Result) string {
	return Percent(float64(r.CutExecs) / float64(max(r.Execs, 1)))
}

// Cut lists the share of runs cut, and the figures of FGo's model that are known.
func Cut(r *status.Result) []Fact {
	c := r.Cut
	if c == nil && r.CutExecs == 0 {
		return nil
	}
	if c == nil {
		return []Fact{{"runs cut", ShareCut(r)}}
	}
	facts := []Fact{{"runs cut", fmt.Sprintf("%s (rule %s, p = %s)", ShareCut(r), c.Rule, Amount(c.P))}}
	if c.R != nil && c.U != nil {
		facts = append(facts, Fact{"blocks per run", fmt.Sprintf("r = %s reachable, u = %s unreachable", Amount(*c.R), Amount(*c.U))})
	}
	if c.T1S != nil && c.T2S != nil {
		facts = append(facts, Fact{"time per run", fmt.Sprintf("t1 = %s fixed, t2 = %s in the program", Duration(*c.T1S), Duration(*c.T2S))})
	}
	if c.PredictedSpeedup != nil || c.MeasuredSpeedup != nil {
		facts = append(facts, Fact{"speed-up", times(c.PredictedSpeedup) + " predicted, " + times(c.MeasuredSpeedup) + " measured"})
	}
	return facts
}

func times(x *float64) string {
	if x == nil {
		return "not"
	}
	return fmt.Sprintf("%.2fx", *x)
}

// Setup names the strategy, the executor and the number of workers.
func Setup(r *status.Result) string {
	s := "strategy " + r.Strategy + ", executor " + r.Executor
	if r.Workers > 1 {
		s += ", " + Count(r.Workers, "worker")
	}
	return s
}
