// Package puzzles checks that the default strategy solves small programs with
// known solutions, each within a budget of runs.
package puzzles

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

type puzzle struct {
	name, source, goal string
	include            string
}

func load(t *testing.T, name string) puzzle {
	source, err := os.ReadFile(filepath.Join("testdata", name+".c"))
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(source), "// GOAL")
	return puzzle{name + ".c", string(source), fmt.Sprintf("%s.c:%d", name, 1+strings.Count(before, "\n")),
		"-I" + filepath.Join(testkit.Root(t), "tests/puzzles/testdata")}
}

func (p puzzle) build(t *testing.T, flags ...string) string {
	return testkit.Compile(t, p.name, p.source, append(flags, "-O1", p.include)...)
}

// solve requires that a campaign from no seed meets its goal, and returns its summary.
func solve(t *testing.T, runs int, program string, flags ...string) string {
	args := append([]string{"fuzz", "-s", "1", "-E", fmt.Sprint(runs), "-o", filepath.Join(t.TempDir(), "out")}, flags...)
	output, err := exec.Command(filepath.Join(testkit.Bin(t), "fgo"), append(args, "--", program)...).CombinedOutput()
	if err != nil {
		t.Fatalf("not solved in %d runs: %v\n%s", runs, err, output)
	}
	t.Logf("%s", output)
	return string(output)
}

// Time decides how runs are shared out, so a campaign does not repeat exactly.
// Each budget is over ten times what the puzzle takes as a rule.
func TestReach(t *testing.T) {
	for name, runs := range map[string]int{"magic": 200_000, "strings": 500_000, "lengths": 2_000_000, "mirage": 500_000, "counter": 2_000_000, "together": 1_000_000, "endless": 1_000_000} {
		t.Run(name, func(t *testing.T) {
			p := load(t, name)
			solve(t, runs, p.build(t), "--target", p.goal, "--until", "reached")
		})
	}
}

func TestUseAfterFreeFromItsReport(t *testing.T) {
	program := load(t, "lifetime").build(t, "-fsanitize=address")
	crash := exec.Command(program)
	crash.Stdin = strings.NewReader("OPEN1SHUT1PEEK1")
	report, _ := crash.CombinedOutput()
	path := filepath.Join(t.TempDir(), "asan.log")
	if err := os.WriteFile(path, report, 0o600); err != nil {
		t.Fatal(err)
	}
	if summary := solve(t, 1_000_000, program, "--targets", path, "--until", "crash"); !strings.Contains(summary, "heap-use-after-free") {
		t.Errorf("the summary does not name the bug:\n%s", summary)
	}
}

func TestSilentOverflowThroughTheSanitizedBuild(t *testing.T) {
	p := load(t, "overflow")
	summary := solve(t, 3_000_000, p.build(t), "--sanitized", p.build(t, "-fsanitize=address"), "--target", p.goal, "--until", "crash")
	if !strings.Contains(summary, "heap-buffer-overflow") {
		t.Errorf("the summary does not name the bug:\n%s", summary)
	}
}
