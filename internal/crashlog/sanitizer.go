package crashlog

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	sanitizerHeading = regexp.MustCompile(`(ERROR|WARNING|SUMMARY): ?([A-Za-z]+Sanitizer|libFuzzer):? +(.+)`)
	runtimeError     = regexp.MustCompile(`^(.*?): runtime error: (.*)`)
	accessLine       = regexp.MustCompile(`(?i)\b(read|write) (?:of size [0-9]|memory access)`)
	leakLine         = regexp.MustCompile(`(Direct|Indirect) leak of [0-9]+ byte.*allocated from`)

	frameAddress = regexp.MustCompile(`^0x([0-9a-fA-F]+)(?: +|$)`)
	frameBuildID = regexp.MustCompile(` *\(BuildId: ([0-9a-fA-F]+)\)$`)
	frameModule  = regexp.MustCompile(`^\((.+?)(?::(?:x86_64h?|arm64e?|i386))?\+0x([0-9a-fA-F]+)\)$`)
	// symbolOffset matches what follows a name that was found in a symbol table.
	symbolOffset = regexp.MustCompile(` ?\+ ?(?:0x[0-9a-fA-F]+|[0-9]+)$`)
	// frameTrailer matches what a log or a reader has added after a frame's place.
	frameTrailer = regexp.MustCompile(`(?:\.[A-Za-z+]+:[0-9]+(?::[0-9]+)?|\+0x[0-9a-f]+\))([ \t,;*_"'][^()]*|\\n.*| \(discriminator [0-9]+\))$`)
	lineColumn   = regexp.MustCompile(`:([0-9]+)(?::([0-9]+))?$`)
	pathStart    = regexp.MustCompile(` (?:/|\.\.?/|~/|[A-Za-z]:[\\/])`)
	sourceName   = regexp.MustCompile(`^[^()<>]*(?:\.[A-Za-z+]+|/[\w.-]+)$`)
)

// stackIntroductions gives the role of the stack after a line with that text.
var stackIntroductions = []struct {
	text string
	role Role
}{
	{"freed by thread", Free},
	{"allocated by thread", Allocation},
	{"Location is heap block", Allocation},
	{"Uninitialized value was created", Origin},
	{"Uninitialized value was stored", Other},
	{"is located in stack of thread", Other},
	{" created by ", Other},
}

func (p *parser) sanitizerLine(line string) bool {
	if strings.Contains(line, "Sanitizer") || strings.Contains(line, "libFuzzer") {
		if m := sanitizerHeading.FindStringSubmatch(line); m != nil {
			p.heading(m[1], m[2], m[3])
			return true
		}
	}
	if strings.Contains(line, ": runtime error: ") {
		return p.runtimeError(line)
	}
	if strings.Contains(line, " leak of ") {
		if m := leakLine.FindStringSubmatch(line); m != nil {
			p.leak(m[0], m[1] == "Direct")
			return true
		}
	}
	if p.open == nil {
		return false
	}
	for _, intro := range stackIntroductions {
		if strings.Contains(line, intro.text) {
			p.announce(intro.role)
			return true
		}
	}
	if p.open.Access == "" && len(p.open.Stacks) == 0 {
		if m := accessLine.FindStringSubmatch(line); m != nil {
			p.open.Access = strings.ToLower(m[1])
			return true
		}
	}
	return false
}

func (p *parser) heading(label, tool, message string) {
	kind := sanitizerKind(message)
	switch {
	case label == "SUMMARY":
		p.summary(tool, kind, message)
	case label == "WARNING" && tool != "MemorySanitizer" && tool != "ThreadSanitizer":
		// The others go on after a warning, as when malloc may return null.
	default:
		p.begin(tool, kind, message)
		p.leaks = 0
	}
}

// summary ends a report. It supplies the kind and the place only where the
// lines above it are missing.
func (p *parser) summary(tool, kind, message string) {
	if p.open == nil {
		if len(p.reports) > 0 && (kind == Leak || tool == ToolLibFuzzer) {
			return
		}
		p.begin(tool, kind, message)
	}
	r := p.open
	if r.Kind == "" {
		r.Tool, r.Kind, r.Message = tool, kind, message
	}
	if _, rest, ok := strings.Cut(message, " "); ok && p.headline == nil && len(r.Primary()) == 0 {
		place, function, _ := strings.Cut(rest, " in ")
		if f, ok := sanitizerFrame("0x0 in ? " + place); ok && (f.Line > 0 || f.Module != "") {
			f.Function = strings.TrimSpace(function)
			p.headline = &f
		}
	}
	p.finish()
}

// leak starts the report of one leak. An indirect leak only follows from a
// direct one, so it counts only where there is none, as in a leaked cycle.
func (p *parser) leak(message string, direct bool) {
	if !direct && p.leaks > 0 && p.open != nil {
		p.announce(Other)
		return
	}
	if p.open != nil && p.open.Kind == Leak && len(p.open.Stacks) == 0 {
		p.open = nil
	}
	p.begin("LeakSanitizer", Leak, message)
	if direct {
		p.leaks++
	}
}

func (p *parser) runtimeError(line string) bool {
	m := runtimeError.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	// Blanks belong to the path only if it visibly starts before them.
	place := " " + m[1]
	start := strings.LastIndexAny(place, " \t")
	if all := pathStart.FindAllStringIndex(place, -1); all != nil && !strings.Contains(place[all[len(all)-1][0]:], ": ") {
		start = all[len(all)-1][0]
	}
	var f Frame
	f.File, f.Line, f.Column = splitPosition(place[start+1:])
	if f.Line == 0 && f.File != "<unknown>" && !strings.Contains(f.File, "+0x") {
		return false // another language's runtime error
	}
	p.begin(toolUBSan, cmp.Or(kindOf(undefinedPhrases, m[2]), UndefinedBehavior), m[2])
	if f.Line > 0 {
		p.headline = &f
	}
	return true
}

// sanitizerFrame reads what follows a frame's number. It works from the right,
// because a function's name may hold nearly anything.
func sanitizerFrame(s string) (f Frame, ok bool) {
	m := frameAddress.FindStringSubmatch(s)
	hasAddress := m != nil
	if hasAddress {
		f.Address = hex(m[1])
		s = strings.TrimPrefix(s[len(m[0]):], "in ")
		if m := frameTrailer.FindStringSubmatchIndex(s); m != nil {
			s = s[:m[2]]
		}
	} else if s == "" || !isNameStart(s[0]) {
		return f, false
	}
	if m := frameBuildID.FindStringSubmatch(s); m != nil {
		f.BuildID, s = m[1], s[:len(s)-len(m[0])]
	}
	s = strings.TrimSuffix(s, "(<unknown module>)")
	if open := openingParenthesis(s); open >= 0 {
		if m := frameModule.FindStringSubmatch(s[open:]); m != nil {
			f.Module, f.Offset, s = m[1], hex(m[2]), s[:open]
		}
	}
	s = strings.TrimSuffix(strings.TrimSpace(s), " <null>")
	rest, line, column := splitPosition(s)
	rest = " " + rest
	start := strings.LastIndexByte(rest, ' ')
	if m := pathStart.FindStringIndex(rest); m != nil && !strings.Contains(rest[m[0]:], ">(") && !strings.Contains(rest[m[0]:], ")>") {
		start = m[0]
	}
	if file := rest[start+1:]; rest != " "+s || start > 0 && sourceName.MatchString(file) {
		f.Function, f.File, f.Line, f.Column = strings.TrimSpace(rest[:start]), file, line, column
	} else {
		f.Function = s
	}
	f.Function = symbolOffset.ReplaceAllString(f.Function, "")
	if f.Function == "<null>" || f.Function == "??" {
		f.Function = ""
	}
	if f.File == "??" {
		f.File = ""
	}
	return f, hasAddress || f.Module != "" || f.Line > 0 && f.Function != "" && sourceName.MatchString(f.File) && !strings.Contains(f.Function, " #")
}

func isNameStart(c byte) bool {
	return c == '_' || c == '(' || c == '<' || c == '~' || c|0x20 >= 'a' && c|0x20 <= 'z'
}
