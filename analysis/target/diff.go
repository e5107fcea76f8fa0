package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// fileDiff is what one patch does to one file. A name is empty if the file
// does not exist on that side.
type fileDiff struct {
	oldName, newName string
	edits            []edit
}

// edit is a run of removed and added lines between unchanged ones. The lines
// are reduced to their code. A start is the first line of the run or, if that
// side has none, the line after it.
type edit struct {
	oldStart, newStart int
	removed, added     []string
}

var (
	hunkHeader = regexp.MustCompile(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@`)
	// timestamp follows the name in a plain diff, after blanks if tabs were lost.
	timestamp = regexp.MustCompile(`\t.*| +\d{4}-\d\d-\d\d \d\d:.*| +$`)
	// gitIndex announces content. It has no mode for a file that is new or gone, and may be empty.
	gitIndex = regexp.MustCompile(`^index [0-9a-f]+\.\.[0-9a-f]+ \d+$`)
	// strayChange matches a changed line that a hunk's header did not count.
	strayChange = regexp.MustCompile(`^(?:\+|-[^-])`)
)

// diffStart returns the index of the first line of a diff, or -1.
func diffStart(lines []string) int {
	for i, line := range lines {
		if strings.HasPrefix(line, "diff --git ") || strings.HasPrefix(line, "diff --cc ") || isFileHeader(lines[i:]) {
			return i
		}
	}
	return -1
}

func isFileHeader(lines []string) bool {
	return len(lines) > 2 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") && strings.HasPrefix(lines[2], "@@")
}

func parseDiff(lines []string, oldSide bool) ([]Entry, error) {
	files, err := splitDiff(lines)
	if err != nil {
		return nil, err
	}
	// git log lists the newest commit first, and a series of mails the oldest.
	if strings.HasPrefix(lines[0], "commit ") != oldSide {
		slices.Reverse(files)
	}
	if oldSide {
		for i := range files {
			files[i].invert()
		}
	}
	entries := changedLines(files)
	if len(entries) == 0 {
		return nothing(touchesNoCode), nil
	}
	return entries, nil
}

const touchesNoCode = "the diff touches no code"

func (f *fileDiff) invert() {
	f.oldName, f.newName = f.newName, f.oldName
	for i, e := range f.edits {
		f.edits[i] = edit{oldStart: e.newStart, newStart: e.oldStart, removed: e.added, added: e.removed}
	}
}

// splitDiff skips whatever lies between the files of a diff, such as mail
// headers, commit messages and binary patches.
func splitDiff(lines []string) ([]fileDiff, error) {
	var files []fileDiff
	named := false   // hunks belong to the last of files
	renamed := false // the last of files has had only git's rename lines
	for i := 0; i < len(lines); i++ {
		line, next := lines[i], ""
		if i+1 < len(lines) {
			next = lines[i+1]
		}
		damaged := false
		switch {
		case strings.HasPrefix(line, "diff "):
			named, renamed = false, false
			damaged = strings.HasPrefix(line, "diff --git ") && next == ""
		case strings.HasPrefix(line, "rename from ") && strings.HasPrefix(next, "rename to "):
			files = append(files, fileDiff{oldName: diffName(line[len("rename from "):]), newName: diffName(next[len("rename to "):])})
			renamed = true
		case isFileHeader(lines[i:]):
			if !renamed {
				files = append(files, namedDiff(diffName(line[4:]), diffName(next[4:])))
			}
			named, renamed = true, false
			i++
		case strings.HasPrefix(line, "@@@ -"):
			return nil, errors.New("this is the combined diff of a merge; compare with one parent, as in git diff HEAD^ HEAD")
		case strings.HasPrefix(line, "@@") && named:
			used, err := files[len(files)-1].readHunk(lines[i:])
			i += used - 1
			damaged = err != nil || i+1 < len(lines) && strayChange.MatchString(lines[i+1])
		case strings.HasPrefix(line, "--- ") && strings.HasPrefix(next, "+++ "):
			damaged = i+2 == len(lines) || !strings.HasPrefix(lines[i+2], "diff ") && !strings.HasPrefix(lines[i+2], "Index: ")
		default:
			damaged = gitIndex.MatchString(line) && next == "" || len(files) > 0 && hunkHeader.MatchString(line)
		}
		if damaged {
			return nil, fmt.Errorf("line %d: the diff is damaged or cut short; make it again with git diff or diff -u", i+1)
		}
	}
	return files, nil
}

func diffName(s string) string {
	if quoted, err := strconv.QuotedPrefix(s); err == nil && s[0] == '"' {
		if name, err := strconv.Unquote(quoted); err == nil {
			return name
		}
	}
	if s = timestamp.ReplaceAllString(s, ""); s == "/dev/null" {
		return ""
	}
	return s
}

// namedDiff takes off the folders that only tell the two sides apart, such as
// git's a/ and b/.
func namedDiff(oldName, newName string) fileDiff {
	oldTop, oldRest, oldNested := strings.Cut(oldName, "/")
	newTop, newRest, newNested := strings.Cut(newName, "/")
	switch {
	case oldNested && newNested && oldTop != newTop && (oldRest == newRest || len(oldTop) == 1 && len(newTop) == 1),
		oldName == "" && newNested && len(newTop) == 1,
		newName == "" && oldNested && len(oldTop) == 1:
		oldName, newName = oldRest, newRest
	}
	// diff -u parse.c.orig parse.c, or the other way round, is about parse.c.
	switch {
	case oldName == "" || newName == "":
	case strings.HasPrefix(oldName, newName+".") || oldName == newName+"~":
		oldName = newName
	case strings.HasPrefix(newName, oldName+"."):
		newName = oldName
	}
	return fileDiff{oldName: oldName, newName: newName}
}

var errBadHunk = errors.New("bad hunk")

// readHunk adds the edits of the hunk that lines start with, and returns how
// many lines it took.
func (f *fileDiff) readHunk(lines []string) (int, error) {
	m := hunkHeader.FindStringSubmatch(lines[0])
	if m == nil {
		return 1, errBadHunk
	}
	oldStart, oldCount := hunkRange(m[1], m[2])
	newStart, newCount := hunkRange(m[3], m[4])
	var before, after []string
	var marks []byte
	used := 1
	for ; len(before) < oldCount || len(after) < newCount; used++ {
		if used == len(lines) {
			return used, errBadHunk
		}
		mark, text := byte(' '), lines[used]
		// Mailers and editors drop the blank that marks an unchanged empty or indented line.
		if text != "" && text[0] != '\t' {
			mark, text = text[0], text[1:]
		}
		switch mark {
		case '\\':
			continue
		case ' ':
			before, after = append(before, text), append(after, text)
		case '-':
			before = append(before, text)
		case '+':
			after = append(after, text)
		default:
			return used + 1, errBadHunk
		}
		marks = append(marks, mark)
	}
	// Nothing but context is what git diff --word-diff looks like.
	if len(before) != oldCount || len(after) != newCount || len(marks) == oldCount && len(marks) == newCount {
		return used, errBadHunk
	}
	before, after = codeOf(before), codeOf(after)
	o, n := 0, 0
	for run := range strings.SplitSeq(string(marks), " ") {
		removed, added := strings.Count(run, "-"), strings.Count(run, "+")
		if run != "" {
			f.edits = append(f.edits, edit{oldStart + o, newStart + n, before[o : o+removed], after[n : n+added]})
		}
		o, n = o+removed+1, n+added+1
	}
	return used, nil
}

// hunkRange gives the start as an edit has it.
func hunkRange(startText, countText string) (start, count int) {
	start, _ = strconv.Atoi(startText) // the pattern admits only digits that fit
	count = 1
	if countText != "" {
		count, _ = strconv.Atoi(countText)
	}
	if count == 0 {
		start++
	}
	return max(start, 1), count
}
