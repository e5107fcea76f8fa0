package passes

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/value"
)

// indexValues notes what is stored in each local variable, and which values
// alone decide a branch of their own block.
func indexValues(_ *unit, f *function) {
	f.stored, f.branchOn = map[value.Value][]value.Value{}, map[value.Value]*ir.TermCondBr{}
	for i, in := range f.Kept {
		switch in := in.(type) {
		case *ir.InstStore:
			if _, local := in.Dst.(*ir.InstAlloca); local {
				f.stored[in.Dst] = append(f.stored[in.Dst], in.Src)
			}
		case *ir.TermCondBr:
			if cond := f.Source.Insts[i].Args[0]; f.Source.Def(cond) != nil && f.blockOf[cond.Index] == f.blockOf[i] {
				f.branchOn[in.Cond] = in
			}
		}
	}
}

// variableOf returns the local variable that v was loaded from, or else v.
func variableOf(v value.Value) value.Value {
	if load, ok := v.(*ir.InstLoad); ok {
		if _, local := load.Src.(*ir.InstAlloca); local {
			return load.Src
		}
	}
	return v
}

// choices returns the values that a phi, a select or a local variable may have.
func (f *function) choices(v value.Value) []value.Value {
	switch v := variableOf(v).(type) {
	case *ir.InstAlloca:
		return f.stored[v]
	case *ir.InstSelect:
		return []value.Value{v.ValueTrue, v.ValueFalse}
	case *ir.InstPhi:
		values := make([]value.Value, len(v.Incs))
		for i, incoming := range v.Incs {
			values[i] = incoming.X
		}
		return values
	}
	return nil
}
