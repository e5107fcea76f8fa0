package puzzles

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

// seeds returns a folder with what a puzzle prints for each argument.
func seeds(t *testing.T, program string, args ...string) string {
	dir := t.TempDir()
	for _, arg := range args {
		seed, err := exec.Command(program, arg).Output()
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, arg), seed, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// needs requires that a puzzle is solved in about usual runs, and without a part not in many times as many.
func needs(t *testing.T, part string, usual int, program string, flags ...string) {
	t.Helper()
	solve(t, usual, program, flags...)
	runs := fmt.Sprint(max(5*usual, 20_000))
	args := append([]string{"fuzz", "--repeatable", "-s", "1", "--without", part, "-E", runs, "-o", filepath.Join(t.TempDir(), "out")}, flags...)
	command := exec.Command(filepath.Join(testkit.Bin(t), "fgo"), append(args, "--", program)...)
	if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 1 {
		t.Errorf("without %s, the budget of %s runs does not run out:\n%s", part, runs, output)
	}
}

func TestEachPartSolvesItsPuzzle(t *testing.T) {
	for name, c := range map[string]struct {
		part, until string
		usual       int
		flag        string
	}{
		"checksums":   {"checksums", "reached", 1900, "-g"},
		"layers":      {"layers", "reached", 60, "-lz"},
		"text":        {"text", "reached", 480, "-g"},
		"frames":      {"frames", "reached", 260, "-g"},
		"links":       {"frames", "reached", 950, "-g"},
		"margins":     {"margins", "crash", 2200, "-fsanitize=address"},
		"origins":     {"margins", "crash", 2200, "-fsanitize=address"},
		"transplants": {"transplants", "reached", 7400, "-g"},
		"stretch":     {"text", "crash", 15, "-fsanitize=address"},
		"stores":      {"stores", "reached", 1200, "-g"},
		"order":       {"order", "crash", 2200, "-g"},
		"tables":      {"tables", "reached", 100, "-g"},
		"reduce":      {"reduce", "reached", 1400, "-g"},
		"families":    {"families", "crash", 1000, "-g"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := load(t, name)
			program := p.build(t, c.flag)
			needs(t, c.part, c.usual, program, "--target", p.goal, "--until", c.until, "-i", seeds(t, program, "0", "1"))
		})
	}
}

func TestTheFixsOwnCheckLeadsToItsBug(t *testing.T) {
	t.Parallel()
	p := load(t, "fix")
	before, rest, _ := strings.Cut(p.source, "  // FIX ")
	check, after, _ := strings.Cut(rest, "\n")
	patch := filepath.Join(t.TempDir(), "fix.patch")
	lines, next := strings.Split(before, "\n"), strings.SplitN(after, "\n", 2)[0]
	hunk := fmt.Sprintf("--- a/fix.c\n+++ b/fix.c\n@@ -%d,2 +%[1]d,3 @@\n %s\n+  %s\n %s\n", len(lines)-1, lines[len(lines)-2], check, next)
	if err := os.WriteFile(patch, []byte(hunk), 0o600); err != nil {
		t.Fatal(err)
	}
	p.source = before + "  " + check + "\n" + after
	fixed := p.build(t)
	p.source = before + after
	program := p.build(t)
	needs(t, "fix", 50, program, "--targets", patch, "--fixed", fixed, "--until", "crash", "-i", seeds(t, program, "0"))
}

// The runs with which a stage measures a seed are inputs like any other.
func TestACrashInAProbingRunCounts(t *testing.T) {
	t.Parallel()
	p := load(t, "stretch")
	p.source = strings.Replace(p.source, "malloc(6000)", "malloc(20)", 1)
	program, out := p.build(t, "-fsanitize=address"), filepath.Join(t.TempDir(), "out")
	output, err := exec.Command(filepath.Join(testkit.Bin(t), "fgo"), "fuzz", "--repeatable", "-s", "1", "--without", "solve", "--without", "reduce", "-E", "500",
		"--target", p.goal, "--until", "crash", "-i", seeds(t, program, "0"), "-o", out, "--", program).CombinedOutput()
	if found, _ := filepath.Glob(filepath.Join(out, "crashes", "*op:stretch*")); err != nil || len(found) == 0 {
		t.Errorf("%v; no crash was saved from the first runs that stretch a word:\n%s", err, output)
	}
}
