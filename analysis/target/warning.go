package target

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

var (
	// diagnostics are the ways in which tools print a warning. Each has the
	// groups file, line, severity and message.
	diagnostics = []*regexp.Regexp{
		// gcc, clang, clang-tidy, cppcheck, Infer
		regexp.MustCompile(`^(.*?[^\s:]):(\d+)(?::\d+)?: (warning|error|note|style|performance|portability)(?::inconclusive)?: (.*)`),
		// MSVC, whose message starts with the rule
		regexp.MustCompile(`^(.*?\.[\w+]+)\((\d+)(?:,\d+)?\) ?: (warning|error|note):? (.*)`),
		// cppcheck before version 2
		regexp.MustCompile(`^\[([^\]]+):(\d+)\](?: -> \[[^\]]+\])*: \((warning|error|style|performance|portability)[^)]*\) (.*)`),
	}
	leadingRule  = regexp.MustCompile(`^([A-Z]+\d+): `)
	trailingRule = regexp.MustCompile(` \[([A-Za-z-][\w.+=,-]*)\]$`)

	// gcc's analyser draws its steps under numbered lines of source.
	sourceLine = regexp.MustCompile(`^[\s|│]*(\d+) [|│]`)
	eventLabel = regexp.MustCompile(`^[\s|│]*[|│][^\w(]*\((\d+)\) `)
	eventFile  = regexp.MustCompile(`^[\s|│]*[|│]([^\s|│].*?):\d+:\d+:$`)
)

// maxMessage is how much of a warning's message is kept.
const maxMessage = 1000

// setWarning says what an analyser claims at an entry's place. more is any other
// text that may name a CWE.
func (e *Entry) setWarning(rule, message, more string) {
	e.Rule, e.Message = textfile.Escape(rule), textfile.Clip(strings.Join(strings.Fields(message), " "), maxMessage)
	e.Kind = cmp.Or(crashlog.ClaimedKind(rule, message), crashlog.ClaimedKind("", more))
}

// diagnostic reads a line that starts a warning or a note. As for SARIF, the column is left out.
func diagnostic(line string) (e Entry, isNote, ok bool) {
	line = strings.ReplaceAll(line, noBreakSpace, " ")
	if len(line) > maxSpec || !strings.Contains(line, ": ") {
		return e, false, false
	}
	for _, pattern := range diagnostics {
		m := pattern.FindStringSubmatch(bullet.ReplaceAllString(strings.Trim(line, " \t>`"), ""))
		if m == nil || e.setPosition(m[1], m[2], "", "") != nil {
			continue
		}
		rule, message := "", m[4]
		if at := leadingRule.FindStringSubmatch(message); at != nil {
			rule, message = at[1], message[len(at[0]):]
		} else if at := trailingRule.FindStringSubmatch(message); at != nil {
			rule, message = plainRule(at[1]), strings.TrimSuffix(message, at[0])
		}
		e.Spec, e.form = placeSpec(e.File, e.Line, 0), formWarning
		e.setWarning(rule, message, "")
		return e, m[3] == "note", true
	}
	return Entry{}, false, false
}

// plainRule names a rule as it is named when its warnings are not errors.
func plainRule(rule string) string {
	rule = strings.TrimSuffix(strings.TrimPrefix(rule, "-Werror,"), ",-warnings-as-errors")
	return strings.Replace(rule, "-Werror=", "-W", 1)
}

// parseWarnings reads a compiler's or an analyser's output, in which each warning
// is a goal and its notes are waypoints. It returns nil if there is no warning.
func parseWarnings(lines []string, rules []string) ([]Entry, error) {
	var warnings []Entry
	var others []string
	var events events
	for _, line := range lines {
		e, isNote, ok := diagnostic(line)
		switch last := len(warnings) - 1; {
		case !ok:
			events.line(line)
			others = append(others, line)
		case !isNote:
			if last >= 0 {
				warnings[last].flow = append(events.steps(), warnings[last].flow...)
			}
			warnings, events = append(warnings, e), newEvents(e.File)
		case last >= 0:
			warnings[last].flow = append(warnings[last].flow, Entry{Spec: e.Spec, File: e.File, Line: e.Line, form: formWarning})
		}
		if len(warnings) > MaxEntries {
			return nil, errTooMany
		}
	}
	if warnings == nil {
		return nil, nil
	}
	last := &warnings[len(warnings)-1]
	last.flow = append(events.steps(), last.flow...)
	known := map[string]bool{}
	for _, w := range warnings {
		known[w.Rule] = true
	}
	if err := checkRules(rules, known); err != nil {
		return nil, err
	}
	warnings = keep(warnings, func(w Entry) bool { return len(rules) == 0 || slices.Contains(rules, w.Rule) })
	// A list may have warnings among its specs.
	if !slices.ContainsFunc(others, func(line string) bool {
		item := listItem(line)
		_, err := parseSpec(item)
		return item != "" && (err != nil || strings.ContainsAny(item, " \t"))
	}) {
		specs, _ := parseList(others)
		warnings = append(warnings, keep(specs, func(e Entry) bool { return e.cause == "" })...)
	}
	return warnings, nil
}

// events collects the numbered steps that gcc's analyser draws under a warning.
type events struct {
	at       Entry // the line of source that was shown last
	numbered map[int]Entry
}

func newEvents(file string) events {
	return events{Entry{File: file, form: formWarning}, map[int]Entry{}}
}

func (v *events) line(line string) {
	if v.numbered == nil || len(line) > maxSpec || !strings.ContainsAny(line, "|│") {
		return
	}
	if m := sourceLine.FindStringSubmatch(line); m != nil {
		v.at.Line, _ = strconv.Atoi(m[1][:min(len(m[1]), 9)])
	} else if m := eventFile.FindStringSubmatch(line); m != nil {
		v.at.File, v.at.Line = m[1], 0
	} else if m := eventLabel.FindStringSubmatch(line); m != nil && v.at.Line > 0 {
		number, _ := strconv.Atoi(m[1])
		v.at.Spec = placeSpec(v.at.File, v.at.Line, 0)
		v.numbered[number] = v.at
	}
}

func (v *events) steps() (steps []Entry) {
	for _, number := range slices.Sorted(maps.Keys(v.numbered)) {
		steps = append(steps, v.numbered[number])
	}
	return steps
}

// addWarning adds an analyser's result. Compilers and analysers may blame different lines of a
// statement. A leak or a loop is caught where it began, anywhere in the function.
func (r *resolver) addWarning(e *Entry, goal Target) {
	goal.Rule, goal.Message, goal.Kind = e.Rule, e.Message, cmp.Or(e.Kind, crashlog.ClaimedKind(e.Rule, ""))
	waypoints := r.flow(e, &goal)
	if goal.IsGoal() && goal.Kind != "" {
		if goal.spot = r.spotOf(&goal); goal.Kind == crashlog.Leak || goal.Kind == crashlog.Timeout {
			goal.spot.lines = append(goal.spot.lines, goal.spot.body...)
		}
	}
	if goal.IsGoal() {
		r.checkQuoted(&goal)
	}
	r.add(goal, waypoints)
}

// flow resolves the steps that lead to a warning.
func (r *resolver) flow(e *Entry, goal *Target) []Target {
	var steps []Target
	for _, step := range e.flow {
		step.input, step.Rule = e.input, e.Rule
		if m := r.filesOf(&step); !goal.IsGoal() || step.File != "" && len(m.files) == 0 {
			continue
		}
		t := r.place(&step)
		if t.Resolution != Unresolved && (len(steps) == 0 || !slices.Equal(steps[len(steps)-1].Blocks, t.Blocks)) {
			steps = append(steps, t)
		}
	}
	if n := len(steps); n > 0 && steps[n-1].File == goal.File && steps[n-1].Line == goal.Line {
		steps = steps[:n-1]
	}
	return steps
}

var quotedName = regexp.MustCompile(`['‘]([A-Za-z_]\w*)['’]`)

// checkQuoted warns if a goal's function has none of the names that its message
// quotes. A warning has nothing else to show that it is of another version.
func (r *resolver) checkQuoted(goal *Target) {
	quoted := quotedName.FindAllStringSubmatch(goal.Message, -1)
	if len(quoted) == 0 || goal.Kind == "" {
		return
	}
	spans := r.spansAt(goal)
	for _, s := range spans {
		o := r.outlineOf(s)
		if o.source == nil || slices.ContainsFunc(quoted, func(m []string) bool { return r.names(s, o.lines, m[1]) }) {
			return
		}
	}
	if len(spans) > 0 { // without debug information there is no source to ask
		goal.note("%s has no %s; check that the warning is of this version", goal.Function, quoted[0][1])
	}
}
