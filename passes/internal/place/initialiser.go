package place

import (
	"strings"

	"fgo/passes/internal/scan"
)

// Entry is a global's address in the initialiser of a variable.
type Entry struct {
	Target *scan.Global
	Offset int64 // from the start of the variable
	Place  Place
	// Exact is false if the address is only an operand of an expression there.
	Exact bool
}

// Entries lists the addresses in the initialiser of g.
func (d *Finder) Entries(g *scan.Global) []Entry {
	var entries []Entry
	var walk func(v scan.Value, offset int64, p Place)
	walk = func(v scan.Value, offset int64, p Place) {
		if v.Kind != scan.Aggregate {
			v.EachGlobal(func(i int32) {
				entries = append(entries, Entry{d.module.Globals[i], offset, p, v.Kind != scan.OtherValue})
			})
			return
		}
		t := v.Type
		first := len(entries)
		for i, elem := range v.Elems {
			if t.Kind != scan.StructType {
				walk(elem, offset+int64(i)*elem.Type.Size(), Place{Kind: Variable})
			} else if i < len(t.Fields) {
				walk(elem, offset+t.Offset(i), member(t, t.Offset(i)))
			}
		}
		if t.Kind == scan.ArrayType && isVTable(g) {
			markVirtual(entries[first:])
		}
	}
	walk(g.Init, 0, Place{Kind: Variable})
	return entries
}

// isVTable reports whether g is a vtable or a construction vtable.
func isVTable(g *scan.Global) bool {
	return strings.HasPrefix(g.Name, "_ZTV") || strings.HasPrefix(g.Name, "_ZTC")
}

// markVirtual gives the entries of one table of a vtable group their slots. The
// address point follows the type information; under -fno-rtti, which leaves
// that null, it is the first function.
func markVirtual(entries []Entry) {
	if len(entries) == 0 {
		return
	}
	point := entries[0].Offset
	if entries[0].Target.Kind == scan.Variable {
		point += PointerSize
	}
	for i := range entries {
		entries[i].Place = Place{Kind: Virtual, Offset: entries[i].Offset - point}
	}
}

// Covers reports whether a Table place includes an offset in its variable.
func (p Place) Covers(offset int64) bool {
	if p.Stride == 0 {
		return offset == p.Offset
	}
	return (offset-p.Offset)%p.Stride == 0
}
