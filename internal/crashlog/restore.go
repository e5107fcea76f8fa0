package crashlog

import (
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	markdownEscape = regexp.MustCompile("\\\\([\\\\#_*<>\\[\\]()~=+.`&|-])")
	windowsPath    = regexp.MustCompile(`\b[A-Za-z]:\\[^\\]`)
	// issueLink matches a frame's number that a tracker has made a link to the issue of that number.
	issueLink = regexp.MustCompile(`\[(?:[\w./-]*#|\S+/)([0-9]+)\]\([^()\s]+\)|https?://\S+/(?:issues|pull)/([0-9]+)\b`)
	entity    = regexp.MustCompile(`&(?:lt|gt|amp|quot|nbsp|apos|#x?[0-9a-fA-F]+);`)
	// frameStart matches a frame of a sanitizer, gdb, lldb or valgrind.
	frameStart = regexp.MustCompile(`#[0-9]+:? +(?:0x|[^\s#]+ \()|\b(?:at|by) 0x[0-9A-Fa-f]+:`)
	// lineStart matches what starts a line of a sanitizer's report.
	lineStart = regexp.MustCompile(`\s(?:#[0-9]+ +0x|SUMMARY: |(?:READ|WRITE) of size|0x[0-9a-f]+ is located|(?:freed|(?:previously )?allocated) by thread)`)
	frameEnd  = regexp.MustCompile(`(?:\.[A-Za-z+]+:[0-9]+(?::[0-9]+)?(?:\)| in(?: .*)?)?|(?:\+0x|BuildId: )[0-9a-f]+\))$`)
	frameTail = regexp.MustCompile(`^[0-9:]+(?:\)| in .*)?$`)
)

// restore returns the lines of pasted text as the tool printed them.
func restore(text string) []string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, separate(unescape(strings.TrimRight(line, " \t\r")))...)
	}
	return unwrap(lines)
}

// unescape undoes markdown's and HTML's escapes, and a tracker's links.
func unescape(line string) string {
	if strings.Contains(line, `\`) && !windowsPath.MatchString(line) {
		line = markdownEscape.ReplaceAllString(line, "$1")
	}
	if strings.Contains(line, "&") {
		line = entity.ReplaceAllStringFunc(line, html.UnescapeString)
	}
	if strings.Contains(line, "](") || strings.Contains(line, "://") {
		line = issueLink.ReplaceAllString(line, "#$1$2")
	}
	return line
}

// separate splits a report that a page or a JSON string has put on one line.
func separate(line string) []string {
	if strings.Count(line, " 0x") < 2 || strings.Count(line, "#") < 2 || len(frameStart.FindAllStringIndex(line, 2)) < 2 {
		return []string{line}
	}
	line = strings.NewReplacer(`\n`, "\n", "<br>", "\n").Replace(line)
	return strings.Split(lineStart.ReplaceAllString(line, "\n$0"), "\n")
}

// leastWidth is the narrowest terminal or mail whose wrapping is undone.
const leastWidth = 60

// unwrap joins the lines that a terminal or a mail program has broken. A
// terminal breaks anywhere, at its width, and a mail program at a blank.
func unwrap(lines []string) []string {
	w := wrappingOf(lines)
	var whole []string
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if len(line) <= maxLine && isWrappable(line) {
			var used int
			line, used = w.join(line, lines[i+1:])
			i += used
		} else if i+1 < len(lines) {
			if joined, ok := joinRuntimeError(line, lines[i+1]); ok {
				lines[i+1] = joined
				continue
			}
		}
		whole = append(whole, line)
	}
	return whole
}

// joinRuntimeError joins two lines if that completes the place or the kind of a
// report of UndefinedBehaviorSanitizer, which may have no frame to show the width.
func joinRuntimeError(line, next string) (string, bool) {
	const marker = ": runtime error: "
	if len(line)+len(next) > maxLine || !strings.Contains(line+next, "runtime") || strings.Contains(line, marker) && strings.Contains(next, marker) {
		return "", false
	}
	if strings.HasPrefix(line, "> ") {
		next = strings.TrimPrefix(next, "> ")
	}
	if _, message, ok := strings.Cut(line, marker); ok && kindOf(undefinedPhrases, message) != "" {
		return "", false
	}
	place, _, broken := strings.Cut(next, marker)
	// A line that has its own place continues only a path that fills a line.
	if broken && strings.Trim(place, "0123456789:") != "" && (len(line) < leastWidth || strings.Contains(strings.TrimPrefix(line, "> "), " ") || strings.HasPrefix(place, "/")) {
		return "", false
	}
	for _, joined := range []string{line + next, line + " " + next} {
		if _, message, ok := strings.Cut(joined, marker); ok && (kindOf(undefinedPhrases, message) != "" || broken) {
			return joined, true
		}
	}
	return "", false
}

// isWrappable reports whether a line names a place, which a break would damage.
func isWrappable(line string) bool {
	return strings.Contains(line, "SUMMARY: ") || (strings.Contains(line, " 0x") || strings.Contains(line, "#") && strings.Contains(line, " (")) && frameStart.MatchString(line)
}

// wrapping is what is known of where a text's lines were broken.
type wrapping struct {
	width  int  // of the longest frame
	common bool // other lines have that width too, and no frame is broken before it
}

func wrappingOf(lines []string) (w wrapping) {
	shortestBroken, full := maxLine, 0
	for i, line := range lines {
		if len(line) > maxLine || !isWrappable(line) {
			continue
		}
		n := utf8.RuneCountInString(line)
		w.width = max(w.width, n)
		if i+1 < len(lines) && strings.TrimSpace(lines[i+1]) != "" && !isWrappable(lines[i+1]) && !frameEnd.MatchString(line) {
			shortestBroken = min(shortestBroken, n)
		}
	}
	for _, line := range lines {
		if utf8.RuneCountInString(line) == w.width {
			full++
		}
	}
	w.common = full > 1 && shortestBroken >= w.width-1 // a blank at the end may have been trimmed
	return w
}

// join returns a frame with the lines that continue it, and their number. It
// takes none unless the frame then ends in a place.
func (w wrapping) join(frame string, rest []string) (whole string, used int) {
	const mostPieces = 20
	whole = frame
	quote := frame[:len(frame)-len(strings.TrimLeft(frame, "> "))]
	quote = strings.TrimRight(quote, " ")
	for i, joined, last := 0, frame, frame; i < min(len(rest), mostPieces); i++ {
		next := rest[i]
		if quote != "" {
			next = strings.TrimPrefix(strings.TrimPrefix(next, quote), " ")
		}
		if next == "" || len(next) > maxLine || isWrappable(next) || strings.Contains(next, "==") || strings.Contains(next, "\t") ||
			strings.Contains(next, "runtime error") {
			break
		}
		word, _, _ := strings.Cut(strings.TrimSpace(next), " ")
		full := utf8.RuneCountInString(last) == w.width && w.width >= leastWidth
		ended := frameEnd.MatchString(joined)
		switch {
		case ended && !strings.Contains(next, "BuildId") && (!full || !lineColumn.MatchString(joined) || !frameTail.MatchString(next)):
			return whole, used
		case full && (w.common || ended || strings.Contains(last[strings.LastIndexByte(last, ' ')+1:], "/")) && !strings.HasPrefix(next, "  "):
			joined += next
		case len(last)+1+len(word) > leastWidth && strings.Trim(frame[:frameOffset(frame)], "> \t=0123456789") == "":
			joined = strings.TrimRight(joined, " ") + " " + strings.TrimSpace(next)
		default:
			return whole, used
		}
		if last = rest[i]; frameEnd.MatchString(joined) {
			whole, used = joined, i+1
		}
	}
	return whole, used
}

// frameOffset returns the length of the prefix before a frame.
func frameOffset(line string) int {
	if at := frameStart.FindStringIndex(line); at != nil {
		return at[0]
	}
	return 0
}
