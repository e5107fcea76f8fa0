package project

import (
	"strings"

	"fgo/passes/internal/memloc"
	"fgo/passes/internal/normalise"
	"fgo/passes/internal/scan"
)

// facts are what is known about an instruction's result or a parameter.
type facts uint8

const (
	kept     facts = 1 << iota // it is projected
	data                       // the code reads or writes through it
	called                     // the code calls it
	passed                     // it is a truth value that a call is given
	captured                   // it has a use other than as the address of a load or a store
)

// slice is a backward slice of a function: the instructions that the projection
// keeps for their own sake (the roots), and the definitions that these depend on.
type slice struct {
	*projector
	fn      *scan.Global
	f       *scan.Func
	insts   []facts
	params  []facts
	stores  map[int32][]int32 // by alloca
	escapes []escape          // in the order of the instructions
	work    []int32
}

func (p *projector) sliceOf(g *scan.Global) *slice {
	s := &slice{
		projector: p, fn: g, f: g.Func, stores: map[int32][]int32{},
		insts: make([]facts, len(g.Func.Insts)), params: make([]facts, len(g.Type.Fields)),
	}
	for i := range s.f.Insts {
		s.noteUses(int32(i))
	}
	// What holds for a value loaded from a local variable holds for the variable.
	for i := range s.f.Insts {
		if in := &s.f.Insts[i]; in.Op == scan.Load && s.isLocal(in.Args[0]) {
			s.note(in.Args[0], s.insts[i]&(data|called))
		}
	}
	for i := range s.f.Insts {
		if in := &s.f.Insts[i]; s.isRoot(in) || s.isRequested(s.f, in) || (in.Op == scan.Store || in.Op == scan.Load) && s.accessesState(in) {
			s.keep(int32(i))
		}
		s.keepAddressUses(int32(i))
		s.keepPassedConditions(&s.f.Insts[i])
	}
	for len(s.work) > 0 {
		last := len(s.work) - 1
		i := s.work[last]
		s.work = s.work[:last]
		s.keepOperands(i)
	}
	return s
}

func (s *slice) note(v scan.Value, more facts) {
	switch v.Kind {
	case scan.InstValue:
		s.insts[v.Index] |= more
	case scan.ParamValue:
		s.params[v.Index] |= more
	}
}

func (s *slice) noteUses(i int32) {
	in := &s.f.Insts[i]
	args := in.Args
	switch in.Op {
	case scan.Load, scan.Store:
		address := args[len(args)-1]
		args = args[:len(args)-1]
		def := s.f.Def(address)
		if def == nil || def.Op != scan.Alloca {
			s.note(memloc.StripCasts(s.f, address), data|captured)
		} else if in.Op == scan.Store {
			s.stores[address.Index] = append(s.stores[address.Index], i)
		}
	case scan.GEP:
		s.note(memloc.StripCasts(s.f, args[0]), data)
	case scan.Copy:
		return // the uses of its result count as uses of its operand
	case scan.Call, scan.Invoke:
		callee := memloc.StripCasts(s.f, args[0])
		if callee.Kind == scan.GlobalValue && strings.HasPrefix(s.src.Globals[callee.Index].Name, "llvm.lifetime.") {
			return
		}
		s.note(callee, called)
	}
	for _, arg := range args {
		s.note(memloc.StripCasts(s.f, arg), captured)
	}
}

// isLocal reports whether v is a scalar variable that only loads and stores touch.
func (s *slice) isLocal(v scan.Value) bool {
	def := s.f.Def(v)
	return def != nil && def.Op == scan.Alloca && s.insts[v.Index]&captured == 0 && isScalar(def.Over)
}

func isScalar(t *scan.Type) bool {
	return t != nil && (t.Kind == scan.IntType || t.Kind == scan.PointerType)
}

// mayBeCode reports whether v is a pointer that may be the address of a function.
func (s *slice) mayBeCode(v scan.Value) bool {
	if v.Type.Kind != scan.PointerType || v.Data {
		return false
	}
	switch v = memloc.StripCasts(s.f, v); v.Kind {
	case scan.GlobalValue:
		return s.src.Globals[v.Index].IsCode()
	case scan.ZeroValue, scan.Address:
		return false
	case scan.ParamValue:
		return s.params[v.Index]&(data|called) != data && !v.Type.IsDataPointer()
	case scan.InstValue:
		known, def := s.insts[v.Index], s.f.Def(v)
		if def.Op == scan.Load && s.isLocal(def.Args[0]) {
			known |= s.insts[def.Args[0].Index]
		}
		if known&called != 0 {
			return true
		}
		isData := known&data != 0 || v.Type.IsDataPointer() || def.Op == scan.GEP || def.Op == scan.Alloca ||
			def.Op == scan.Load && s.finder.LoadsData(def)
		return !isData
	}
	return true
}

func isPointerVector(t *scan.Type) bool {
	const widest = 64 // far beyond any vector register
	return t.Kind == scan.VectorType && t.Elem.Kind == scan.PointerType && !t.Elem.IsDataPointer() && t.Len <= widest
}

// isRoot reports whether in is projected even if nothing else needs it.
func (s *slice) isRoot(in *scan.Inst) bool {
	switch in.Op {
	case scan.Call:
		return s.detailOf(in) != noCall && !normalise.IsCoverageCall(s.src, in)
	case scan.LandingPad:
		return true
	case scan.Store:
		stored := in.Args[0]
		if isPointerVector(stored.Type) {
			return stored.Kind != scan.ZeroValue
		}
		return !s.isLocal(in.Args[1]) && s.mayBeCode(stored)
	case scan.Select:
		return isScalar(in.Args[0].Type) && !in.NoSanitize
	}
	return in.Op.Terminates()
}

func (p *projector) isRequested(f *scan.Func, in *scan.Inst) bool {
	if p.requested == 0 || in.NoSanitize {
		return false
	}
	switch in.Op {
	case scan.Load, scan.Store:
		return p.requested&Accesses != 0 && memloc.IsIndexed(f, in)
	case scan.Divide:
		return p.requested&Divisions != 0 && in.Type.Kind == scan.IntType
	case scan.Shift:
		return p.requested&Shifts != 0 && in.Type.Kind == scan.IntType
	}
	return false
}

// keepPassedConditions keeps the truth values among a call's arguments, as in check(n < size).
func (s *slice) keepPassedConditions(in *scan.Inst) {
	if !in.IsCall() || in.NoSanitize || in.Args[0].Kind != scan.AsmValue && s.detailOf(in) != codeArgs {
		return
	}
	for _, arg := range in.Args[1:] {
		if def := s.f.Def(arg); def != nil && def.Op == scan.ZExt {
			arg = def.Args[0]
		}
		if arg.Kind == scan.InstValue && arg.Type.Kind == scan.IntType && arg.Type.Len == 1 {
			s.want(arg)
			s.note(arg, passed)
		}
	}
}

func (s *slice) keep(i int32) {
	if s.insts[i]&kept == 0 {
		s.insts[i] |= kept
		s.work = append(s.work, i)
	}
}

// want keeps the definition of v, if the projection can express it.
func (s *slice) want(v scan.Value) {
	v = memloc.StripCasts(s.f, v)
	def := s.f.Def(v)
	if def == nil || !isScalar(def.Type) || def.NoSanitize {
		return
	}
	var wanted bool
	switch def.Op {
	case scan.Phi:
		wanted = len(def.Args) > 0
	case scan.ZExt, scan.SExt:
		wanted = def.Args[0].Type.Kind == scan.IntType
	case scan.And, scan.Or, scan.Xor:
		wanted = def.Type.Len == 1
	case scan.Add:
		wanted = def.Args[1].Kind == scan.IntValue
	case scan.ICmp:
		wanted = def.Args[0].Type.Kind == scan.IntType
	case scan.Load:
		wanted = def.Type.Kind == scan.PointerType || s.isLocal(def.Args[0])
	}
	if wanted || s.showsState(def) {
		s.keep(v.Index)
	}
}

// wantCode keeps the definition of v if it may be the address of a function.
func (s *slice) wantCode(v scan.Value) {
	if s.mayBeCode(v) {
		s.want(v)
	}
}

func (s *slice) wantAny(v scan.Value) {
	if v.Type.Kind == scan.IntType {
		s.want(v)
	} else {
		s.wantCode(v)
	}
}

func (s *slice) keepOperands(i int32) {
	switch in := &s.f.Insts[i]; in.Op {
	case scan.Call, scan.Invoke:
		if s.detailOf(in) < codeArgs {
			return
		}
		s.want(in.Args[0])
		for _, arg := range in.Args[1:] {
			s.wantCode(arg)
		}
	case scan.Load:
		if s.isLocal(in.Args[0]) {
			s.keep(in.Args[0].Index)
		}
	case scan.Alloca:
		for _, store := range s.stores[i] {
			s.keep(store)
		}
	case scan.Store:
		// Of a number that goes into memory, only the bits that are set for certain matter.
		if stored := s.f.Def(in.Args[0]); s.isLocal(in.Args[1]) || in.Args[0].Type.Kind != scan.IntType || stored != nil && stored.Op == scan.Or {
			s.wantAny(in.Args[0])
		}
	case scan.ICmp:
		s.want(in.Args[0])
		s.wantAny(in.Args[1])
	case scan.CallBr, scan.IndirectBr, scan.Resume:
	default:
		for _, arg := range in.Args {
			s.wantAny(arg)
		}
	}
}
