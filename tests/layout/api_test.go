package layout

import (
	"cmp"
	"flag"
	"fmt"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"fgo/internal/testkit"
)

// releasedAPI lists the exported declarations of release 07756fd, one a line.
const releasedAPI = "testdata/api.txt"

var release = flag.String("release", "", "write "+releasedAPI+" from the checkout of a release in this `folder`")

func TestReleasedAPIIsKept(t *testing.T) {
	if *release != "" {
		lines := slices.Sorted(maps.Keys(apiOf(load(t, *release, packages.NeedTypes), nil)))
		if err := os.WriteFile(releasedAPI, []byte(strings.Join(lines, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(releasedAPI)
	if err != nil {
		t.Fatal(err)
	}
	released := strings.Split(strings.TrimSpace(string(text)), "\n")
	now := apiOf(load(t, testkit.Root(t), packages.NeedTypes), released)
	for _, line := range released {
		if !now[line] {
			t.Errorf("gone or changed: %s", line)
		}
	}
}

// api describes what another module can use. It leaves out what may change
// freely: the names of parameters, and the internal package that defines a type.
type api struct {
	lines map[string]bool
	names map[*types.TypeName]string
}

// apiOf names a type that has several exported names by the one that was released.
func apiOf(all []*packages.Package, released []string) map[string]bool {
	var exported []types.Object
	for _, p := range all {
		if p.Name == "main" || isInternal(p.Types) {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
			}
		}
	}
	a := api{map[string]bool{}, map[*types.TypeName]string{}}
	for _, object := range exported {
		named, ok := types.Unalias(object.Type()).(*types.Named)
		if _, isType := object.(*types.TypeName); !ok || !isType {
			continue
		}
		declares := func(line string) bool { return strings.HasPrefix(line, "type "+fullName(object)+" ") }
		if a.names[named.Obj()] == "" && (released == nil || slices.ContainsFunc(released, declares)) {
			a.names[named.Obj()] = fullName(object)
		}
	}
	for _, object := range exported {
		switch name := fullName(object); object.(type) {
		case *types.TypeName:
			a.addType(name, types.Unalias(object.Type()))
		case *types.Const:
			a.add("const %s %s", name, a.spell(object.Type()))
		case *types.Var:
			a.add("var %s %s", name, a.spell(object.Type()))
		case *types.Func:
			a.add("func %s%s", name, a.signature(object.Type()))
		}
	}
	return a.lines
}

func isInternal(p *types.Package) bool {
	return p != nil && top(p.Path()) != "" && slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

func fullName(object types.Object) string { return object.Pkg().Path() + "." + object.Name() }

func (a api) add(format string, args ...any) { a.lines[fmt.Sprintf(format, args...)] = true }

func (a api) addType(name string, t types.Type) {
	if s, ok := t.Underlying().(*types.Struct); ok {
		a.add("type %s struct", name)
		a.addFields(name, s)
	} else {
		a.add("type %s %s", name, a.spell(t.Underlying()))
	}
	for receiver, t := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for method := range types.NewMethodSet(t).Methods() {
			if method.Obj().Exported() {
				a.add("method (%s) %s%s", receiver, method.Obj().Name(), a.signature(method.Type()))
			}
		}
	}
}

// addFields counts a promoted field as the struct's own.
func (a api) addFields(name string, s *types.Struct) {
	for field := range s.Fields() {
		if field.Exported() {
			a.add("field %s.%s %s", name, field.Name(), a.spell(field.Type()))
		}
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			a.addFields(name, inner)
		}
	}
}

// spell writes a type. An internal type that shows through the API is added to it.
func (a api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if a.names[t.Obj()] == "" && isInternal(t.Obj().Pkg()) {
			a.names[t.Obj()] = "internal." + t.Obj().Name()
			a.addType(a.names[t.Obj()], t)
		}
		return cmp.Or(a.names[t.Obj()], t.String())
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.spell(t.Elem()))
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Signature:
		return "func" + a.signature(t)
	case *types.Basic:
		return types.Typ[t.Kind()].String() // byte is uint8
	default:
		return t.String()
	}
}

func (a api) signature(t types.Type) string {
	s := t.(*types.Signature)
	list := func(tuple *types.Tuple) (spelled []string) {
		for v := range tuple.Variables() {
			spelled = append(spelled, a.spell(v.Type()))
		}
		return spelled
	}
	params, results := list(s.Params()), list(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := "(" + strings.Join(params, ", ") + ")"
	if len(results) > 0 {
		text += " (" + strings.Join(results, ", ") + ")"
	}
	return text
}
