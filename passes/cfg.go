package passes

import (
	"slices"

	"github.com/llir/llvm/ir"

	"fgo/passes/internal/model"
	"fgo/passes/internal/project"
)

// basicBlock is a node of the control-flow graph.
type basicBlock struct {
	succs, preds []int // without repeats
	// rank is its position in function.order; dominator is the immediate one.
	rank, dominator int
	// fromSource is set if the program's code made it, not a sanitizer's check.
	fromSource bool
	// excluded is set if it belongs to no block, because a correct program never
	// runs it: it reports a failed check, or holds nothing but unreachable.
	excluded bool
	// first is the block that starts with it, if any; last is the one that it ends in.
	first, last int32
}

// buildCFG builds the function's control-flow graph and its dominator tree.
func buildCFG(_ *unit, f *function) {
	f.cfg = make([]basicBlock, len(f.Blocks))
	edges := make([]int, 4*len(f.Blocks)) // room for two of each kind, which few basic blocks exceed
	for i := range f.cfg {
		f.cfg[i] = basicBlock{succs: edges[:0:2], preds: edges[2:2:4], first: noBlock, last: noBlock}
		edges = edges[4:]
	}
	for i, b := range f.Blocks {
		for _, succ := range b.Term.Succs() {
			j := f.Index(succ)
			if preds := f.cfg[j].preds; len(preds) == 0 || preds[len(preds)-1] != i {
				f.cfg[i].succs, f.cfg[j].preds = append(f.cfg[i].succs, j), append(preds, i)
			}
		}
	}
	visited := make([]bool, len(f.cfg))
	var visit func(int)
	visit = func(b int) {
		if visited[b] {
			return
		}
		visited[b] = true
		for _, succ := range slices.Backward(f.cfg[b].succs) {
			visit(succ)
		}
		f.order = append(f.order, b)
	}
	for root := range f.cfg {
		start := len(f.order)
		visit(root)
		slices.Reverse(f.order[start:])
	}
	for rank, b := range f.order {
		f.cfg[b].rank = rank
	}
	f.findDominators()
}

// findDominators iterates to a fixed point, after Cooper, Harvey and Kennedy.
// Unreachable code keeps -1 for a dominator.
func (f *function) findDominators() {
	for b := 1; b < len(f.cfg); b++ {
		f.cfg[b].dominator = -1
	}
	for changed := true; changed; {
		changed = false
		for _, b := range f.order[1:] {
			common := -1
			for _, pred := range f.cfg[b].preds {
				if f.cfg[pred].dominator >= 0 {
					common = f.commonDominator(common, pred)
				}
			}
			if common != f.cfg[b].dominator {
				f.cfg[b].dominator, changed = common, true
			}
		}
	}
}

func (f *function) commonDominator(a, b int) int {
	for a >= 0 && a != b {
		if f.cfg[a].rank > f.cfg[b].rank {
			a = f.cfg[a].dominator
		} else {
			b = f.cfg[b].dominator
		}
	}
	return b
}

// dominates reports whether every path to basic block b leads through a.
func (f *function) dominates(a, b int) bool {
	for b > 0 && f.cfg[b].rank > f.cfg[a].rank {
		b = f.cfg[b].dominator
	}
	return a == b
}

// insertionPoint returns the first instruction of basic block b that a probe may precede.
func (f *function) insertionPoint(b int) *model.Inst {
	insts := f.InstsOf(b)
	for insts[0].Kind == project.Prologue {
		insts = insts[1:]
	}
	return &insts[0]
}

func (f *function) isLandingPad(b int) bool {
	return slices.ContainsFunc(f.Blocks[b].Insts, func(in ir.Instruction) bool {
		_, ok := in.(*ir.InstLandingPad)
		return ok
	})
}
