// Package puzzles checks that the default strategy solves small programs with
// known solutions, each within a budget of runs.
package puzzles

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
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

// The compiler is fixed, since another one's code makes another campaign.
func (p puzzle) build(t *testing.T, flags ...string) string {
	return testkit.CompileWith(t, testkit.Clangs[0], p.name, p.source, append(flags, "-O1", p.include)...)
}

// campaigns is how many random seeds each puzzle is solved with. Any change to the search
// makes other campaigns of them, and their geometric mean moves far less than one does.
const campaigns = 6

// solve requires that repeatable campaigns from no seed all meet their goal, in about usual
// runs as a geometric mean. Twice as many fail, and so does a figure that is no longer tight.
// It returns the last one's summary.
func solve(t *testing.T, usual int, program string, flags ...string) (summary string) {
	t.Helper()
	budget := max(30*usual, 20_000) // for one unlucky campaign
	mean := 1.0
	for seed := range campaigns {
		out := filepath.Join(t.TempDir(), "out")
		args := append([]string{"fuzz", "--repeatable", "-s", fmt.Sprint(seed), "-E", fmt.Sprint(budget), "-o", out}, flags...)
		output, err := exec.Command(filepath.Join(testkit.Bin(t), "fgo"), append(args, "--", program)...).CombinedOutput()
		if err != nil {
			t.Fatalf("not solved in %d runs: %v\n%s", budget, err, output)
		}
		var result struct{ Execs float64 }
		text, err := os.ReadFile(filepath.Join(out, "result.json"))
		if err := errors.Join(err, json.Unmarshal(text, &result)); err != nil {
			t.Fatal(err)
		}
		mean, summary = mean*math.Pow(result.Execs, 1.0/campaigns), string(output)
	}
	t.Logf("%.0f runs", mean)
	if mean > 2*float64(usual) {
		t.Errorf("it takes %.0f runs, and usually %d", mean, usual)
	} else if 3*mean <= 2*float64(usual) {
		t.Errorf("it takes only %.0f runs, so three times as many would pass; lower the figure from %d", mean, usual)
	}
	return summary
}

func TestReach(t *testing.T) {
	for name, usual := range map[string]int{"magic": 2900, "strings": 4700, "lengths": 3500, "mirage": 24_000, "counter": 3900, "together": 7600, "endless": 5900} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := load(t, name)
			solve(t, usual, p.build(t), "--target", p.goal, "--until", "reached")
		})
	}
}

func TestTableKeyInALargeInput(t *testing.T) {
	p := load(t, "directory")
	program := p.build(t)
	solve(t, 800, program, "--target", p.goal, "--until", "reached", "-i", seeds(t, program, "0", "1"))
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
	if summary := solve(t, 6000, program, "--targets", path, "--until", "crash"); !strings.Contains(summary, "heap-use-after-free") {
		t.Errorf("the summary does not name the bug:\n%s", summary)
	}
}

func TestSilentOverflowThroughTheSanitizedBuild(t *testing.T) {
	p := load(t, "overflow")
	summary := solve(t, 6700, p.build(t), "--sanitized", p.build(t, "-fsanitize=address"), "--target", p.goal, "--until", "crash")
	if !strings.Contains(summary, "heap-buffer-overflow") {
		t.Errorf("the summary does not name the bug:\n%s", summary)
	}
}
