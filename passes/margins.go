package passes

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/passes/internal/model"
	"fgo/rt"
)

// margin is something that can go wrong by degrees. Its two arguments are what
// the kind's comment in package rt says.
type margin struct {
	kind rt.CompareKind
	size uint8 // of an integer operand, in bytes
	args []argument
}

// rangeArguments names a library function's buffer by its position from 1, and then the
// length or the string that is copied there.
type rangeArguments struct {
	kind           rt.CompareKind
	buffer, extent int
}

var bufferFunctions = func() map[string][]rangeArguments {
	table := map[string][]rangeArguments{}
	add := func(ranges []rangeArguments, names ...string) {
		for _, name := range names {
			table[name] = ranges
		}
	}
	first, second := rangeArguments{rt.MarginRange, 1, 3}, rangeArguments{rt.MarginRange, 2, 3}
	add([]rangeArguments{first, second}, "__asan_memcpy", "__asan_memmove", "memcpy", "memmove", "__memcpy_chk", "__memmove_chk", "memcmp", "bcmp")
	add([]rangeArguments{first}, "__asan_memset", "memset", "strncpy", "memchr")
	add([]rangeArguments{second}, "read")
	add([]rangeArguments{{rt.MarginCopy, 1, 2}}, "strcpy", "stpcpy", "__strcpy_chk")
	add([]rangeArguments{{rt.MarginAppend, 1, 2}}, "strcat", "__strcat_chk")
	add([]rangeArguments{{rt.MarginCopy, 1, 1}}, "strlen")
	return table
}()

func isBufferFunction(name string) bool { return bufferFunctions[name] != nil }

// probeMargins gives a probe to each indexed access, buffer, divisor and shift, which
// tells the runtime enough to work out how near that came to going wrong.
func probeMargins(u *unit, f *function) {
	if f.summary.NoProbes {
		return
	}
	sites := make([]int, len(f.starts)) // by block
	for in := range f.inOrder {
		block := f.blockOf[in.Index]
		if block == noBlock || in.IR == nil {
			continue
		}
		for _, m := range marginsOf(in, u.seesBounds) {
			if site := sites[block]; site < rt.MaxSites {
				info := argument{constant: int64(int32(rt.CompareInfo(m.kind, m.size, rt.MarginSite|site)))}
				u.insertGuardedCall(f, in, rt.ActMargin, rt.CompareSymbol, append(m.args, info)...)
				sites[block] += 2 // a range has a lower bound too
			}
		}
	}
}

func marginsOf(in *model.Inst, seesBounds bool) []margin {
	access := func(operand int, t types.Type) []margin {
		if args, ok := operandsOf(in, operand); ok && in.Indexed {
			return []margin{{kind: rt.MarginRange, args: append(args, argument{constant: sizeOf(t)})}}
		}
		return nil
	}
	right := func(kind rt.CompareKind, v value.Value) []margin {
		if args, ok := operandsOf(in, 1); ok && isVariable(v) {
			return []margin{{kind, uint8(bitsOf(v) / 8), append(args, argument{})}}
		}
		return nil
	}
	switch inst := in.IR.(type) {
	case *ir.InstLoad:
		return access(0, inst.ElemType)
	case *ir.InstStore:
		return access(1, inst.Src.Type())
	case *ir.InstUDiv, *ir.InstSDiv, *ir.InstURem, *ir.InstSRem:
		return right(rt.MarginDivisor, *inst.Operands()[1])
	case *ir.InstShl, *ir.InstLShr, *ir.InstAShr:
		return right(rt.MarginShift, *inst.Operands()[1])
	}
	if !seesBounds {
		return nil
	}
	return bufferMargins(in)
}

// bufferMargins describes the buffers of a call to one of bufferFunctions. The program may
// have a function of its own by such a name, so the arguments' types must fit.
func bufferMargins(in *model.Inst) (margins []margin) {
	call, _ := model.AsCall(in.IR)
	for _, r := range bufferFunctions[model.CalleeName(in.IR)] {
		if max(r.buffer, r.extent) > len(call.Args) || !types.IsPointer(call.Args[r.buffer-1].Type()) {
			continue
		}
		extent := call.Args[r.extent-1]
		if args, ok := operandsOf(in, r.buffer, r.extent); ok && (r.kind == rt.MarginRange && bitsOf(extent) == 64 || r.kind != rt.MarginRange && types.IsPointer(extent.Type())) {
			margins = append(margins, margin{kind: r.kind, args: args})
		}
	}
	return margins
}

// sizeOf returns the bytes of one of the projection's types.
func sizeOf(t types.Type) int64 {
	switch t := t.(type) {
	case *types.IntType:
		return int64(t.BitSize+7) / 8
	case *types.ArrayType:
		return int64(t.Len)
	}
	if t.Equal(types.Float) {
		return 4
	}
	return 8
}
