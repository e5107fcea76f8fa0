package target

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// steps is a program whose line n+2 sets sink to n, for n from 1 to 30.
var steps = func() string {
	text := preamble + "int main(void) {\n"
	for n := 1; n <= 30; n++ {
		text += fmt.Sprintf("  sink = %d;\n", n)
	}
	return text + "}\n"
}()

func sides(old, now string) twoSides {
	return twoSides("-" + strings.ReplaceAll(strings.TrimSuffix(old, "\n"), "\n", "\n-") + "\n+" + strings.ReplaceAll(strings.TrimSuffix(now, "\n"), "\n", "\n+") + "\n")
}

func expectReason(t *testing.T, want string, targets []Target) {
	t.Helper()
	if !strings.Contains(targets[0].Reason, want) || want == "" && targets[0].Reason != "" {
		t.Errorf("want the reason %q\n%s", want, Render(targets))
	}
}

func TestHunksArePlacedByTheirContext(t *testing.T) {
	patched := strings.Replace(steps, "= 20;", "= 200;", 1)
	diff := diffOf(t, sides(steps, patched).write(t))
	for _, c := range []struct{ name, from, to, want, reason string }{
		{"as it says", "", "", "exact a.c:22", ""},
		{"lower", "int main", "\n\n\nint main", "exact a.c:25", "at an offset of 3 lines"},
		{"higher", "  sink = 2;\n", "", "exact a.c:21", "at an offset of -1 line"},
		{"fuzz", "= 17;", "= 0;", "exact a.c:22", "with fuzz 1"},
		{"other blanks", "  sink", "\tsink", "exact a.c:22", "by ignoring blanks"},
		{"CRLF", "\n", "\r\n", "exact a.c:22", ""},
		{"a byte order mark", "volatile", "\ufeffvolatile", "exact a.c:22", ""},
		{"a lone CR far above", "int main", "/* \r */ int main", "exact a.c:23", ""},
		{"nowhere", "= 19;", "= 0;", "moved a.c:22", "does not fit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for text, options := range map[string]Options{patched: {}, steps: {OldSide: true}} {
				targets := Resolve(source{"a.c", strings.ReplaceAll(text, c.from, c.to)}.load(t, "-O0"), read(t, diff, options))
				expect(t, c.want, targets...)
				expectReason(t, c.reason, targets)
			}
		})
	}
}

func TestADiffThatAPageOrAnEditorHasChanged(t *testing.T) {
	t.Parallel()
	patched := strings.Replace(steps, "= 20;", "= 200;", 1)
	diff := diffOf(t, sides(steps, patched).write(t))
	head, hunk, _ := strings.Cut(diff, " @@\n")
	targets := resolve(t, source{"a.c", patched}.load(t, "-O0"), head+" @@\n"+strings.ReplaceAll(hunk, " ", noBreakSpace))
	expect(t, "exact a.c:22", targets...)
	expectReason(t, "by ignoring blanks", targets)

	withCR := strings.ReplaceAll("diff --git a/a.c b/a.c\n"+diff, "\n", "\r")
	if _, err := Read(strings.NewReader(withCR), "input", Options{}); err == nil || !strings.Contains(err.Error(), "CR alone") {
		t.Errorf("with CR for LF: %v", err)
	}
}

// Few kinds of line make many places fit, so that the choice among them shows.
func TestPlacementAgreesWithPatch(t *testing.T) {
	t.Parallel()
	random, dir, applied := rand.New(rand.NewPCG(1, 2)), t.TempDir(), 0
	edited := func(lines []string, edits int) []string {
		for lines = slices.Clone(lines); edits > 0; edits-- {
			if at := random.IntN(len(lines) + 1); at < len(lines) && random.IntN(2) == 0 {
				lines = slices.Delete(lines, at, at+1)
			} else {
				lines = slices.Insert(lines, at, string(rune('a'+random.IntN(4)))+"\n")
			}
		}
		return lines
	}
	for range 200 {
		old := edited(slices.Repeat([]string{"a\n", "b\n"}, 20), 60)
		disk := strings.Join(edited(old, 3), "")
		write(t, dir, "old/a.c", strings.Join(old, ""))
		write(t, dir, "new/a.c", strings.Join(edited(old, 3), ""))
		write(t, dir, "disk", disk)
		diff := diffOf(t, dir)
		if _, err := output(t, dir, diff, nil, "patch", "--force", "-o", "patched", "disk"); err != nil || diff == "" {
			continue
		}
		applied++
		files, err := splitDiff(splitLines(diff))
		if err != nil {
			t.Fatal(err)
		}
		p := placement{notes: map[*row]string{}}
		if got, want := sideOf(p.apply(rowsOf(disk), files, nil)).text, run(t, dir, "cat", "patched"); got != want {
			t.Fatalf("on %q,\n%sgives %q, want %q", disk, diff, got, want)
		}
	}
	if applied < 100 {
		t.Errorf("only %d patches applied", applied)
	}
}

func TestTheOtherSideOfAPatch(t *testing.T) {
	t.Parallel()
	checked := strings.Replace(steps, "  sink = 20;", "  if (sink > 99)\n    return 1;\n  sink = 20;", 1)
	dir := sides(steps, checked).write(t)
	diff, p := diffOf(t, dir), build(t, filepath.Join(dir, "old"), "-O0")
	refused := func() {
		t.Helper()
		if err := Check(resolve(t, p, diff)); err == nil || errors.Is(err, ErrNoTargets) || errors.Is(err, ErrNoGoals) || !strings.Contains(err.Error(), "--diff-side old") {
			t.Errorf("the new side of the old build: %v", err)
		}
	}
	refused()

	write(t, dir, "old/a.c", checked) // patched after the build
	refused()
	targets := Resolve(p, read(t, diff, Options{OldSide: true}))
	expect(t, "moved a.c:22", targets...)
	expectReason(t, "a.c on disk is the new side", targets)

	// This change moves no code, so the graph cannot tell the two sides apart.
	write(t, dir, "old/a.c", steps)
	write(t, dir, "new/a.c", strings.Replace(steps, "= 20;", "= 99;", 1))
	targets = resolve(t, p, diffOf(t, dir))
	expect(t, "moved a.c:22", targets...)
	expectReason(t, "a.c on disk is the old side", targets)
}

func TestSourceThatChangedAfterTheBuild(t *testing.T) {
	t.Parallel()
	patched := strings.Replace(steps, "= 20;", "= 200;", 1)
	dir := sides(steps, patched).write(t)
	diff, p := diffOf(t, dir), build(t, filepath.Join(dir, "new"), "-O0")
	write(t, dir, "new/a.c", "\n\n"+patched)
	targets := resolve(t, p, diff)
	expect(t, "moved a.c:24", targets...)
	expectReason(t, "rebuild it", targets)
}

func TestSourceThatWasBuiltElsewhere(t *testing.T) {
	dir := sides(steps, strings.Replace(steps, "= 20;", "= 200;", 1)).write(t)
	diff, p := diffOf(t, dir), build(t, filepath.Join(dir, "new"), "-O0")
	if err := os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, "here")); err != nil {
		t.Fatal(err)
	}
	expect(t, "moved a.c:22", resolve(t, p, diff)...)
	t.Chdir(filepath.Join(dir, "here"))
	expect(t, "exact a.c:22", resolve(t, p, diff)...)
}

func TestSeriesOfPatchesToOneFile(t *testing.T) {
	t.Parallel()
	r, text := newRepository(t), steps
	r.commit("Start", "a.c", text)
	r.git("tag", "old")
	old := source{"a.c", text}.load(t, "-O0")
	var patches []string
	for _, change := range [][2]string{{"= 20;", "= 200;"}, {"  sink = 2;\n", "  sink = 2;\n\n\n\n"}, {"= 200;", "= 201;"}, {"= 10;", "= 100;"}, {"= 100;", "= 10;"}} {
		text = strings.Replace(text, change[0], change[1], 1)
		r.commit("Change", "a.c", text)
		_, hunks, _ := strings.Cut(r.git("show", "--format="), "--- ")
		patches = append(patches, "--- "+hunks)
	}
	r.git("mv", "a.c", "b.c")
	r.git("commit", "-q", "-m", "Rename")
	now := build(t, r.dir, "-O0")
	for _, options := range [][]string{nil, {"--reverse"}, {"--oneline"}, {"--oneline", "--reverse"}, {"--format="}, {"-U0"}, {"-U0", "--reverse"}} {
		t.Run(fmt.Sprint(options), func(t *testing.T) {
			log := r.git(append([]string{"log", "-p", "old.."}, options...)...)
			targets := resolve(t, now, log)
			expect(t, "exact b.c:25", targets...)
			expectReason(t, "", targets)
			expect(t, "exact a.c:22", Resolve(old, read(t, log, Options{OldSide: true}))...)
		})
	}
	// Without git's headers, only the context shows the order.
	now = source{"a.c", text}.load(t, "-O0")
	expect(t, "exact a.c:25", resolve(t, now, strings.Join(patches, ""))...)
	slices.Reverse(patches)
	expect(t, "exact a.c:25", resolve(t, now, strings.Join(patches, ""))...)
}

func TestEntriesStoredWithoutTheirHunks(t *testing.T) {
	var e Entry
	if err := e.UnmarshalJSON([]byte(`{"Spec": "parse.c:121", "File": "parse.c", "Line": 121, "Form": 3, "Input": "fix.patch", "Change": 2}`)); err != nil {
		t.Fatal(err)
	}
	targets := Resolve(smallProgram(), []Entry{e})
	if expect(t, "moved parse.c:122", targets...); targets[0].Spec != e.Spec || !e.FromPatch() || PatchSide([]Entry{e}, true) != nil {
		t.Error(Render(targets))
	}
}
