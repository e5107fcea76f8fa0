// Package exports finds the functions through which a new harness could get to some code,
// and drafts that harness.
package exports

import (
	"slices"
	"strings"

	"fgo/analysis"
)

// Finder searches a program's call graph backwards.
type Finder struct {
	program *analysis.Program
	callers [][]analysis.FuncID // by callee; made on the first search
}

// New returns a finder for a program.
func New(p *analysis.Program) *Finder { return &Finder{program: p} }

// Nearest returns a few exported functions that lead to the blocks, those with the fewest calls
// first. It returns none if the program calls the blocks' function already.
func (f *Finder) Nearest(blocks []analysis.BlockID) (found []analysis.Func) {
	const most = 3
	p := f.program
	var queue []analysis.FuncID
	seen := map[analysis.FuncID]bool{}
	visit := func(ids ...analysis.FuncID) {
		for _, id := range ids {
			if !seen[id] {
				seen[id], queue = true, append(queue, id)
			}
		}
	}
	for _, b := range blocks {
		visit(p.Blocks[b].Func)
	}
	if slices.ContainsFunc(queue, func(id analysis.FuncID) bool { return p.Routed(p.Funcs[id].Entry) }) {
		return nil
	}
	for ; len(queue) > 0 && len(found) < most; queue = queue[1:] {
		if fn := p.Funcs[queue[0]]; fn.Exported && !p.Routed(fn.Entry) {
			found = append(found, fn)
		}
		visit(f.callersOf(queue[0])...)
	}
	return found
}

func (f *Finder) callersOf(id analysis.FuncID) []analysis.FuncID {
	if f.callers == nil {
		f.callers = make([][]analysis.FuncID, len(f.program.Funcs))
		for i := range f.program.Blocks {
			b := &f.program.Blocks[i]
			for callee := range b.Callees() {
				if known := f.callers[callee]; len(known) == 0 || known[len(known)-1] != b.Func {
					f.callers[callee] = append(known, b.Func)
				}
			}
		}
	}
	return f.callers[id]
}

// Names lists functions for a sentence.
func Names(funcs []analysis.Func) string {
	var names []string
	for _, f := range funcs {
		names = append(names, f.Name)
	}
	return strings.Join(names, " or ")
}
