package target

import (
	"slices"

	"fgo/analysis"
	"fgo/internal/csource"
	"fgo/internal/sorted"
)

// move finds what stands for a line of a function that has no code. It never
// leaves the line's branch, since reaching another would say nothing of the line.
// If nothing does, the target is unresolved, or with widen is the nearest place
// that every run of the line passes.
func (r *resolver) move(e *Entry, s *span, widen bool) Target {
	hasCode := func(line int) bool { return r.mayRun(s.file, r.sitesOf(s, line, line)) }
	var b csource.Branch
	why := "the optimiser has left its branch no code; build with -O0"
	if o := r.outlineOf(s); o.source != nil {
		b = o.source.BranchOf(e.Line, hasCode)
	} else {
		b.Along = r.nextInGraph(s, e.Line, hasCode)
		why = "without the source that was built, fgo cannot tell which branch it is on"
	}
	var t Target
	condition := r.sitesOf(s, b.Condition.First, b.Condition.Last)
	switch edges := r.edgesAway(s, condition, b); {
	case b.Along > e.Line:
		t = r.at(s.file, r.sitesOf(s, b.Along, b.Along))
		t.note("line %d has no code; line %d is the next with code in %s", e.Line, b.Along, t.Function)
	case b.Along > 0:
		t = r.at(s.file, r.sitesOf(s, b.Along, b.Along))
		t.note("line %d has no code; line %d is the last before it on its branch", e.Line, b.Along)
	case len(edges) > 0:
		t = Target{File: s.file.path, Line: e.Line, Function: s.function.name, Blocks: edges, regions: []region{r.region(s.file, e.Line, e.Line)}}
		t.note("line %d has no code; the goal is the branch that leads there from line %d", e.Line, b.Condition.First)
	case !widen:
		t = unresolved(e, NoCode, why)
		t.Suggestions = r.nearestCode(s.file, e.Line)
		return t
	case len(condition) > 0:
		t = r.at(s.file, condition)
		t.note("line %d has no code; the goal is the condition before it, whichever way that goes", e.Line)
	default:
		t = r.start(s.function)
		t.note("line %d has no code, nor has its branch; the goal is the start of %s", e.Line, t.Function)
	}
	t.Resolution = Moved
	return t
}

// nextInGraph returns the next line with code if the graph alone shows that the
// lines before it are on its branch, and otherwise 0. That is so if the last line
// with code leads there, and to no branch without code.
func (r *resolver) nextInGraph(s *span, line int, hasCode func(int) bool) int {
	split, _ := slices.BinarySearch(s.lines, line)
	after := slices.IndexFunc(s.lines[split:], hasCode)
	if after < 0 {
		return 0
	}
	next := s.lines[split+after]
	if split == 0 {
		return next
	}
	last := csource.Lines{First: s.lines[split-1], Last: s.lines[split-1]}
	from, to := blocksOf(r.sitesOf(s, last.First, last.Last)), blocksOf(r.sitesOf(s, next, next))
	leads := false
	for _, b := range from {
		if slices.Contains(to, b) {
			return next
		}
		succs := r.program.Blocks[b].Succs
		for _, succ := range succs {
			if len(succs) > 1 && r.landing(succ, last) != succ && !slices.Contains(from, r.landing(succ, last)) {
				return 0
			}
			leads = leads || slices.Contains(to, succ) && next != s.end
		}
	}
	if !leads {
		return 0
	}
	return next
}

// landing follows a run from a block for as long as it has no choice and stays on some lines.
func (x *index) landing(b analysis.BlockID, lines csource.Lines) analysis.BlockID {
	const maxSteps = 16 // such blocks may form a loop
	for range maxSteps {
		block := &x.program.Blocks[b]
		if n := len(block.Lines); len(block.Succs) != 1 || n > 0 && slices.ContainsFunc(block.Lines, func(l analysis.Line) bool {
			return l.Scope == block.Lines[n-1].Scope && !lines.Has(int(l.Line))
		}) {
			break
		}
		b = block.Succs[0]
	}
	return b
}

// edgesAway returns the blocks by which a condition is left for the side that
// has no code. It returns none unless the two sides can be told apart.
func (r *resolver) edgesAway(s *span, condition []site, b csource.Branch) (edges []analysis.BlockID) {
	p := r.program
	deciding := keep(blocksOf(condition), func(id analysis.BlockID) bool {
		lines := p.Blocks[id].Lines
		last := lines[len(lines)-1]
		return len(p.Blocks[id].Succs) == 2 && r.functions[last.Scope] == s.function && b.Condition.Has(int(last.Line))
	})
	other := blocksOf(keep(r.sitesOf(s, b.Other.First, b.Other.Last), func(at site) bool { return !b.Condition.Has(int(at.line)) }))
	ours, theirs := map[analysis.BlockID]bool{}, map[analysis.BlockID]bool{}
	for _, from := range deciding {
		for _, edge := range p.Blocks[from].Succs {
			switch to := r.landing(edge, b.Condition); {
			case slices.Contains(deciding, to), p.Blocks[edge].LandingPad:
			case slices.Contains(other, to):
				theirs[to] = true
			case r.isEnteredOnlyFrom(edge, deciding):
				ours[to], edges = true, append(edges, edge)
			default:
				return nil
			}
		}
	}
	// Each copy of the condition has one place on either side.
	if len(ours) != len(theirs) {
		return nil
	}
	return sorted.Set(edges)
}

func (x *index) isEnteredOnlyFrom(b analysis.BlockID, from []analysis.BlockID) bool {
	fn := x.program.Funcs[x.program.Blocks[b].Func]
	for other := fn.Entry; other < fn.Entry+analysis.BlockID(fn.Size); other++ {
		if slices.Contains(x.program.Blocks[other].Succs, b) && !slices.Contains(from, other) {
			return false
		}
	}
	return true
}

// mayRun reports whether the sites of a line hold code that some run may execute.
// They do not if all are in the uncalled copy of a function that runs inlined elsewhere.
func (x *index) mayRun(f *file, sites []site) bool {
	p := x.program
	if len(sites) == 0 || slices.ContainsFunc(sites, func(at site) bool { return p.Routed(at.block) || x.opens(at) }) {
		return len(sites) > 0
	}
	s := x.spanOf(x.functions[sites[0].scope], f)
	return !slices.ContainsFunc(x.sitesOf(s, s.start, s.end), func(at site) bool {
		return p.Routed(at.block) && p.Blocks[at.block].Func != p.Blocks[sites[0].block].Func
	})
}
