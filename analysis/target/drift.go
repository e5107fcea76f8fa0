package target

import (
	"fmt"
	"slices"
	"strings"

	"fgo/internal/crashlog"
	"fgo/internal/csource"
)

// drift is what a report's frames reveal about edits to a file since the report.
type drift struct {
	stale   bool // some frame is not where this build has it
	changed bool // and nothing but an edit explains that
	shift   int  // by how many lines several frames agree to have moved, or 0
}

// edited is a file of the program, with the name of the report's file if that is another.
type edited struct {
	file *file
	name string
}

func (c call) in(s *span) edited {
	if c.apart {
		return edited{s.file, c.File}
	}
	return edited{file: s.file}
}

// drifts compares a report with the program. An edit above a statement keeps
// its column and its callee, so every frame that no longer fits votes for the
// shifts that would make it fit. A clear winner with two votes counts.
func (r *resolver) drifts(stacks map[crashlog.Role][]call) map[edited]drift {
	drifts := map[edited]drift{}
	votes := map[edited]map[int]int{}
	seen := map[string]bool{}
	for _, role := range history {
		for _, c := range stacks[role] {
			if c.Line == 0 || len(c.spans) != 1 || seen[frameSpec(c.Frame)] {
				continue
			}
			seen[frameSpec(c.Frame)] = true
			s := c.spans[0]
			fitting, in := r.fittingLines(c, s), c.in(s)
			if slices.Contains(fitting, c.Line) {
				continue
			}
			if stale, changed := r.misfit(c, s); stale {
				drifts[in] = drift{stale: true, changed: changed || drifts[in].changed}
			}
			if votes[in] == nil {
				votes[in] = map[int]int{}
			}
			for _, line := range fitting {
				votes[in][line-c.Line]++
			}
		}
	}
	for in, counts := range votes {
		most, winner := 1, 0
		for shift, count := range counts {
			if count > most {
				most, winner = count, shift
			} else if count == most {
				winner = 0
			}
		}
		if winner != 0 {
			drifts[in] = drift{stale: true, changed: true, shift: winner}
		}
	}
	return drifts
}

// misfit reports whether a frame is not where this build would have it, and
// whether that proves an edit. Another compiler or optimisation level explains a
// missing column or line, a blamed brace, and a missing frame between two others.
func (r *resolver) misfit(c call, s *span) (stale, changed bool) {
	o := r.outlineOf(s)
	switch _, differs := r.listedLines(c, s); {
	case differs:
		return true, true
	case c.Line < s.start:
		return true, !o.lines.Has(c.Line)
	case c.Line > s.end && o.source == nil: // the function may go on, without code in this build
		return true, slices.ContainsFunc(s.file.spans, func(next *span) bool { return s.end < next.start && next.start <= c.Line })
	case c.Line > s.end && !o.lines.Has(c.Line):
		return true, true
	}
	statement, calling := r.statement(s, c.Line), r.linesCalling(s, c.callee)
	if len(calling) == 0 || slices.ContainsFunc(calling, statement.Has) || r.names(s, statement, c.callee) {
		return false, false
	}
	sites := r.sitesOf(s, statement.First, statement.Last)
	if c.Column > 0 {
		sites = atColumn(sites, c.Column)
	}
	if r.leadsTo(keep(sites, func(at site) bool { return !r.callsNamed(at.block, c.callee) }), c.callee) {
		return false, false
	}
	return true, o.source != nil && !r.isClosingBrace(s, c.Line)
}

// fittingLines returns the lines of a function that a frame could be on, as
// far as its text, its column and its callee tell. It returns none if they tell nothing.
func (r *resolver) fittingLines(c call, s *span) []int {
	if lines, differs := r.listedLines(c, s); differs {
		return lines
	}
	calling := r.linesCalling(s, c.callee)
	if c.Column == 0 {
		return calling
	}
	var lines []int
	for _, at := range atColumn(r.sitesOf(s, s.start, s.end), c.Column) {
		lines = append(lines, int(at.line))
	}
	return prefer(slices.Compact(lines), func(line int) bool { return slices.Contains(calling, line) })
}

// listedLines reports whether a frame's line had another text than it has now, and
// returns the lines with code that have that text. Pasting may lose punctuation,
// so that is not compared, and it may cut a line short.
func (r *resolver) listedLines(c call, s *span) (lines []int, differs bool) {
	words := func(tokens []csource.Token) (text string) {
		for _, t := range tokens {
			text += strings.Join(slices.Collect(csource.Words(t.Text)), "")
		}
		return text
	}
	listed := words(csource.Scan(c.text))
	if listed == "" {
		return nil, false
	}
	source := r.outlineOf(s).source
	has := func(line int) bool { return words(source.Between(csource.Lines{First: line, Last: line})) == listed }
	if source == nil || has(c.Line) {
		return nil, false
	}
	lines = keep(s.lines, has)
	return lines, len(lines) > 0 || strings.HasSuffix(c.text, ";")
}

// linesCalling returns the lines of a function whose blocks call another, or hold it inlined.
func (r *resolver) linesCalling(s *span, callee string) []int {
	if len(r.byName[callee]) == 0 {
		return nil
	}
	sites := keep(r.sitesOf(s, s.start, s.end), func(at site) bool { return r.callsNamed(at.block, callee) })
	// Of a block's lines, the source tells which makes the call.
	named := func(at site) bool { return r.names(s, r.statement(s, int(at.line)), callee) }
	known := blocksOf(keep(sites, named))
	var lines []int
	for _, at := range sites {
		if !slices.Contains(known, at.block) || named(at) || r.usesMacro(s, r.statement(s, int(at.line))) {
			lines = append(lines, int(at.line))
		}
	}
	return slices.Compact(lines)
}

func (r *resolver) frameIn(c call, drifts map[edited]drift) Target {
	found := make([]Target, len(c.spans))
	for i, s := range c.spans {
		found[i] = r.frameInSpan(c, s, drifts[c.in(s)])
	}
	found = prefer(found, func(t Target) bool { return t.Resolution == Exact })
	return merge(found, "functions fit this frame", func(i int) string { return placeSpec(found[i].File, found[i].Line, 0) })
}

// frameInSpan places a frame in its function. If the report's line does not say
// where in it, a crash anywhere in the function counts as at the target.
func (r *resolver) frameInSpan(c call, s *span, d drift) (t Target) {
	statement := r.statement(s, c.Line)
	onLine, inStatement := r.sitesOf(s, c.Line, c.Line), r.sitesOf(s, statement.First, statement.Last)
	fitting := r.fittingLines(c, s)
	shifted := d.shift != 0 && slices.Contains(fitting, c.Line+d.shift)
	switch {
	case c.apart || shifted:
		t = r.stale(c, s, d, fitting)
	case c.callee == "" && !d.stale && r.isClosingBrace(s, c.Line):
		t = r.start(s.function)
		t.note("the report blames a closing brace, so a crash anywhere in %s counts", s.function.name)
	case slices.Contains(fitting, c.Line):
		return r.at(s.file, r.narrow(onLine, c.Column))
	case d.stale:
		t = r.stale(c, s, d, fitting)
	case len(onLine) > 0:
		if t = r.at(s.file, onLine); c.Column > 0 && len(fitting) > 0 && !slices.ContainsFunc(fitting, statement.Has) {
			t.note("this build has no code at column %d of that line; check that the report is of this version", c.Column)
		}
		return t
	case len(inStatement) > 0:
		t = r.at(s.file, inStatement)
		t.Resolution = Moved
		t.note("line %d has no code in this build; its statement has on line %d", c.Line, t.Line)
		return t
	case len(fitting) == 1 && c.Column > 0: // only one line has code at that column
		t = r.stale(c, s, d, fitting)
	default:
		t = r.move(&Entry{Line: c.Line}, s, true)
	}
	// A call that has moved with others is known well enough to tell it from the function's other calls.
	if t.Resolution = Moved; !shifted || len(r.byName[c.callee]) == 0 {
		t.regions = []region{r.whole(s)}
	}
	return t
}

// stale places a frame whose line is another file's or another version's.
func (r *resolver) stale(c call, s *span, d drift, fitting []int) Target {
	if slices.Contains(fitting, c.Line+d.shift) && d.shift != 0 {
		fitting = keep(fitting, func(line int) bool { return line == c.Line && !c.apart || line == c.Line+d.shift })
	} else if len(fitting) > 1 {
		fitting = nil
	}
	t, where := r.start(s.function), "at the start"
	if len(fitting) > 0 {
		var sites []site
		for _, line := range fitting {
			sites = append(sites, r.sitesOf(s, line, line)...)
		}
		t = r.at(s.file, sites)
		where = fmt.Sprintf("on line %d", t.Line)
	}
	why := fmt.Sprintf("line %d does not fit the report in this build", c.Line)
	if c.apart {
		why = fmt.Sprintf("this build has %s in another file than %s", s.function.name, c.File)
	} else if d.changed {
		why = "the source has changed since the report"
	}
	t.note("%s; placed by the function's name, %s of %s", why, where, s.function.name)
	return t
}
