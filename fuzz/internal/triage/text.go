package triage

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

const (
	shownFrames = 40  // per stack; a longer one is a recursion
	shownLines  = 400 // per report; a longer one is a list of leaks
)

var (
	frameLine    = regexp.MustCompile(`^ +#([0-9]+) 0x([0-9a-f]+) +\((.+)\+0x([0-9a-f]+)\)`)
	unknownFrame = regexp.MustCompile(`^ +#([0-9]+) 0x([0-9a-f]+) +\(<unknown module>\)`)
	summaryPlace = regexp.MustCompile(`^(SUMMARY: \w+: [^(]*[^ (]) +\(.+\+0x[0-9a-f]+\).*`)
)

// text returns the log as the sanitizer would have printed it with a
// symbolizer, so that it can serve as a target in turn.
func (r *Runner) text(c *Crash, end ending) string {
	log, _, _ := strings.Cut(end.log, "Shadow bytes around")
	var lines []string
	if c.Message != "" && !strings.Contains(log, c.Message) && c.Kind != crashlog.Timeout {
		lines = append(lines, lineWith(end.output, c.Message))
	}
	number := 0
	for line := range strings.SplitSeq(strings.TrimSpace(log), "\n") {
		frame, first, ok := parseFrame(line)
		if !ok {
			lines = append(lines, c.rewrite(line)...)
			continue
		}
		if first {
			number = 0
		}
		for _, f := range r.symbolise([]crashlog.Frame{frame}) {
			if number < shownFrames {
				lines = append(lines, fmt.Sprintf("    #%d %#x %s", number, f.Address, frameText(f)))
			} else if number == shownFrames {
				lines = append(lines, "    ...")
			}
			number++
		}
	}
	if len(lines) > shownLines {
		lines = append(lines[:shownLines], "...")
	}
	lines = append(lines, c.caveat())
	for i, line := range lines {
		lines[i] = textfile.Printable(line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n")) + "\n"
}

// rewrite returns what to show for a line that is not a frame.
func (c *Crash) rewrite(line string) []string {
	switch {
	case strings.HasSuffix(line, ":DEADLYSIGNAL"), strings.HasSuffix(line, "==ABORTING"), line != "" && strings.Trim(line, "=") == "":
		return nil
	case c.Kind == crashlog.Timeout && strings.Contains(line, "==ERROR: "): // it names the signal that asked for the stack
		return []string{"ERROR: SignalSanitizer: timeout: " + c.Message}
	case c.Kind == crashlog.Timeout && strings.HasPrefix(line, "SUMMARY: "):
		return nil
	}
	if m := summaryPlace.FindStringSubmatch(line); m != nil && !c.Unplaced {
		return []string{fmt.Sprintf("%s %s in %s", m[1], position(c.Frames[0]), c.Frames[0].Function)}
	}
	return []string{line}
}

// caveat says why a crash has no place, if it has none.
func (c *Crash) caveat() string {
	switch {
	case !c.Unplaced:
		return ""
	case len(c.stack) == 0:
		return c.Kind + ", without a stack: the program was not linked by fgo-cc, or it blocks the signal, or had no stack left to handle it."
	}
	return "No frame has a line of the program's source: the program is stripped, or its stack is overwritten."
}

// lineWith returns the last line of text that holds part, or else part.
func lineWith(text, part string) string {
	i := strings.LastIndex(text, part)
	if i < 0 {
		return part
	}
	return text[strings.LastIndexByte(text[:i], '\n')+1 : i+len(part)]
}

// parseFrame reads a line that is an unsymbolised frame, and says whether it
// starts a stack.
func parseFrame(line string) (f crashlog.Frame, first, ok bool) {
	m := frameLine.FindStringSubmatch(line)
	if m != nil {
		f.Module = m[3]
		f.Offset, _ = strconv.ParseUint(m[4], 16, 64)
	} else if m = unknownFrame.FindStringSubmatch(line); m == nil {
		return f, false, false
	}
	f.Address, _ = strconv.ParseUint(m[2], 16, 64)
	return f, m[1] == "0", true
}

func frameText(f crashlog.Frame) string {
	place := position(f)
	switch {
	case f.Module == "":
		place = "(<unknown module>)"
	case f.File == "":
		place = fmt.Sprintf("(%s+%#x)", f.Module, f.Offset)
	}
	if f.Function == "" {
		return " " + place
	}
	return "in " + f.Function + " " + place
}

func position(f crashlog.Frame) string {
	switch {
	case f.Line == 0:
		return f.File
	case f.Column == 0:
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column)
}
