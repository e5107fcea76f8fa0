package triage

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fgo/analysis/target"
	"fgo/internal/crashlog"
	"fgo/internal/testkit"
)

//go:embed testdata/paths.c
var paths string

// pathBugs has an input for each bug of paths.c.
const pathBugs = "ABwhsex"

// theirReports returns each bug's report from another compiler's build of some source.
func theirReports(t *testing.T, source, command string) map[rune]string {
	t.Helper()
	dir, words := t.TempDir(), strings.Fields(command)
	if err := os.WriteFile(filepath.Join(dir, "paths.c"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	build := exec.Command(testkit.Need(t, words[0]), append(words[1:], "-fsanitize=address", "paths.c", "-o", "theirs")...)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	reports := map[rune]string{}
	for _, bug := range pathBugs {
		reports[bug] = report(t, filepath.Join(dir, "theirs"), string(bug), "handle_abort=1")
	}
	return reports
}

func resolved(t *testing.T, r *Runner, text string) *target.Target {
	t.Helper()
	return &target.Resolve(r.config.Program, must(target.Read(strings.NewReader(text), "report", target.Options{}))(t))[0]
}

func TestEachBugMeetsOnlyItsOwnReport(t *testing.T) {
	t.Parallel()
	reports := map[string]map[rune]string{"an earlier version": theirReports(t, "\n\n\n"+paths, "clang-22 -g -O1")}
	for _, command := range []string{"clang-14 -g -O0", "clang-14 -g -O2", "clang-22 -g -O2", "gcc -g -O0", "gcc -g -O2"} {
		reports[command] = theirReports(t, paths, command)
	}
	for _, build := range []string{"clang-14 -O0", "clang-14 -O1", "clang-22 -O2"} {
		clang, level, _ := strings.Cut(build, " ")
		r := newRunner(t, testkit.CompileWith(t, clang, "paths.c", paths, level, "-fsanitize=address"), "", patient)
		crashes, ids := map[rune]*Crash{}, map[string]bool{}
		for _, bug := range pathBugs {
			crashes[bug] = crash(t, r, string(bug))
			ids[crashes[bug].ID] = true
		}
		if len(ids) != len(pathBugs) {
			t.Errorf("%s: %d bugs have %d IDs", build, len(pathBugs), len(ids))
		}
		for theirs, texts := range reports {
			for reported, text := range texts {
				goal := resolved(t, r, text)
				if strings.Contains(goal.Reason, "has changed") && theirs != "an earlier version" {
					t.Errorf("%s, %c of %s: %s", build, reported, theirs, goal.Reason)
				}
				for bug, c := range crashes {
					// gcc joins the two arms' reads and blames the arm that did not run, which no reader can tell.
					misplaced := theirs == "gcc -g -O2" && bug == 'e' && c.Related(goal) == OtherLine
					if hit := c.Hits(goal); (hit || misplaced) != (bug == reported) {
						t.Errorf("%s: %c hits the report of %c from %s: %v\n%s%s", build, bug, reported, theirs, hit, target.Render([]target.Target{*goal}), c.Text)
					}
				}
			}
		}
	}
}

func TestRelatedCrashesAndStacksUnderAPath(t *testing.T) {
	t.Parallel()
	r := newRunner(t, testkit.Compile(t, "paths.c", paths, "-O1", "-fsanitize=address"), "", patient)
	width, height := crash(t, r, "w"), crash(t, r, "h")
	goal := resolved(t, r, width.Text)
	for c, want := range map[*Crash]Relation{width: Unrelated, height: OtherPath, crash(t, r, "s"): Unrelated} {
		if got := c.Related(goal); got != want {
			t.Errorf("%v is related as %q, want %q", c, got, want)
		}
	}
	if got := width.Related(resolved(t, r, strings.ReplaceAll(width.Text, crashlog.HeapBufferOverflow, crashlog.HeapUseAfterFree))); got != OtherKind {
		t.Errorf("a crash of another kind is related as %q", got)
	}
	var names []string
	for _, c := range goal.Path {
		if names = append(names, c.Function); len(c.Blocks) == 0 || c.Line == 0 || filepath.Base(c.File) != "paths.c" {
			t.Errorf("the call is not resolved: %+v", c)
		}
	}
	if got := strings.Join(names, " "); got != "word_at long_at width main" {
		t.Errorf("the path is %s", got)
	}
	if !Under(goal, width.stack) || !Under(goal, width.stack[:2]) || Under(goal, height.stack) || Under(goal, width.stack[1:]) {
		t.Error("a stack is wrongly under the path, or wrongly not")
	}
	goals := []target.Target{*goal}
	if target.MatchLine.Apply(goals); !Under(&goals[0], height.stack) || !height.Hits(&goals[0]) {
		t.Error("matching by line still asks for the path")
	}
}

func TestBaselineLooksThroughAbortHelpers(t *testing.T) {
	t.Parallel()
	r := newRunner(t, testkit.Compile(t, "paths.c", paths), "", patient)
	old := newRunner(t, testkit.Compile(t, "paths.c", strings.Replace(paths, "check(c != 'B')", `if (c == 'B') fatal("B")`, 1)), "", patient)
	for input, want := range map[string]bool{"A": true, "B": false} {
		if got := must(old.Has(t.Context(), []byte(input), crash(t, r, input)))(t); got != want {
			t.Errorf("the baseline has the bug of %q: %v, want %v", input, got, want)
		}
	}
}
