package passes

import (
	"slices"

	"fgo/internal/summary"
	"fgo/passes/internal/scan"
)

// listLines gives each block the source positions that it runs, in order of
// first appearance, except that those of its last instruction come last.
//
// The optimiser may hoist arithmetic above the branch that guards its line, and
// keep the line on it. So such an instruction does not count if the line has a
// memory access, a call or a branch in a basic block further down.
func listLines(u *unit, f *function) {
	anchors := u.anchoredRows(f)
	listed := map[blockRow]bool{}
	add := func(block int32, p position) {
		if key := (blockRow{block, p.id}); !listed[key] {
			listed[key] = true
			f.summary.Blocks[block].Lines = append(f.summary.Blocks[block].Lines, p.Line)
		}
	}
	for _, p := range u.debug.opening(f.Global) {
		add(0, p)
	}
	final := make([][]position, len(f.heads))
	for _, b := range f.order {
		for i := f.Source.Blocks[b].First; i < f.Source.Blocks[b].End; i++ {
			in, block := &f.Source.Insts[i], f.blockOf[i]
			if block == noBlock || in.Dbg == scan.NoNode || !u.hasCode(f, i) {
				continue
			}
			chain := u.debug.chain(in.Dbg)
			for _, p := range chain {
				if anchors == nil || !canMove(in) || !f.isHoisted(b, block, anchors[p.row]) {
					add(block, p)
				}
			}
			if len(chain) > 0 && !canMove(in) {
				final[block] = chain
			}
		}
	}
	for block, chain := range final {
		lines := &f.summary.Blocks[block].Lines
		for _, p := range chain {
			*lines = append(slices.DeleteFunc(*lines, func(l summary.Line) bool { return l == p.Line }), p.Line)
		}
	}
}

// canMove reports whether an instruction is harmless to run where the source would not.
func canMove(in *scan.Inst) bool {
	return in.Op < scan.Call && in.Op != scan.Effect && in.Op != scan.Load && in.Op != scan.Store
}

// anchor is a place where a line has an instruction that cannot move.
type anchor struct {
	basic int
	block int32
}

// maxAnchors bounds the work for a line that is inlined or expanded all over a
// function. Such a line is left as the optimiser has it.
const maxAnchors = 32

// anchoredRows returns the anchors of each line, or nil for unoptimised code.
func (u *unit) anchoredRows(f *function) map[int32][]anchor {
	if f.Global.Attrs&scan.OptNone != 0 || len(f.heads) == 1 {
		return nil
	}
	anchors := map[int32][]anchor{}
	for b, span := range f.Source.Blocks {
		for i := span.First; i < span.End; i++ {
			in, here := &f.Source.Insts[i], anchor{b, f.blockOf[i]}
			if canMove(in) || here.block == noBlock || !u.hasCode(f, i) {
				continue
			}
			for _, p := range u.debug.chain(in.Dbg) {
				if list := anchors[p.row]; len(list) <= maxAnchors && !slices.Contains(list, here) {
					anchors[p.row] = append(list, here)
				}
			}
		}
	}
	return anchors
}

func (f *function) isHoisted(basic int, block int32, anchors []anchor) bool {
	if len(anchors) > maxAnchors || slices.ContainsFunc(anchors, func(a anchor) bool { return a.block == block }) {
		return false
	}
	return slices.ContainsFunc(anchors, func(a anchor) bool {
		return f.dominates(basic, a.basic) && (a.basic != basic || a.block > block)
	})
}
