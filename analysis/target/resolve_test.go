package target

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/crashlog"
	"fgo/internal/testkit"
)

var treeMain = source{"a.c", `#include "twice.h"
int left(int), right(int);
volatile int sink;

__attribute__((noinline)) void free_node(int n) { // @free_node
  sink = 1; // @first
  sink = 2;
  sink = 3; // @third
  // @comment
#if 0
  sink = 4; // @disabled
#endif
  if (n) sink = 5; // @branch
} // @brace
// @between
int unused(void) { return sink; } // @unused

int main(int argc, char **argv) {
  if (argc == 2) sink = twice(sink);
  if (argc == 7) free_node(twice(argc));
  return left(argc) + right(argc); // @return
}
`}

// buildTree compiles a small project out of its tree.
func buildTree(t *testing.T, flags ...string) *analysis.Program {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "sub/a.c", treeMain.text)
	write(t, dir, "sub/twice.h", "extern volatile int sink;\ninline int twice(int n) {\n  sink = n;\n  return n + sink;\n}\nextern int twice(int);\n")
	write(t, dir, "x/util.c", "\n\n\nint left(int n) {\n  return n * 3;\n}\n")
	write(t, dir, "y/util.c", "\n\n\nint right(int n) {\n  return n * 5;\n}\n")
	// Compile runs in another of the test's temporary folders, next to dir.
	tree := "../" + filepath.Base(dir)
	args := []string{tree + "/./sub/a.c", tree + "/x/util.c", tree + "/y/util.c"}
	for _, flag := range flags {
		args = append(args, strings.ReplaceAll(flag, "DIR", filepath.Dir(dir)))
	}
	program := testkit.Compile(t, "app.c", "", args...)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	return load(t, program)
}

func TestLinesOfRealBuilds(t *testing.T) {
	t.Parallel()
	s := treeMain
	for _, flags := range []string{"-O0", "-O2", "-O2 -g0", "-O2 -g -ffile-prefix-map=DIR=/usr/src/app"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			p := buildTree(t, strings.Fields(flags)...)
			for spec, want := range map[string]string{
				"./sub/" + s.at("third"): "exact " + s.at("third"),
				s.at("comment"):          "moved " + s.at("branch"),
				s.at("disabled"):         "moved " + s.at("branch"),
				s.at("brace"):            "exact " + s.at("brace"),
				s.at("between"):          string(NoCode),
				"a.c:9999":               string(NoCode),
				"twice.h:3":              "exact twice.h:3",
				"free_node":              "exact " + s.at("free_node"),
				"util.c:5":               "ambiguous util.c:5",
				"/else/where/y/util.c:5": "exact util.c:5",
				"x/util.c:left":          "exact util.c:4",
				"b.c:5":                  string(NotInProgram),
			} {
				expect(t, want, resolveSpec(t, p, spec))
			}
			if first, third := resolveSpec(t, p, s.at("first")), resolveSpec(t, p, s.at("third")); !slices.Equal(first.Blocks, third.Blocks) {
				t.Errorf("straight-line code is in blocks %v and %v", first.Blocks, third.Blocks)
			}
			if got := resolveSpec(t, p, "y/util.c:5"); got.Function != "right" || got.Unrouted {
				t.Error(Render([]Target{got}))
			}
			if got := resolveSpec(t, p, s.at("unused")); !got.Unrouted || !strings.Contains(got.Reason, "no known path") {
				t.Error(Render([]Target{got}))
			}
			whole, narrowed := resolveSpec(t, p, s.at("branch")), resolveSpec(t, p, s.at("branch")+":15")
			if len(narrowed.Blocks) != 1 || len(whole.Blocks) < 2 {
				t.Errorf("the column narrows %v to %v", whole.Blocks, narrowed.Blocks)
			}
			for _, spec := range []string{"twice", "twice.h:2", "twice.h:3"} {
				inMain := keep(resolveSpec(t, p, spec).Blocks, func(b analysis.BlockID) bool { return p.Funcs[p.Blocks[b].Func].Name == "main" })
				if flags != "-O0" && len(inMain) != 2 {
					t.Errorf("%s has blocks %v in main, which inlines it twice", spec, inMain)
				}
			}
		})
	}
}

func TestCovers(t *testing.T) {
	p := smallProgram()
	for _, c := range []struct {
		spec, file string
		line       int
		want       bool
	}{
		{"parse.c:120", "/w/src/io/parse.c", 120, true},
		{"parse.c:120", "/second/build/../io/parse.c", 120, true},
		{"parse.c:120", "/w/src/io/parse.c", 122, false},
		{"parse.c:120", "/w/src/main.c", 120, false},
		{"parse.c:120", "", 0, false},
		{"parse.c:121", "parse.c", 122, true},
		{"parse.c:119-125", "parse.c", 125, true},
		{"parse.c:119-125", "parse.c", 126, false},
		{"parse", "parse.c", 140, true},
		{"parse", "parse.c", 150, false},
		{"parse", "", 0, true},
		{"skip", "", 0, false},
		{"src/util.c:5", "/w/lib/util.c", 5, false},
		{"util.c:5", "/w/lib/util.c", 5, true},
		{"none.c:5", "none.c", 5, false},
	} {
		target := resolveSpec(t, p, c.spec)
		if got := target.Covers(crashlog.Frame{Function: "parse(char*)", File: c.file, Line: c.line}); got != c.want {
			t.Errorf("%s covers %s:%d: %v", c.spec, c.file, c.line, got)
		}
	}
}

func TestNearMissesAreSuggested(t *testing.T) {
	for spec, want := range map[string]string{
		"prase.c:120":   "/w/src/io/parse.c:120",
		"Parse.cpp:120": "/w/src/io/parse.c:120",
		"parse.cpp:120": "/w/src/io/parse.c:120",
		"parse.c:145":   "/w/src/io/parse.c:140 /w/src/io/parse.c:150",
		"pasre":         "parse",
		"unrelated":     "",
	} {
		if got := resolveSpec(t, smallProgram(), spec); got.Resolution != Unresolved || strings.Join(got.Suggestions, " ") != want {
			t.Errorf("%s: %s, suggesting %q", spec, got.Resolution, got.Suggestions)
		}
	}
}

func TestProgramWithoutLines(t *testing.T) {
	p := &analysis.Program{
		Blocks: []analysis.Block{{Func: analysis.NoFunc}, {}},
		Funcs:  []analysis.Func{{Name: "main", Symbol: "main", Scope: -1, Entry: 1, Size: 1}},
	}
	expect(t, string(NoDebugInfo), resolveSpec(t, p, "main.c:3"))
	if got := resolveSpec(t, p, "main"); !got.IsGoal() || !got.Covers(crashlog.Frame{Function: "main"}) {
		t.Error(Render([]Target{got}))
	}
	if err := Check(resolve(t, p, "--- a.c\n+++ a.c\n@@ -1 +1 @@\n-f();\n+g();\n")); err == nil || errors.Is(err, ErrNoTargets) {
		t.Errorf("a diff passes against a program without lines: %v", err)
	}
}

func TestListThatIsAStack(t *testing.T) {
	p := smallProgram()
	for list, want := range map[string]string{
		"parse.c:120\nmain.c:10\nlibc-start.c:308": "exact parse.c:120, use waypoint main.c:10",
		"main.c:10\nparse.c:120":                   "exact parse.c:120, use waypoint main.c:10",
		"parse.c:120\nmain.c:12":                   "exact parse.c:120, exact main.c:12",
		"parse.c:120\nparse.c:150\nmain.c:10":      "exact parse.c:120, exact parse.c:150, exact main.c:10",
	} {
		expect(t, want, resolve(t, p, list)...)
	}
}

func TestForeignFilesAreCounted(t *testing.T) {
	list := "/their/src/io/parse.c:120\n/their/tools/parse.c:122\n"
	for i := range 500 {
		list += fmt.Sprintf("other%d.c:%d\n", i%50, 1+i)
	}
	targets := resolve(t, smallProgram(), list)
	text := Render(targets)
	if len(targets) != 502 || Check(targets) != nil || strings.Count(text, "\n") != 3 || !strings.Contains(text, "501 targets in 51 files not in this binary") {
		t.Errorf("%d targets:\n%s", len(targets), text)
	}
}

func TestCheckSaysWhyAndStaysText(t *testing.T) {
	e := Entry{Spec: "\x1b[2Jparse.c:1", File: "\x1b[2Jparse.c", Line: 1}
	err := Check(Resolve(smallProgram(), append(read(t, "parse.c:145\nparse.c:", Options{}), e)))
	if err == nil || errors.Is(err, ErrNoTargets) || strings.Contains(err.Error(), "\x1b") {
		t.Fatalf("%q", err)
	}
	for _, cause := range []Cause{NoCode, BadSyntax, NotInProgram} {
		if !strings.Contains(err.Error(), string(cause)) {
			t.Errorf("%q is not in: %v", cause, err)
		}
	}
}

// BenchmarkResolve aims 5,000 targets at a million blocks in one file, as in
// an amalgamation, and in a thousand.
func BenchmarkResolve(b *testing.B) {
	for _, files := range []int{1, 1000} {
		functions := []string{"main /w/main.c 1-2"}
		var list strings.Builder
		for i := range 50_000 {
			functions = append(functions, fmt.Sprintf("f%d /w/s%d.c %d-%d", i, i%files, 1+50*i, 40+50*i))
			if i%50 == 0 {
				fmt.Fprintf(&list, "f%[1]d\ns%[2]d.c:%[3]d\ns%[2]d.c:%[4]d\ng%[1]d\ns%[2]d.c:%[5]d\n", i, i%files, 3+50*i, 4+50*i, 45+50*i)
			}
		}
		p := sketch(functions...)
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			for b.Loop() {
				entries, err := Read(strings.NewReader(list.String()), "list", Options{})
				if err != nil || len(GoalBlocks(Resolve(p, entries))) != 3000 {
					b.Fatal("wrong goals; ", err)
				}
			}
		})
	}
}
