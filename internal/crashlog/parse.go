package crashlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fgo/internal/textfile"
)

// maxLine is the longest line that can belong to a report. Frames of heavily
// templated C++ reach a few thousand characters.
const maxLine = 1 << 15

// Parse returns the reports in text, in order. Each leak is a report of its
// own. A report may have no stack, and a stack without a heading is a report
// without a kind.
func Parse(text string) []Report {
	p := parser{lines: strings.Split(textfile.StripColour(text), "\n")}
	return p.parse()
}

// ParsePasted is Parse for text that a person has copied from a terminal, a
// mail or a tracker. It undoes what these do to a report, and finds the command
// that was run.
func ParsePasted(text string) []Report {
	p := parser{lines: restore(textfile.StripColour(text)), session: &session{}}
	reports := p.parse()
	// ClusterFuzz's summary only repeats the top of a stack that stands beside it.
	if slices.ContainsFunc(reports, func(r Report) bool { return r.Tool != ToolClusterFuzz && len(r.Primary()) > 1 }) {
		return slices.DeleteFunc(reports, func(r Report) bool { return r.Tool == ToolClusterFuzz })
	}
	return reports
}

func (p *parser) parse() []Report {
	for ; p.at < len(p.lines); p.at++ {
		if line := strings.TrimRight(p.lines[p.at], " \t\r"); line != "" && len(line) <= maxLine {
			p.line(strings.ReplaceAll(line, "\u00a0", " "))
		}
	}
	p.finish()
	return p.reports
}

// parser reads a log line by line. No pattern is anchored at the start of a
// line, which is how any prefix is tolerated.
type parser struct {
	lines   []string
	at      int
	reports []Report
	session *session // nil unless the text was pasted

	open     *Report // the report being read
	role     Role    // announced for the next stack
	inStack  bool    // the next frame may continue the last stack
	number   int     // of the last frame
	headline *Frame  // the place that the heading names, used if no stack follows
	shown    Frame   // the last frame, whose line a debugger may go on to list
	stop     string  // the last reason for which lldb stopped
	leaks    int     // direct leaks since the last heading
}

func (p *parser) line(line string) {
	known := p.lldbLine(line) || p.numberedFrame(line) || p.valgrindLine(line) || p.sanitizerLine(line) || p.gdbLine(line) || p.libcLine(line)
	if !known && p.session != nil && !p.listingLine(line) && !p.clusterFuzzLine(line) && !p.macOSLine(line) && !p.androidLine(line) {
		p.session.line(line)
	}
}

// reading reports whether a report of that tool is open.
func (p *parser) reading(tool string) bool { return p.open != nil && p.open.Tool == tool }

// begin closes the open report and opens another.
func (p *parser) begin(tool, kind, message string) {
	// libc's last words explain the signal that a tool then reports.
	if p.reading(ToolLibc) && len(p.open.Stacks) == 0 && (kind == ABRT || kind == DeadlySignal || kind == Assertion && tool == ToolLLDB) {
		p.open.Tool = tool
		return
	}
	p.finish()
	p.open = &Report{Tool: tool, Kind: kind, Message: strings.TrimSpace(message)}
	if p.session != nil {
		p.open.Command = p.session.command
	}
}

func (p *parser) finish() {
	if r := p.open; r != nil {
		if isDebugger(r.Tool) {
			keepCrashingThread(r, p.headline)
		}
		if isSanitizerAbort(r) {
			r.Kind = "" // the signal does not say what the sanitizer found
		}
		if p.headline != nil && !slices.ContainsFunc(r.Primary(), func(f Frame) bool { return f.Line > 0 || f.Module != "" }) {
			r.Stacks = slices.DeleteFunc(r.Stacks, func(s Stack) bool { return s.Role == r.PrimaryRole() })
			r.Stacks = slices.Insert(r.Stacks, 0, Stack{Role: r.PrimaryRole(), Frames: []Frame{*p.headline}})
		}
		if !p.isRedundant(r) {
			p.reports = append(p.reports, *r)
		} else if last := len(p.reports) - 1; isSanitizerAbort(r) && len(p.reports[last].Primary()) <= 1 &&
			slices.ContainsFunc(r.Primary(), func(f Frame) bool { return !f.IsRuntime() }) {
			p.reports[last].Stacks = r.Stacks // the sanitizer's own stack was left out
		}
	}
	p.open, p.headline, p.shown, p.role, p.inStack = nil, nil, Frame{}, "", false
}

// isRedundant reports whether r adds nothing to the reports so far. valgrind
// describes a fatal access as an error and again as the end of the process,
// and gdb stops when a sanitizer aborts after its report.
func (p *parser) isRedundant(r *Report) bool {
	if r.Kind == notABug {
		return true
	}
	if len(p.reports) == 0 {
		return false
	}
	if strings.HasPrefix(r.Message, valgrindTerminating) {
		return slices.Equal(r.Primary(), p.reports[len(p.reports)-1].Primary())
	}
	return isSanitizerAbort(r)
}

func isSanitizerAbort(r *Report) bool {
	return isDebugger(r.Tool) && slices.ContainsFunc(r.Primary(), func(f Frame) bool {
		name := BareName(f.Function)
		return name == "__sanitizer::Die" || name == "__asan::AsanDie"
	})
}

func isDebugger(tool string) bool { return tool == ToolGDB || tool == ToolLLDB }

// announce says that the next frame starts a stack with this role.
func (p *parser) announce(role Role) {
	p.role, p.inStack = role, false
}

// add appends a frame to the open report, in a new stack if one is due.
func (p *parser) add(f Frame) {
	r := p.open
	if p.shown = f; !p.inStack {
		role := p.role
		switch {
		case role == "" && len(r.Stacks) == 0:
			role = r.PrimaryRole()
		case role == "":
			role = Other
		}
		r.Stacks = append(r.Stacks, Stack{Role: role})
		p.role, p.inStack = "", true
	}
	stack := &r.Stacks[len(r.Stacks)-1]
	stack.Frames = append(stack.Frames, f)
}

var frameNumber = regexp.MustCompile(`#([0-9]{1,7})[ \t]+`)

// numberedFrame reads a frame of a sanitizer or of gdb. A log's prefix may hold
// such a number too, so each one on the line is tried.
func (p *parser) numberedFrame(line string) bool {
	const maxTries = 4
	if !strings.Contains(line, "#") {
		return false
	}
	for _, m := range frameNumber.FindAllStringSubmatchIndex(line, maxTries) {
		rest := line[m[1]:]
		f, isGDB := p.gdbFrame(rest, line[:m[0]])
		if !isGDB {
			var ok bool
			if f, ok = sanitizerFrame(rest); !ok {
				continue
			}
		}
		number := atoi(line[m[2]:m[3]])
		// Old symbolizers give inlined frames the number of their caller.
		restarts := number < p.number || number == 0 && (isGDB || !p.sameAddress(f))
		if p.open == nil || restarts && p.inStack && p.open.Tool == "" {
			p.begin("", "", "")
		}
		if isGDB && (p.open.Tool == "" || p.open.Tool == ToolLibc) {
			p.open.Tool = ToolGDB
		}
		p.inStack = p.inStack && !restarts
		p.number = number
		p.add(f)
		return true
	}
	return false
}

func (p *parser) sameAddress(f Frame) bool {
	if !p.inStack {
		return false
	}
	frames := p.open.Stacks[len(p.open.Stacks)-1].Frames
	return f.Address != 0 && frames[len(frames)-1].Address == f.Address
}

// openingParenthesis returns the index of the parenthesis that the last byte
// of s closes, or -1.
func openingParenthesis(s string) int {
	if !strings.HasSuffix(s, ")") {
		return -1
	}
	depth := 0
	for i := len(s) - 1; i >= 0; i-- {
		switch s[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// splitPosition takes ":line" or ":line:column" off the end of s.
func splitPosition(s string) (rest string, line, column int) {
	m := lineColumn.FindStringSubmatch(s)
	if m == nil {
		return s, 0, 0
	}
	return s[:len(s)-len(m[0])], atoi(m[1]), atoi(m[2])
}

// atoi reads digits; it gives 0 for none and for more than fit a line number.
func atoi(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

func hex(digits string) uint64 {
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0
	}
	return n
}
