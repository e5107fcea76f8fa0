package triage

import (
	_ "embed"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"fgo/analysis/target"
	"fgo/fuzz/internal/executor"
	"fgo/internal/testkit"
)

//go:embed testdata/branches.c
var branches string

func TestMovedGoalIsReachedOnlyIfItsLineRuns(t *testing.T) {
	t.Parallel()
	const inputs = "abcdefghijklz"
	marked := testkit.Compile(t, "branches.c", branches, `-DMARK=printf("<%d>", __LINE__)`)
	ran := map[rune]string{}
	for _, input := range inputs {
		cmd := exec.Command(marked)
		cmd.Stdin = strings.NewReader(string(input))
		ran[input] = string(must(cmd.Output())(t))
	}
	var list strings.Builder
	for i, text := range strings.Split(branches, "\n") {
		if strings.Contains(text, "MARK;") {
			fmt.Fprintf(&list, "branches.c:%d\n", i+1)
		}
	}
	for _, build := range []string{"clang-14 -O1", "clang-14 -O2", "clang-22 -O2"} {
		clang, level, _ := strings.Cut(build, " ")
		r := newRunner(t, testkit.CompileWith(t, clang, "branches.c", branches, level, "-DMARK="), list.String(), patient)
		e := must(executor.Start(executor.Config{Launch: r.config.Launch, Program: r.config.Program, Dir: t.TempDir()}))(t)
		defer e.Close()
		moved := 0
		for _, goal := range r.config.Targets {
			if goal.Resolution != target.Moved {
				continue
			}
			moved++
			_, line, _ := strings.Cut(goal.Spec, ":")
			for _, input := range inputs {
				must(e.Run([]byte{byte(input)}, executor.Options{Timeout: patient}))(t)
				if reached := (*Crash)(nil).Reached(r.config.Program, &goal, e.Counters()); reached != strings.Contains(ran[input], "<"+line+">") {
					t.Errorf("%s: %c reaches %s: %v; %s", build, input, goal.Spec, reached, goal.Reason)
				}
			}
		}
		// The rest are on a branch that is gone, and are refused.
		if moved < 6 {
			t.Errorf("%s: only %d goals were moved:\n%s", build, moved, target.Render(r.config.Targets))
		}
	}
}
