package target

import (
	"slices"

	"fgo/internal/crashlog"
)

// drift is what a report's frames reveal about edits to a file since the report.
type drift struct {
	stale bool // some frame cannot be where the report has it
	shift int  // by how many lines several frames agree to have moved, or 0
}

// drifts compares a report with the program. An edit above a statement keeps
// its column and its callee, so every frame that no longer fits votes for the
// shifts that would make it fit. A clear winner with two votes counts.
func (r *resolver) drifts(report *crashlog.Report) map[*file]drift {
	drifts := map[*file]drift{}
	votes := map[*file]map[int]int{}
	seen := map[string]bool{}
	for _, role := range history {
		for _, c := range calls(report.Stack(role)) {
			if c.Line == 0 || seen[frameSpec(c.Frame)] {
				continue
			}
			seen[frameSpec(c.Frame)] = true
			spans := r.spansOf(c.Frame)
			if len(spans) != 1 {
				continue
			}
			s := spans[0]
			fitting := r.fittingLines(c, s)
			if slices.Contains(fitting, c.Line) {
				continue
			}
			// Another optimisation level can explain a missing column or line, but neither of these.
			calling := r.linesCalling(s, c.callee)
			if c.Line < s.start || c.Line > s.end || len(calling) > 0 && !slices.Contains(calling, c.Line) {
				drifts[s.file] = drift{stale: true}
			}
			if votes[s.file] == nil {
				votes[s.file] = map[int]int{}
			}
			for _, line := range fitting {
				votes[s.file][line-c.Line]++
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
			drifts[in] = drift{stale: true, shift: winner}
		}
	}
	return drifts
}

// fittingLines returns the lines of a function that a frame could be on, as
// far as its column and its callee tell. It returns none if they tell nothing.
func (r *resolver) fittingLines(c call, s *span) []int {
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

// linesCalling returns the lines of a function whose blocks call another, or hold it inlined.
func (r *resolver) linesCalling(s *span, callee string) []int {
	callees := r.byName[callee]
	if len(callees) == 0 {
		return nil
	}
	var lines []int
	for _, at := range r.sitesOf(s, s.start, s.end) {
		if r.blockCalls(at.block, func(fn *function) bool { return slices.Contains(callees, fn) }) {
			lines = append(lines, int(at.line))
		}
	}
	return slices.Compact(lines)
}

func (r *resolver) frameIn(c call, spans []*span, drifts map[*file]drift) Target {
	found := make([]Target, len(spans))
	for i, s := range spans {
		found[i] = r.frameInSpan(c, s, drifts[s.file])
	}
	found = prefer(found, func(t Target) bool { return t.Resolution == Exact })
	return merge(found, "functions fit this frame", func(i int) string { return placeSpec(found[i].File, found[i].Line, 0) })
}

// frameInSpan places a frame in its function. Once the report's line is known
// to be stale, a crash anywhere in the function counts as at the target.
func (r *resolver) frameInSpan(c call, s *span, d drift) Target {
	onLine := r.sitesOf(s, c.Line, c.Line)
	fitting := r.fittingLines(c, s)
	shifted := d.shift != 0 && slices.Contains(fitting, c.Line+d.shift)
	var lines []int
	switch {
	case slices.Contains(fitting, c.Line) && !shifted:
		return r.at(s.file, r.narrow(onLine, c.Column))
	case len(onLine) > 0 && !d.stale:
		t := r.at(s.file, onLine)
		if len(fitting) > 0 {
			t.note("this build has no code at column %d of that line; check that the source has not changed since the report", c.Column)
		}
		return t
	case shifted:
		lines = keep(fitting, func(line int) bool { return line == c.Line || line == c.Line+d.shift })
	case len(fitting) == 1:
		lines = fitting
	case !d.stale && s.start <= c.Line && c.Line <= s.end:
		lines = []int{s.next(c.Line)}
	}
	t := r.start(s.function)
	if len(lines) == 0 {
		t.note("the source has changed since the report; placed by the function's name, at the start of %s", s.function.name)
	} else {
		var sites []site
		for _, line := range lines {
			sites = append(sites, r.sitesOf(s, line, line)...)
		}
		t = r.at(s.file, sites)
		t.note("line %d does not fit the report in this build; placed by the function's name, on line %d of %s", c.Line, t.Line, s.function.name)
	}
	whole := r.region(s.file, s.start, s.end)
	whole.function = lastName(s.function.name)
	t.Resolution, t.regions = Moved, []region{whole}
	return t
}
