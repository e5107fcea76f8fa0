package report

import (
	"fmt"
	"slices"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// comment writes the result of fgo ci so that it fits on a screen.
func (c *Campaign) comment() string {
	const mostBugs, mostPlaces, mostCaveats = 3, 4, 4
	r := &c.result
	var b strings.Builder
	fmt.Fprintf(&b, "## fgo: %s\n\n%s\n", prose(title(r)), prose(extent(r)))
	caveats := words.Caveats(r)
	if r.Error != nil {
		caveats = append([]string{*r.Error}, caveats...)
	}
	few(&b, "", caveats, mostCaveats, func(text string) string { return prose(textfile.Clip(text, 3*maxCellBytes)) })
	bugs := words.Present(r)
	for _, h := range r.HangSites {
		bugs = append(bugs, h.AsCrash())
	}
	few(&b, "New bugs", slices.DeleteFunc(bugs, func(bug status.Crash) bool { return !bug.New }), mostBugs, func(bug status.Crash) string {
		return fmt.Sprintf("**%s** at %s\n%s", prose(bug.Kind), code(words.Where(bug)),
			strings.TrimSuffix(fence("sh", textfile.Clip(bug.Reproduce, maxTextBytes)), "\n"))
	})
	place := func(t status.Target) string { return code(textfile.Clip(words.Target(t), maxCellBytes)) }
	few(&b, "Untested: no harness can reach", words.OutOfReach(r), mostPlaces, func(t status.Target) string {
		if t.IsGoal() && t.Blocker.Needs != "" {
			return place(t) + ": it needs " + prose(textfile.Clip(t.Blocker.Needs, 2*maxCellBytes))
		} else if t.IsGoal() {
			return place(t)
		}
		return place(t) + ": " + prose(textfile.Clip(t.Reason, maxCellBytes))
	})
	missed := slices.DeleteFunc(words.Goals(r), func(t status.Target) bool { return t.Reached() || words.HasNoRoute(t) })
	few(&b, "Untested: no input reached", missed, mostPlaces, func(t status.Target) string {
		if t.Blocker == nil || t.Blocker.At == nil {
			return place(t)
		}
		return place(t) + ": runs stop at " + code(words.Position(t.Blocker.At.File, t.Blocker.At.Line))
	})
	return b.String()
}

// title gives the gate's answer. A pass says if it left a target untested.
func title(r *status.Result) string {
	n := status.Count(r.Targets)
	switch {
	case r.Gate == nil:
		return words.Verdict(r.Verdict)
	case r.Gate.Outcome != status.GatePassed:
		return string(r.Gate.Outcome)
	case n.Reached == n.Goals && len(words.OutOfReach(r)) == 0:
		return "passed"
	case n.Reached == 0:
		return "passed, but untested"
	}
	return "passed, but partly untested"
}

// extent says how much ran.
func extent(r *status.Result) string {
	ran := slices.DeleteFunc(slices.Clone(r.Harnesses), func(h status.Harness) bool { return h.Folder == "" })
	text := fmt.Sprintf("Fuzzed %d of %d harnesses, with %s in %s.", len(ran), len(r.Harnesses), words.Count(r.Execs, "run"), words.Duration(r.ElapsedS))
	if n := status.Count(r.Targets); n.Goals > 0 {
		text += fmt.Sprintf(" Ran %s of %s (%s).", words.Number(n.Reached), words.Count(n.Goals, "goal"), words.Percent(float64(n.Reached)/float64(n.Goals)))
	}
	return text
}

// few writes a list of the first items, and counts the rest.
func few[T any](b *strings.Builder, title string, items []T, most int, write func(T) string) {
	if len(items) == 0 {
		return
	}
	if b.WriteString("\n"); title != "" {
		fmt.Fprintf(b, "**%s**\n", title)
	}
	for _, item := range items[:min(len(items), most)] {
		fmt.Fprintf(b, "- %s\n", write(item))
	}
	if len(items) > most {
		fmt.Fprintf(b, "- and %s more in %s\n", words.Number(len(items)-most), code(status.ResultFile))
	}
}
