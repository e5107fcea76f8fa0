package crashlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const signalHandlerFrame = "<signal handler called>"

var (
	gdbSignal = regexp.MustCompile(`(?:received|Program terminated with) signal (SIG[A-Z0-9]+).*`)
	// gdbCall matches a function and the start of its arguments, which gdb sets off by a blank.
	gdbCall   = regexp.MustCompile(`^(?:0x([0-9a-fA-F]+) in )?([A-Za-z_?~(].*?) \((?:$|\)|\.\.\.\)|[\w@:.#]+=| *$)`)
	gdbPlace  = regexp.MustCompile(`\)\s+(?:at (.+):([0-9]+)|from (\S.*))$`)
	gdbStop   = regexp.MustCompile(`(?:0x[0-9a-f]+ in )?[\w:~?]+(?:<.*>)? \(.*`)
	gdbWrapAt = regexp.MustCompile(`^\s*(?:at \S.*:[0-9]+|from \S+)$`)
)

// gdbFrame reads what follows a frame's number, and the lines that gdb wrapped
// it onto. Those start with a prefix as long as this line's.
func (p *parser) gdbFrame(s, prefix string) (f Frame, ok bool) {
	if s == signalHandlerFrame {
		return Frame{Function: s}, true
	}
	call := gdbCall.FindStringSubmatch(s)
	if call == nil || strings.Contains(call[2], " #") {
		return f, false
	}
	// A sanitizer's frame may hold " ()" too, in a function type.
	if !gdbPlace.MatchString(s) && (lineColumn.MatchString(s) || strings.Contains(s, "+0x") && !strings.Contains(s, "=")) {
		return f, false
	}
	// A frame with many arguments takes a line for every two or three.
	const maxWraps = 40
	for wraps := 0; wraps < maxWraps && !gdbPlace.MatchString(s) && p.at+1 < len(p.lines); wraps++ {
		next := strings.TrimRight(p.lines[p.at+1], " \t\r")
		if strings.TrimSpace(prefix) != "" {
			next = next[min(len(prefix), len(next)):]
		}
		unfinished := !strings.HasSuffix(s, ")") && strings.Contains(next, "=") && !strings.HasPrefix(strings.TrimSpace(next), "#")
		if len(s)+len(next) > maxLine || !unfinished && !gdbWrapAt.MatchString(next) {
			break
		}
		s += " " + strings.TrimSpace(next)
		p.at++
	}
	f.Address = hex(call[1])
	if call[2] != "??" {
		f.Function = call[2]
	}
	// An argument's text may look like a place, so the last one counts.
	if i := max(strings.LastIndex(s, ") at "), strings.LastIndex(s, ") from "), 0); gdbPlace.MatchString(s[i:]) {
		m := gdbPlace.FindStringSubmatch(s[i:])
		f.File, f.Line, f.Module = m[1], atoi(m[2]), m[3]
	}
	return f, true
}

func (p *parser) gdbLine(line string) bool {
	if strings.Contains(line, " signal SIG") {
		if m := gdbSignal.FindStringSubmatch(line); m != nil {
			kind := SignalKind(m[1])
			// A signal that is passed on to the program is no second bug.
			if p.reading(ToolGDB) && p.open.Kind == kind && strings.HasPrefix(m[0], "Program") {
				return true
			}
			if kind == "INT" {
				kind = "" // the user stopped the program to see where it is
			}
			p.begin(ToolGDB, kind, m[0])
			return true
		}
	}
	// gdb says where the program stopped even if nobody asks for a backtrace.
	if p.reading(ToolGDB) && len(p.open.Stacks) == 0 && p.headline == nil && !strings.Contains(line, "[Switching") {
		if m := gdbStop.FindStringIndex(line); m != nil {
			if f, ok := p.gdbFrame(line[m[0]:m[1]], line[:m[0]]); ok && (f.Line > 0 || f.Address != 0) {
				p.headline, p.shown = &f, f
				return true
			}
		}
	}
	return false
}

// listedLine matches a line of source as gdb or lldb shows it, after its number.
var listedLine = regexp.MustCompile(`(?:^|\s)([0-9]+)(?:\t| {2})\s*(\S.*)`)

// listingLine notes the text of the line at which a debugger's last frame stands.
func (p *parser) listingLine(line string) bool {
	if p.shown.Line == 0 || !isDebugger(p.open.Tool) || !strings.Contains(line, strconv.Itoa(p.shown.Line)) {
		return false
	}
	m := listedLine.FindStringSubmatch(line)
	if m == nil || atoi(m[1]) != p.shown.Line {
		return false
	}
	if p.open.Listings == nil {
		p.open.Listings = map[string]string{}
	}
	p.open.Listings[listingKey(p.shown)], p.shown = m[2], Frame{}
	return true
}

// keepCrashingThread leaves one stack in a debugger's session that may show a frame
// several times and the stacks of all threads.
func keepCrashingThread(r *Report, stop *Frame) {
	if len(r.Stacks) == 0 {
		return
	}
	if first := r.Stacks[0].Frames; len(first) == 1 && stop == nil {
		stop = &first[0] // printed on loading a core file
	}
	score := func(s Stack) int {
		top := s.Frames[0]
		switch {
		case stop != nil && top.Function == stop.Function && top.Line == stop.Line:
			return 1 + len(s.Frames)
		case slices.ContainsFunc(s.Frames, isFatalFrame):
			return 1
		}
		return 0
	}
	frames := slices.MaxFunc(r.Stacks, func(a, b Stack) int { return score(a) - score(b) }).Frames
	if i := slices.IndexFunc(frames, func(f Frame) bool { return f.Function == signalHandlerFrame }); i >= 0 && i+1 < len(frames) {
		frames = frames[i+1:] // the handler only reacts to the crash
	}
	r.Stacks = []Stack{{Role: Use, Frames: frames}}
}

func isFatalFrame(f Frame) bool {
	return f.Function == signalHandlerFrame || strings.TrimPrefix(f.Function, "__GI_") == "abort"
}
