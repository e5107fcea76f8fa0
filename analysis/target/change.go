package target

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"fgo/internal/csource"
)

// This file takes a diff at its word: it finds the changed lines from the hunks
// and their headers alone. That is the last resort, for a source that cannot be
// read or that a hunk does not fit.

// change says what a diff did at a line.
type change uint8

const (
	// changedText may be prose in a comment whose ends the diff does not show.
	changedText change = iota
	// changedCode looks like a statement or a declaration.
	changedCode
	// deletedBefore marks the line after code that was only removed.
	deletedBefore
)

type changedLine struct {
	line   int
	change change
}

// changedLines applies the diffs in order and returns the runs of lines that
// they changed, numbered as in the end result.
func changedLines(diffs []fileDiff) []Entry {
	files := map[string][]changedLine{}
	for _, d := range diffs {
		var edits []edit
		hunks := slices.Clone(d.hunks)
		countAsClang(hunks)
		for _, h := range hunks {
			edits = append(edits, h.edits()...)
		}
		lines := carry(files[d.oldName], edits)
		if d.newName == "" || len(lines) > 0 {
			delete(files, d.oldName)
		}
		if d.newName == "" {
			continue
		}
		for _, e := range edits {
			lines = append(lines, e.changes()...)
		}
		files[d.newName] = lines
	}
	var entries []Entry
	for _, file := range slices.Sorted(maps.Keys(files)) {
		lines := files[file]
		slices.SortStableFunc(lines, func(a, b changedLine) int { return cmp.Compare(a.line, b.line) })
		for i, l := range lines {
			if i > 0 && l.line <= lines[i-1].line+1 && l.change != deletedBefore && lines[i-1].change != deletedBefore {
				last := &entries[len(entries)-1]
				last.EndLine, last.change = l.line, max(last.change, l.change)
				last.Spec = placeSpec(file, last.Line, l.line)
				continue
			}
			entries = append(entries, Entry{Spec: placeSpec(file, l.line, 0), File: file, Line: l.line, form: formDiff, change: l.change})
		}
	}
	return entries
}

// carry renumbers the lines that earlier patches changed, and drops those
// that the edits remove.
func carry(lines []changedLine, edits []edit) []changedLine {
	var kept []changedLine
	for _, l := range lines {
		if i := sort.Search(len(edits), func(i int) bool { return edits[i].oldStart > l.line }); i > 0 {
			e := edits[i-1]
			past := l.line - e.oldStart - len(e.removed)
			if past >= 0 {
				l.line = e.newStart + len(e.added) + past
			} else if j := slices.Index(e.added, e.removed[l.line-e.oldStart]); j >= 0 {
				l.line = e.newStart + j // only its layout or its comment changed
			} else {
				continue
			}
		}
		kept = append(kept, l)
	}
	return kept
}

// changes lists the lines on which an edit changes what the compiler sees.
func (e edit) changes() []changedLine {
	if strings.Join(e.removed, "") == strings.Join(e.added, "") {
		return nil
	}
	removed, added, start := e.removed, e.added, e.newStart
	for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
		removed, added, start = removed[1:], added[1:], start+1
	}
	for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		removed, added = removed[:len(removed)-1], added[:len(added)-1]
	}
	var lines []changedLine
	for i, code := range added {
		if bare := strings.Trim(code, "{};"); bare == "" || bare == "else" {
			continue
		}
		kind := changedText
		if looksLikeCode(code) {
			kind = changedCode
		}
		lines = append(lines, changedLine{start + i, kind})
	}
	if lines == nil && (slices.ContainsFunc(removed, looksLikeCode) || slices.ContainsFunc(added, looksLikeCode)) {
		return []changedLine{{start, deletedBefore}}
	}
	return lines
}

func looksLikeCode(code string) bool {
	return code != "" && (code == "else" || strings.ContainsAny(code, ";{}=#()&|") || strings.ContainsAny(code[len(code)-1:], ",:"))
}

// codeOf returns consecutive lines of C or C++ without their comments and
// without the blanks outside their literals.
func codeOf(lines []string) []string {
	text := strings.Join(lines, "\n")
	if startsInComment(lines) {
		text = "/* " + text
	}
	code := make([]string, len(lines))
	tokens := csource.Scan(text)
	for len(tokens) > 0 {
		var line strings.Builder
		number := tokens[0].Line
		for ; len(tokens) > 0 && tokens[0].Line == number; tokens = tokens[1:] {
			line.WriteString(strings.TrimSpace(tokens[0].Text))
		}
		code[number-1] = line.String()
	}
	return code
}

// startsInComment guesses whether a comment was open before these lines: one
// closes before any opens, or all of them carry a comment's margin of stars.
func startsInComment(lines []string) bool {
	starred := true
	for _, line := range lines {
		line = strings.TrimSpace(line)
		closes := strings.Index(line, "*/")
		opens := strings.Index(line, "/*")
		if closes >= 0 && (opens < 0 || closes+1 < opens) && !strings.Contains(line[closes:], `"`) && !strings.Contains(line[:closes], "//") {
			return true
		}
		if opens >= 0 {
			return false
		}
		starred = starred && (line == "*" || strings.HasPrefix(line, "* ") && !strings.HasSuffix(line, ";"))
	}
	return starred
}
