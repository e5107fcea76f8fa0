package words

import (
	"fmt"
	"path/filepath"
	"strings"

	"fgo/fuzz/internal/status"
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

// NextStep returns the command that resumes a campaign which ended with its question open, or "".
func NextStep(r *status.Result) string {
	if r.Verdict == status.Crashed || r.State != status.Budget && r.State != status.Interrupted {
		return ""
	}
	return r.Resume
}
