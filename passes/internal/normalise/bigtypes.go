package normalise

import (
	"bytes"
	"fmt"
	"slices"
)

// Clang gives an array a literal struct type, with a field for each element, if
// the elements' initialisers differ in type, as they do with bit-fields.
// With typed pointers (clang 14) that type is spelled out at every use of the
// array, which can make gigabytes of text, more than clang reads back.
const (
	bigModule = 32 << 20 // bytes, below which the types are left as they are
	bigType   = 2 << 10
)

// NameBigTypes gives each long literal type of a global a name, and uses the
// name wherever the type stood. It leaves a small module as it is.
func NameBigTypes(text []byte) []byte {
	if len(text) <= bigModule {
		return text
	}
	var types [][]byte
	for line := range bytes.Lines(text) {
		if t := literalType(line); len(t) > bigType && !slices.ContainsFunc(types, func(o []byte) bool { return bytes.Equal(o, t) }) {
			types = append(types, t)
		}
	}
	// One type may hold another, so the longer goes first and its definition is
	// then part of the text.
	slices.SortStableFunc(types, func(a, b []byte) int { return len(b) - len(a) })
	for i, t := range types {
		name := fmt.Appendf(nil, "%%fgo.type.%d", i)
		text = bytes.ReplaceAll(text, t, name)
		at := bytes.Index(text, []byte("\n@")) + 1
		text = slices.Concat(text[:at], name, []byte(" = type "), t, []byte("\n"), text[at:])
	}
	return text
}

// literalType returns the type of the global that a line defines, if it is a
// literal struct.
func literalType(line []byte) []byte {
	if len(line) < bigType || line[0] != '@' {
		return nil
	}
	start, depth, quoted := -1, 0, false
	for i, c := range line {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '<':
			if start < 0 && !bytes.HasSuffix(line[:i], []byte(" global ")) && !bytes.HasSuffix(line[:i], []byte(" constant ")) {
				return nil
			}
			if depth++; start < 0 {
				start = i
			}
		case c == '}' || c == '>':
			if depth--; depth == 0 && bytes.IndexByte(line[start:start+2], '{') >= 0 {
				return line[start : i+1]
			} else if depth <= 0 {
				return nil
			}
		}
	}
	return nil
}
