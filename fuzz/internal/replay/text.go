package replay

import (
	"cmp"
	"fmt"
	"strings"

	"fgo/analysis/target"
	"fgo/fuzz/internal/triage"
	"fgo/fuzz/internal/words"
	"fgo/internal/shell"
	"fgo/internal/textfile"
)

// shownInputs is how many inputs of one bug, or that time out, are named.
const shownInputs = 5

// String describes the result for a terminal: the bugs, the goals, and a total.
func (r *Result) String() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(textfile.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	for _, bug := range r.Bugs {
		line("Bug %s: %s", bug.ID, bug.title)
		if bug.Flaky {
			line("  flaky: the same input does not always crash this way")
		}
		if len(r.Targets) > 0 {
			line("  %s", goalsText(bug.GoalsCrashed))
		}
		for _, to := range bug.GoalsRelated[:min(len(bug.GoalsRelated), shownInputs)] {
			line("  %s", to)
		}
		line("  %s: %s", words.Count(len(bug.Inputs), "input"), few(bug.Inputs))
		if len(bug.options) > 0 {
			line("  %s", shell.Join(append([]string{"options:"}, bug.options...)...))
		}
		line("")
		for text := range strings.Lines(bug.Report) {
			out.WriteString(strings.TrimRight("  "+text, " \n") + "\n")
		}
		line("")
	}
	hangs := 0
	for _, in := range r.Inputs {
		switch {
		case in.Status == triage.TimedOut.String():
			if hangs++; hangs <= shownInputs {
				line("%s: %s", in.Path, in.detail)
			}
		case len(r.Inputs) == 1 && in.ExitCode != nil:
			line("%s: no crash, exit status %d", in.Path, *in.ExitCode)
			if in.detail != "" {
				line("  the program said: %s", in.detail)
			}
		}
	}
	r.writeMisses(line)
	for _, goal := range r.Targets {
		if goal.Resolution == target.Unresolved {
			continue
		}
		if by := cmp.Or(goal.CrashInput, goal.ReachedInput); by != nil {
			line("Goal %s: %s by %s", goal.Spec, goal.Status, *by)
		} else {
			line("Goal %s: not reached", goal.Spec)
		}
		if claim := strings.Trim(goal.Rule+": "+goal.Message, ": "); claim != "" {
			line("  %s", claim)
			if goal.Sanitizer != "" && goal.CrashInput == nil {
				line("  a build with %s can confirm it", goal.Sanitizer)
			}
		}
		if len(goal.RelatedCrashes) > 0 {
			line("  related: %s", few(goal.RelatedCrashes))
		}
	}
	line("%s: %d crashed (%s), %d timed out, %d clean", words.Count(len(r.Inputs), "input"),
		r.count(triage.Crashed), words.Count(len(r.Bugs), "bug"), hangs, r.count(triage.Clean))
	return out.String()
}

func (r Related) String() string {
	return "related to " + r.Spec + ": " + words.Relation(string(r.Relation))
}

func goalsText(crashed []string) string {
	if len(crashed) == 0 {
		return "not a crash of any goal"
	}
	return "a crash of " + few(crashed)
}

func few(names []string) string {
	if more := len(names) - shownInputs; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shownInputs], ", "), more)
	}
	return strings.Join(names, ", ")
}

func lastLine(output string) string {
	const maxLength = 200
	output = strings.TrimSpace(output)
	last := output[strings.LastIndexByte(output, '\n')+1:]
	return last[:min(len(last), maxLength)]
}
