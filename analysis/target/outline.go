package target

import (
	"slices"
	"strings"

	"fgo/internal/csource"
)

// outline is what a function's source tells and its line table does not. The
// zero value stands for source that is gone or was edited after the build.
type outline struct {
	source *csource.File
	lines  csource.Lines // from the function's heading to its last brace
}

func (x *index) outlineOf(s *span) outline {
	o, done := x.outlines[s]
	if done {
		return o
	}
	source, done := x.sources[s.file]
	if !done {
		if text, at := readBuilt(s.file.path); at != "" {
			source = csource.Parse(text)
		}
		x.sources[s.file] = source
	}
	if source != nil && misfits(x.sitesOf(s, s.start, s.end), source) == nil {
		i, _ := source.OnLine(s.end)
		if fn, ok := source.FunctionAt(i, false); ok && fn.First <= s.start {
			o = outline{source, csource.Lines{First: fn.First, Last: fn.Last}}
		}
	}
	x.outlines[s] = o
	return o
}

// maxStatement is the most lines that count as one statement. A longer one holds a lambda or a table.
const maxStatement = 20

// statement returns the lines that a compiler may blame for what a line does.
func (x *index) statement(s *span, line int) csource.Lines {
	if o := x.outlineOf(s); o.source != nil {
		if lines := o.source.Statement(line); lines.Has(line) && lines.Last-lines.First < maxStatement {
			return lines
		}
	}
	return csource.Lines{First: line, Last: line}
}

// isClosingBrace reports whether a line of a function only closes a block. An
// optimiser blames such a line for code that it has merged from several others.
func (x *index) isClosingBrace(s *span, line int) bool {
	o := x.outlineOf(s)
	if o.source == nil {
		sites := x.sitesOf(s, line, line)
		return line == s.end && line > s.start && len(atColumn(sites, 1)) == len(sites)
	}
	tokens := o.source.Between(csource.Lines{First: line, Last: line})
	return o.lines.Has(line) && len(tokens) > 0 && !slices.ContainsFunc(tokens, func(t csource.Token) bool { return t.Text != "}" && t.Text != ";" })
}

// names reports whether the source is at hand and has a word on some lines.
func (x *index) names(s *span, lines csource.Lines, word string) bool {
	o := x.outlineOf(s)
	return o.source != nil && slices.ContainsFunc(o.source.Between(lines), func(t csource.Token) bool { return t.Text == word })
}

// usesMacro reports whether some lines may hide a call in a macro, going by its capitals.
func (x *index) usesMacro(s *span, lines csource.Lines) bool {
	o := x.outlineOf(s)
	return o.source == nil || slices.ContainsFunc(o.source.Between(lines), func(t csource.Token) bool {
		return t.IsWord() && len(t.Text) > 1 && t.Text == strings.ToUpper(t.Text)
	})
}
