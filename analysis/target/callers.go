package target

import (
	"slices"

	"fgo/analysis"
	"fgo/internal/crashlog"
	"fgo/internal/csource"
)

// maxInlined is how many frames a report without debug information may have lost to
// inlining above its top one. It is also how far below the function that an
// advisory names the bug may show.
const maxInlined = 3

// isEntry reports whether every program has a function of this name, which every input reaches.
func isEntry(function string) bool { return function == "main" || function == "LLVMFuzzerTestOneInput" }

// nearest takes the frames that say where a report's bug is, and returns the
// goal and its index. It returns -1 if no frame is placed.
func (r *resolver) nearest(report *crashlog.Report, frames []placed) (goal Target, at int) {
	first := slices.IndexFunc(frames, placed.isPlaced)
	if first < 0 {
		return goal, -1
	}
	var own []int // indices of frames
	var stack []crashlog.Frame
	seen := map[string]bool{}
	for i := first; i < len(frames); i++ {
		f := &frames[i]
		if f.dropped == droppedRuntime || f.isNowhere() || f.isPlaced() && seen[f.target.Function] {
			continue
		}
		seen[f.target.Function] = true
		own, stack = append(own, i), append(stack, crashlog.Frame{File: f.target.File, Line: f.target.Line})
		if isEntry(crashlog.BareName(f.Function)) {
			break
		}
	}
	place, end := r.program.NearestFrames(report.Kind, stack)
	for !frames[own[place]].isPlaced() { // the helper's caller is in another program
		place--
	}
	at = own[place]
	goal = frames[at].target
	goal.spot, goal.above = r.spotOf(&goal), r.aboveOf(report, frames[:at+1])
	if report.Kind == crashlog.StackOverflow || report.Kind == crashlog.Timeout {
		return goal, at // these stop at another place each time
	}
	callee := at
	for _, i := range own[place+1 : end] {
		if frames[i].isPlaced() {
			c := r.caller(&frames[i])
			// What the report lacks may also lie among the frames of a recursion.
			c.indirect = c.indirect || slices.ContainsFunc(frames[callee+1:i], func(f placed) bool {
				return f.dropped != droppedRuntime && (!f.isPlaced() || r.caller(&f).indirect)
			})
			goal.Path, callee = append(goal.Path, c), i
		}
	}
	return goal, at
}

// aboveOf describes the frames before the last, which is the goal's.
func (r *resolver) aboveOf(report *crashlog.Report, frames []placed) (a above) {
	goal := frames[len(frames)-1]
	for _, f := range frames[:len(frames)-1] {
		if f.isPlaced() {
			a.helpers = append(a.helpers, r.spotOf(&f.target))
		} else if f.dropped != droppedRuntime && !f.isNowhere() {
			a.unknown++
		}
	}
	switch {
	case report.Tool == crashlog.ToolAdvisory:
		a.unknown = maxInlined
	case a.unknown > 0, goal.Line == 0 && goal.Address != 0: // a name from a symbol table
		a.inlined = maxInlined
	case report.Tool == crashlog.ToolGDB, report.Tool == crashlog.ToolLLDB:
		a.inlined = 1 // at the first instruction of an inlined function, a debugger shows only its caller
	}
	return a
}

// spansAt returns the functions in which a target was placed.
func (r *resolver) spansAt(t *Target) (spans []*span) {
	for _, at := range t.regions {
		for _, f := range r.match(at.file).files {
			r.prepare(f)
			spans = append(spans, keep(f.spans, func(s *span) bool {
				return lastName(s.function.name) == lastName(t.Function) && s.start <= at.to && at.from <= s.end && !slices.Contains(spans, s)
			})...)
		}
	}
	return spans
}

// spotOf widens a target by what compilers differ on: which line of a statement
// they blame, and whether they blame the function's heading or its last brace.
func (r *resolver) spotOf(t *Target) spot {
	sp := spot{function: t.Function, lines: slices.Clone(t.regions)}
	for _, s := range r.spansAt(t) {
		body := r.whole(s)
		sp.body = append(sp.body, body)
		for _, at := range keep(t.regions, func(at region) bool { return at.file == s.file.path && at.function == "" }) {
			if o := r.outlineOf(s); at.to == s.start && s.start < s.end && o.source != nil && !o.source.Statement(at.to).Has(at.to) {
				sp.lines = append(sp.lines, body)
			}
			sp.lines = append(sp.lines, r.region(s.file, r.statement(s, at.from).First, r.statement(s, at.to).Last))
		}
		if r.isClosingBrace(s, s.end) {
			sp.lines = append(sp.lines, r.region(s.file, s.end, s.end))
		}
	}
	if sp.body == nil { // there is no debug information
		sp.body = t.regions
	}
	return sp
}

// caller describes the call that a placed frame makes.
func (r *resolver) caller(f *placed) Caller {
	c := Caller{Function: f.target.Function, File: f.target.File, spot: r.spotOf(&f.target), indirect: true}
	callee := f.callee
	var sites []site
	for _, s := range r.spansAt(&f.target) {
		calling := r.linesCalling(s, callee)
		for _, at := range r.sitesOf(s, s.start, s.end) {
			if slices.Contains(calling, int(at.line)) && r.callsNamed(at.block, callee) &&
				c.spot.holds(crashlog.Frame{File: s.file.path, Line: int(at.line)}) {
				sites = append(sites, at)
				c.indirect = c.indirect && !r.callsDirectly(s, at, callee)
				c.inlines = c.inlines || slices.ContainsFunc(r.program.Blocks[at.block].Lines, func(l analysis.Line) bool {
					return lastName(r.functions[l.Scope].name) == callee
				})
			}
		}
	}
	sites = prefer(sites, func(at site) bool { return int(at.line) == f.target.Line })
	c.Blocks, c.unsure = blocksOf(sites), len(sites) == 0
	hasLine := slices.ContainsFunc(f.target.regions, func(at region) bool { return at.function == "" })
	switch {
	case len(sites) > 0 && sites[0].line == sites[len(sites)-1].line:
		c.Line = int(sites[0].line)
	case hasLine:
		if c.Line = f.target.Line; c.unsure {
			c.Blocks = f.target.Blocks
		}
	}
	return c
}

// blockCalls reports whether a block calls a wanted function, or holds it inlined.
func (x *index) blockCalls(id analysis.BlockID, wanted func(*function) bool) bool {
	p := x.program
	block := &p.Blocks[id]
	for callee := range block.Callees() {
		if scope := p.Funcs[callee].Scope; scope >= 0 && wanted(x.functions[scope]) {
			return true
		}
	}
	return slices.ContainsFunc(block.Lines, func(l analysis.Line) bool {
		return l.Scope != p.Funcs[block.Func].Scope && wanted(x.functions[l.Scope])
	})
}

func (x *index) callsNamed(b analysis.BlockID, callee string) bool {
	return x.blockCalls(b, func(fn *function) bool { return lastName(fn.name) == callee })
}

// callsDirectly reports whether a site, whose block calls a function or holds it
// inlined, is known to do so itself and not through another inlined function.
func (x *index) callsDirectly(s *span, at site, callee string) bool {
	block := &x.program.Blocks[at.block]
	host := x.program.Funcs[block.Func].Scope
	return x.names(s, csource.Lines{First: int(at.line), Last: int(at.line)}, callee) ||
		!slices.ContainsFunc(block.Lines, func(l analysis.Line) bool {
			fn := x.functions[l.Scope]
			return l.Scope != host && fn != s.function && lastName(fn.name) != callee
		})
}

// leadsTo reports whether some sites call a function of that name, directly or
// through the few frames that tail calls and inlining take out of a report.
func (x *index) leadsTo(sites []site, callee string) bool {
	const maxBetween = 2
	seen := map[*function]bool{}
	for range 1 + maxBetween {
		var next []*function
		for _, b := range blocksOf(sites) {
			found := x.blockCalls(b, func(fn *function) bool {
				if !seen[fn] {
					seen[fn], next = true, append(next, fn)
				}
				return lastName(fn.name) == callee
			})
			if found {
				return true
			}
		}
		sites = nil
		for _, fn := range next {
			sites = append(sites, x.allSites(fn)...)
		}
	}
	return false
}

// calls reports whether any function of one name leads to one of another.
func (x *index) calls(caller, callee string) bool {
	return slices.ContainsFunc(x.byName[caller], func(fn *function) bool { return x.leadsTo(x.allSites(fn), callee) })
}
