package passes

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fgo/internal/summary"
	"fgo/passes/internal/symbol"
)

var levels = []string{"-O0", "-O2", "-O0 -fsanitize=address", "-O2 -g -fsanitize=address"}

func TestCBehavesAsPlain(t *testing.T) {
	eachToolchain(t, levels, func(t *testing.T, tc toolchain) { behavesAsPlain(t, tc, "language.c") })
}

func TestCXXBehavesAsPlain(t *testing.T) {
	eachToolchain(t, levels, func(t *testing.T, tc toolchain) { behavesAsPlain(t, tc, "language.cpp") })
}

func TestCodeGenerationOptions(t *testing.T) {
	options := []string{
		"-O3 -g -fPIC -ffunction-sections -fno-discard-value-names",
		"-O2 -masm=intel",
		"-Os -no-integrated-as -gdwarf-4 -fno-pie -no-pie",
	}
	eachToolchain(t, options, func(t *testing.T, tc toolchain) { behavesAsPlain(t, tc, "language.c") })
}

func TestOtherSanitizersGiveValidIR(t *testing.T) {
	sanitizers := []string{"-O1 -fsanitize=thread", "-O2 -fsanitize=memory", "-O2 -fsanitize=undefined"}
	eachToolchain(t, sanitizers, func(t *testing.T, tc toolchain) {
		result := tc.instrument(t, "language.cpp", tc.emit(t, "language.cpp"))
		tc.verify(t, result.IR)
		checkSummary(t, result.Unit)
	})
}

func behavesAsPlain(t *testing.T, tc toolchain, fixture string) {
	ir := tc.emit(t, fixture)
	result := tc.instrument(t, fixture, ir)
	if again := tc.instrument(t, fixture, ir); !bytes.Equal(again.IR, result.IR) {
		t.Error("the same IR was instrumented in two ways")
	}
	checkRequestsChangeNothing(t, fixture, ir, result)
	checkUntouched(t, string(ir), string(result.IR))
	checkSummary(t, result.Unit)

	plain := filepath.Join(t.TempDir(), "plain")
	tc.clang(t, fixture, nil, "-o", plain, filepath.Join("testdata", fixture))
	want, _ := run(t, nil, plain)
	seen := tc.observe(t, fixture, result.IR)
	if seen.stdout != want {
		t.Errorf("it prints\n%s\nand the plain build\n%s", seen.stdout, want)
	}
	if seen.acts == 0 || len(seen.compares) == 0 || len(seen.counts) != len(slots(result.Unit)) {
		t.Errorf("%d cold calls, %d comparisons, %d counters for %d blocks",
			seen.acts, len(seen.compares), len(seen.counts), len(slots(result.Unit)))
	}
}

// checkUntouched checks that the output is the input but for probes, function
// headers, tail markers and what FrontendFlags added.
func checkUntouched(t *testing.T, before, after string) {
	t.Helper()
	rest := func(text string, edited ...string) (lines []string) {
		skipping := false
		for line := range strings.Lines(text) {
			skipping = skipping || strings.HasPrefix(line, "define") && strings.Contains(line, "@sancov.module_ctor")
			isEdited := slices.ContainsFunc(edited, func(part string) bool { return strings.Contains(line, part) })
			if !skipping && !isEdited && line != "\n" && !symbol.HasPrefix(line, "define ", "@llvm.", "!") {
				lines = append(lines, line)
			}
			skipping = skipping && line != "}\n"
		}
		return lines
	}
	kept := rest(after, ".Lfgo_")
	for _, line := range rest(before, "__sancov_g", "__kcfi_typeid_") {
		if head, bundle, ok := strings.Cut(line, ` [ "kcfi"`); ok {
			line = head + bundle[strings.IndexByte(bundle, ']')+1:]
		}
		line = strings.Replace(line, " tail call ", " call ", 1)
		if len(kept) == 0 || kept[0] != line {
			t.Fatalf("the line %q became %q", line, kept[:min(len(kept), 1)])
		}
		kept = kept[1:]
	}
	if len(kept) > 0 || strings.Contains(after, "__sancov_g") || strings.Contains(after, `"kcfi`) {
		t.Errorf("coverage calls, hashes or the lines %q are left over", kept)
	}
}

// checkSummary checks that every index is valid and that no tool's code is listed.
func checkSummary(t testing.TB, u *summary.Unit) {
	t.Helper()
	for _, f := range u.Funcs {
		generated := symbol.HasPrefix(f.Symbol.Name, "sancov.module_ctor", "asan.module_ctor", "msan.module_ctor", "tsan.module_ctor")
		if len(f.Blocks) == 0 || int(f.Scope) >= len(u.Scopes) || generated {
			t.Errorf("bad function %+v", f)
		}
		for _, b := range f.Blocks {
			targets := slices.Clone(b.Succs)
			for _, c := range b.Compares {
				targets = append(targets, c.Targets...)
			}
			if len(targets) > 0 && int(slices.Max(targets)) >= len(f.Blocks) {
				t.Errorf("%s: a block leads to %v of %d", f.Symbol.Name, targets, len(f.Blocks))
			}
			for _, l := range b.Lines {
				if l.Line == 0 || int(l.File) >= len(u.Files) || int(l.Scope) >= len(u.Scopes) {
					t.Errorf("%s: bad line %+v", f.Symbol.Name, l)
				}
			}
			for _, c := range b.Calls {
				if strings.HasPrefix(c.Callee.Name, "__sanitizer_cov") || strings.HasPrefix(c.Callee.Name, "__asan_report") {
					t.Errorf("%s: calls %s", f.Symbol.Name, c.Callee.Name)
				}
			}
		}
	}
}

func TestSymbolsAndFlags(t *testing.T) {
	eachToolchain(t, []string{"-O0"}, func(t *testing.T, tc toolchain) {
		u := tc.instrument(t, "language.c", tc.emit(t, "language.c")).Unit
		funcs := map[string]summary.Func{}
		for _, f := range u.Funcs {
			funcs[f.Symbol.Name] = f
		}
		local := func(name string) summary.Symbol { return summary.Symbol{Name: name, Local: true} }
		flagged := func(name string, flag summary.BlockFlags) bool {
			return slices.ContainsFunc(funcs[name].Blocks, func(b summary.Block) bool { return b.Flags&flag != 0 })
		}
		main := funcs["main"].Blocks
		for what, ok := range map[string]bool{
			"odd names":   funcs["odd.name$1"].Sig == "ii" && funcs["größe"].Sig == "ii",
			"signatures":  funcs["variadic"].Sig == "ii." && funcs["count_down"].Sig == "lll",
			"naked":       funcs["naked"].NoProbes && flagged("naked", summary.Returns),
			"weak":        funcs["replaceable"].Weak && !funcs["original"].Weak,
			"no COMDAT":   funcs["original"].Comdat == "",
			"unmarked":    len(funcs["unmarked"].Blocks) >= 4,
			"main exits":  len(main) == 2 && main[1].Calls[0].NoReturn && !flagged("main", summary.Returns),
			"setjmp":      flagged("run", summary.ReturnsTwice),
			"constructor": slices.Equal(u.Ctors, []summary.Symbol{local("start")}),
			"destructor":  slices.Equal(u.Dtors, []summary.Symbol{local("finish")}),
			"resolver":    slices.Equal(funcs["resolve"].Taken, []summary.Symbol{local("chosen")}),
			"not taken":   len(u.Taken)+len(funcs["run"].Taken) == 0,
			"ifunc":       slices.Contains(u.Aliases, summary.Alias{Name: summary.Symbol{Name: "indirect_function"}, Target: local("resolve"), IFunc: true}),
			"alias":       slices.Contains(u.Aliases, summary.Alias{Name: summary.Symbol{Name: "second_name"}, Target: summary.Symbol{Name: "original"}}),
		} {
			if !ok {
				t.Errorf("wrong: %s", what)
			}
		}
	})
}
