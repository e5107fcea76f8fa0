package project

import (
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/scan"
)

func isNull(v scan.Value) bool { return v.Kind == scan.ZeroValue && v.Type.Kind == scan.PointerType }

// accessesState reports whether a load or a store is of the class State, and that was requested.
func (s *slice) accessesState(in *scan.Inst) bool {
	if s.requested&State == 0 || in.NoSanitize || !isScalar(memloc.AccessedType(in)) || s.isLocal(in.Args[len(in.Args)-1]) {
		return false
	}
	kind := s.finder.Of(s.fn, in, 0).Kind
	return kind == memloc.Field || kind == memloc.Variable
}

// showsState reports whether a value is loaded from the State, and then at most resized,
// combined with a constant or compared with null.
func (s *slice) showsState(def *scan.Inst) bool {
	const mostSteps = 4
	for step := 0; def != nil && step < mostSteps; step++ {
		switch def.Op {
		case scan.Load:
			return s.accessesState(def)
		case scan.ZExt, scan.SExt, scan.Trunc:
		case scan.And, scan.Or, scan.ICmp:
			if def.Args[1].Kind != scan.IntValue && !isNull(def.Args[1]) {
				return false
			}
		default:
			return false
		}
		def = s.f.Def(memloc.StripCasts(s.f, def.Args[0]))
	}
	return false
}
