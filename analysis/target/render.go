package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fgo/internal/shell"
	"fgo/internal/sorted"
	"fgo/internal/textfile"
)

// ErrNoTargets is wrapped by Check's error when the input is sound but leaves
// nothing to aim at: it is empty, it is a SARIF log that touches no code of this
// program, or it is a diff that changes nothing that the program is built from in
// more than comments and layout.
var ErrNoTargets = errors.New("nothing to aim at")

// ErrNoGoals is wrapped by Check's error when a diff gives no goal and yet may
// change what the program does. Only running the program can tell.
var ErrNoGoals = errors.New("the diff may change the program, but gives no code to aim at")

// Check returns nil if a goal resolved, and otherwise an error that says why
// none did.
func Check(targets []Target) error {
	harmless := true
	var doubts []string
	for i := range targets {
		t := &targets[i]
		if t.IsGoal() {
			return nil
		}
		fromTool := t.form == formDiff || t.form == formWarning
		harmless = harmless && (t.Cause == NoTargets || fromTool && t.Cause != NoDebugInfo && t.Cause != OtherSide)
		if t.FromPatch() && t.Cause != NoTargets && t.Cause != NotInProgram {
			doubts = append(doubts, fmt.Sprintf("%s (%s)", clip(t.Spec), strings.TrimPrefix(t.Reason, string(t.Cause)+": ")))
		}
	}
	why := strings.TrimRight("\n"+strings.Join(statuses(targets), "\n"), "\n")
	if harmless && doubts != nil {
		return fmt.Errorf("%w: %s", ErrNoGoals, textfile.Printable(joinFew(doubts, maxForeign)))
	}
	if harmless {
		return fmt.Errorf("%w%s", ErrNoTargets, why)
	}
	return fmt.Errorf("no target resolved%s", why)
}

// Render describes the targets for a terminal, in lines that end in a newline.
// It shows every kind of status, and counts those past a screenful.
func Render(targets []Target) string {
	if len(targets) == 0 {
		return ""
	}
	counts := map[Resolution]int{}
	goals := 0
	for _, t := range targets {
		if t.Role == Goal {
			counts[t.Resolution]++
			goals++
		}
	}
	heading := "Targets: " + plural(goals-counts[Unresolved], "goal", "goals")
	if waypoints := len(targets) - goals; waypoints > 0 {
		heading += ", " + plural(waypoints, "waypoint", "waypoints")
	}
	if counts[Unresolved] > 0 {
		heading += fmt.Sprintf("; warning: %d unresolved", counts[Unresolved])
	}
	return heading + "\n" + strings.Join(statuses(targets), "\n") + "\n"
}

const (
	maxShown     = 10 // goals of each status, and items of any list
	maxForeign   = 3  // targets in other programs' files; more are only counted
	detailIndent = "              "
)

func statuses(targets []Target) []string {
	var lines, foreignFiles []string
	foreign := 0
	for _, t := range targets {
		if isForeign(&t) {
			foreign++
			foreignFiles = append(foreignFiles, t.File)
		}
	}
	shown := map[string]int{}
	for i := 0; i < len(targets); {
		t := &targets[i]
		end := i + 1
		for end < len(targets) && targets[end].Role == Waypoint {
			end++
		}
		status := string(t.Resolution)
		if t.Resolution == Exact && t.Reason != "" {
			status = "exact with a warning"
		}
		if !isForeign(t) || foreign <= maxForeign {
			if shown[status]++; shown[status] <= maxShown {
				lines = append(lines, describe(t, targets[i+1:end])...)
			}
		}
		i = end
	}
	for _, status := range []string{string(Exact), "exact with a warning", string(Moved), string(Ambiguous), string(Unresolved)} {
		if more := shown[status] - maxShown; more > 0 {
			lines = append(lines, fmt.Sprintf("  and %d more %s", more, status))
		}
	}
	if foreign > maxForeign {
		foreignFiles = sorted.Set(foreignFiles)
		lines = append(lines, fmt.Sprintf("  %-11s %d targets in %s not in this binary: %s", Unresolved, foreign,
			plural(len(foreignFiles), "file", "files"), joinFew(foreignFiles, maxForeign)))
	}
	for i, line := range lines {
		lines[i] = textfile.Printable(line)
	}
	return lines
}

func isForeign(t *Target) bool { return t.Cause == NotInProgram && t.Report == nil }

func describe(t *Target, waypoints []Target) []string {
	first := fmt.Sprintf("  %-11s %s", t.Resolution, clip(t.Spec))
	switch t.Resolution {
	case Unresolved:
		first += ": " + t.Reason
	case Ambiguous:
		first += fmt.Sprintf(" (%s)", plural(len(t.Blocks), "block", "blocks"))
	default:
		place := t.Function
		if t.File != "" {
			place = placeSpec(t.File, t.Line, t.EndLine) + " in " + t.Function
		}
		if where, ok := strings.CutPrefix(place, t.Spec+" "); ok {
			first += " " + where
		} else {
			first += " -> " + place
		}
		first += fmt.Sprintf(" (%s)", plural(len(t.Blocks), "block", "blocks"))
	}
	lines := []string{first}
	detail := func(label string, items ...string) {
		if len(items) > 0 && items[0] != "" {
			lines = append(lines, detailIndent+label+joinFew(items, maxShown))
		}
	}
	if t.Resolution != Unresolved {
		detail("warning: ", t.Reason)
	}
	detail("aiming at all of: ", t.Candidates...)
	detail("did you mean: ", t.Suggestions...)
	detail("rule: ", t.Rule)
	detail("message: ", clip(t.Message))
	switch {
	case t.Report != nil && t.Kind != "":
		detail("bug: ", t.Kind+", reported by "+t.Report.Tool)
	case t.Sanitizer != "":
		detail("bug: ", t.Kind+", which a build with "+t.Sanitizer+" can confirm")
	case t.Kind != "":
		detail("bug: ", t.Kind+", which any build can confirm")
	case t.Rule != "" || t.Report == nil && t.Message != "":
		detail("bug: ", "of no kind that fgo knows, so any crash there counts")
	}
	var callers []string
	for _, c := range t.Path {
		callers = append(callers, functionAt(c.Function, c.Line))
	}
	detail("called from: ", callers...)
	if t.Report != nil && len(t.Report.Command) > 0 {
		detail("command: ", clip(shell.Join(append([]string{cmp.Or(t.Report.Command[0], "PROGRAM")}, t.Report.Command[1:]...)...)))
	}
	for len(waypoints) > 0 {
		stack := waypoints[0].Stack
		var names []string
		for ; len(waypoints) > 0 && waypoints[0].Stack == stack; waypoints = waypoints[1:] {
			names = append(names, waypointName(&waypoints[0]))
		}
		detail(fmt.Sprintf("waypoints (%s): ", cmp.Or(string(stack), "code flow")), names...)
	}
	dropped := map[string][]string{}
	var reasons []string
	for _, d := range t.Dropped {
		if dropped[d.Reason] == nil {
			reasons = append(reasons, d.Reason)
		}
		if name := droppedName(d); !slices.Contains(dropped[d.Reason], name) {
			dropped[d.Reason] = append(dropped[d.Reason], name)
		}
	}
	for _, reason := range reasons {
		detail(fmt.Sprintf("dropped frames (%s): ", reason), dropped[reason]...)
	}
	return lines
}

func waypointName(t *Target) string {
	name := functionAt(t.Function, t.Line)
	if t.Resolution != Exact {
		name += " (" + string(t.Resolution) + ")"
	}
	return name
}

func functionAt(function string, line int) string {
	if line == 0 {
		return function
	}
	return fmt.Sprintf("%s:%d", function, line)
}

func droppedName(d Dropped) string {
	f := d.Frame
	if f.Function != "" {
		f.Line = 0
	}
	return clip(frameSpec(f))
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func joinFew(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// clip shortens a user's text for a message.
func clip(s string) string { return textfile.Clip(s, 200) }
