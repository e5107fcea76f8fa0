package target

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

// The limits of one input. The SARIF log of a large project has tens of
// megabytes; no campaign can tell a hundred thousand goals apart.
const (
	MaxInput   = 64 << 20 // bytes
	MaxEntries = 100_000
)

// Options choose among what an input offers.
type Options struct {
	OldSide bool     // take a diff's goals from the code before the change
	Rules   []string // if not empty, take only the warnings of these rules
}

// Read recognises a list, crash reports, an advisory, warnings, a unified diff, a
// SARIF log or a JSON array by its content and returns at least one entry. An input that is well
// formed but asks for nothing gives an entry that resolves to NoTargets.
// Messages call the input name.
func Read(r io.Reader, name string, options Options) ([]Entry, error) {
	data, err := textfile.ReadBytes(r, name, MaxInput)
	if err != nil {
		return nil, err
	}
	entries, err := parse(textfile.Decode(data), options)
	return named(entries, name, err)
}

// named gives the entries of an input, or the error in it, the input's name.
func named(entries []Entry, name string, err error) ([]Entry, error) {
	if err == nil && len(entries) > MaxEntries {
		err = errTooMany
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", textfile.Printable(name), err)
	}
	for i := range entries {
		entries[i].input = name
		if entries[i].Spec == "" {
			entries[i].Spec = name
		}
	}
	return entries, nil
}

var errTooMany = fmt.Errorf("it has more than the limit of %d targets; keep those that matter", MaxEntries)

func nothing(why string) []Entry { return []Entry{{cause: NoTargets, problem: why}} }

var (
	jsonStart = regexp.MustCompile(`^(?:\{\s*["}]|\[\s*[\[\]{"]|[\[{]\s*$)`)
	// patchStart matches the start of a commit, whose message may quote a report.
	patchStart = regexp.MustCompile(`^(?:From[ :]|commit [0-9a-f]{7}|# HG changeset)`)
	// certainFrame matches a frame that nobody would write as a comment.
	certainFrame = regexp.MustCompile(`^\s*#\d+\s+(?:0x|\S.* \(.*(?:=|\+0x|\) at ))`)
)

func parse(text string, options Options) ([]Entry, error) {
	if textfile.IsBinary(text) {
		return nil, errors.New("this is not a text file; targets are a list, a crash report, a diff or SARIF, " +
			"in UTF-8 or in UTF-16 with a byte order mark")
	}
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		return nothing("it is empty"), nil
	}
	if jsonStart.MatchString(trimmed) {
		return parseJSON(text, options)
	}
	if fenced, ok := strings.CutPrefix(trimmed, "```"); ok && jsonStart.MatchString(strings.TrimSpace(strings.TrimPrefix(fenced, "json"))) {
		return parseJSON(strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```"), options)
	}
	lines := splitLines(textfile.StripColour(text))
	diffAt := diffStart(lines)
	if diffAt < 0 {
		lines = splitLines(textfile.WithLF(strings.Join(lines, "\n") + "\n"))
		if t, ok := findTable(lines); ok {
			return t.parse(lines)
		}
		return parseText(lines, options)
	}
	// A bug report may end with a proposed fix.
	if reports := parseReports(lines[:diffAt]); reports != nil && !patchStart.MatchString(textfile.StripColour(trimmed[:min(len(trimmed), 80)])) {
		return reports, nil
	}
	return parseDiff(lines, options.OldSide)
}

// parseText takes the most telling form that the lines hold: a stack, then
// warnings, then a list, and then a sentence.
func parseText(lines []string, options Options) ([]Entry, error) {
	reports := parseReports(lines)
	if len(reports) > 0 && len(reports[0].Report.Stacks) > 0 {
		return reports, nil
	}
	if warnings, err := parseWarnings(lines, options.Rules); warnings != nil || err != nil {
		return warnings, err
	}
	list, err := parseList(lines)
	// A sentence that ends in file:line reads as a spec whose file has many words.
	const leastWords = 4
	if err != nil || reports != nil || !slices.ContainsFunc(list, func(e Entry) bool { return e.cause == "" && len(strings.Fields(e.File)) < leastWords }) {
		if advisories := reportEntries(crashlog.ParseAdvisory(strings.Join(lines, "\n"))); advisories != nil {
			return advisories, nil
		}
	}
	if reports != nil {
		return reports, nil
	}
	return list, err
}

// splitLines splits at LF and drops the CRs before it; CRLF text that went through
// a terminal has two. A CR elsewhere stays, since it does not end a line of a diff.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// parseReports returns nil if the lines hold no report.
func parseReports(lines []string) []Entry {
	reports := crashlog.ParsePasted(strings.Join(lines, "\n"))
	if len(reports) == 0 || isCommentedList(lines) {
		return nil
	}
	return reportEntries(reports)
}

func reportEntries(reports []crashlog.Report) []Entry {
	hasStack := slices.ContainsFunc(reports, func(r crashlog.Report) bool { return len(r.Stacks) > 0 })
	var entries []Entry
	seen := map[string]bool{} // a long log may repeat one bug thousands of times
	// A title may quote a report's last line, which has the place without its callers.
	place := func(r crashlog.Report, f crashlog.Frame) string { return fmt.Sprint(r.Kind, path.Base(f.File), f.Line) }
	stacked := map[string]bool{}
	for _, report := range reports {
		for _, f := range report.Primary() {
			if len(report.Primary()) > 1 && f.Line > 0 {
				stacked[place(report, f)] = true
			}
		}
	}
	for i, report := range reports {
		if stack := report.Primary(); len(stack) == 1 && stacked[place(report, stack[0])] {
			continue
		}
		if bug := fmt.Sprint(report.Kind, report.Primary()); !seen[bug] && (len(report.Stacks) > 0 || !hasStack) {
			seen[bug] = true
			entries = append(entries, Entry{Report: &reports[i], form: formReport})
		}
	}
	return entries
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
