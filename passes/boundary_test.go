package passes

import (
	"fmt"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"fgo/passes/internal/symbol"
)

const (
	llirPath    = "github.com/llir/"
	scannerPath = "fgo/passes/internal/scan"
)

// textPackages read or edit clang's text by offset.
var textPackages = []string{scannerPath, "fgo/passes/internal/splice", "fgo/passes/internal/normalise"}

// mixedViews lists where a package that imports llir also reaches clang's text:
// by an import, or by a value of the scanner's that another package hands out.
// The overlay adds files, by their path from this folder.
func mixedViews(t *testing.T, overlay map[string]string) []string {
	t.Helper()
	config := &packages.Config{
		Mode:    packages.NeedName | packages.NeedImports | packages.NeedTypes | packages.NeedTypesInfo,
		Overlay: map[string][]byte{},
	}
	for name, text := range overlay {
		path, err := filepath.Abs(name)
		if err != nil {
			t.Fatal(err)
		}
		config.Overlay[path] = []byte(text)
	}
	all, err := packages.Load(config, "./...")
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatalf("the packages do not load: %v", err)
	}
	found := map[string]bool{}
	for _, p := range all {
		imports := slices.Collect(maps.Keys(p.Imports))
		if !slices.ContainsFunc(imports, func(path string) bool { return symbol.HasPrefix(path, llirPath, "fgo/passes/internal/model") }) {
			continue
		}
		for _, path := range imports {
			if slices.Contains(textPackages, path) {
				found[fmt.Sprintf("%s imports %s", p.PkgPath, path)] = true
			}
		}
		for expr, info := range p.TypesInfo.Types {
			if strings.Contains(types.TypeString(info.Type, nil), scannerPath+".") {
				file := filepath.Base(p.Fset.Position(expr.Pos()).Filename)
				found[fmt.Sprintf("%s has a %s in %s", p.PkgPath, info.Type, file)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func TestNoPackageMixesTheModelWithTheText(t *testing.T) {
	t.Parallel()
	for _, mix := range mixedViews(t, nil) {
		t.Errorf("%s; see docs/passes.md", mix)
	}
}

func TestMixingIsNoticed(t *testing.T) {
	t.Parallel()
	got := mixedViews(t, map[string]string{
		"internal/normalise/llir.go": `package normalise; import _ "github.com/llir/llvm/ir"`,
		"internal/project/leak.go":   `package project; import "fgo/passes/internal/scan"; func (o Origin) Leak() *scan.Inst { return o.inst }`,
		"leak.go":                    `package passes; func leak(f *function) int { return f.Insts[0].Leak().Start }`,
	})
	for _, want := range []string{
		"fgo/passes/internal/normalise imports " + scannerPath,
		"fgo/passes has a *" + scannerPath + ".Inst in leak.go",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%q is not reported", want)
		}
	}
}
