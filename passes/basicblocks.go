package passes

import (
	"slices"

	"fgo/passes/internal/project"
	"fgo/passes/internal/scan"
)

// basicBlock is what the passes know about a basic block.
type basicBlock struct {
	succs, preds []int // without repeats
	// own is set if the program made it, rather than a sanitizer's check.
	own bool
	// aside is set if a correct program never runs it: it reports a failed check,
	// or holds nothing but unreachable. It belongs to no block.
	aside bool
	// first is the block that starts with it, if any; last is the one that it ends in.
	first, last int32
	// rank is its position in function.order; dominator is the immediate one.
	rank, dominator int
}

const noBlock = -1

func (f *function) insts(basic int) []scan.Inst {
	b := f.Source.Blocks[basic]
	return f.Source.Insts[b.First:b.End]
}

func (f *function) terminator(basic int) *scan.Inst {
	return &f.Source.Insts[f.Source.Blocks[basic].End-1]
}

// linkBasicBlocks builds the function's control-flow graph.
func linkBasicBlocks(u *unit, f *function) {
	f.basic = make([]basicBlock, len(f.Blocks))
	for i, b := range f.Blocks {
		f.basic[i].first, f.basic[i].last = noBlock, noBlock
		succs := b.Term.Succs()
		if u.isMark(f.terminator(i)) {
			succs = succs[:1] // it cannot unwind
		}
		for _, succ := range succs {
			j := project.Index(succ)
			if preds := f.basic[j].preds; len(preds) == 0 || preds[len(preds)-1] != i {
				f.basic[i].succs, f.basic[j].preds = append(f.basic[i].succs, j), append(preds, i)
			}
		}
	}
	visited := make([]bool, len(f.basic))
	var visit func(int)
	visit = func(b int) {
		if visited[b] {
			return
		}
		visited[b] = true
		for _, succ := range slices.Backward(f.basic[b].succs) {
			visit(succ)
		}
		f.order = append(f.order, b)
	}
	for root := range f.basic {
		start := len(f.order)
		visit(root)
		slices.Reverse(f.order[start:])
	}
	for rank, b := range f.order {
		f.basic[b].rank = rank
	}
	f.findDominators()
}

// findDominators iterates to a fixed point, after Cooper, Harvey and Kennedy.
// Unreachable code keeps -1 for a dominator.
func (f *function) findDominators() {
	for b := 1; b < len(f.basic); b++ {
		f.basic[b].dominator = -1
	}
	for changed := true; changed; {
		changed = false
		for _, b := range f.order[1:] {
			common := -1
			for _, pred := range f.basic[b].preds {
				if f.basic[pred].dominator >= 0 {
					common = f.commonDominator(common, pred)
				}
			}
			if common != f.basic[b].dominator {
				f.basic[b].dominator, changed = common, true
			}
		}
	}
}

func (f *function) commonDominator(a, b int) int {
	for a >= 0 && a != b {
		if f.basic[a].rank > f.basic[b].rank {
			a = f.basic[a].dominator
		} else {
			b = f.basic[b].dominator
		}
	}
	return b
}

// dominates reports whether every path to basic block b leads through a.
func (f *function) dominates(a, b int) bool {
	for b > 0 && f.basic[b].rank > f.basic[a].rank {
		b = f.basic[b].dominator
	}
	return a == b
}

// classifyBasicBlocks tells the program's basic blocks from the sanitizers'.
// ASan and MSan run after the marking, so theirs have no mark. UBSan runs
// before it, so its handlers are known by what they call.
func classifyBasicBlocks(u *unit, f *function) {
	anyMark := false
	for b := range f.basic {
		var marked, calls, reports bool
		insts := f.insts(b)
		for i := range insts {
			if in := &insts[i]; u.isMark(in) {
				// The first mark is the entry's, even if ASan's prologue has moved it down.
				marked, anyMark = anyMark, true
			} else if g := u.callee(in); g != nil && isReport(g) {
				reports = reports || !marked || f.followsCheck(b, in)
			} else {
				calls = calls || u.isProgramCall(in)
			}
		}
		bare := insts[f.firstCode(b)-f.Source.Blocks[b].First].Op == scan.Unreachable && !f.isLandingPad(b)
		f.basic[b].own = marked || calls
		f.basic[b].aside = b > 0 && (bare || reports && !calls && len(f.basic[b].succs) <= 1)
	}
	for b := range f.basic {
		bb, insts := &f.basic[b], f.insts(b)
		bb.own = bb.own || !anyMark
		// An edge from a check to a handler that several checks share.
		if b > 0 && len(insts) == 2 && u.isMark(&insts[0]) && len(bb.succs) == 1 && f.basic[bb.succs[0]].aside {
			bb.aside = f.followsCheck(b, &insts[1])
		}
	}
}

// followsCheck reports whether only checks lead to a handler. Where the
// optimiser has proved that a check fails, the program's own branch does, and
// the handler is all that is left of a line that someone may aim at.
func (f *function) followsCheck(handler int, report *scan.Inst) bool {
	for _, pred := range f.basic[handler].preds {
		branch := f.terminator(pred)
		if len(f.basic[pred].succs) > 1 && !branch.NoSanitize && branch.Dbg != report.Dbg {
			return false
		}
	}
	return true
}

// firstCode returns the first instruction of a basic block that a probe may precede.
func (f *function) firstCode(basic int) int32 {
	i := f.Source.Blocks[basic].First
	for ; ; i++ {
		if op := f.Source.Insts[i].Op; op != scan.Phi && op != scan.LandingPad && op != scan.Alloca {
			return i
		}
	}
}

func (f *function) isLandingPad(basic int) bool {
	for _, in := range f.insts(basic) {
		if in.Op != scan.Phi {
			return in.Op == scan.LandingPad
		}
	}
	return false
}
