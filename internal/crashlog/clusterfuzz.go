package crashlog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	crashType  = regexp.MustCompile(`(?i)\bCrash Type:\**\s*(.*?)(?:\s+Crash (?:Address|State):.*)?$`)
	crashState = regexp.MustCompile(`(?i)\bCrash State:\**\s*(.*)`)
	stateFrame = regexp.MustCompile(`^[A-Za-z_~(][^=]*$`)
	fieldTitle = regexp.MustCompile(`^[A-Za-z ]+:(?: |$)`)
)

// crashTypes covers the types that are not a kind in other letters; the first match counts.
var crashTypes = []phrase{
	{"null-dereference", nullPointerUse},
	{"unknown-crash", unknownCrash},
	{"unknown", SEGV},
	{"segv", SEGV},
	{"wild-address", SEGV},
	{"abrt", ABRT},
	{"assert", Assertion},
	{"check failure", DeadlySignal},
	{"fatal", DeadlySignal},
	{"floating-point-exception", FPE},
	{"direct-leak", Leak},
	{"double-free", DoubleFree},
	{"invalid-free", BadFree},
	{"param-overlap", paramOverlap},
	{"unexpected-exit", Exit},
	{"data race", DataRace},
	{"unsigned-integer-overflow", unsignedOverflow},
	{"integer-overflow", signedOverflow},
	{"undefined-shift", invalidShift},
	{"divide-by-zero", divideByZero},
	{"index-out-of-bounds", indexOutOfBounds},
	{"misaligned-address", misaligned},
	{"object-size", objectSize},
	{"bad-cast", "dynamic-type-mismatch"},
	{"invalid-bool-value", "invalid-value-load"},
	{"invalid-enum-value", "invalid-value-load"},
	{"incorrect-function-pointer-type", "function-type-mismatch"},
	{"non-positive-vla", "non-positive-vla-index"},
	{"no-return-value", "missing-return"},
	{"unreachable code", "unreachable-call"},
	{"invalid-builtin-use", UndefinedBehavior},
}

func crashTypeKind(text string) string {
	text = strings.ToLower(text)
	word, _, _ := strings.Cut(text, " ")
	if slices.Contains([]string{BUS, ILL, TRAP}, strings.ToUpper(word)) {
		return strings.ToUpper(word)
	}
	return cmp.Or(kindOf(crashTypes, text), word)
}

// clusterFuzzLine reads the summary that OSS-Fuzz and OSV publish: a crash's
// type, and as its state the names of the top three functions.
func (p *parser) clusterFuzzLine(line string) bool {
	if !strings.Contains(line, "Crash ") {
		return false
	}
	typed := crashType.FindStringSubmatch(line)
	if typed != nil {
		p.begin(ToolClusterFuzz, crashTypeKind(typed[1]), typed[1])
		for _, access := range []string{"read", "write"} {
			if strings.Contains(typed[1], strings.ToUpper(access)) {
				p.open.Access = access
			}
		}
	}
	m := crashState.FindStringSubmatchIndex(line)
	if m == nil {
		return typed != nil
	}
	if !p.reading(ToolClusterFuzz) || len(p.open.Stacks) > 0 {
		p.begin(ToolClusterFuzz, "", "")
	}
	names := p.state(line[m[2]:m[3]], line[:m[0]])
	switch r := p.open; {
	case r.Kind == Timeout, r.Kind == OutOfMemory:
		names = nil // the state is the harness's name
	case len(names) > 0 && (r.Kind == Assertion || r.Kind == DeadlySignal || r.Kind == "dynamic-type-mismatch"):
		r.Message, names = r.Message+": "+names[0], names[1:]
	}
	for _, name := range names {
		if stateFrame.MatchString(name) || strings.Contains(name, "operator") {
			p.add(Frame{Function: name})
		}
	}
	return true
}

// state returns the lines of a crash state. rest is what follows its title, and
// prefix what precedes it.
func (p *parser) state(rest, prefix string) (names []string) {
	const most = 3
	if names = strings.Fields(rest); len(names) > 0 { // a page has run the lines together
		if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ":") }); i >= 0 {
			names = names[:i]
		}
		return names[:min(len(names), most)]
	}
	for ; p.at+1 < len(p.lines) && len(names) < most; p.at++ {
		next := p.lines[p.at+1]
		if strings.Trim(prefix, " \t*") != "" {
			next = next[min(len(prefix), len(next)):]
		}
		next = strings.Trim(next, " \t\r`")
		if next == "" && len(names) > 0 || fieldTitle.MatchString(next) || len(next) > maxLine {
			break
		}
		if next != "" {
			names = append(names, next)
		}
	}
	return names
}
