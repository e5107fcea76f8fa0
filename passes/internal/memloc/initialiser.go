package memloc

import (
	"strings"

	"fgo/passes/internal/scan"
)

// Entry is a global's address in the initialiser of a variable.
type Entry struct {
	Target int32 // its index among the module's globals
	Slot
}

// Slot says where in a variable an address lies.
type Slot struct {
	Offset   int64 // from the start of the variable
	Location Location
	// Exact is false if the address is only an operand of an expression there.
	Exact bool
}

// Entries lists the addresses in the initialiser of g.
func (d *Finder) Entries(g *scan.Global) []Entry {
	var entries []Entry
	var walk func(v scan.Value, offset int64, p Location)
	walk = func(v scan.Value, offset int64, p Location) {
		if v.Kind != scan.Aggregate {
			v.EachGlobal(func(i int32) {
				entries = append(entries, Entry{i, Slot{offset, p, v.Kind != scan.OtherValue}})
			})
			return
		}
		t := v.Type
		first := len(entries)
		for i, elem := range v.Elems {
			if t.Kind != scan.StructType {
				walk(elem, offset+int64(i)*elem.Type.Size(), Location{Kind: Variable})
			} else if i < len(t.Fields) {
				walk(elem, offset+t.Offset(i), member(t, t.Offset(i)))
			}
		}
		if t.Kind == scan.ArrayType && isVTable(g) {
			d.numberVirtual(entries[first:])
		}
	}
	walk(g.Init, 0, Location{Kind: Variable})
	return entries
}

// isVTable reports whether g is a vtable or a construction vtable.
func isVTable(g *scan.Global) bool {
	return strings.HasPrefix(g.Name, "_ZTV") || strings.HasPrefix(g.Name, "_ZTC")
}

// numberVirtual gives the entries of one table in a vtable group their offsets. The
// address point follows the type information; under -fno-rtti, which leaves
// that null, it is the first function.
func (d *Finder) numberVirtual(entries []Entry) {
	if len(entries) == 0 {
		return
	}
	point := entries[0].Offset
	if d.module.Globals[entries[0].Target].Kind == scan.Variable {
		point += PointerSize
	}
	for i := range entries {
		entries[i].Location = Location{Kind: Virtual, Offset: entries[i].Offset - point}
	}
}

// Covers reports whether a Table location includes an offset in its variable.
func (p Location) Covers(offset int64) bool {
	if p.Stride == 0 {
		return offset == p.Offset
	}
	return (offset-p.Offset)%p.Stride == 0
}
