package target

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// hunk is a run of context, removed and added lines, without their line ends.
// A start is the hunk's first line or, if that side has none, the line after it.
type hunk struct {
	oldStart, newStart int
	lines              []gitdiff.Line
}

var hunkHeader = regexp.MustCompile(`^@@ -\d{1,9}(?:,\d{1,9})? \+\d{1,9}(?:,\d{1,9})? @@`)

// noBreakSpace stands for blanks in text that was copied from a web page.
const noBreakSpace = "\u00a0"

// readHunk returns the hunk that lines start with and how many of them it
// takes, which is 0 if it is damaged.
func readHunk(lines []string) (h hunk, used int) {
	if !hunkHeader.MatchString(lines[0]) {
		return hunk{}, 0
	}
	var text strings.Builder
	text.WriteString("--- file\n+++ file\n" + lines[0] + "\n")
	for _, line := range lines[1:] {
		if strings.HasPrefix(line, "@@") || strings.HasPrefix(line, "diff ") {
			break
		}
		if rest, ok := strings.CutPrefix(line, noBreakSpace); ok {
			line = " " + rest
		} else if strings.HasPrefix(line, "\t") {
			text.WriteByte(' ') // mailers and editors drop the blank that marks context, and patch allows that
		}
		text.WriteString(line + "\n")
	}
	files, _, err := gitdiff.Parse(strings.NewReader(text.String()))
	if err != nil {
		return hunk{}, 0
	}
	f := files[0].TextFragments[0]
	h = hunk{hunkStart(f.OldPosition, f.OldLines), hunkStart(f.NewPosition, f.NewLines), f.Lines}
	used = 1
	for i := range h.lines {
		h.lines[i].Line = strings.TrimSuffix(h.lines[i].Line, "\n")
		for strings.HasPrefix(lines[used], `\`) { // "No newline at end of file"
			used++
		}
		used++
	}
	return h, used
}

func hunkStart(position, count int64) int {
	if count == 0 {
		position++
	}
	return int(max(position, 1))
}

func (h hunk) inverse() hunk {
	back := hunk{h.newStart, h.oldStart, slices.Clone(h.lines)}
	for i, line := range h.lines {
		switch line.Op {
		case gitdiff.OpAdd:
			back.lines[i].Op = gitdiff.OpDelete
		case gitdiff.OpDelete:
			back.lines[i].Op = gitdiff.OpAdd
		}
	}
	return back
}

// context counts the unchanged lines at the hunk's two ends.
func (h hunk) context() (leading, trailing int) {
	for leading < len(h.lines) && h.lines[leading].Op == gitdiff.OpContext {
		leading++
	}
	for leading+trailing < len(h.lines) && h.lines[len(h.lines)-1-trailing].Op == gitdiff.OpContext {
		trailing++
	}
	return leading, trailing
}

// countAsClang splits and renumbers a file's hunks at each lone CR in them. That
// ends a line for clang, but not for diff.
func countAsClang(hunks []hunk) {
	oldShift, newShift := 0, 0
	for i, h := range hunks {
		hunks[i] = hunk{oldStart: h.oldStart + oldShift, newStart: h.newStart + newShift}
		for _, line := range h.lines {
			for text := range strings.SplitSeq(line.Line, "\r") {
				hunks[i].lines = append(hunks[i].lines, gitdiff.Line{Op: line.Op, Line: text})
			}
			if line.Old() {
				oldShift += strings.Count(line.Line, "\r")
			}
			if line.New() {
				newShift += strings.Count(line.Line, "\r")
			}
		}
	}
}

// sides returns the hunk's lines before and after the change.
func (h hunk) sides() (before, after []string) {
	for _, line := range h.lines {
		if line.Old() {
			before = append(before, line.Line)
		}
		if line.New() {
			after = append(after, line.Line)
		}
	}
	return before, after
}

// edit is a run of removed and added lines between unchanged ones. The lines
// are reduced to their code. Its starts are as a hunk's.
type edit struct {
	oldStart, newStart int
	removed, added     []string
}

func (h hunk) edits() (edits []edit) {
	before, after := h.sides()
	before, after = codeOf(before), codeOf(after)
	o, n := 0, 0
	for rest := h.lines; len(rest) > 0; {
		removed, added := 0, 0
		for ; len(rest) > 0 && rest[0].Op != gitdiff.OpContext; rest = rest[1:] {
			if rest[0].Old() {
				removed++
			} else {
				added++
			}
		}
		if removed+added > 0 {
			edits = append(edits, edit{h.oldStart + o, h.newStart + n, before[o : o+removed], after[n : n+added]})
		}
		o, n, rest = o+removed+1, n+added+1, rest[min(1, len(rest)):]
	}
	return edits
}
