package passes

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/model"
	"fgo/passes/internal/symbol"
)

// flowFinder follows function pointers through one function.
//
// The analysis is flow-insensitive and field-based: it ignores the order of
// statements, and does not tell objects of one type apart. An address that is
// stored where no cell applies flows to UnknownCell, and a pointer that is loaded
// from there flows from it. The analysis misses a pointer that memcpy or an
// integer carries from a struct of one type into another.
type flowFinder struct {
	*function
	unit   *unit
	flows  *flowSet
	merged map[value.Value]bool // the merges whose incoming flows are listed
}

// listFlows records how function addresses move in a function's code, and where
// each indirect call gets its pointer.
func listFlows(u *unit, f *function) {
	d := &flowFinder{function: f, unit: u, flows: newFlowSet(&f.summary.Flows), merged: map[value.Value]bool{}}
	for _, b := range f.order {
		for _, in := range f.Blocks[b].Insts {
			d.instruction(in)
		}
		d.instruction(f.Blocks[b].Term)
	}
	for _, b := range f.Blocks {
		for _, in := range b.Insts {
			if store, ok := in.(*ir.InstStore); ok {
				d.store(store)
			}
		}
	}
}

// instruction records the flows that come of taking an address, of calling and of returning.
func (d *flowFinder) instruction(in value.User) {
	c, isCall := model.AsCall(in)
	eachPassedValue(in, func(v value.Value) {
		if g := asProgramCode(v); g != nil {
			d.unit.noteTaken(d.flows, g)
			if isCall && !isProgramCall(&c) { // such as project.Escape
				d.flows.add(source{function: g}, summary.UnknownCell)
			}
		}
	})
	if ret, ok := in.(*ir.TermRet); ok && ret.X != nil {
		d.flow(ret.X, d.unit.cellIn(d.Func.Func, resultCell, 0, 0))
	} else if isCall {
		if at, ok := d.calls[in]; ok {
			d.call(&c, &d.summary.Blocks[at.block].Calls[at.index])
		}
	}
}

func (d *flowFinder) flow(v value.Value, to summary.Cell) {
	if from, ok := d.sourceOf(v); ok {
		d.flows.add(from, to)
	}
}

// sourceOf returns where v comes from, or false if it cannot be a function.
func (d *flowFinder) sourceOf(v value.Value) (source, bool) {
	if g := model.AsFunction(v); g != nil {
		return source{function: g}, true
	}
	if !types.IsPointer(v.Type()) {
		return source{}, false
	}
	u, self := d.unit, d.Func.Func
	switch v := v.(type) {
	case *constant.Null, *constant.ZeroInitializer, *ir.Global:
		return source{}, false
	case *ir.Param:
		cell := u.cellIn(self, paramCell, int64(d.Index(v)), 0)
		d.flows.add(source{cell: u.cellIn(self, indirectArgsCell, 0, 0)}, cell)
		return source{cell: cell}, true
	case *ir.InstCall, *ir.TermInvoke:
		c, _ := model.AsCall(v)
		return d.resultOf(c.Callee)
	case *ir.InstLoad:
		if !isAlloca(v.Src) {
			return source{cell: d.read(u.Location(v.Src))}, true
		}
		return d.merge(v), true
	case *ir.InstPhi, *ir.InstSelect:
		return d.merge(v), true
	}
	return unknownSource, true
}

// merge returns a cell that holds every incoming value of v.
func (d *flowFinder) merge(v value.Value) source {
	key := variableOf(v)
	cell := d.unit.cellIn(d.Func.Func, mergeCell, int64(d.Index(key)), 0)
	if !d.merged[key] {
		d.merged[key] = true
		for _, incoming := range d.incoming(v) {
			d.flow(incoming, cell)
		}
	}
	return source{cell: cell}
}

func (d *flowFinder) resultOf(callee value.Value) (source, bool) {
	g := asProgramCode(callee)
	switch _, isIFunc := callee.(*ir.IFunc); {
	case g == nil || isIFunc || returnsForeignCode(model.Name(g)):
		return unknownSource, true
	case isLibraryLeaf(g) || symbol.HasPrefix(model.Name(g), "_Znw", "_Zna"): // operator new
		return source{}, false // a pointer to data
	}
	return source{cell: d.unit.cellIn(g, resultCell, 0, 0)}, true
}

// returnsForeignCode reports whether a library function hands out function
// pointers, which no unit's flows then account for.
func returnsForeignCode(name string) bool {
	switch name {
	case "dlsym", "dlvsym", "signal", "__sysv_signal", "pthread_getspecific", "_ZSt13set_terminatePFvvE", "_ZSt15set_new_handlerPFvvE":
		return true
	}
	return false
}

func (d *flowFinder) read(loc model.Location) summary.Cell {
	switch loc.Kind {
	case memloc.Field, memloc.Anonymous:
		return d.flows.readMember(loc.Location)
	case memloc.Variable:
		return d.unit.cellIn(loc.Variable.Global, variableCell, 0, 0)
	case memloc.Table:
		return d.unit.tableColumn(loc)
	case memloc.Virtual:
		return cellOf(virtualCell, "", loc.Offset)
	}
	return summary.UnknownCell
}

func (d *flowFinder) store(store *ir.InstStore) {
	if isAlloca(store.Dst) {
		return
	}
	from, ok := d.sourceOf(store.Src)
	if !ok {
		return
	}
	loc := d.unit.Location(store.Dst)
	d.flows.writeMember(from, loc.Location)
	switch loc.Kind {
	case memloc.Variable:
		d.flows.add(from, d.unit.cellIn(loc.Variable.Global, variableCell, 0, 0))
	case memloc.Unknown, memloc.Raw: // a raw offset may be into an outer struct, or from a member's address
		d.flows.add(from, summary.UnknownCell)
	}
}

// call lets the arguments flow to the callee's parameters, and says where an
// indirect call gets its pointer.
func (d *flowFinder) call(c *model.Call, out *summary.Call) {
	params := 0
	if c.Function == nil {
		from, _ := d.sourceOf(c.Callee)
		out.Via = from.cell
	} else if isLibraryLeaf(c.Function) {
		return
	} else {
		params = len(model.Signature(c.Function).Params)
	}
	for n, arg := range c.Args {
		to := summary.UnknownCell
		if n < params {
			to = d.unit.cellIn(c.Function, paramCell, int64(n), 0)
		}
		d.flow(arg, to)
	}
}
