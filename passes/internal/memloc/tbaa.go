package memloc

import (
	"strings"

	"github.com/ianlancetaylor/demangle"

	"fgo/passes/internal/scan"
)

// tag is what a TBAA access tag tells.
type tag struct {
	member Location
	vtable bool // the access is to a vtable pointer
	data   bool // the access is to a pointer to data
}

// LoadsData reports whether a load's tag says that it yields no function pointer.
func (d *Finder) LoadsData(load *scan.Inst) bool { return d.tag(load.TBAA).data }

func (d *Finder) tag(n scan.Node) tag {
	if n == scan.NoNode {
		return tag{}
	}
	t, ok := d.tags[n]
	if !ok {
		t = d.readTag(n)
		d.tags[n] = t
	}
	return t
}

// readTag reads !{outer type, accessed type, offset}. A type is a name and then
// pairs of a member's type and its offset.
func (d *Finder) readTag(n scan.Node) tag {
	parts := d.module.Record(n).Tuple()
	if len(parts) < 3 {
		return tag{}
	}
	outer, accessed, offset := parts[0].Node(), parts[1].Node(), parts[2].Int()
	scalar := d.module.Record(accessed).Tuple()
	if len(scalar) == 0 || scalar[0].Node() != scan.NoNode {
		return tag{} // the format of -new-struct-path-tbaa
	}
	name := scalar[0].Text()
	t := tag{vtable: name == "vtable pointer"}
	// From clang 20 on, "p1 int" is an int*; void* and function pointers stay "any pointer".
	t.data = t.vtable || strings.HasPrefix(name, "p1 ") && name != "p1 void" ||
		strings.HasPrefix(name, "p2 ") || strings.HasPrefix(name, "any p2 ")
	for steps := 0; outer != accessed && steps < maxSteps; steps++ {
		members := d.module.Record(outer).Tuple()
		i := len(members) - 2
		for i > 1 && members[i+1].Int() > offset {
			i -= 2
		}
		if i < 1 {
			break
		}
		if outer = members[i].Node(); outer == accessed {
			t.member = field(structName(members[0].Text()), offset)
		}
		offset -= members[i+1].Int()
	}
	return t
}

// structName returns the unqualified name in a TBAA type's name, which C++ mangles.
func structName(name string) string {
	if !strings.HasPrefix(name, "_ZTS") {
		return name
	}
	plain, err := demangle.ToString(name, demangle.NoTemplateParams)
	if err != nil {
		return ""
	}
	plain = unqualified(strings.TrimPrefix(plain, "typeinfo name for "))
	if strings.HasPrefix(plain, "{") || strings.HasPrefix(plain, "$_") { // lambdas and unnamed types
		return ""
	}
	return plain
}
