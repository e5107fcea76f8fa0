package project

import (
	"strconv"
	"strings"

	"fgo/passes/internal/place"
	"fgo/passes/internal/scan"
)

// writer prints one function in llir's dialect. Names are a letter and a
// position: %v for instructions, %a for parameters, %b for blocks, @g for the
// module's globals and @p for places.
type writer struct {
	strings.Builder
	*slice
	global  *scan.Global
	origins []int32 // for each printed instruction, its index in Func.Insts

	places    []place.Place
	placeAt   map[place.Place]int
	mentioned []int32
	declared  map[int32]bool
}

func newWriter(g *scan.Global, s *slice) *writer {
	return &writer{slice: s, global: g, placeAt: map[place.Place]int{}, declared: map[int32]bool{}}
}

func (w *writer) put(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (w *writer) name(prefix string, n int) { w.put(prefix, strconv.Itoa(n)) }

func typeName(t *scan.Type) string {
	switch t.Kind {
	case scan.VoidType, scan.IntType:
		return t.Name
	case scan.PointerType:
		return "i8*"
	}
	return "{}"
}

func (w *writer) function() string {
	w.put("define ", typeName(w.global.Type.Elem), " @f(")
	for i, t := range w.global.Type.Fields {
		w.separate(i)
		w.put(typeName(t))
		w.name(" %a", i)
	}
	w.put("){\n")
	for i, b := range w.f.Blocks {
		w.name("b", i)
		w.put(":\n")
		for j := b.First; j < b.End; j++ {
			if w.insts[j]&kept != 0 {
				w.instruction(j)
			}
		}
	}
	w.put("}\n")
	for _, g := range w.mentioned {
		w.name("declare void @g", int(g))
		w.put("()\n")
	}
	for i := range w.places {
		w.name("@p", i)
		w.put("=external global i8*\n")
	}
	return w.String()
}

func (w *writer) separate(i int) {
	if i > 0 {
		w.put(",")
	}
}

// value prints v without its type.
func (w *writer) value(v scan.Value) {
	if v.Type.Kind == scan.PointerType && !w.mayBeCode(v) {
		w.put("null")
	} else {
		w.definition(v)
	}
}

func (w *writer) definition(v scan.Value) {
	t := v.Type
	switch v = place.Strip(w.f, v); {
	case !isScalar(t) || v.Type.Kind != t.Kind:
		w.put("undef")
	case v.Kind == scan.InstValue && w.insts[v.Index]&kept != 0 && w.f.Def(v).Op != scan.CallBr:
		w.name("%v", int(v.Index))
	case v.Kind == scan.ParamValue:
		w.name("%a", int(v.Index))
	case v.Kind == scan.IntValue && t.Kind == scan.IntType:
		w.put(v.Text)
	case v.Kind == scan.GlobalValue && t.Kind == scan.PointerType:
		if !w.declared[v.Index] {
			w.declared[v.Index], w.mentioned = true, append(w.mentioned, v.Index)
		}
		w.name("@g", int(v.Index))
	default:
		w.put("undef")
	}
}

func (w *writer) operand(v scan.Value) {
	w.put(typeName(v.Type), " ")
	w.value(v)
}

func (w *writer) label(before string, block int32) { w.name(before+"label %b", int(block)) }

// address prints the address of a load or a store of type t.
func (w *writer) address(in *scan.Inst, t *scan.Type, element int) {
	w.put(",", typeName(t), "* ")
	if v := in.Args[len(in.Args)-1]; w.isLocal(v) && w.insts[v.Index]&kept != 0 {
		w.name("%v", int(v.Index))
		return
	}
	p := w.module.Finder.Of(w.global, in, element)
	n, ok := w.placeAt[p]
	if !ok {
		n = len(w.places)
		w.placeAt[p], w.places = n, append(w.places, p)
	}
	w.name("@p", n)
}

var binaryNames = map[scan.Op]string{scan.Add: "add ", scan.And: "and ", scan.Or: "or ", scan.Xor: "xor ", scan.ICmp: "icmp "}

func (w *writer) instruction(i int32) {
	in := &w.f.Insts[i]
	if in.Op == scan.Store {
		w.store(i, in)
		return
	}
	w.origins = append(w.origins, i)
	if in.Op == scan.Select || in.Type != nil && in.Type.Kind != scan.VoidType && in.Op != scan.CallBr {
		w.name("%v", int(i))
		w.put("=")
	}
	switch in.Op {
	case scan.Alloca:
		w.put("alloca ", typeName(in.Over))
	case scan.Load:
		w.put("load ", typeName(in.Type))
		w.address(in, in.Type, 0)
	case scan.ZExt, scan.SExt:
		w.put(in.Word, " ")
		w.operand(in.Args[0])
		w.put(" to ", typeName(in.Type))
	case scan.Add, scan.And, scan.Or, scan.Xor, scan.ICmp:
		if w.put(binaryNames[in.Op]); in.Op == scan.ICmp {
			w.put(in.Word, " ")
		}
		w.operand(in.Args[0])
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
	w.put("\n")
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
		w.name(",%b", int(in.Blocks[i]))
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
		w.origins = append(w.origins, i)
		w.put("store ")
		w.operand(elem)
		w.address(in, elem.Type, n)
		w.put("\n")
	}
}

func (w *writer) control(in *scan.Inst) {
	switch in.Op {
	case scan.Call:
		w.call("call ", in)
	case scan.Invoke:
		w.call("invoke ", in)
		w.label("to ", in.Blocks[0])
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

// call prints a call with its arguments up to the last one that may be a function.
func (w *writer) call(word string, in *scan.Inst) {
	w.put(word, typeName(in.Type), " ")
	w.definition(in.Args[0])
	args := in.Args[1:]
	for len(args) > 0 && !w.mayBeCode(args[len(args)-1]) {
		args = args[:len(args)-1]
	}
	w.put("(")
	w.operands(args)
	w.put(")")
}
