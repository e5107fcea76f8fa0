package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fgo/internal/textfile"
)

// fileDiff is what one patch does to one file. A name is empty if the file
// does not exist on that side.
type fileDiff struct {
	oldName, newName string
	hunks            []hunk
}

var (
	// timestamp follows the name in a plain diff, after blanks if tabs were lost.
	timestamp = regexp.MustCompile(`\t.*| +\d{4}-\d\d-\d\d \d\d:.*| +$`)
	// gitIndex announces content. It has no mode for a file that is new or gone, and may be empty.
	gitIndex = regexp.MustCompile(`^index [0-9a-f]+\.\.[0-9a-f]+ \d+$`)
	// beforeNames matches the line that git, diff, quilt or svn puts before a file's two names.
	beforeNames = regexp.MustCompile(`^(?:diff -|index [0-9a-f]+\.\.|={20})`)
	hunkLine    = regexp.MustCompile(`^[-+ \t]`)
	// strayChange matches a changed line that a hunk's header did not count.
	strayChange = regexp.MustCompile(`^(?:\+|-[^-])`)
	diffstat    = regexp.MustCompile(`^ \S.* \| +(?:\d|Bin)`)
	pastMessage = regexp.MustCompile(`^(?:diff -|Index: |Subject: |Description:)`)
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
	for i := range files {
		countAsClang(files[i].hunks)
		if oldSide {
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
	for i := range f.hunks {
		f.hunks[i].invert()
	}
}

// splitDiff skips whatever lies between the files of a diff, such as mail
// headers, commit messages and binary patches. It leaves only the hunks to
// gitdiff, which refuses the file headers of git diff --no-prefix and svn diff --git,
// keeps only one of a plain diff's two names, and accepts a diff that is cut short.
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
		case strings.HasPrefix(line, "Subject: "):
			i += messageLength(lines[i+1:])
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
			h, used := readHunk(lines[i:])
			if damaged = used == 0; !damaged {
				file := &files[len(files)-1]
				file.hunks = append(file.hunks, h)
				i += used - 1
				damaged = i+1 < len(lines) && strayChange.MatchString(lines[i+1])
			}
		case strings.HasPrefix(line, "--- ") && strings.HasPrefix(next, "+++ "):
			// With no hunk header after them, these are a message, or name a file whose text is unchanged.
			named = false
			damaged = i+2 == len(lines) || i > 0 && beforeNames.MatchString(lines[i-1]) && hunkLine.MatchString(lines[i+2])
		default:
			damaged = gitIndex.MatchString(line) && next == "" || len(files) > 0 && hunkHeader.MatchString(line)
		}
		if damaged {
			return nil, fmt.Errorf("line %d: the diff is damaged or cut short; make it again with git diff or diff -u", i+1)
		}
	}
	return files, nil
}

// messageLength returns the number of lines before the diffstat with which git
// format-patch ends a commit message, or 0 if there is none. A message may quote a hunk.
func messageLength(lines []string) int {
	for i := 1; i < len(lines) && !pastMessage.MatchString(lines[i-1]); i++ {
		if lines[i-1] == "---" && diffstat.MatchString(lines[i]) {
			return i
		}
	}
	return 0
}

func diffName(s string) string {
	// Unquote would replace the bytes that are not UTF-8.
	if quoted, err := strconv.QuotedPrefix(textfile.Escape(s)); err == nil && s[0] == '"' {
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
