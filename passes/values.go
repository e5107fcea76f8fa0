package passes

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"
)

// indexLocalStores notes what is stored in each local variable.
func indexLocalStores(_ *unit, f *function) {
	f.stored = map[value.Value][]value.Value{}
	for _, b := range f.Blocks {
		for _, in := range b.Insts {
			if store, ok := in.(*ir.InstStore); ok && isAlloca(store.Dst) {
				f.stored[store.Dst] = append(f.stored[store.Dst], store.Src)
			}
		}
	}
}

func isAlloca(v value.Value) bool {
	_, ok := v.(*ir.InstAlloca)
	return ok
}

// variableOf returns the local variable that v was loaded from, or else v.
func variableOf(v value.Value) value.Value {
	if load, ok := v.(*ir.InstLoad); ok && isAlloca(load.Src) {
		return load.Src
	}
	return v
}

// incoming returns the values that a merge may yield. A merge is a phi, a
// select or a load from a local variable.
func (f *function) incoming(v value.Value) []value.Value {
	switch v := variableOf(v).(type) {
	case *ir.InstAlloca:
		return f.stored[v]
	case *ir.InstSelect:
		return []value.Value{v.ValueTrue, v.ValueFalse}
	case *ir.InstPhi:
		values := make([]value.Value, len(v.Incs))
		for i, inc := range v.Incs {
			values[i] = inc.X
		}
		return values
	}
	return nil
}

// eachPassedValue visits the operands that an instruction stores, yields,
// returns or passes as arguments. Any address that is taken is among them.
func eachPassedValue(in value.User, visit func(value.Value)) {
	var args []value.Value
	switch in := in.(type) {
	case *ir.InstCall:
		args = in.Args
	case *ir.TermInvoke:
		args = in.Args
	case *ir.InstStore:
		visit(in.Src)
	case *ir.InstSelect:
		visit(in.ValueTrue)
		visit(in.ValueFalse)
	case *ir.InstPhi:
		for _, inc := range in.Incs {
			visit(inc.X)
		}
	case *ir.TermRet:
		if in.X != nil {
			visit(in.X)
		}
	}
	for _, arg := range args {
		visit(arg)
	}
}

// bitsOf returns the size of an integer, and 0 for any other value.
func bitsOf(v value.Value) uint64 {
	if t, ok := v.Type().(*types.IntType); ok {
		return t.BitSize
	}
	return 0
}

// isVariable reports whether v is computed at run time. So is undef, which
// stands for a value whose definition the projection leaves out.
func isVariable(v value.Value) bool {
	_, isConstant := v.(constant.Constant)
	_, leftOut := v.(*constant.Undef)
	return !isConstant || leftOut
}

// numberOf returns the value of an integer constant or of the null pointer.
func numberOf(v value.Value) (n uint64, known bool) {
	switch v := v.(type) {
	case *constant.Int:
		return uint64(v.X.Int64()), true
	case *constant.ZeroInitializer:
		return 0, true
	}
	return 0, false
}

// isLoopCounter reports whether v only ever starts at a constant and steps by
// a constant, so that no input can be made to match it.
func (f *function) isLoopCounter(v value.Value) bool {
	switch in := v.(type) {
	case *ir.InstZExt:
		v = in.From
	case *ir.InstSExt:
		v = in.From
	}
	if add, ok := v.(*ir.InstAdd); ok {
		v = add.X
	}
	counter := variableOf(v)
	steps := false
	for _, incoming := range f.incoming(v) {
		if add, ok := incoming.(*ir.InstAdd); ok && variableOf(add.X) == counter {
			steps = true
		} else if _, ok := incoming.(*constant.Int); !ok {
			return false
		}
	}
	return steps
}
