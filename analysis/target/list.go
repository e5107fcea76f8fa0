package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/internal/crashlog"
)

var (
	bullet          = regexp.MustCompile(`^(?:[-*•]|\d+[.)])\s+`)
	trailingComment = regexp.MustCompile(`\s(?:#|//).*`)
	oneWordTitle    = regexp.MustCompile(`^(?:Targets?|TARGETS?|targets|Goals|Functions|Locations?)$`)
	// traceTalk matches the words of a crash report, and numberedFrame its frames.
	traceTalk     = regexp.MustCompile(`(?i)\b(?:(?:stack|back) ?trace|call ?stack|traceback|crash(?:ed)?\b.*:|exception|segmentation fault|sig[a-z]{3,4}\b|0x[0-9a-f]{4})`)
	numberedFrame = regexp.MustCompile(`^\s*#[01]\s`)
	mentionsFile  = regexp.MustCompile(`\w\.[A-Za-z]|:\d|::`)
)

// listItem returns the spec on a line of a list, or "" if it has none.
func listItem(line string) string {
	line = strings.TrimSpace(line)
	if len(line) > maxSpec {
		return line
	}
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```") {
		return ""
	}
	return strings.TrimRight(bullet.ReplaceAllString(trailingComment.ReplaceAllString(line, ""), ""), ",; \t")
}

const (
	maxTitles = 10   // lines of prose that may precede a list
	maxBad    = 1000 // bad lines after which the rest is not worth reading
)

// parseList reads one spec a line. A bad line becomes an entry that says so,
// unless most lines are bad: then the text is no list at all. Any word reads as
// a function's name, so a list that has such names is held to more.
func parseList(lines []string) ([]Entry, error) {
	var entries []Entry
	var firstBad error
	bad, titles, isTrace, namesBug := 0, 0, false, false
	for i, line := range lines {
		item := listItem(line)
		if item == "" || len(entries) == 0 && oneWordTitle.MatchString(item) && i+1 < len(lines) {
			continue
		}
		e, err := parseSpec(item)
		e.form = formList
		if err != nil {
			if firstBad == nil {
				firstBad = fmt.Errorf("line %d, %q: %w", i+1, clip(item), err)
			}
			isTrace = isTrace || traceTalk.MatchString(clip(item))
			namesBug = namesBug || crashlog.ClaimedKind("", clip(item)) != ""
			if titles++; len(entries) == 0 && titles <= maxTitles && !mentionsFile.MatchString(item) {
				continue
			}
			e.cause, e.problem = BadSyntax, fmt.Sprintf("line %d: %v", i+1, err)
			bad++
		}
		if entries = append(entries, e); len(entries) > MaxEntries || bad > maxBad && 2*bad > len(entries) {
			break
		}
	}
	hasNames := slices.ContainsFunc(entries, func(e Entry) bool { return e.Function != "" && e.File == "" })
	isNoList := firstBad != nil && (bad == len(entries) || bad > 2 && 2*bad > len(entries) || hasNames && titles > 2 && 4*titles > len(entries))
	switch {
	case isTrace && (hasNames || bad > 0 || len(entries) == 0), isNoList && namesBug, len(entries) == 0 && len(keep(lines, numberedFrame.MatchString)) > 1:
		return nil, errors.New("this speaks of a crash, but has no stack in a form that fgo reads; " +
			"give the output of a sanitizer, gdb, lldb or valgrind, or name the place with --target")
	case isNoList:
		return nil, fmt.Errorf("this is not a list of targets, a crash report, a warning, a unified diff or SARIF; %w", firstBad)
	case len(entries) == 0:
		return nothing("it has only comments"), nil
	}
	return entries, nil
}

// isCommentedList reports whether whatever reads as a report in the lines is
// only a comment on a list, such as a quoted heading or "#1 see parse.c:12".
func isCommentedList(lines []string) bool {
	items := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return listItem(line) == "" })
	if len(items) == 0 || slices.ContainsFunc(lines, certainFrame.MatchString) || len(crashlog.ParsePasted(strings.Join(items, "\n"))) > 0 {
		return false
	}
	return !slices.ContainsFunc(items, func(line string) bool {
		_, err := parseSpec(listItem(line))
		return err != nil
	})
}

// maxStack is the longest list that may be a stack; sanitizers print no more frames.
const maxStack = 256

// startupFile matches the bottom of a stack, which lists often give without a folder.
var startupFile = regexp.MustCompile(`(?:^|/)(?:libc-start\.c|libc_start_call_main\.h|start\.S|pthread_create\.c|clone3?\.S)$`)

// addList resolves a list. One that was copied from a stack gives one goal,
// since its outer frames are reached by every input.
func (r *resolver) addList(entries []Entry) {
	var all, own []Target
	var dropped []Dropped
	for i := range entries {
		e := &entries[i]
		t := r.place(e)
		all = append(all, t)
		f := crashlog.Frame{File: e.File, Line: e.Line}
		switch {
		case t.Resolution != Unresolved:
			own = append(own, t)
		case t.Cause == NotInProgram && (f.IsRuntime() || startupFile.MatchString(f.File)):
			dropped = append(dropped, Dropped{f, crashlog.Use, droppedRuntime})
		}
	}
	onlyLines := !slices.ContainsFunc(entries, func(e Entry) bool { return e.Line == 0 || e.EndLine > 0 })
	if onlyLines && len(own) >= 2 && len(all) <= maxStack && len(own)+len(dropped) == len(all) {
		for range 2 { // innermost frame first, or last
			// Two lines of which one calls the other may well be two goals.
			if r.isCallChain(own) && (len(all) > 2 || own[1].Function == "main") {
				r.addStack(own, dropped)
				return
			}
			slices.Reverse(own)
		}
	}
	for _, t := range all {
		r.add(t, nil)
	}
}

func (r *resolver) addStack(frames []Target, dropped []Dropped) {
	for i := range frames {
		frames[i].Stack = crashlog.Use
	}
	goal, callers := frames[0], frames[1:]
	goal.Dropped = dropped
	goal.note("the list is a call stack, so its other lines are waypoints; give each with --target to make it a goal")
	slices.Reverse(callers)
	r.add(goal, callers)
}

// isCallChain reports whether every line after the first calls the function
// of an earlier one. Any earlier one will do, as lists leave out recursion.
func (r *resolver) isCallChain(frames []Target) bool {
	inner := map[string]bool{}
	callsInner := func(b analysis.BlockID) bool {
		return r.blockCalls(b, func(fn *function) bool { return inner[fn.name] })
	}
	for i := range frames {
		if i > 0 && !slices.ContainsFunc(frames[i].Blocks, callsInner) {
			return false
		}
		inner[frames[i].Function] = true
	}
	return len(inner) == len(frames) || len(inner) > 1 && frames[len(frames)-1].Function == "main"
}
