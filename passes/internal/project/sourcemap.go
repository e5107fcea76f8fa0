package project

import (
	"fgo/passes/internal/debuginfo"
	"fgo/passes/internal/normalise"
	"fgo/passes/internal/scan"
)

// Func is the source map of a function. Its projection has the same basic
// blocks in the same order.
type Func struct {
	Global     int32 // its index in Module.Globals
	Subprogram debuginfo.Node
	TypeHash   uint32 // of its source type, or 0
	// Origins has an element for each instruction in clang's text, projected or not.
	Origins []Origin
	// BlockStarts gives each basic block's first origin, and then len(Origins).
	BlockStarts []int32
	// OriginOf gives the origin of each instruction of the projection, in order, or NoOrigin.
	OriginOf []int32
	// Indices gives, for each numbered value of the projection, the index of the
	// parameter, the basic block or the origin.
	Indices []int32

	header, body string
	attrsAt      int
}

// NoOrigin stands in Func.OriginOf for an instruction that the projection adds.
const NoOrigin = -1

// Origin is the position of an instruction in clang's text.
type Origin struct {
	inst  *scan.Inst
	Index int32 // in Func.Origins
	Kind  Kind
	// Indexed marks a load or a store of the class Accesses, if that was requested.
	Indexed bool
	// Passed marks a truth value that is an argument of a call, which the projection leaves out.
	Passed bool
}

// Kind says what an instruction's debug location proves, and whether a probe may precede it.
type Kind uint8

// The kinds. Only the first two become machine code.
const (
	Pinned       Kind = iota // it runs only where the source does
	Speculatable             // the optimiser may have hoisted it above a branch
	NoCode                   // an annotation, unreachable, or the return after a tail call
	Prologue                 // a phi, a landingpad or an alloca, which come before any probe
	CoverageCall             // SanitizerCoverage's, which the output leaves out
)

// HasCode reports whether the instruction's line counts as run when control passes it.
func (o Origin) HasCode() bool { return o.Kind == Pinned || o.Kind == Speculatable }

// Loc returns the instruction's debug location.
func (o Origin) Loc() debuginfo.Node { return debuginfo.At(o.inst.Dbg) }

// NoSanitize reports whether a sanitizer tagged the instruction as its own.
func (o Origin) NoSanitize() bool { return o.inst.NoSanitize }

// sourceMap starts the source map of a function. The writer completes it.
func (p *projector) sourceMap(global int32) *Func {
	g := p.src.Globals[global]
	f := &Func{
		Global: global, Subprogram: debuginfo.At(g.Func.Dbg), TypeHash: p.functionTypeHash(g), attrsAt: g.Func.AttrsAt,
		Origins: make([]Origin, len(g.Func.Insts)), BlockStarts: make([]int32, 1, len(g.Func.Blocks)+1),
	}
	for i := range f.Origins {
		in := &g.Func.Insts[i]
		f.Origins[i] = Origin{inst: in, Index: int32(i), Kind: p.kindOf(g.Func, int32(i)), Indexed: (in.Op == scan.Load || in.Op == scan.Store) && p.isRequested(g.Func, in)}
	}
	for _, b := range g.Func.Blocks {
		f.BlockStarts = append(f.BlockStarts, b.End)
	}
	return f
}

func (p *projector) kindOf(f *scan.Func, i int32) Kind {
	switch in := &f.Insts[i]; {
	case in.Op == scan.Phi, in.Op == scan.LandingPad, in.Op == scan.Alloca:
		return Prologue
	case in.Op == scan.Unreachable, (in.Op == scan.Ret || in.Op == scan.Copy) && followsTailCall(f, i):
		return NoCode
	case normalise.IsCoverageCall(p.src, in):
		return CoverageCall
	case p.src.Callee(in) != nil && p.globals[in.Args[0].Index].noCode:
		return NoCode
	case in.Op.IsSpeculatable():
		return Speculatable
	}
	return Pinned
}

// followsTailCall reports whether a ret or a cast only returns the result of a
// tail call. No probe may follow a musttail call, and none is needed after any
// other: in a plain build the call is a jump, and the return has no code.
func followsTailCall(f *scan.Func, i int32) bool {
	insts := f.Insts
	call, ret := i-1, i
	if insts[i].Op == scan.Copy {
		ret++
	} else if call > 0 && insts[call].Op == scan.Copy {
		call--
	}
	if call < 0 || insts[call].Op != scan.Call || insts[ret].Op != scan.Ret {
		return false
	}
	result := insts[ret].Args
	returnsIt := len(result) == 0 || result[0].Kind == scan.InstValue && result[0].Index == ret-1
	return insts[call].Word == "musttail" || insts[call].Word == "tail" && returnsIt
}
