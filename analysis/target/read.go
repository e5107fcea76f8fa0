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
