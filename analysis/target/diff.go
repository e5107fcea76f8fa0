package target

import (
	"errors"
	"fmt"
	"path"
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
	oldBlob, newBlob string // git's names for the contents, if given
	hunks            []hunk
	opaque           bool // it does something that no hunk shows, as to a binary file, a mode or a name
}

var (
	// timestamp follows the name in a plain diff, after blanks if tabs were lost.
	timestamp = regexp.MustCompile(`\t.*| +\d{4}-\d\d-\d\d \d\d:.*| +$`)
	// gitIndex announces content. It has no mode for a file that is new or gone, and may be empty.
	gitIndex = regexp.MustCompile(`^index [0-9a-f]+\.\.[0-9a-f]+ \d+$`)
	gitBlobs = regexp.MustCompile(`^index ([0-9a-f]+)\.\.([0-9a-f]+)`)
	// logStart matches the first line of git log, with or without --oneline.
	logStart = regexp.MustCompile(`^(?:commit |[0-9a-f]{7,64} )`)
	// withoutHunks matches what diff and git say of a file whose change they do not show.
	withoutHunks = regexp.MustCompile(`^(?:Binary files (.+) and (.+) differ|Only in (.+): (.+)|Submodule (.+) [0-9a-f]{7,}\.\..*)$`)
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
	if len(files) == 0 {
		return nothing(touchesNoCode), nil
	}
	if isNewestFirst(files, lines[0]) {
		slices.Reverse(files)
	}
	return entriesOf(files, oldSide), nil
}

const touchesNoCode = "the diff touches no code"

// isNewestFirst tells the order of a series of patches from the versions and the
// names that one leaves and the next takes up. Without those it goes by custom:
// git log lists the newest commit first, and a series of mails the oldest.
func isNewestFirst(files []fileDiff, firstLine string) bool {
	type version struct{ name, blob string }
	left, taken := map[version]bool{}, map[version]bool{}
	renamedTo, renamedFrom := map[string]bool{}, map[string]bool{}
	touched := map[string]bool{}
	votes := 0 // for the newest first
	for _, f := range files {
		before, after := version{f.oldName, f.oldBlob}, version{f.newName, f.newBlob}
		isRename := f.oldName != f.newName && f.oldName != "" && f.newName != ""
		if f.oldBlob != "" && left[before] || renamedTo[f.oldName] || isRename && touched[f.oldName] {
			votes--
		}
		if f.newBlob != "" && taken[after] || renamedFrom[f.newName] || isRename && touched[f.newName] {
			votes++
		}
		left[after], taken[before], touched[f.newName] = f.newName != "", f.oldName != "", true
		if isRename {
			renamedTo[f.newName], renamedFrom[f.oldName] = true, true
		}
	}
	return votes > 0 || votes == 0 && logStart.MatchString(firstLine)
}

// inverse returns the patches that undo a series.
func inverse(series []fileDiff) []fileDiff {
	var undo []fileDiff
	for _, f := range slices.Backward(series) {
		back := fileDiff{oldName: f.newName, newName: f.oldName, opaque: f.opaque}
		for _, h := range f.hunks {
			back.hunks = append(back.hunks, h.inverse())
		}
		undo = append(undo, back)
	}
	return undo
}

// splitDiff skips whatever lies between the files of a diff, such as mail
// headers, commit messages and binary patches. It leaves only the hunks to
// gitdiff, which refuses the file headers of git diff --no-prefix and svn diff --git,
// keeps only one of a plain diff's two names, and accepts a diff that is cut short.
func splitDiff(lines []string) ([]fileDiff, error) {
	var files []fileDiff
	named := false     // hunks belong to the last of files
	announced := false // the last of files has had only git's lines before the two names
	for i := 0; i < len(lines); i++ {
		line, next := lines[i], ""
		if i+1 < len(lines) {
			next = lines[i+1]
		}
		damaged := false
		switch {
		case strings.HasPrefix(line, "Subject: "):
			i += messageLength(lines[i+1:])
		case strings.HasPrefix(line, "diff --cc "), strings.HasPrefix(line, "@@@ -"):
			return nil, errors.New("this is the combined diff of a merge; compare with one parent, as in git diff HEAD^ HEAD")
		case strings.HasPrefix(line, "diff "):
			var names string
			named = false
			if names, announced = strings.CutPrefix(line, "diff --git "); announced {
				files = append(files, namedDiff(diffName(names[:len(names)/2]), diffName(strings.TrimPrefix(names[len(names)/2:], " "))))
				damaged = next == ""
			}
		case announced && files[len(files)-1].readGitHeader(line):
			damaged = gitIndex.MatchString(line) && next == ""
		case isFileHeader(lines[i:]):
			file := namedDiff(diffName(line[4:]), diffName(next[4:]))
			if !announced {
				files = append(files, file)
			} else if last := &files[len(files)-1]; !last.opaque {
				last.oldName, last.newName = file.oldName, file.newName
			}
			named, announced = true, false
			i++
		case !announced && withoutHunks.MatchString(line):
			files, named = append(files, unshownDiff(withoutHunks.FindStringSubmatch(line))), false
		case strings.HasPrefix(line, "Cannot display: ") && i > 1 && strings.HasPrefix(lines[i-2], "Index: "): // svn
			name := lines[i-2][len("Index: "):]
			files, named = append(files, fileDiff{oldName: name, newName: name}), false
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
		if damaged && strings.Contains(line, "\r@@ -") {
			return nil, errors.New("the diff's lines end in CR alone; save it with LF or CRLF")
		} else if damaged {
			return nil, fmt.Errorf("line %d: the diff is damaged or cut short; make it again with git diff or diff -u", i+1)
		}
	}
	return files, nil
}

// readGitHeader takes what it needs from a line that git puts before a file's two names.
func (f *fileDiff) readGitHeader(line string) bool {
	verb, rest, _ := strings.Cut(line, " ")
	side, name, _ := strings.Cut(rest, " ")
	switch m := gitBlobs.FindStringSubmatch(line); {
	case m != nil:
		f.oldBlob, f.newBlob = m[1], m[2]
	case (verb == "rename" || verb == "copy") && side == "from":
		f.oldName, f.opaque = diffName(name), true
	case (verb == "rename" || verb == "copy") && side == "to":
		f.newName = diffName(name)
	default:
		return false
	}
	return true
}

// unshownDiff reads a match of withoutHunks.
func unshownDiff(m []string) fileDiff {
	if m[1] != "" {
		return namedDiff(diffName(m[1]), diffName(m[2]))
	}
	name := m[5]
	if name == "" {
		name = path.Join(m[3], m[4])
	}
	return fileDiff{oldName: name, newName: name}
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
