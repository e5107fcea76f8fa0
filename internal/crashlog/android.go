package crashlog

import (
	"regexp"
	"strings"
)

var (
	androidSignal = regexp.MustCompile(`signal [0-9]+ \((SIG[A-Z]+)\), code .*`)
	androidFrame  = regexp.MustCompile(`#([0-9]{2,3}) +pc (?:0x)?([0-9a-f]+) +([^\s:]+)(.*)`)
	androidNote   = regexp.MustCompile(` \((?:offset 0x[0-9a-f]+|BuildId: [0-9a-f]+|deleted)\)`)
	androidSymbol = regexp.MustCompile(`^ \((.+)\)$`)
	// ndkRoutine matches the place that ndk-stack adds to a frame.
	ndkRoutine = regexp.MustCompile(`: Routine (.+) (?:at|in) (\S+)$`)
)

// androidLine reads a tombstone, as logcat or ndk-stack prints it.
func (p *parser) androidLine(line string) bool {
	if strings.Contains(line, "), code ") {
		if m := androidSignal.FindStringSubmatch(line); m != nil {
			// libc names the signal, and then the tombstone does.
			if !p.reading(toolAndroid) || len(p.open.Stacks) > 0 {
				p.begin(toolAndroid, SignalKind(m[1]), m[0])
			}
			return true
		}
	}
	if !strings.Contains(line, " pc ") {
		return false
	}
	m := androidFrame.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	if !p.reading(toolAndroid) {
		p.begin(toolAndroid, "", "")
	}
	number := atoi(m[1])
	p.inStack, p.number = p.inStack && number > p.number, number
	f := Frame{Module: m[3], Offset: hex(m[2]), Address: hex(m[2])}
	rest := androidNote.ReplaceAllString(m[4], "")
	if routine := ndkRoutine.FindStringSubmatch(rest); routine != nil {
		f.Function = routine[1]
		f.File, f.Line, f.Column = splitPosition(routine[2])
	} else if symbol := androidSymbol.FindStringSubmatch(rest); symbol != nil {
		f.Function = symbolOffset.ReplaceAllString(symbol[1], "")
	}
	p.add(f)
	return true
}
