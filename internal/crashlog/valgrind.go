package crashlog

import (
	"regexp"
	"strings"
)

var (
	valgrindPrefix = regexp.MustCompile(`==(?:[0-9:. ]+ )?[0-9]+== +(.*)`)
	valgrindFrame  = regexp.MustCompile(`\b(at|by) 0x([0-9A-Fa-f]+): (.*)`)
	valgrindSignal = regexp.MustCompile(`^Process terminating with default action of signal [0-9]+ \((SIG\w+)\)`)
)

const valgrindTerminating = "Process terminating"

var valgrindPhrases = []phrase{
	{"Invalid read of size", InvalidAccess},
	{"Invalid write of size", InvalidAccess},
	{"unaddressable byte", InvalidAccess},
	{"Jump to the invalid address", SEGV},
	{"Invalid free()", BadFree},
	{"Mismatched free()", allocMismatch},
	{"depends on uninitialised value", Uninitialized},
	{"Use of uninitialised value", Uninitialized},
	{"uninitialised byte", Uninitialized},
	{"Source and destination overlap", paramOverlap},
	{"has a fishy (possibly negative) value", allocationTooBig},
	{"Possible data race", DataRace},
	{"are definitely lost in loss record", Leak},
}

func (p *parser) valgrindLine(line string) bool {
	if strings.Contains(line, " 0x") {
		if m := valgrindFrame.FindStringSubmatch(line); m != nil && (strings.Contains(line, "==") || strings.HasSuffix(line, ")")) {
			p.valgrindFrame(m[1] == "at", hex(m[2]), m[3])
			return true
		}
	}
	text := strings.TrimSpace(line)
	if strings.Contains(line, "== ") {
		if m := valgrindPrefix.FindStringSubmatch(line); m != nil {
			text = m[1]
		}
	}
	if kind := kindOf(valgrindPhrases, text); kind != "" {
		p.begin(ToolValgrind, kind, text)
		for _, access := range []string{"read", "write"} {
			if strings.Contains(text, "Invalid "+access) {
				p.open.Access = access
			}
		}
		return true
	}
	if strings.HasPrefix(text, valgrindTerminating) {
		if m := valgrindSignal.FindStringSubmatch(text); m != nil {
			p.begin(ToolValgrind, SignalKind(m[1]), text)
			return true
		}
	}
	if strings.Contains(text, " in loss record ") && p.open == nil {
		p.begin(ToolValgrind, notABug, text)
	}
	return p.reading(ToolValgrind) && p.valgrindDetail(text)
}

// notABug is the kind of a record that is read only to be dropped, such as
// memory that is still reachable at exit.
const notABug = "-"

// valgrindDetail reads a line that says more about the open report.
func (p *parser) valgrindDetail(text string) bool {
	r := p.open
	has := func(s string) bool { return strings.Contains(text, s) }
	switch {
	case has(" in loss record "):
		p.begin(ToolValgrind, notABug, text)
	case has("a block of size") && has("free'd"):
		p.announce(Free)
		if r.Kind == InvalidAccess && has("inside") {
			r.Kind = HeapUseAfterFree
		} else if r.Kind == BadFree && has(" is 0 bytes inside") {
			r.Kind = DoubleFree
		}
	case has("a block of size") && has("alloc'd"):
		p.announce(Allocation)
		if r.Kind == InvalidAccess {
			r.Kind = HeapBufferOverflow
		}
	case has("Block was alloc'd at"):
		p.announce(Allocation)
	case has("Uninitialised value was created"):
		p.announce(Origin)
	case has("Stack overflow in thread") && r.Kind == SEGV:
		r.Kind = StackOverflow
	default:
		return false
	}
	return true
}

func (p *parser) valgrindFrame(first bool, address uint64, s string) {
	if !p.reading(ToolValgrind) {
		p.begin(ToolValgrind, "", "")
	}
	f := Frame{Address: address, Function: s}
	if open := openingParenthesis(s); open > 0 && s[open-1] == ' ' {
		place := s[open+1 : len(s)-1]
		if module, ok := strings.CutPrefix(place, "in "); ok {
			f.Function, f.Module = s[:open-1], module
		} else if file, line, _ := splitPosition(place); line > 0 {
			f.Function, f.File, f.Line = s[:open-1], file, line
		}
	}
	switch f.Function {
	case "???", "UnknownInlinedFun":
		f.Function = ""
	case "(below main)":
		f.Function = "__libc_start_main"
	}
	p.inStack = p.inStack && !first
	p.add(f)
}
