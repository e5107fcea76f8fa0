package crashlog

import (
	"regexp"
	"strings"
)

var (
	lldbStop  = regexp.MustCompile(`\* thread #[0-9]+.*stop reason = (.*)`)
	lldbFrame = regexp.MustCompile("frame #([0-9]{1,7}): (?:0x([0-9a-fA-F]+))? ?(?:([^`]+)`)?(.*)")
	lldbPlace = regexp.MustCompile(`^(.*) at ([^()]+?):([0-9]+)(?::([0-9]+))?(?: \[\w+\])*$`)
	// lldbArguments matches the start of a list of arguments with their values.
	lldbArguments = regexp.MustCompile(`\((?:[\w.]*=|\(null\)=)`)
	signalName    = regexp.MustCompile(`\bSIG[A-Z]+\b`)
)

// stopPhrases covers the reasons for a stop that name no signal.
var stopPhrases = []phrase{
	{"EXC_BAD_ACCESS", SEGV},
	{"EXC_ARITHMETIC", FPE},
	{"EXC_BAD_INSTRUCTION", ILL},
	{"EXC_BREAKPOINT", TRAP},
	{"hit program assert", Assertion},
}

// stopKind returns the kind for lldb's stop reason or macOS's exception type.
func stopKind(reason string) string {
	switch name := signalName.FindString(reason); name {
	case "":
		return kindOf(stopPhrases, reason)
	case "SIGINT", "SIGSTOP": // the user stopped the program to see where it is
		return ""
	default:
		return SignalKind(name)
	}
}

func (p *parser) lldbLine(line string) bool {
	if strings.Contains(line, "stop reason = ") {
		if m := lldbStop.FindStringSubmatch(line); m != nil {
			// Each backtrace repeats the reason.
			if !p.reading(ToolLLDB) || p.stop != m[1] {
				p.begin(ToolLLDB, stopKind(m[1]), m[1])
			}
			p.stop = m[1]
			return true
		}
	}
	if !strings.Contains(line, "frame #") {
		return false
	}
	m := lldbFrame.FindStringSubmatch(line)
	if m == nil || m[2] == "" && m[3] == "" {
		return false
	}
	if !p.reading(ToolLLDB) {
		p.begin(ToolLLDB, "", "")
	}
	number := atoi(m[1])
	p.inStack, p.number = p.inStack && number > p.number, number
	f := Frame{Address: hex(m[2]), Module: m[3], Function: m[4]}
	if place := lldbPlace.FindStringSubmatch(m[4]); place != nil {
		f.Function, f.File, f.Line, f.Column = place[1], place[2], atoi(place[3]), atoi(place[4])
	}
	// Old versions name the function that holds the machine code first.
	if _, inlined, ok := strings.Cut(f.Function, " [inlined] "); ok {
		f.Function = inlined
	}
	if at := lldbArguments.FindStringIndex(f.Function); at != nil {
		f.Function = f.Function[:at[0]]
	}
	if f.Function = symbolOffset.ReplaceAllString(f.Function, ""); strings.HasPrefix(f.Function, "___lldb_unnamed_symbol") {
		f.Function = ""
	}
	p.add(f)
	return true
}
