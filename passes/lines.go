package passes

import (
	"slices"

	"github.com/llir/llvm/ir/enum"

	"fgo/internal/summary"
	"fgo/passes/internal/debuginfo"
	"fgo/passes/internal/project"
)

// listLines gives each block the source positions that it runs, in order of
// first appearance, except that those of its last instruction come last.
//
// The optimiser may hoist a speculatable instruction above the branch that
// guards its line, and keep the line on it. So such an instruction does not
// count if the line has a pinned one further down: a memory access, a call or a
// branch, which cannot be hoisted.
func listLines(u *unit, f *function) {
	pinned := u.pinnedByLine(f)
	listed := make(map[inBlock]bool, len(f.Insts)/2)
	add := func(block int32, p debuginfo.Position) {
		if key := (inBlock{block, p.ID}); !listed[key] {
			listed[key] = true
			f.summary.Blocks[block].Lines = append(f.summary.Blocks[block].Lines, p.Line)
		}
	}
	for _, p := range u.debug.EntryLines(f.Map.Subprogram, f.GlobalName) {
		add(0, p)
	}
	final := make([][]debuginfo.Position, len(f.starts))
	for _, b := range f.order {
		for _, in := range f.InstsOf(b) {
			block := f.blockOf[in.Index]
			if block == noBlock || !in.HasCode() {
				continue
			}
			stack, speculatable := u.debug.InlineStack(in.Loc()), in.Kind == project.Speculatable
			for _, p := range stack {
				if pinned == nil || !speculatable || !f.isHoisted(point{b, block}, pinned[p.LineID]) {
					add(block, p)
				}
			}
			if len(stack) > 0 && !speculatable {
				final[block] = stack
			}
		}
	}
	for block, stack := range final {
		lines := &f.summary.Blocks[block].Lines
		for _, p := range stack {
			*lines = append(slices.DeleteFunc(*lines, func(l summary.Line) bool { return l == p.Line }), p.Line)
		}
	}
}

// point is where in a function an instruction is.
type point struct {
	basicBlock int
	block      int32
}

// maxPinned bounds the work for a line that is inlined or expanded all over a
// function. Such a line is left as the optimiser has it.
const maxPinned = 32

// pinnedByLine returns where each line has pinned instructions, by LineID. It
// returns nil if nothing can have been hoisted.
func (u *unit) pinnedByLine(f *function) map[int32][]point {
	if f.Has(enum.FuncAttrOptNone) || len(f.starts) == 1 {
		return nil
	}
	pinned := map[int32][]point{}
	for b := range f.Blocks {
		for _, in := range f.InstsOf(b) {
			here := point{b, f.blockOf[in.Index]}
			if in.Kind != project.Pinned || here.block == noBlock {
				continue
			}
			for _, p := range u.debug.InlineStack(in.Loc()) {
				if list := pinned[p.LineID]; len(list) <= maxPinned && !slices.Contains(list, here) {
					pinned[p.LineID] = append(list, here)
				}
			}
		}
	}
	return pinned
}

// isHoisted reports whether a speculatable instruction is in another block than
// its line's pinned instructions, and dominates one of them.
func (f *function) isHoisted(at point, pinned []point) bool {
	if len(pinned) > maxPinned || slices.ContainsFunc(pinned, func(p point) bool { return p.block == at.block }) {
		return false
	}
	return slices.ContainsFunc(pinned, func(p point) bool {
		return f.dominates(at.basicBlock, p.basicBlock) && (p.basicBlock != at.basicBlock || p.block > at.block)
	})
}
