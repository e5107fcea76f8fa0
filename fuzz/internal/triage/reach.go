package triage

import (
	"iter"
	"path/filepath"
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/crashlog"
)

// Reached reports whether a run got to a goal's line, given the run's counters.
// A counter only says that a block began, so a run that c ended inside the
// block, before the line, does not count. c is nil for a run that ended by
// itself, and may be an Outcome's Hang.
func (c *Crash) Reached(p *analysis.Program, t *target.Target, counters []byte) bool {
	return slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool {
		return counters[b] > 0 && (c == nil || wasLeft(p, b, counters) || !c.stoppedBefore(p, t, b, counters[b]))
	})
}

// Passed reports whether the counters alone prove that a run which entered a
// goal's block got to the goal's line, wherever the run was stopped.
func Passed(p *analysis.Program, t *target.Target, b analysis.BlockID, counters []byte) bool {
	again := counters[b] > 1 && !p.Blocks[b].HasCallees() // and not by recursion
	return again || lineIndex(p, t, b) <= 0 || wasLeft(p, b, counters)
}

// lineIndex returns the place of a goal's first line among a block's, or -1.
func lineIndex(p *analysis.Program, t *target.Target, b analysis.BlockID) int {
	return slices.IndexFunc(p.Blocks[b].Lines, func(l analysis.Line) bool { return t.Covers(frameOf(p, l)) })
}

// wasLeft reports whether the counters prove that a block ran to its end: a
// successor ran that nothing else can have led to.
func wasLeft(p *analysis.Program, b analysis.BlockID, counters []byte) bool {
	function := p.Funcs[p.Blocks[b].Func]
	return slices.ContainsFunc(p.Blocks[b].Succs, func(next analysis.BlockID) bool {
		for other := function.Entry; other < function.Entry+analysis.BlockID(function.Size); other++ {
			if other != b && counters[other] > 0 && slices.Contains(p.Blocks[other].Succs, next) {
				return false
			}
		}
		return counters[next] > 0
	})
}

// stoppedBefore reports whether none of the count times that a run entered one
// of a goal's blocks is known to have got to the goal's line, because the
// crash happened earlier in the block or in something called from there.
func (c *Crash) stoppedBefore(p *analysis.Program, t *target.Target, b analysis.BlockID, count byte) bool {
	lines, goal := p.Blocks[b].Lines, lineIndex(p, t, b)
	switch {
	case goal <= 0, c.Kind == crashlog.Leak, slices.ContainsFunc(c.stack, t.Covers):
		return false
	case c.Unplaced:
		return count == 1
	}
	stopped := 0
	for call := range calls(c.stack) {
		if isAmong(p, call, lines[:goal], p.Funcs[p.Blocks[b].Func]) {
			stopped++
		}
	}
	// A stack is cut short where a recursion ran away, so its calls cannot be counted.
	return stopped >= int(count) || stopped > 0 && c.Kind == crashlog.StackOverflow
}

func frameOf(p *analysis.Program, l analysis.Line) crashlog.Frame {
	f := crashlog.Frame{File: p.Files[l.File], Line: int(l.Line), Column: int(l.Column)}
	if l.Scope >= 0 {
		f.Function = p.Scopes[l.Scope].Name
	}
	return f
}

// calls yields the frames of each machine-level call: a function, after those
// that were inlined into it.
func calls(stack []crashlog.Frame) iter.Seq[[]crashlog.Frame] {
	return func(yield func([]crashlog.Frame) bool) {
		for len(stack) > 0 {
			n := 1
			// A recursion repeats an address, and then repeats the innermost frame too.
			for n < len(stack) && stack[n].Address == stack[0].Address && stack[n] != stack[0] {
				n++
			}
			if !yield(stack[:n]) {
				return
			}
			stack = stack[n:]
		}
	}
}

// isAmong reports whether a call stands at one of a function's lines, or may do
// so because the optimiser left it without a line.
func isAmong(p *analysis.Program, call []crashlog.Frame, lines []analysis.Line, function analysis.Func) bool {
	outer := call[len(call)-1]
	if outer.Line == 0 && functionKey(outer) != crashlog.BareName(function.Name) {
		return false
	}
	for _, f := range call {
		at := func(l analysis.Line) bool { return int(l.Line) == f.Line && sameFile(p.Files[l.File], f.File) }
		if f.Line > 0 && !slices.ContainsFunc(lines, at) {
			return false
		}
	}
	return true
}

func sameFile(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }
