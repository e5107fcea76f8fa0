package project

import (
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/scan"
)

// escape is a use of a global's address that is projected as a call to Escape.
type escape struct{ inst, global int32 }

// keepAddressUses makes the projection show each use of a function's address by
// instruction i: in the instruction itself if that can be projected, or else as
// an escape. Comparing an address, reading from it and calling it are no such uses.
func (s *slice) keepAddressUses(i int32) {
	in := &s.f.Insts[i]
	if in.Op == scan.ICmp || in.Op == scan.Load {
		return
	}
	for n, v := range in.Args {
		if n == 0 && s.src.Callee(in) != nil {
			continue
		}
		if in.Op == scan.Store && n == 0 && isPointerVector(v.Type) && v.Kind == scan.Aggregate {
			for _, elem := range v.Elems {
				s.keepFunctionUse(i, n, elem)
			}
		} else if v.Kind == scan.GlobalValue || v.Expr != nil {
			s.keepFunctionUse(i, n, v)
		}
		if passesOn(in, n) {
			base, _, _ := memloc.Offset(s.f, v)
			base.EachGlobal(func(g int32) {
				if s.globals[g].holdsCode {
					s.escapes = append(s.escapes, escape{i, g})
				}
			})
		}
	}
}

func (s *slice) keepFunctionUse(i int32, n int, v scan.Value) {
	in := &s.f.Insts[i]
	if s.isFunction(v) && s.mayBeCode(v) && s.printsOperand(in, n) {
		if s.keep(i); in.Op == scan.Store && s.isLocal(in.Args[1]) {
			s.keep(in.Args[1].Index)
		}
		return
	}
	v.EachGlobal(func(g int32) {
		if s.src.Globals[g].IsCode() {
			s.escapes = append(s.escapes, escape{i, g})
		}
	})
}

// printsOperand reports whether the projection of in shows a function's address in operand n.
func (s *slice) printsOperand(in *scan.Inst, n int) bool {
	switch in.Op {
	case scan.Store:
		return n == 0
	case scan.Call, scan.Invoke:
		return s.detailOf(in) >= codeArgs
	}
	return in.Op == scan.Select || in.Op == scan.Phi || in.Op == scan.Ret
}

// passesOn reports whether operand n may hand a variable's address to code that
// reads or writes through it. An address that is cast to an integer does not
// count, as that is how sanitizers find shadow memory.
func passesOn(in *scan.Inst, n int) bool {
	switch in.Op {
	case scan.GEP, scan.Copy, scan.OtherOp, scan.Shift:
		return false
	case scan.Store:
		if n > 0 {
			return false
		}
	}
	return in.Args[n].Type.Kind != scan.IntType
}
