package project

import (
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/scan"
)

// writer prints the body of one function. Parameters, basic blocks and results
// get no names: LLVM's syntax then numbers them in order, and llir has less to read.
type writer struct {
	printer
	*slice
	mapped   *Func
	instIDs  []int32 // the number of each instruction's result, or 0 if the projection has none
	blockIDs []int32
	castIDs  []int32 // the numbers of the callees' bitcasts, for the calls still to be printed
}

// bytesPerValue is a guess at the length of a projection, which saves copying it as it grows.
const bytesPerValue = 40

// function projects the definition of a function.
func (p *projector) function(index int32) *Func {
	p.globals[index].used = true
	g := p.src.Globals[index]
	w := &writer{slice: p.sliceOf(g), mapped: p.sourceMap(index)}
	w.numberValues()
	w.Grow(bytesPerValue * len(w.mapped.Indices))
	w.header(index, g)
	headerEnd := w.Len()
	w.put("{\n")
	escapes := w.escapes
	for _, block := range w.f.Blocks {
		for i := block.First; i < block.End; i++ {
			for ; len(escapes) > 0 && escapes[0].inst == i; escapes = escapes[1:] {
				w.put("call void @", Escape, "(i8* ")
				w.use(escapes[0].global)
				w.put(")")
				w.endLine(NoOrigin)
			}
			if w.insts[i]&kept != 0 {
				w.mapped.Origins[i].Passed = w.insts[i]&passed != 0
				w.instruction(i)
			}
		}
	}
	w.put("}\n")
	w.mapped.header, w.mapped.body = w.String()[:headerEnd], w.String()[headerEnd:]
	return w.mapped
}

// numberValues works out the numbers that llir will give the local values.
func (w *writer) numberValues() {
	next := func(index int32) int32 {
		w.mapped.Indices = append(w.mapped.Indices, index)
		return int32(len(w.mapped.Indices) - 1)
	}
	for i := range w.params {
		next(int32(i))
	}
	w.instIDs, w.blockIDs = make([]int32, len(w.f.Insts)), make([]int32, len(w.f.Blocks))
	for b, block := range w.f.Blocks {
		w.blockIDs[b] = next(int32(b))
		for i := block.First; i < block.End; i++ {
			if w.insts[i]&kept == 0 || w.mapped.Origins[i].Kind == CoverageCall {
				continue
			}
			in := &w.f.Insts[i]
			if w.needsCast(in) {
				w.castIDs = append(w.castIDs, next(i))
			}
			if in.Op == scan.LandingPad || in.Type != nil && in.Type.Kind != scan.VoidType && in.Op != scan.CallBr {
				w.instIDs[i] = next(i)
			}
		}
	}
}

func (w *writer) endLine(origin int32) {
	w.put("\n")
	w.mapped.OriginOf = append(w.mapped.OriginOf, origin)
}

// use prints a global's name, and sees that it is declared.
func (w *writer) use(global int32) {
	w.globals[global].used = true
	w.global(global)
}

// value prints v without its type.
func (w *writer) value(v scan.Value) {
	if isNull(v) {
		w.put("zeroinitializer")
	} else if v.Type.Kind == scan.PointerType && !w.mayBeCode(v) {
		w.put("null")
	} else {
		w.definition(v)
	}
}

// definition prints v even if it is known to point to data.
func (w *writer) definition(v scan.Value) {
	t, isConstant := v.Type, v.Kind != scan.InstValue && v.Kind != scan.ParamValue
	v = memloc.StripCasts(w.f, v)
	switch fits := isScalar(t) && v.Type.Kind == t.Kind; {
	case fits && v.Kind == scan.InstValue && w.instIDs[v.Index] != 0:
		w.number("%", int(w.instIDs[v.Index]))
	case fits && v.Kind == scan.ParamValue:
		w.number("%", int(v.Index))
	case fits && t.Kind == scan.PointerType && w.isFunction(v):
		w.use(v.Index)
	case !isConstant:
		w.put("undef")
	case v.Kind == scan.IntValue && t.Kind == scan.IntType:
		w.put(v.Text)
	default:
		w.put("poison")
	}
}

func (w *writer) operand(v scan.Value) {
	w.put(typeName(v.Type), " ")
	w.value(v)
}

func (w *writer) label(before string, block int32) {
	w.put(before)
	w.number("label %", int(w.blockIDs[block]))
}

// address prints the address of a load or a store of type t.
func (w *writer) address(in *scan.Inst, t *scan.Type, element int) {
	w.put(",", typeName(t), "* ")
	if v := in.Args[len(in.Args)-1]; w.isLocal(v) && w.insts[v.Index]&kept != 0 {
		w.number("%", int(w.instIDs[v.Index]))
		return
	}
	loc := w.finder.Of(w.fn, in, element)
	n, ok := w.location[loc]
	if !ok {
		n = len(w.out.Locations)
		w.location[loc], w.out.Locations = n, append(w.out.Locations, loc)
		if loc.InGlobal() {
			w.globals[loc.Global].used = true
		}
	}
	w.number("@"+LocationPrefix, n)
}

func (w *writer) instruction(i int32) {
	in := &w.f.Insts[i]
	switch {
	case in.Op == scan.Store:
		w.store(i, in)
		return
	case w.mapped.Origins[i].Kind == CoverageCall && in.Op == scan.Invoke: // it cannot unwind
		w.label("br ", in.Blocks[0])
		w.endLine(i)
		return
	case w.needsCast(in):
		w.castCallee(in)
	}
	switch in.Op {
	case scan.LandingPad:
		w.put("landingpad {} cleanup")
	case scan.Alloca:
		w.put("alloca ", typeName(in.Over))
	case scan.Load:
		w.put("load ", typeName(in.Type))
		w.address(in, in.Type, 0)
	case scan.ZExt, scan.SExt, scan.Trunc:
		w.put(in.Word, " ")
		w.operand(in.Args[0])
		w.put(" to ", typeName(in.Type))
	case scan.Add, scan.And, scan.Or, scan.Xor, scan.Divide, scan.Shift, scan.ICmp:
		if in.Op == scan.ICmp {
			w.put("icmp ")
		}
		w.put(in.Word, " ", typeName(in.Args[0].Type), " ")
		w.definition(in.Args[0])
		w.put(",")
		w.value(in.Args[1])
	case scan.Select:
		w.put("select ")
		w.operands(in.Args)
	case scan.Phi:
		w.phi(in)
	default:
		w.control(in)
	}
	w.endLine(i)
}

func (w *writer) operands(args []scan.Value) {
	for i, arg := range args {
		w.separate(i)
		w.operand(arg)
	}
}

func (w *writer) phi(in *scan.Inst) {
	w.put("phi ", typeName(in.Type))
	for i, arg := range in.Args {
		w.separate(i)
		w.put("[")
		w.value(arg)
		w.number(",%", int(w.blockIDs[in.Blocks[i]]))
		w.put("]")
	}
}

// store prints a store, or one for each element of a vector of pointers.
func (w *writer) store(i int32, in *scan.Inst) {
	elems := in.Args[:1]
	if v := in.Args[0]; isPointerVector(v.Type) && v.Kind == scan.Aggregate {
		elems = v.Elems
	} else if isPointerVector(v.Type) {
		elems = nil
		for range v.Type.Len {
			elems = append(elems, scan.Value{Type: v.Type.Elem})
		}
	}
	for n, elem := range elems {
		w.put("store ")
		w.operand(elem)
		w.address(in, elem.Type, n)
		w.endLine(i)
	}
}

func (w *writer) control(in *scan.Inst) {
	switch in.Op {
	case scan.Call:
		w.call("call ", in)
	case scan.Invoke:
		w.call("invoke ", in)
		w.label(" to ", in.Blocks[0])
		w.label(" unwind ", in.Blocks[1])
	case scan.Br:
		if w.put("br "); len(in.Args) == 0 {
			w.label("", in.Blocks[0])
			return
		}
		w.operand(in.Args[0])
		w.label(",", in.Blocks[0])
		w.label(",", in.Blocks[1])
	case scan.Switch:
		w.put("switch ")
		w.operand(in.Args[0])
		w.label(",", in.Blocks[0])
		w.put("[")
		for i, arg := range in.Args[1:] {
			w.put(" ")
			w.operand(arg)
			w.label(",", in.Blocks[i+1])
		}
		w.put("]")
	case scan.CallBr, scan.IndirectBr:
		w.put("indirectbr i8* undef,[")
		for i, block := range in.Blocks {
			w.separate(i)
			w.label("", block)
		}
		w.put("]")
	case scan.Ret:
		if w.put("ret "); len(in.Args) == 0 {
			w.put("void")
		}
		w.operands(in.Args)
	case scan.Resume:
		w.put("resume {} undef")
	default:
		w.put("unreachable")
	}
}
