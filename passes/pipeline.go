package passes

import (
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/debuginfo"
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/model"
	"fgo/passes/internal/project"
)

// pass is one step, over the module or over each function.
type pass struct {
	module   func(*unit)
	function func(*unit, *function)
	// needs is what the pass reads beyond the default projection.
	needs project.Request
}

// pipeline lists the passes in order. Each may use what the earlier ones found,
// and probes at one instruction stand in this order.
func pipeline() []pass {
	return []pass{
		{module: listSymbols},
		{function: buildCFG},
		{function: classifyBasicBlocks},
		{function: findBlocks},
		{function: listLines},
		{function: indexLocalStores},
		{function: listCalls},
		{module: listInitialiserFlows},
		{function: listFlows},
		{function: listState, needs: project.Request{Insts: project.State}},
		{function: probeBlocks},
		{function: probeCompares, needs: project.Request{Callees: isCompareFunction}},
		{function: probeMargins, needs: project.Request{Insts: project.Accesses | project.Divisions | project.Shifts, Callees: isBufferFunction}},
		{module: appendSummary},
	}
}

// unit is what the passes share about one module.
type unit struct {
	*model.Module
	debug   *debuginfo.Reader
	editor  *project.Editor
	summary *summary.Unit
	funcs   []*function

	seesBounds bool // the runtime can find an object's bounds

	flows   *flowSet                 // of the unit as a whole
	columns map[memloc.Location]bool // the columns of constant tables whose flows are listed
}

// function is what the passes share about one function.
type function struct {
	*model.Func
	index   int // in summary.Unit.Funcs
	summary *summary.Func

	cfg     []basicBlock
	order   []int         // the basic blocks in reverse postorder, then the unreachable ones
	blockOf []int32       // for each instruction, the block that holds it, or noBlock
	starts  []*model.Inst // for each block, the instruction that its probe precedes

	stored map[value.Value][]value.Value // for each local variable, what is stored in it
	calls  map[value.User]callIndex      // the calls that the summary lists
}

func newUnit(p *project.Module, m *model.Module, source string) *unit {
	u := &unit{Module: m, debug: p.Debug, editor: p.Editor, seesBounds: p.HasASan,
		summary: &summary.Unit{Source: source, Funcs: make([]summary.Func, len(m.Funcs))}}
	for i, f := range m.Funcs {
		u.funcs = append(u.funcs, &function{Func: f, index: i, summary: &u.summary.Funcs[i]})
	}
	return u
}

// inOrder iterates over the instructions, with the basic blocks in reverse postorder.
func (f *function) inOrder(yield func(*model.Inst) bool) {
	for _, b := range f.order {
		insts := f.InstsOf(b)
		for i := range insts {
			if !yield(&insts[i]) {
				return
			}
		}
	}
}
