package passes

import (
	"github.com/llir/llvm/ir"

	"fgo/passes/internal/model"
	"fgo/passes/internal/project"
	"fgo/passes/internal/symbol"
)

// classifyBasicBlocks tells the program's basic blocks from the sanitizers'.
// ASan and MSan run after SanitizerCoverage, so their basic blocks have no
// coverage call. UBSan runs before it, so its handlers are known by what they call.
func classifyBasicBlocks(_ *unit, f *function) {
	anyCovered := false
	for b := range f.cfg {
		var covered, calls, reports bool
		insts := f.InstsOf(b)
		for i := range insts {
			if in := &insts[i]; in.Kind == project.CoverageCall {
				// The first is the entry block's, even if ASan's prologue has moved it to another.
				covered, anyCovered = anyCovered, true
			} else if c, ok := model.AsCall(in.IR); ok && isProgramCall(&c) {
				calls = true
			} else if ok && c.Function != nil && symbol.IsSanitizerReport(model.Name(c.Function)) {
				reports = reports || !covered || f.onlyChecksLeadTo(b, in)
			}
		}
		_, empty := f.insertionPoint(b).IR.(*ir.TermUnreachable)
		f.cfg[b].fromSource = covered || calls
		f.cfg[b].excluded = b > 0 && (empty && !f.isLandingPad(b) || reports && !calls && len(f.cfg[b].succs) <= 1)
	}
	for b := range f.cfg {
		bb, insts := &f.cfg[b], f.InstsOf(b)
		bb.fromSource = bb.fromSource || !anyCovered
		// SanitizerCoverage split the critical edge from a check to a handler that several checks share.
		if b > 0 && len(insts) == 2 && insts[0].Kind == project.CoverageCall && len(bb.succs) == 1 && f.cfg[bb.succs[0]].excluded {
			bb.excluded = f.onlyChecksLeadTo(b, &insts[1])
		}
	}
}

// onlyChecksLeadTo reports whether every branch to a handler is a sanitizer's.
// Where the optimiser has proved that a check fails, the program's own branch
// leads there. The handler is then all that is left of its source line, which
// may be a target.
func (f *function) onlyChecksLeadTo(handler int, report *model.Inst) bool {
	for _, pred := range f.cfg[handler].preds {
		insts := f.InstsOf(pred)
		branch := insts[len(insts)-1]
		if len(f.cfg[pred].succs) > 1 && !branch.NoSanitize() && branch.Loc() != report.Loc() {
			return false
		}
	}
	return true
}
