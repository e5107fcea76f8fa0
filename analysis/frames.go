package analysis

import (
	"path"
	"slices"

	"fgo/internal/crashlog"
	"fgo/internal/summary"
)

const (
	// nearestCallers tell apart the users of a shared accessor, yet leave a bug
	// one bug by whichever route those were called.
	nearestCallers = 2
	// maxCallers bounds the nearest callers together with the wrappers among them.
	maxCallers = 6
	// A wrapper has room, after its name's line, for a brace, a call, a check of the
	// result and a return. An abort helper may also put a message together.
	wrapperLines, abortHelperLines = 6, 30
)

// extent is a function as the source has it, with all its copies.
type extent struct {
	file        string
	first, last int32
	returns     bool
}

// NearestFrames finds the frames that tell a bug of that kind from others. stack
// holds the program's own frames, the innermost first and each function once.
//
// stack[:place] are abort helpers: short functions that never return, through
// which the program ended itself. stack[place+1:end] are the nearest callers.
// Wrappers, which are functions of a few lines, are among them and do not count.
// p may be nil; it then knows of no helper and no wrapper.
func (p *Program) NearestFrames(kind string, stack []crashlog.Frame) (place, end int) {
	// An assertion says what is wrong where it stands, even if the optimiser has proved that it fails.
	for ; place+1 < len(stack) && crashlog.IsDeliberate(kind) && kind != crashlog.Assertion; place++ {
		if e := p.extentAt(stack[place]); e == nil || e.returns || e.last-e.first > abortHelperLines {
			break
		}
	}
	end = min(place+1, len(stack))
	for counted := 0; end < len(stack) && counted < nearestCallers && end-place <= maxCallers; end++ {
		if e := p.extentAt(stack[end]); e == nil || e.last-e.first > wrapperLines {
			counted++
		}
	}
	return place, end
}

// extentAt returns the innermost function around a frame's line, or nil.
func (p *Program) extentAt(f crashlog.Frame) (found *extent) {
	if p == nil || p.wide == nil {
		return nil
	}
	p.extentsOnce.Do(p.findExtents)
	all, file := p.extents[path.Base(f.File)], path.Clean(f.File)
	known := slices.ContainsFunc(all, func(e *extent) bool { return e.file == file })
	for _, e := range all {
		if (e.file == file || !known) && int(e.first) <= f.Line && f.Line <= int(e.last) &&
			(found == nil || e.first > found.first || e.first == found.first && e.returns) {
			found = e
		}
	}
	return found
}

func (p *Program) findExtents() {
	p.extents = map[string][]*extent{}
	byScope := make([]*extent, len(p.Scopes))
	for i, s := range p.Scopes {
		file := p.Files[s.File]
		byScope[i] = &extent{file: file, first: s.Line, last: s.Line}
		p.extents[path.Base(file)] = append(p.extents[path.Base(file)], byScope[i])
	}
	for b := range p.Blocks {
		for _, l := range p.Blocks[b].Lines {
			e := byScope[l.Scope]
			if l.File == p.Scopes[l.Scope].File {
				e.last = max(e.last, l.Line)
			}
			e.returns = e.returns || p.leaves(BlockID(b), l.Scope)
		}
	}
}

// leaves reports whether a function, emitted or inlined, may return at the end of one of its blocks.
func (p *Program) leaves(b BlockID, scope int32) bool {
	returns := func(b BlockID) bool {
		sites := p.wide.sitesOf(b)
		return p.wide.flags[b]&summary.Returns != 0 && (len(sites) == 0 || sites[len(sites)-1].returns)
	}
	return returns(b) || slices.ContainsFunc(p.Blocks[b].Succs, func(id BlockID) bool {
		next := &p.Blocks[id]
		inside := slices.ContainsFunc(next.Lines, func(l Line) bool { return l.Scope == scope })
		// Several calls of abort may have been merged into one block, which then has no line.
		ends := len(next.Lines) == 0 && len(next.Succs) == 0 && !returns(id)
		return !next.LandingPad && !inside && !ends
	})
}
