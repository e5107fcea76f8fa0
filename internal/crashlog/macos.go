package crashlog

import (
	"regexp"
	"strings"
)

var (
	macOSException = regexp.MustCompile(`Exception Type: +(EXC_.*)`)
	macOSThread    = regexp.MustCompile(`Thread [0-9]+ Crashed`)
	macOSFrame     = regexp.MustCompile(`\b[0-9]+ +(\S+)\s+0x([0-9a-f]+) (.+?) \+ [0-9]+(?: \((.+):([0-9]+)\))?(?: \[inlined\])?$`)
)

// macOSLine reads a report of the system's crash reporter, which lists all threads.
func (p *parser) macOSLine(line string) bool {
	if strings.Contains(line, "Exception Type:") {
		if m := macOSException.FindStringSubmatch(line); m != nil {
			p.begin(ToolMacOS, stopKind(m[1]), m[1])
			return true
		}
	}
	if !strings.Contains(line, " Crashed") || !macOSThread.MatchString(line) {
		return false
	}
	for ; p.at+1 < len(p.lines) && len(p.lines[p.at+1]) <= maxLine; p.at++ {
		m := macOSFrame.FindStringSubmatch(strings.TrimRight(p.lines[p.at+1], " \t\r"))
		if m == nil {
			break
		}
		if !p.reading(ToolMacOS) {
			p.begin(ToolMacOS, "", "")
		}
		f := Frame{Module: m[1], Address: hex(m[2]), Function: m[3], File: m[4], Line: atoi(m[5])}
		if strings.HasPrefix(f.Function, "0x") { // the module's address stands for a missing name
			f.Function = ""
		}
		p.add(f)
	}
	p.inStack = false
	return true
}
