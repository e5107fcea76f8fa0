package passes

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/scan"
)

// call is a call or an invoke in the projection.
type call struct {
	origin *scan.Inst
	block  int32
	callee value.Value
	args   []value.Value // up to the last one that may be a function
}

// callAt returns the call that instruction i is, if it is one of the program's.
func (u *unit) callAt(f *function, i int32) (c call, ok bool) {
	switch in := f.Kept[i].(type) {
	case *ir.InstCall:
		c.callee, c.args = in.Callee, in.Args
	case *ir.TermInvoke:
		c.callee, c.args = in.Invokee, in.Args
	default:
		return c, false
	}
	c.origin, c.block = &f.Source.Insts[i], f.blockOf[i]
	return c, c.block != noBlock && u.isProgramCall(c.origin)
}

// inOrder yields the indices of the instructions, block by block in order of execution.
func (f *function) inOrder(yield func(int32) bool) {
	for _, b := range f.order {
		for i := f.Source.Blocks[b].First; i < f.Source.Blocks[b].End; i++ {
			if !yield(i) {
				return
			}
		}
	}
}

// listCalls gives each block its calls.
func listCalls(u *unit, f *function) {
	for i := range f.inOrder {
		c, ok := u.callAt(f, i)
		if !ok {
			continue
		}
		attrs := u.callAttrs(c.origin)
		out := summary.Call{
			Sig:      signatureOf(c.origin.Over),
			NoReturn: attrs&scan.NoReturn != 0, NoUnwind: attrs&scan.NoUnwind != 0,
		}
		if g := u.Global(c.callee); g != nil && g.IsCode() {
			out.Callee = symbolOf(g)
			if g.Name == builtinLongjmp {
				out.Callee.Name = "longjmp"
			}
		} else {
			out.SourceType = u.calledSourceType(c.origin)
		}
		var passed symbolSet
		for _, arg := range c.args {
			u.addChoices(&passed, f, arg, maxChoiceDepth)
		}
		out.Passes = passed.list
		f.summary.Blocks[c.block].Calls = append(f.summary.Blocks[c.block].Calls, out)
	}
}

// maxChoiceDepth covers a callback that is picked by ?: and kept in a variable.
// One from further away is still among the function's taken addresses.
const maxChoiceDepth = 2

// addChoices adds the functions that v plainly may be.
func (u *unit) addChoices(set *symbolSet, f *function, v value.Value, depth int) {
	if g := u.Global(v); g != nil {
		set.add(g)
	} else if depth > 0 && types.IsPointer(v.Type()) {
		for _, choice := range f.choices(v) {
			u.addChoices(set, f, choice, depth-1)
		}
	}
}
