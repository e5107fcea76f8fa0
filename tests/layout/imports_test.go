// Package layout checks the shape of the source tree: which package may import
// which, how large a type may grow, and that the released Go API is still there.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"fgo/internal/testkit"
)

// load returns the packages of the module in dir, without their tests.
func load(t *testing.T, dir string, mode packages.LoadMode, env ...string) []*packages.Package {
	t.Helper()
	testkit.DependOnSources(t)
	config := &packages.Config{Mode: mode | packages.NeedName, Dir: dir, Env: append(os.Environ(), env...), BuildFlags: []string{"-buildvcs=false"}}
	all, err := packages.Load(config, "./...")
	if err != nil || packages.PrintErrors(all) > 0 || len(all) == 0 {
		t.Fatalf("cannot load the packages in %s: %v", dir, err)
	}
	return all
}

// below gives for each top folder the others that it may import, as
// docs/architecture.md has them. Any of them may import internal.
var below = map[string][]string{
	"tests":    {"cc", "passes", "fuzz", "analysis", "rt"},
	"cmd":      {"cc", "passes", "fuzz", "analysis", "rt"},
	"cc":       {"passes", "rt"},
	"passes":   {"rt"},
	"fuzz":     {"analysis", "rt"},
	"analysis": {"rt"},
	"internal": {"rt"},
	"rt":       {},
}

// top returns the top folder of one of fgo's packages, and "" for any other.
func top(path string) string {
	if rest, ours := strings.CutPrefix(path, "fgo/"); ours {
		folder, _, _ := strings.Cut(rest, "/")
		return folder
	}
	return ""
}

func TestImportsPointOneWay(t *testing.T) {
	for _, p := range load(t, testkit.Root(t), packages.NeedImports) {
		from := top(p.PkgPath)
		allowed, known := below[from]
		if !known {
			t.Errorf("%s is in a top folder that the architecture does not have", p.PkgPath)
		}
		for path := range p.Imports {
			if to := top(path); !slices.Contains([]string{"", from, "internal"}, to) && !slices.Contains(allowed, to) {
				t.Errorf("%s imports %s, but %s is not below %s", p.PkgPath, path, to, from)
			}
		}
	}
}

func TestCompilersLinkNothingOfTheFuzzer(t *testing.T) {
	compilers := slices.DeleteFunc(load(t, testkit.Root(t), packages.NeedImports|packages.NeedDeps), func(p *packages.Package) bool {
		return p.PkgPath != "fgo/cmd/fgo-cc" && p.PkgPath != "fgo/cmd/fgo-c++"
	})
	if len(compilers) != 2 {
		t.Fatalf("found only %v", compilers)
	}
	for p := range packages.Postorder(compilers) {
		if top(p.PkgPath) == "fuzz" {
			t.Errorf("the compilers link %s", p.PkgPath)
		}
	}
}

func TestNoCgo(t *testing.T) {
	// With cgo off, go list would leave out the files that use it.
	for _, p := range load(t, testkit.Root(t), packages.NeedFiles, "CGO_ENABLED=1") {
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
			if err != nil {
				t.Fatal(err)
			}
			if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
				t.Errorf("%s uses cgo", name)
			}
		}
	}
}
