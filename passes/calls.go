package passes

import (
	"github.com/llir/llvm/ir/enum"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/model"
	"fgo/passes/internal/symbol"
)

// callIndex is the position of a call in a function's summary.
type callIndex struct{ block, index int32 }

// listCalls gives each block its calls.
func listCalls(_ *unit, f *function) {
	f.calls = map[value.User]callIndex{}
	for in := range f.inOrder {
		c, ok := model.AsCall(in.IR)
		block := f.blockOf[in.Index]
		if !ok || block == noBlock || !isProgramCall(&c) {
			continue
		}
		out := summary.Call{Sig: signatureOf(c.Sig), NoReturn: c.Has(enum.FuncAttrNoReturn), NoUnwind: c.Has(enum.FuncAttrNoUnwind)}
		if c.Function == nil {
			out.SourceType = c.TypeHash()
		} else if out.Callee = symbolOf(c.Function); out.Callee.Name == symbol.BuiltinLongjmp {
			out.Callee.Name = "longjmp"
		}
		var passed symbolSet
		for _, arg := range c.Args {
			f.addCallbacks(&passed, arg, maxCallbackDepth)
		}
		out.Passes = passed.list
		calls := &f.summary.Blocks[block].Calls
		f.calls[in.IR], *calls = callIndex{block, int32(len(*calls))}, append(*calls, out)
	}
}

// maxCallbackDepth covers a callback that is picked by ?: and kept in a variable.
// One from further away is still among the function's taken addresses.
const maxCallbackDepth = 2

// addCallbacks adds the functions that v is, directly or through up to depth merges.
func (f *function) addCallbacks(set *symbolSet, v value.Value, depth int) {
	if g := model.AsFunction(v); g != nil {
		set.add(g)
	} else if depth > 0 && types.IsPointer(v.Type()) {
		for _, incoming := range f.incoming(v) {
			f.addCallbacks(set, incoming, depth-1)
		}
	}
}
