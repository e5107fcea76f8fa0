package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"fgo/internal/testkit"
)

// A type that outgrows these has more than one job. Each counts what the type itself
// declares, so an embedded type is one field and brings no methods.
const mostFields, mostMethods = 17, 27

func TestFuzzerTypesStaySmall(t *testing.T) {
	structs, methods := map[string]*ast.TypeSpec{}, map[string]int{}
	for _, p := range load(t, testkit.Root(t), packages.NeedFiles) {
		if top(p.PkgPath) != "fuzz" {
			continue
		}
		for _, path := range p.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if f, ok := node.(*ast.FuncDecl); ok && f.Recv != nil {
					name, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"), "[")
					methods[p.PkgPath+"."+name]++
				} else if spec, ok := node.(*ast.TypeSpec); ok && fieldsOf(spec) != nil {
					structs[p.PkgPath+"."+spec.Name.Name] = spec
				}
			}
		}
	}
	if len(structs) == 0 || len(methods) == 0 {
		t.Fatal("found no types under fuzz")
	}
	for name, n := range methods {
		if n > mostMethods {
			t.Errorf("%s has %d methods, over %d; split it by its jobs", name, n, mostMethods)
		}
	}
	for name, spec := range structs {
		if n := fieldsOf(spec).NumFields(); n > mostFields && !isData(spec, methods[name]) {
			t.Errorf("%s has %d fields, over %d; split it by its jobs", name, n, mostFields)
		}
	}
}

// fieldsOf returns nil for a type that is not a struct.
func fieldsOf(spec *ast.TypeSpec) *ast.FieldList {
	if s, ok := spec.Type.(*ast.StructType); ok {
		return s.Fields
	}
	return nil
}

// isData reports whether a struct is exempt from mostFields, because the flags or a file's
// format set its size. It must be exported, as must all its named fields. And it must be
// configuration, named ...Config or ...Options, or a record: one that has JSON tags or no methods.
func isData(spec *ast.TypeSpec, methods int) bool {
	fields := fieldsOf(spec).List
	hidden := func(f *ast.Field) bool {
		return slices.ContainsFunc(f.Names, func(name *ast.Ident) bool { return !name.IsExported() })
	}
	tagged := func(f *ast.Field) bool { return f.Tag != nil && strings.Contains(f.Tag.Value, `json:"`) }
	if !spec.Name.IsExported() || slices.ContainsFunc(fields, hidden) {
		return false
	}
	return strings.HasSuffix(spec.Name.Name, "Config") || strings.HasSuffix(spec.Name.Name, "Options") ||
		slices.ContainsFunc(fields, tagged) || methods == 0
}
