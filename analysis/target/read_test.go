package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"fgo/internal/textfile"
)

func TestSpellings(t *testing.T) {
	p := smallProgram()
	for want, specs := range map[string][]string{
		"exact parse.c:120": {
			"parse.c:120", "src/io/parse.c:120", "/other/machine/io/./parse.c:120", "../io/parse.c:120", `C:\w\io\parse.c:120`,
			"parse.c:120:17", "parse.c,120", "parse.c, 120", "parse.c;120", "parse.c\t120", "parse.c 120", "parse.c: 120", "parse.c:120:",
			"parse.c(120)", "parse.c(120,3): warning C4701", "parse.c line 120", "parse.c +120", `"parse.c","120"`, "`parse.c:120`",
			"parse.c#L120", "https://example.org/o/r/blob/main/src/io/parse%2Ec?plain=1#L120", "file:///w/src/io/parse.c:120",
			"parse.c:120:3: warning: see main.c:10", "parse.c:120:  x = a ? 1:2;", "parse (parse.c:120)", "in parse parse.c:120",
			" \u00a0parse.c:120 ", "parse.c:120-120", "parse.c:120 parse",
		},
		"exact parse.c:120-135": {"parse.c:120-135", "parse.c:120–135", "parse.c:120..135", "parse.c#L120-L135", "parse.c#L120C2-L135C9"},
		"exact parse.c:100":     {"parse", "parse()", "::parse", "int parse(char *text)", "parse.c:parse", "parse.part.0"},
	} {
		for _, spec := range specs {
			if got := brief(resolveSpec(t, p, spec)); got != want {
				t.Errorf("--target %q is %s", spec, got)
			}
			if got := brief(resolve(t, p, spec)...); got != want {
				t.Errorf("a list of %q is %s", spec, got)
			}
		}
	}
}

func TestBadSpecs(t *testing.T) {
	for spec, want := range map[string]string{
		"":                       "expected file:line",
		"120":                    "expected file:line",
		"parse.c:-3":             "expected file:line",
		"parse.c:12x":            "expected file:line",
		"parse.c:1.5":            "expected file:line",
		"parse.c":                "needs a line",
		"parse.c:0":              "counted from 1",
		"parse.c:9-3":            "ends before",
		"parse.c:99999999999":    "too large",
		"/:3":                    "name is missing",
		"0x4a10":                 "address",
		"parse.c:120,3.5":        "--distance",
		"parse.c:120 main.c:10":  "more than one",
		"parse.c:120, main.c:10": "more than one",
		`parse.c,"1,200"`:        "expected file:line",
		"parse.c:120 122":        "expected file:line",
	} {
		if _, err := ParseSpec(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", spec, err, want)
		}
	}
}

func TestOrdinaryLists(t *testing.T) {
	for _, list := range []string{
		"\ufeffparse.c:120\r\n\r\n  skip  \r\n",
		"parse.c:120\rskip\r",
		"# caf\xe9\r\r\nparse.c:120\r\r\nskip",
		utf16Text(t, "parse.c:120\r\nskip\r\n"),
		"Targets for the release\n=======\n\n- parse.c:120\n- skip\n",
		"Targets\n\nparse.c:120\nskip\n",
		"file,line\nparse.c,120\nskip\nparse.c,120\n",
		"Warnings\nLine;Note;File name\n120;\"a; b\";parse.c\n;;\n150,0;;parse.c\n",
		"| File | Line |\n|---|---|\n| parse.c | 120 |\n| parse.c | 150 |\n",
		"```json\n[\"parse.c:120\", \"skip\"]\n```\n",
		"```\n1. parse.c:120  # the read\n2. skip // and this\n```\n",
		"# SUMMARY: AddressSanitizer: SEGV main.c:10 in main\n#1 see main.c:12\nparse.c:120\nskip",
		`[{"file": "parse.c", "line": 120, "weight": 1}, {"function": "skip"}]`,
		`[{"File": "parse.c", "line": "120"}, "skip"]`,
	} {
		expect(t, "exact parse.c:120, exact parse.c:150", resolve(t, smallProgram(), list)...)
	}
}

// The two names differ only in a byte that JSON cannot hold.
func TestNamesThatAreNotUTF8(t *testing.T) {
	p := sketch("main /w/main.c 1-9", "acute /w/one.c 1-9", "grave /w/two.c 1-9", "boot /w/arch/x86/a.c 1-9", "start /w/a.c 1-9")
	p.Files[1], p.Files[2] = "/w/caf\xe9.c", "/w/caf\xe8.c"
	hunk := "@@ -5 +5 @@\n-f();\n+g();\n"
	for _, text := range []string{
		"caf\xe9.c:5\n", `caf\xe9.c:5`, "file,line\ncaf\xe9.c,5\n",
		"--- a/caf\xe9.c\n+++ b/caf\xe9.c\n" + hunk, `--- "a/caf\351.c"` + "\n+++ \"b/caf\xe9.c\"\n" + hunk,
		"==1==ERROR: AddressSanitizer: SEGV\n#0 0x1 in acute /src/caf\xe9.c:5:3\n",
		sarif(`{"locations": [` + location(`"uri": "caf%E9.c"`, 5) + `]}`),
	} {
		entries := read(t, text, Options{})
		for _, targets := range [][]Target{Resolve(p, entries), Resolve(p, stored(t, entries))} {
			if got := targets[0]; len(targets) != 1 || (got.Resolution == Exact) == got.FromPatch() || got.File != p.Files[1] || got.Spec != `caf\xe9.c:5` {
				t.Errorf("%q gives\n%s", text, Render(targets))
			}
		}
	}
	if got := resolveSpec(t, p, `arch\x86\a.c:5`); got.Function != "boot" {
		t.Errorf("a Windows path gives\n%s", Render([]Target{got}))
	}
}

// stored returns entries as a resumed campaign reads them.
func stored(t *testing.T, entries []Entry) (again []Entry) {
	t.Helper()
	data, err := json.Marshal(entries)
	if err = errors.Join(err, json.Unmarshal(data, &again)); err != nil {
		t.Fatal(err)
	}
	return again
}

func TestBadInput(t *testing.T) {
	for text, want := range map[string]string{
		"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03":                                    "not a text file",
		"Dear all,\nit crashes now and then.\n":                                                          "not a list of targets",
		"a.c:1,2.5\na.c:2,0.0\n":                                                                         "--distance",
		`{"targets": [], "blocks": []}`:                                                                  "--distance",
		`{"file": "a.c", "line": 1}`:                                                                     "neither SARIF",
		"[\n{\"file\": \"a.c\", \"line\": 1},\n":                                                         "bad JSON",
		`[{"file": "a.c", "line": -1}]`:                                                                  "element 1",
		`[{"file": "a.c", "line": 1}, {"path": "a.c", "line": 2}]`:                                       "element 2",
		`{"version": "1.0.0", "runs": []}`:                                                               "SARIF 2.1",
		`{"runs": [{"results": [{"locations": []}]}]}`:                                                   "none of its results",
		`{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}`:                   "failed",
		"--- a.c\n+++ a.c\n@@ -1,3 +1,3 @@\n-f();\n+g();\n":                                              "cut short",
		"--- a.c\n+++ a.c\n@@ -1 +1 @@\n-f();\n+g();\n+h();\n":                                           "damaged",
		"diff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n":                                                 "cut short",
		"diff --git a/a.c b/a.c\nindex 1234567..89abcde 100644\n":                                        "cut short",
		"diff -u a.c b.c\n--- a.c\n+++ b.c\n-f();\n+g();\n--- c.c\n+++ c.c\n@@ -1 +1 @@\n-f();\n+g();\n": "line 2: the diff is damaged",
		"--- a.c\n+++ a.c\n@@ -1 +1 @@\n-f();\n+g();\n--- b.c\n+++ b.c\nf\n@@ -5 +5 @@\n-f();\n+g();\n":  "line 9: the diff is damaged",
		"a\x00.\x00c\x00:\x001\x00":                                                                      "byte order mark",
		"diff --cc a.c\n--- a/a.c\n+++ b/a.c\n@@@ -1 -1 +1 @@@\n":                                        "merge",
		"*** a.c\n--- a.c\n***************\n*** 1 ****\n! f();\n":                                        "unified diff",
		strings.Repeat("a.c:1\n", MaxEntries+1):                                                          "limit of 100000",
	} {
		if _, err := Read(strings.NewReader(text), "input", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", clip(text), err, want)
		}
	}
	if _, err := Read(zeros{}, "input", Options{}); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("endless input: %v", err)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func TestInputThatAsksForNothing(t *testing.T) {
	for _, text := range []string{"", "\n", "# none today\n", "[]", `{"version": "2.1.0", "runs": [{"results": []}]}`} {
		if err := Check(resolve(t, smallProgram(), text)); !errors.Is(err, ErrNoTargets) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func sarif(results ...string) string {
	return `{"version": "2.1.0", "runs": [{
		"tool": {"driver": {"rules": [{"id": "first"}, {"id": "second"}]}},
		"originalUriBaseIds": {"LIB": {"uri": "lib/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///ci/"}, "LOOP": {"uri": "x/", "uriBaseId": "LOOP"}},
		"artifacts": [{"location": {"uri": "src/util.c"}}],
		"threadFlowLocations": [{"location": ` + location(`"uri": "parse.c"`, 102) + `}],
		"results": [` + strings.Join(results, ",") + `]}]}`
}

func location(artifact string, line int) string {
	return fmt.Sprintf(`{"physicalLocation": {"artifactLocation": {%s}, "region": {"startLine": %d, "startColumn": 9}}}`, artifact, line)
}

func TestSARIFLocations(t *testing.T) {
	for artifact, want := range map[string]string{
		`"uri": "./src/util.c", "uriBaseId": "%SRCROOT%"`: "trim",
		`"uri": "util.c", "uriBaseId": "LIB"`:             "pad",
		`"uri": "lib/util.c", "uriBaseId": "/abs/base"`:   "pad",
		`"uri": "lib/util.c", "uriBaseId": "LOOP"`:        "pad",
		`"uri": "file:lib/util.c"`:                        "pad",
		`"uri": "file://lib/util.c"`:                      "pad",
		`"uri": "file:///C:/my%20tree/l%69b/util.c"`:      "pad",
		`"index": 0`: "trim",
	} {
		empty := `{"locations": [` + location(`"uri": "file:/"`, 1) + `]}`
		targets := resolve(t, smallProgram(), sarif(empty, `{"locations": [`+location(artifact, 5)+`]}`))
		if brief(targets...) != "exact util.c:5" || targets[0].Function != want {
			t.Errorf("%s:\n%s", artifact, Render(targets))
		}
	}
}

func TestSARIFFlowsAndRules(t *testing.T) {
	at := func(line int) string { return location(`"uri": "parse.c"`, line) }
	log := sarif(
		`{"ruleIndex": 0, "locations": [`+at(120)+`], "codeFlows": [{"threadFlows": [{"locations": [{"location": `+location(`"uri": "main.c"`, 10)+
			`}, {"index": 0}, {"location": `+location(`"uri": "string.h"`, 1)+`}, {"location": `+at(120)+`}]}]}]}`,
		`{"ruleId": "second", "locations": [{"logicalLocations": [{"name": "skip"}]}]}`,
		`{"ruleId": "second", "suppressions": [{"kind": "inSource"}], "locations": [`+at(122)+`]}`,
		`{"ruleId": "second", "kind": "pass", "locations": [`+at(124)+`]}`)
	p := smallProgram()
	expect(t, "exact parse.c:120, waypoint main.c:10, waypoint parse.c:102, exact parse.c:150", resolve(t, p, log)...)
	expect(t, "exact parse.c:150", Resolve(p, read(t, log, Options{Rules: []string{"second"}}))...)
	if _, err := Read(strings.NewReader(log), "input", Options{Rules: []string{"third"}}); err == nil || !strings.Contains(err.Error(), "first, second") {
		t.Errorf("an unknown rule: %v", err)
	}
}

func TestSARIFWithMissingOrOddFields(t *testing.T) {
	at := location(`"uri": "parse.c"`, 120)
	targets := resolve(t, smallProgram(), sarif(`{"fingerprints": {"sha": {"value": "1"}}, "locations": [`+at+`],
		"codeFlows": [{"threadFlows": [{"locations": [{"location": {"message": {"text": "somewhere"}}}]}]}]}`))
	if expect(t, "exact parse.c:120", targets...); targets[0].Rule != "" {
		t.Errorf("a result without a rule has rule %s", targets[0].Rule)
	}
}

func TestSARIFOfClangAnalyzer(t *testing.T) {
	t.Parallel()
	s := source{"null.c", "int main(int argc, char **argv) {\n  int *p = 0;\n  if (argc > 3) // @branch\n    return *p; // @bug\n  return 0;\n}\n"}
	dir := t.TempDir()
	write(t, dir, "my tree/"+s.name, s.text)
	p := s.load(t)
	for _, clang := range []string{"clang-14", "clang-22"} {
		run(t, dir, clang, "--analyze", "-Xclang", "-analyzer-output=sarif", "-o", "log", "my tree/"+s.name)
		targets := resolve(t, p, run(t, dir, "cat", "log"))
		if brief(targets[0]) != "exact "+s.at("bug") || targets[0].Rule != "core.NullDereference" || len(targets) < 2 {
			t.Errorf("%s:\n%s", clang, Render(targets))
		}
	}
}

// fuzzRead checks the promises of Read and Resolve on any input.
func fuzzRead(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, false)
	}
	p := smallProgram()
	f.Fuzz(func(t *testing.T, text string, oldSide bool) {
		entries, err := Read(strings.NewReader(text), "input", Options{OldSide: oldSide})
		if err != nil {
			return
		}
		targets := Resolve(p, entries)
		if len(targets) == 0 || targets[0].Role != Goal {
			t.Fatal("accepted input has no status")
		}
		if again := Render(Resolve(p, stored(t, entries))); utf8.ValidString(text) && again != Render(targets) {
			t.Errorf("once stored, %q becomes %q", Render(targets), again)
		}
		for _, target := range targets {
			if (target.Resolution == Unresolved) != (len(target.Blocks) == 0) || target.Resolution != Exact && target.Reason == "" || target.Spec == "" || !utf8.ValidString(target.Spec) {
				t.Errorf("inconsistent: %+v", target)
			}
		}
		if shown := Render(targets); strings.ContainsAny(shown, "\x1b\r\x00") || (Check(targets) == nil) != (len(GoalBlocks(targets)) > 0) {
			t.Errorf("shown as %q, checked as %v", shown, Check(targets))
		}
	})
}

func FuzzList(f *testing.F) {
	fuzzRead(f, "parse.c:120-135\nutil.c(5)\n# note\nns::f(int)\nmain.c#L10", "main.c:main\nparse.c,120", "line;file\n\"1.200\";parse.c\n")
}

func FuzzJSON(f *testing.F) {
	fuzzRead(f, `[{"file": "parse.c", "line": 120}, "skip"]`, sarif(`{"locations": [`+location(`"index": 0`, 5)+`]}`))
}

func FuzzDiff(f *testing.F) {
	patch := "diff --git a/io/parse.c b/io/parse.c\n--- a/io/parse.c\n+++ b/io/parse.c\n@@ -119,3 +119,3 @@\n /* a */\n-f();\n+g(\"\");\n }\n@@ -130 +129,0 @@\n-h();\n"
	fuzzRead(f, patch, patch+patch, "diff --git a/a b/b\nrename from a\nrename to \"b\"\n")
}

func FuzzReport(f *testing.F) {
	fuzzRead(f, "==1==ERROR: AddressSanitizer: SEGV\n#0 0x1 in parse parse.c:90:3\n#1 0x2 in main main.c:5:3\nfreed by thread T0 here:\n#0 0x3 in pad (a+0x1)\n",
		"#0  trim (p=0x0) at util.c:4\n", "==1== Invalid read of size 1\n==1==    at 0x1: ??? (util.c:5)\n")
}
