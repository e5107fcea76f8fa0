// Package memloc describes where in memory a pointer or a number is kept, in terms that
// mean the same in every translation unit and at every optimisation level. It
// normalises an address, which clang spells in many ways, to a Location.
//
// A struct is known by its unqualified name, and a member by its byte offset in
// the innermost struct around it. Both come from a TBAA tag if there is one,
// else from the type of a getelementptr, a global or an alloca.
package memloc

import (
	"strings"

	"fgo/passes/internal/scan"
)

// Kind says how much is known about a location.
type Kind uint8

// The kinds.
const (
	Unknown   Kind = iota
	Field          // at Offset in the struct called Struct
	Anonymous      // at Offset in a struct that has no name
	Raw            // at Offset from a pointer to anything
	Variable       // Global is a pointer, an array of them, or a number
	Table          // in the constant Global, at Offset plus any multiple of Stride
	Virtual        // at Offset from the address point of a vtable
)

// Location is the description of a memory location. It is comparable.
type Location struct {
	Kind           Kind
	Struct         string
	Offset, Stride int64
	Global         int32 // of a Variable or a Table: its index among the module's globals
}

// InGlobal reports whether the location has a Global.
func (l Location) InGlobal() bool { return l.Kind == Variable || l.Kind == Table }

// PointerSize is the size of a pointer in bytes.
const PointerSize = 8

// Finder describes the locations of one module.
type Finder struct {
	module *scan.Module
	tags   map[scan.Node]tag
}

// NewFinder returns a finder for m.
func NewFinder(m *scan.Module) *Finder {
	return &Finder{module: m, tags: map[scan.Node]tag{}}
}

// address is a decomposed pointer: base + offset + any multiple of stride.
type address struct {
	base           scan.Value
	offset, stride int64
	// typed is the type of the last getelementptr that had an aggregate one, and
	// inner is the offset into it.
	typed *scan.Type
	inner int64
	// untyped is set if bytes or scalars were indexed by a variable after that.
	untyped bool
}

// maxSteps bounds a walk along operands, which unreachable code can make cyclic.
const maxSteps = 32

// StripCasts looks through bitcast and freeze.
func StripCasts(f *scan.Func, v scan.Value) scan.Value {
	for range maxSteps {
		def := f.Def(v)
		if def == nil || def.Op != scan.Copy {
			break
		}
		v = def.Args[0]
	}
	return v
}

func decompose(f *scan.Func, v scan.Value) address {
	var a address
	for range maxSteps {
		v = StripCasts(f, v)
		if def := f.Def(v); def != nil && def.Op == scan.GEP {
			a.step(def.Over, def.Args[1:])
			v = def.Args[0]
		} else if v.Kind == scan.Address {
			a.step(v.Over, v.Elems[1:])
			v = v.Elems[0]
		} else {
			break
		}
	}
	a.base = v
	return a
}

// step adds one getelementptr. Steps come in the reverse of their order of execution.
func (a *address) step(over *scan.Type, indices []scan.Value) {
	t, variable := over, false
	for i, index := range indices {
		n := index.Int()
		if i > 0 && t.Kind == scan.StructType && n >= 0 && n < int64(len(t.Fields)) {
			a.offset += t.Offset(int(n))
			t = t.Fields[n]
			continue
		}
		if i > 0 && t.Elem != nil {
			t = t.Elem
		}
		if a.offset += n * t.Size(); index.Kind != scan.IntValue {
			a.stride, variable = gcd(a.stride, t.Size()), true
		}
	}
	switch {
	case a.typed != nil || a.untyped:
	case over.Kind == scan.StructType || over.Kind == scan.ArrayType:
		a.typed, a.inner = over, a.offset
	default:
		a.untyped = variable
	}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Offset returns the pointer from which v is computed by casts and offsets, the
// constant part of those, and whether that is all of them.
func Offset(f *scan.Func, v scan.Value) (base scan.Value, offset int64, constant bool) {
	a := decompose(f, v)
	return a.base, a.offset, a.stride == 0
}

// AccessedType returns the type that a load reads or a store writes.
func AccessedType(access *scan.Inst) *scan.Type {
	if access.Op == scan.Store {
		return access.Args[0].Type
	}
	return access.Type
}

// IsIndexed reports whether a load or a store looks like one into a buffer: its address has
// a variable index, moves in a loop, or is that of a byte behind a plain pointer.
func IsIndexed(f *scan.Func, access *scan.Inst) bool {
	a, t := decompose(f, access.Args[len(access.Args)-1]), AccessedType(access)
	def, isByte := f.Def(a.base), t.Kind == scan.IntType && t.Len == 8
	switch {
	case a.stride != 0:
		return true
	case a.typed != nil:
		return false
	case def == nil:
		return isByte && a.base.Kind == scan.ParamValue
	}
	return def.Op == scan.Phi && t.Kind != scan.PointerType || isByte && (def.Op == scan.Load || def.IsCall())
}

// Of describes the location of the given element of what a load or a store in fn
// accesses. Only a vector has elements other than 0.
func (d *Finder) Of(fn *scan.Global, access *scan.Inst, element int) Location {
	f := fn.Func
	a := decompose(f, access.Args[len(access.Args)-1])
	a.offset += int64(element) * PointerSize
	a.inner += int64(element) * PointerSize

	outer, scalar := a.typed, scan.PointerType
	if t := AccessedType(access); t.Kind == scan.IntType {
		scalar = t.Kind
	}
	if def := f.Def(a.base); a.base.Kind == scan.GlobalValue {
		global := d.module.Globals[a.base.Index]
		switch {
		case global.Kind != scan.Variable:
			return Location{}
		case global.Constant && global.Init.Type != nil && global.Linkage != "weak":
			return Location{Kind: Table, Global: a.base.Index, Offset: a.offset, Stride: a.stride}
		case HoldsOnlyPointers(global), scalar == scan.IntType && declaredType(global).Kind == scalar:
			return Location{Kind: Variable, Global: a.base.Index}
		case outer == nil:
			outer, a.inner = global.Type, a.offset
		}
	} else if def != nil && def.Op == scan.Alloca && outer == nil {
		outer, a.inner = def.Over, a.offset
	} else if a.stride == 0 && d.isVTable(fn, def, a) {
		return Location{Kind: Virtual, Offset: a.offset}
	}

	var p Location
	if access.Op == scan.Load || access.Args[0].Type.Kind != scan.VectorType {
		p = d.tag(access.TBAA).member
	}
	if p.Kind != Field && outer != nil && !a.untyped {
		if typed := memberAt(outer, a.inner, scalar); typed.Kind == Field || p.Kind == Unknown {
			p = typed
		}
	} else if p.Kind == Unknown && a.stride == 0 {
		p = Location{Kind: Raw, Offset: a.offset}
	}
	return p
}

// isVTable reports whether def loads an object's vtable pointer. Unoptimised
// code has no TBAA tags, so there the pattern of a virtual call is matched: the
// loaded pointer is indexed as an array, and a call that follows passes the
// object as its first argument, or as its second after an sret.
func (d *Finder) isVTable(fn *scan.Global, def *scan.Inst, a address) bool {
	if def == nil || def.Op != scan.Load {
		return false
	}
	if def.TBAA != scan.NoNode {
		return d.tag(def.TBAA).vtable
	}
	f := fn.Func
	object := StripCasts(f, def.Args[0])
	if fn.Attrs&scan.OptNone == 0 || a.typed != nil || object.Kind != scan.InstValue {
		return false
	}
	const window = 4 // clang emits the vtable's load, the index and the slot's load just before the call
	for _, in := range f.Insts[a.base.Index:min(int(a.base.Index)+window, len(f.Insts))] {
		if !in.IsCall() {
			continue
		}
		for _, arg := range in.Args[1:min(len(in.Args), 3)] {
			if this := StripCasts(f, arg); arg.Data && this.Kind == object.Kind && this.Index == object.Index {
				return true
			}
		}
	}
	return false
}

// HoldsOnlyPointers reports whether a variable is a pointer or an array of pointers.
func HoldsOnlyPointers(g *scan.Global) bool {
	t := declaredType(g)
	for t.Kind == scan.ArrayType {
		t = t.Elem
	}
	return t.Kind == scan.PointerType
}

// declaredType returns a variable's type without what ASan appends.
func declaredType(g *scan.Global) *scan.Type {
	if t := g.Type; t.Kind == scan.StructType && t.Name == "" && len(t.Fields) == 2 && isRedZone(t.Fields[1]) {
		return t.Fields[0]
	}
	return g.Type
}

// isRedZone reports whether t looks like what ASan appends to a global.
func isRedZone(t *scan.Type) bool {
	const smallest = 16
	return t.Kind == scan.ArrayType && t.Elem.Size() == 1 && t.Len >= smallest
}

// memberAt describes the pointer or the number at an offset in an array of t.
func memberAt(t *scan.Type, offset int64, scalar scan.TypeKind) Location {
	var p Location
	for range maxSteps {
		if size := t.Size(); size > 0 {
			offset = (offset%size + size) % size
		}
		switch {
		case t.Kind == scalar && offset == 0:
			return p
		case t.Kind == scan.ArrayType:
			p, t = Location{}, t.Elem
		case t.Kind == scan.StructType && len(t.Fields) > 0 && !strings.HasPrefix(t.Name, "union."):
			i := len(t.Fields) - 1
			for i > 0 && t.Offset(i) > offset {
				i--
			}
			p = member(t, offset)
			offset, t = offset-t.Offset(i), t.Fields[i]
		default:
			return Location{}
		}
	}
	return Location{}
}

// member describes a direct member of t. Clang uses a literal struct type in
// place of the real one for padded initialisers and for arguments in registers.
func member(t *scan.Type, offset int64) Location {
	if t.Name == "" {
		return Location{Kind: Raw, Offset: offset}
	}
	_, name, _ := strings.Cut(t.Name, ".") // struct.name.12, class.ns::name.base
	name, _, _ = strings.Cut(unqualified(name), ".")
	if name == "anon" {
		name = ""
	}
	return field(name, offset)
}

func field(name string, offset int64) Location {
	if name == "" {
		return Location{Kind: Anonymous, Offset: offset}
	}
	return Location{Kind: Field, Struct: name, Offset: offset}
}

// unqualified returns the last part of a C++ name, without template arguments.
func unqualified(name string) string {
	if i := strings.LastIndex(name, "::"); i >= 0 {
		name = name[i+2:]
	}
	if i := strings.IndexAny(name, "<["); i >= 0 {
		name = name[:i]
	}
	return name
}
