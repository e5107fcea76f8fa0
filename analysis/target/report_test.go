package target

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/crashlog"
)

// crash returns what a tool prints when the program meets one of its bugs.
// Old sanitizers cannot start under the widest address randomisation.
func crash(t *testing.T, program, bug, options string, tool ...string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "input", bug)
	env := []string{"ASAN_OPTIONS=" + options, "UBSAN_OPTIONS=" + options}
	args := append(append([]string{}, tool...), program)
	if strings.HasPrefix(options, "-") {
		env, args = nil, append(args, options, "input")
	}
	if _, err := output(t, dir, "", nil, "setarch", "-R", "true"); err == nil {
		args = append([]string{"setarch", "-R"}, args...)
	}
	log, _ := output(t, dir, bug, env, args...)
	return log
}

// expectGoal checks that a log has one goal, on the marked line and of that kind.
func expectGoal(t *testing.T, p *analysis.Program, s source, log, kind, mark string) []Target {
	t.Helper()
	targets := resolve(t, p, log)
	goal := targets[0]
	others := keep(targets[1:], func(t Target) bool { return t.Role == Goal })
	if brief(goal) != "exact "+s.at(mark) || goal.Report == nil || goal.Report.Kind != kind || goal.Reason != "" || len(others) > 0 {
		t.Errorf("want %s at %s, got\n%s\nfrom\n%s", kind, s.at(mark), Render(targets), log[:min(len(log), 4000)])
	}
	return targets
}

func afterFree(s source) string {
	return fmt.Sprintf("exact %s, allocation waypoint %[2]s, allocation waypoint %s, allocation waypoint %s, "+
		"free waypoint %[2]s, free waypoint %[5]s, free waypoint %s, use waypoint %[2]s, use waypoint %[7]s",
		s.at("poke"), s.at("main"), s.at("run-make"), s.at("make"), s.at("run-drop"), s.at("drop"), s.at("run-poke"))
}

func TestSanitizerReports(t *testing.T) {
	t.Parallel()
	s := fixture(t, "bugs.c")
	p := s.load(t, "-O2")
	type bug struct{ input, options, kind, mark string }
	builds := map[string][]bug{
		"-fsanitize=address": {
			{"o", "color=always", crashlog.HeapBufferOverflow, "poke"},
			{"c", "", crashlog.HeapBufferOverflow, "copy"},
			{"u", "", crashlog.HeapUseAfterFree, "poke"},
			{"d", "", crashlog.DoubleFree, "drop"},
			{"n", "", crashlog.SEGV, "poke"},
			{"s", "", crashlog.StackOverflow, "dive"},
			{"l", "", crashlog.Leak, "make"},
			{"a", "handle_abort=1", crashlog.Assertion, "check"},
			{"m", "max_allocation_size_mb=1", "allocation-size-too-big", "make"},
		},
		"-fsanitize=undefined": {
			{"i", "", "signed-integer-overflow", "add"},
			{"i", "print_stacktrace=1:color=always", "signed-integer-overflow", "add"},
		},
		"-fsanitize=memory -fsanitize-memory-track-origins": {{"v", "", crashlog.Uninitialized, "test"}},
		"-fsanitize=thread": {{"r", "", crashlog.DataRace, "count"}},
		"-fsanitize=fuzzer,address -DHARNESS": {
			{"a", "-runs=1", crashlog.Assertion, "check"},
			{"m", "-malloc_limit_mb=9", crashlog.OutOfMemory, "make"},
			{"t", "-timeout=1", crashlog.Timeout, "spin"},
		},
	}
	for _, clang := range []string{"clang-14", "clang-22"} {
		for flags, bugs := range builds {
			t.Run(clang+flags, func(t *testing.T) {
				t.Parallel()
				program := s.plain(t, clang, strings.Fields(flags)...)
				for _, b := range bugs {
					targets := expectGoal(t, p, s, crash(t, program, b.input, b.options), b.kind, b.mark)
					if b.input == "u" {
						expect(t, afterFree(s), targets...)
					}
					if b.input == "v" && !strings.Contains(brief(targets...), "origin waypoint "+s.at("make")) {
						t.Errorf("no origin in %s", brief(targets...))
					}
				}
			})
		}
	}
}

func TestDebuggerReports(t *testing.T) {
	t.Parallel()
	s := fixture(t, "bugs.c")
	p := s.load(t, "-O0")
	program := s.plain(t, "clang-22", "-O1")
	gdb := func(commands ...string) []string {
		args := []string{"gdb", "-nx", "-batch", "-ex", "run < input"}
		for _, command := range commands {
			args = append(args, "-ex", command)
		}
		return args
	}
	targets := expectGoal(t, p, s, crash(t, program, "n", "", gdb("set width 30", "bt full")...), crashlog.SEGV, "poke")
	expect(t, fmt.Sprintf("exact %s, use waypoint %s, use waypoint %s", s.at("poke"), s.at("main"), s.at("run-poke")), targets...)
	expectGoal(t, p, s, crash(t, program, "a", "", gdb("bt")...), crashlog.Assertion, "check")
	expectGoal(t, p, s, crash(t, program, "a", ""), crashlog.Assertion, "check")

	program = s.plain(t, "clang-14")
	valgrind := []string{"valgrind", "--vgdb=no", "--leak-check=full", "--track-origins=yes"}
	expect(t, afterFree(s), expectGoal(t, p, s, crash(t, program, "u", "", valgrind...), crashlog.HeapUseAfterFree, "poke")...)
	expectGoal(t, p, s, crash(t, program, "n", "", valgrind...), crashlog.InvalidAccess, "poke")
	expectGoal(t, p, s, crash(t, program, "l", "", valgrind...), crashlog.Leak, "make")
}

func TestReportOfAnotherVersion(t *testing.T) {
	t.Parallel()
	s := fixture(t, "bugs.c")
	program := s.plain(t, "clang-22", "-fsanitize=address")
	log := crash(t, program, "u", "")
	noColumns := crash(t, s.plain(t, "clang-22", "-fsanitize=address", "-gno-column-info"), "u", "")
	for _, added := range []int{1, 40} {
		now := source{s.name, strings.Repeat("\n", added) + s.text}
		p := now.load(t, "-O0")
		targets := resolve(t, p, log)
		expect(t, strings.Replace(afterFree(now), "exact", "moved", 1), targets...)
		for _, goal := range []Target{targets[0], resolve(t, p, noColumns)[0]} {
			frame := crashlog.Frame{Function: "poke", File: p.Files[0], Line: now.line("poke")}
			elsewhere := crashlog.Frame{Function: "copy", File: p.Files[0], Line: now.line("copy")}
			if goal.Resolution != Moved || goal.Function != "poke" || !strings.Contains(goal.Reason, "function's name") || !goal.Covers(frame) || goal.Covers(elsewhere) {
				t.Errorf("%d lines added:\n%s", added, Render([]Target{goal}))
			}
		}
	}

	other := source{s.name, "int main(int argc, char **argv) {\n  return argc;\n}\n"}
	if err := Check(resolve(t, other.load(t), log)); err == nil || !strings.Contains(err.Error(), "another program") {
		t.Errorf("a report of another program: %v", err)
	}
	p := s.load(t)
	if err := Check(resolve(t, p, crash(t, program, "u", "symbolize=0"))); err == nil || !strings.Contains(err.Error(), "no symbols") {
		t.Errorf("a report without symbols: %v", err)
	}
	goal := resolve(t, p, crash(t, s.plain(t, "clang-22", "-fsanitize=address", "-g0"), "u", ""))[0]
	if goal.Resolution != Moved || goal.Function != "poke" {
		t.Errorf("a report without lines:\n%s", Render([]Target{goal}))
	}
}

// One frame without a column would otherwise pass for exact on whatever line has its number.
func TestADebuggersListingShowsWhereALineWent(t *testing.T) {
	t.Parallel()
	p := source{"a.c", "int main(int n, char **v) {\n  *v[0] = 1;\n  *v[1] = 2; // second\n  *v[2] = 3;\n}\n"}.load(t, "-O0")
	const gdb = "Program received signal SIGSEGV, Segmentation fault.\n0x00001139 in main (n=1) at a.c:%d\n%[1]d\t  %s\n"
	const lldb = "* thread #1, stop reason = signal SIGSEGV\n frame #0: 0x1139 a`main(n=1) at a.c:%d\n   1   \t  n++;\n-> %[1]d   \t  %s\n"
	for _, c := range []struct {
		line               int
		text, want, reason string
	}{
		{3, "*v[1] = 2;", "exact a.c:3", ""},
		{3, "v[1] = 2; /* eaten by markdown", "exact a.c:3", ""},
		{3, "a.c: No such file or directory.", "exact a.c:3", ""},
		{2, "*v[1] = 2;", "moved a.c:3", "has changed"},
		{5, "*v[1] = 2;", "moved a.c:3", "has changed"},
		{3, "*v[n] = 0;", "moved a.c:1", "has changed"},
	} {
		for _, format := range []string{gdb, lldb} {
			targets := resolve(t, p, fmt.Sprintf(format, c.line, c.text))
			expect(t, c.want, targets...)
			expectReason(t, c.reason, targets)
		}
	}
}

func TestCXXReportsAndNames(t *testing.T) {
	t.Parallel()
	s := fixture(t, "shapes.cc")
	want := "exact " + s.at("at-int")
	for _, mark := range []string{"main", "compare", "lambda", "less", "at-name"} {
		want += ", use waypoint " + s.at(mark)
	}
	p := s.load(t, "-O0")
	for _, log := range []string{
		crash(t, s.plain(t, "clang++-14", "-fsanitize=address"), "", ""),
		crash(t, s.plain(t, "clang++-22", "-fsanitize=address"), "", "demangle=0:symbolize_vs_style=0"),
		crash(t, s.plain(t, "clang++-22"), "", "", "valgrind", "--vgdb=no"),
	} {
		targets := expectGoal(t, p, s, log, crashlog.HeapBufferOverflow, "at-int")
		expect(t, want, keep(targets, func(t Target) bool { return t.Stack == crashlog.Use })...)
	}

	start := func(mark string) string { return placeSpec(s.name, s.line(mark)-1, 0) }
	for spec, want := range map[string]string{
		"geo::compare":                 "exact " + placeSpec(s.name, s.line("lambda")-3, 0),
		"_ZN3geo5twiceIiEET_S1_":       "exact " + start("twice"),
		"twice":                        "exact " + start("twice"),
		"geo::twice<double>":           "exact " + start("twice"),
		"Grid::operator<":              "exact " + start("less"),
		"Grid::at(const char *) const": "exact " + start("at-name"),
		"shapes.cc:geo::Grid::at(int)": "exact " + start("at-int"),
		"geo::(anonymous namespace)::Grid::at(char const*)": "exact " + start("at-name"),
		"Other::at": string(NoFunction),
	} {
		expect(t, want, resolveSpec(t, p, spec))
	}
	overloads := resolveSpec(t, p, "Grid::at")
	if overloads.Resolution != Ambiguous || len(overloads.Candidates) != 2 || len(overloads.Blocks) != 2 {
		t.Fatal(Render([]Target{overloads}))
	}
	for _, candidate := range overloads.Candidates {
		if got := resolveSpec(t, p, candidate); got.Resolution != Exact || filepath.Base(got.File) != s.name {
			t.Errorf("the candidate %s is %s", candidate, got.Resolution)
		}
	}
}

func TestFramesOutsideTheProgram(t *testing.T) {
	targets := resolve(t, smallProgram(), `
## ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000
    #0 0x1 in __strlen_avx2 ../sysdeps/x86_64/strlen.S:65
    #1 0x2 in inflate /zlib/inflate.c:700
    #2 0x3 in pad util.c:5
    #3 0x4 in main /ci/src/main.c:10
    #4 0x5 in _start (/ci/app+0x5)

This would fix it:
--- a/src/main.c
+++ b/src/main.c
@@ -12 +12 @@
-f();
+g();
`)
	expect(t, "exact util.c:5, use waypoint main.c:10", targets...)
	want := `Targets: 1 goal, 1 waypoint
  exact       util.c:5 -> /w/lib/util.c:5 in pad (1 block)
              warning: the report's top frame, inflate /zlib/inflate.c:700, cannot be the goal (file not in this binary), so its caller is
              bug: SEGV, reported by AddressSanitizer
              called from: main:10
              waypoints (use): main:10
              dropped frames (runtime or system library): __strlen_avx2, _start
              dropped frames (file not in this binary): inflate
`
	if got := Render(targets); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestSeveralReportsGiveDistinctGoals(t *testing.T) {
	report := func(kind string) string {
		return "==1==ERROR: AddressSanitizer: " + kind + " on address 0x1\n #0 0x1 in parse parse.c:120\n"
	}
	targets := resolve(t, smallProgram(), report("SEGV")+report("heap-buffer-overflow")+report("SEGV"))
	if len(targets) != 2 || targets[0].Spec != "parse.c:120" || targets[1].Spec != "parse.c:120 (heap-buffer-overflow)" {
		t.Error(Render(targets))
	}
}

func TestMainIsAGoalOnlyIfItCrashesItself(t *testing.T) {
	for top, want := range map[string]string{
		"inflate (inflate.c:700)":              string(NotInProgram),
		"??? (in /usr/lib/libz.so.1)":          string(NoFrame),
		"____strtol_l_internal (strtol_l.c:9)": "exact main.c:12",
		"strdup (strdup.c:41)":                 "exact main.c:12",
		"???":                                  "exact main.c:12",
	} {
		expect(t, want, resolve(t, smallProgram(), "==1== Invalid read of size 1\n==1==    at 0x1: "+top+"\n==1==    by 0x2: main (main.c:12)\n")...)
	}
}

func TestFramesThatNameAnotherFunctionOrFile(t *testing.T) {
	t.Parallel()
	s := fixture(t, "bugs.c")
	p := s.load(t, "-O0")
	report := func(frames ...string) string {
		text := "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x0\n"
		for i, frame := range frames {
			text += fmt.Sprintf("#%d 0x%d in %s\n", i, i+1, frame)
		}
		return text
	}
	for text, want := range map[string]string{
		// atos gives the line of an inlined function under the name of its caller.
		report("run "+s.at("poke"), "main "+s.at("main")): "exact " + s.at("poke"),
		// A title repeats the top frame.
		"SUMMARY: AddressSanitizer: SEGV " + s.at("poke") + " in poke\n" + report("poke "+s.at("poke"), "run "+s.at("run-poke")): "exact " + s.at("poke"),
		report("poke all.c:9000:11", "run all.c:9100", "main all.c:9200"):                                                        "moved " + s.at("poke"),
		// Names alone may be another program's.
		report("poke other.c:9", "count other.c:20"): string(NotInProgram),
		report("run other.c:9", "main other.c:20"):   string(NotInProgram),
	} {
		goals := keep(resolve(t, p, text), func(t Target) bool { return t.Role == Goal })
		if expect(t, want, goals...); strings.Contains(goals[0].Reason, "has changed") {
			t.Errorf("%s: %s", text, goals[0].Reason)
		}
	}
}

func TestPathThroughRecursionAndLostFrames(t *testing.T) {
	t.Parallel()
	s := source{"nest.c", `void list(char *p), item(char *p);
void group(char *p) {
  if (*p) list(p + 1); // @nest
  *p = 0; // @store
}
void item(char *p) { group(p); } // @item
void list(char *p) { item(p); } // @list
void first(char *p) { list(p); } // @first
void second(char *p) { list(p); } // @second
int main(int argc, char **argv) {
  first(argv[0]); // @main-first
  second(argv[0]); // @main-second
}
`}
	p := s.load(t, "-O0")
	stack := func(marks string) (frames []crashlog.Frame, text string) {
		names := map[string]string{"store": "group", "nest": "group", "main-first": "main", "main-second": "main"}
		for i, mark := range strings.Fields(marks) {
			frames = append(frames, crashlog.Frame{Function: cmp.Or(names[mark], mark), File: p.Files[0], Line: s.line(mark)})
			text += fmt.Sprintf("#%d 0x%d in %s\n", i, i+1, frames[i])
		}
		return frames, text
	}
	// item's call is a jump in the reporter's build.
	_, report := stack("store list nest list first main-first")
	goal := resolve(t, p, report)[0]
	for marks, want := range map[string]Fit{
		"store item list nest item list first main-first": FitPath,
		"store item list first main-first":                FitPath,
		"store item list":                                 FitPath,
		"store item list second main-second":              FitPlace,
		"nest item list first main-first":                 FitFunction,
		"item list first main-first":                      FitNone,
	} {
		if frames, _ := stack(marks); goal.Fit(frames, 0) != want {
			t.Errorf("%s fits as %d, want %d\n%s", marks, goal.Fit(frames, 0), want, Render([]Target{goal}))
		}
	}
}
