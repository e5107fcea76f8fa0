package passes

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/place"
	"fgo/passes/internal/project"
	"fgo/passes/internal/scan"
)

// flowFinder follows function pointers through one function.
//
// It ignores the order of statements and does not tell objects of one type
// apart. An address that goes where no cell describes flows to UnknownCell, and
// a pointer read from such a place flows from it. What it misses is a pointer
// that memcpy or an integer carries from a struct of one type into another.
type flowFinder struct {
	*function
	unit   *unit
	flows  *flowSet
	merged map[value.Value]bool // the values whose cell has its inflows
}

// listFlows records how function addresses move in a function's code, and where
// each indirect call gets its pointer.
func listFlows(u *unit, f *function) {
	d := &flowFinder{function: f, unit: u, flows: newFlowSet(&f.summary.Flows), merged: map[value.Value]bool{}}
	calls := make([]int, len(f.summary.Blocks))
	for i := range f.inOrder {
		d.escapes(&f.Source.Insts[i])
		if c, ok := u.callAt(f, i); ok {
			d.call(c, &f.summary.Blocks[c.block].Calls[calls[c.block]])
			calls[c.block]++
		} else if ret, ok := f.Kept[i].(*ir.TermRet); ok && ret.X != nil {
			d.flow(ret.X, u.cellIn(f.Global, resultCell, 0, 0))
		}
	}
	for _, b := range f.Blocks {
		for _, in := range b.Insts {
			if store, ok := in.(*ir.InstStore); ok {
				d.store(store)
			}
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
	if _, null := v.(*constant.Null); null || !types.IsPointer(v.Type()) {
		return source{}, false
	}
	u := d.unit
	switch v := v.(type) {
	case *ir.Func:
		g := u.Global(v)
		return source{function: g}, g.IsCode()
	case *ir.Param:
		cell := u.cellIn(d.Global, paramCell, int64(project.Index(v)), 0)
		d.flows.add(source{cell: u.cellIn(d.Global, unseenCell, 0, 0)}, cell)
		return source{cell: cell}, true
	case *ir.InstCall:
		return d.resultOf(v.Callee)
	case *ir.TermInvoke:
		return d.resultOf(v.Invokee)
	case *ir.InstLoad:
		if variableOf(v) == v {
			return source{cell: d.read(u.Place(v.Src))}, true
		}
		return d.merge(v), true
	case *ir.InstPhi, *ir.InstSelect:
		return d.merge(v), true
	}
	return unknownSource, true
}

// merge returns a cell that holds every choice of v.
func (d *flowFinder) merge(v value.Value) source {
	key := variableOf(v)
	cell := d.unit.cellIn(d.Global, valueCell, int64(project.Index(key)), 0)
	if !d.merged[key] {
		d.merged[key] = true
		for _, choice := range d.choices(v) {
			d.flow(choice, cell)
		}
	}
	return source{cell: cell}
}

func (d *flowFinder) resultOf(callee value.Value) (source, bool) {
	g := d.unit.Global(callee)
	switch {
	case g == nil || g.Kind == scan.IFunc || !isProgramCode(g) || returnsForeignCode(g.Name):
		return unknownSource, true
	case isHarmless(g) || hasAnyPrefix(g.Name, "_Znw", "_Zna"):
		return source{}, false // memory, or text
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

func (d *flowFinder) read(p place.Place) summary.Cell {
	switch p.Kind {
	case place.Field, place.Anonymous:
		return d.flows.readMember(p)
	case place.Variable:
		return d.unit.cellIn(p.Global, variableCell, 0, 0)
	case place.Table:
		return d.unit.tableColumn(p)
	case place.Virtual:
		return cellOf(virtualCell, "", p.Offset)
	}
	return summary.UnknownCell
}

func (d *flowFinder) store(store *ir.InstStore) {
	if _, local := store.Dst.(*ir.InstAlloca); local {
		return
	}
	from, ok := d.sourceOf(store.Src)
	if !ok {
		return
	}
	p := d.unit.Place(store.Dst)
	d.flows.writeMember(from, p)
	switch p.Kind {
	case place.Variable:
		d.flows.add(from, d.unit.cellIn(p.Global, variableCell, 0, 0))
	case place.Unknown, place.Raw: // a raw offset may be into an outer struct, or from a member's address
		d.flows.add(from, summary.UnknownCell)
	}
}

func (d *flowFinder) call(c call, out *summary.Call) {
	callee := d.unit.Global(c.callee)
	if out.Callee.Name == "" {
		callee = nil
		from, _ := d.sourceOf(c.callee)
		out.Via = from.cell
	} else if isHarmless(callee) {
		return
	}
	for n, arg := range c.args {
		to := summary.UnknownCell
		if callee != nil && n < len(callee.Type.Fields) {
			to = d.unit.cellIn(callee, paramCell, int64(n), 0)
		}
		d.flow(arg, to)
	}
}

// escapes records what follows from the function addresses that an instruction uses.
func (d *flowFinder) escapes(in *scan.Inst) {
	u := d.unit
	for _, v := range u.addressUses(in) {
		followed := u.isFollowed(in, v)
		v.EachGlobal(func(index int32) {
			if g := u.Source.Globals[index]; g.IsCode() && isProgramCode(g) {
				u.noteTaken(d.flows, g)
				if !followed {
					d.flows.add(source{function: g}, summary.UnknownCell)
				}
			}
		})
	}
}

// isFollowed reports whether the projection shows where an operand goes.
func (u *unit) isFollowed(in *scan.Inst, v scan.Value) bool {
	if v.Kind != scan.GlobalValue {
		return in.Op == scan.Store && v.Type.Kind == scan.VectorType && v.Type.Elem.Kind == scan.PointerType
	}
	switch in.Op {
	case scan.Store, scan.Copy, scan.Select, scan.Phi, scan.Ret:
		return true
	}
	return u.isProgramCall(in)
}
