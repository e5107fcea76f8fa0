package target

import (
	"errors"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/crashlog"
)

func TestWarningsOfRealCompilers(t *testing.T) {
	t.Parallel()
	s := source{"freed.c", "#include <stdlib.h>\nint main(int argc, char **argv) {\n  int *p = calloc(4, 1);\n  if (!p) return 1;\n" +
		"  free(p); // @free\n  return *p; // @use\n}\n"}
	dir := t.TempDir()
	write(t, dir, s.name, s.text)
	p := s.load(t, "-O0")
	for command, rule := range map[string]string{
		"gcc -c -fanalyzer":                                "-Wanalyzer-use-after-free",
		"gcc -c -fanalyzer -fdiagnostics-plain-output":     "-Wanalyzer-use-after-free",
		"clang-14 --analyze -Xclang -analyzer-output=text": "unix.Malloc",
		"clang-22 --analyze -Xclang -analyzer-output=text": "unix.Malloc",
	} {
		entries := read(t, run(t, dir, append(strings.Fields(command), s.name)...), Options{})
		targets := Resolve(p, stored(t, entries))
		goal, goals := targets[0], keep(targets, func(t Target) bool { return t.Role == Goal })
		if brief(goals...) != "exact "+s.at("use") || goal.Rule != rule || !strings.Contains(goal.Message, "after") ||
			goal.Kind != crashlog.HeapUseAfterFree || goal.Sanitizer != "-fsanitize=address" || !strings.Contains(brief(targets...), "waypoint "+s.at("free")) {
			t.Errorf("%s:\n%s", command, Render(targets))
		}
	}
	for name, doubted := range map[string]bool{"p": false, "other": true} {
		if goal := resolve(t, p, s.at("use")+": warning: '"+name+"' is used uninitialized")[0]; strings.Contains(goal.Reason, "this version") != doubted {
			t.Errorf("a warning about %s:\n%s", name, Render([]Target{goal}))
		}
	}
}

func TestSpellingsOfWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"parse.c:120:3: error: x is bad [-Werror=array-bounds]":                                "-Warray-bounds",
		"parse.c:120:3: error: x is bad [-Werror,-Warray-bounds]":                              "-Warray-bounds",
		"In file included from main.c:10:\nparse.c:120: warning: x is bad [a-b.C]\n1 warning.": "a-b.C",
		`C:\w\io\PARSE.C(120,3): warning C6011: x is bad`:                                      "C6011",
		"[parse.c:120] -> [parse.c:150]: (warning) x is bad":                                   "",
		sarif(`{"rule": {"index": 1}, "message": {"text": "[{0}](1) is bad", "arguments": ["x"]},
			"locations": [` + location(`"uri": "parse.c"`, 120) + `]}`): "second",
	} {
		targets := resolve(t, smallProgram(), text)
		if expect(t, "exact parse.c:120", targets...); targets[0].Rule != want || targets[0].Message != "x is bad" {
			t.Errorf("%s gives\n%s", text, Render(targets))
		}
	}
	expect(t, "exact parse.c:120, exact parse.c:150", resolve(t, smallProgram(), "parse.c:120:3: warning: x is bad\nskip\n")...)
}

func TestRunWithoutResultsFailsAGate(t *testing.T) {
	log := `{"version": "2.1.0", "runs": [{}, {"results": [{"locations": [` + location(`"uri": "other.c"`, 1) + `]}]}]}`
	if err := Check(resolve(t, smallProgram(), log)); err == nil || errors.Is(err, ErrNoTargets) || !strings.Contains(err.Error(), string(NotAnalysed)) {
		t.Errorf("one of two runs has no results: %v", err)
	}
}

func TestUnknownReportIsNoList(t *testing.T) {
	for _, text := range []string{
		"Stack trace:\nparse\nskip\nmain\n",
		"Segmentation fault\nparse\nmain\n",
		"./app(parse+0x1a)[0x4005f4]\n./app(main+0x2b)[0x400612]\n",
		"Backtrace:\nparse (p=0x0) at parse.c:120 120 return *p;\nmain () at main.c:10\n",
		"#0 parse\n#1 main\n",
		"Hello\nI ran it on my file\nand it stopped working\nparse\nis where I would look\nThanks\n",
	} {
		if entries, err := Read(strings.NewReader(text), "input", Options{}); err == nil {
			t.Errorf("%q is read as %+v", text, entries)
		}
	}
}

func TestProseAboutABugIsToldWhatToGive(t *testing.T) {
	_, err := Read(strings.NewReader("We found a heap overflow. It shows with a long name.\n"), "input", Options{})
	if err == nil || !strings.Contains(err.Error(), "name the place with --target") {
		t.Error(err)
	}
}

func FuzzWarnings(f *testing.F) {
	fuzzRead(f, "parse.c:120:3: warning: bad [CWE-476] [-Wx]\n |  102 | f();\n |      | (1) here\nmain.c:10: note: there\n",
		"The parse function in parse.c (called from main) has a double free.")
}

func TestAWarningIsNotDoubtedForWantOfDebugInformation(t *testing.T) {
	t.Parallel()
	p := &analysis.Program{
		Blocks: []analysis.Block{{Func: analysis.NoFunc}, {}},
		Funcs:  []analysis.Func{{Name: "main", Symbol: "main", Scope: -1, Entry: 1, Size: 1}},
	}
	goal := resolve(t, p, `{"runs": [{"results": [{"message": {"text": "double free of 'buffer'"},
		"locations": [{"logicalLocations": [{"name": "main"}]}]}]}]}`)[0]
	if goal.Resolution != Exact || goal.Kind != crashlog.DoubleFree || goal.Reason != "" {
		t.Errorf("%s, %s: %s", goal.Resolution, goal.Kind, goal.Reason)
	}
}
