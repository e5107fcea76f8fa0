package triage

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"fgo/fuzz/internal/executor"
	"fgo/internal/crashlog"
	"fgo/internal/testkit"
)

func spec(mark string) string { return fmt.Sprintf("bugs.c:%d", line(mark)) }

// checkHits checks which inputs crash at the runner's one goal.
func checkHits(t *testing.T, r *Runner, want map[string]bool) {
	t.Helper()
	for input, hit := range want {
		if c := crash(t, r, input); (len(c.Goals(r.config.Targets)) == 1) != hit {
			t.Errorf("input %q at %s: hit is not %v\n%s", input, r.config.Targets[0].Spec, hit, c.Text)
		}
	}
}

func refusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// report returns what the sanitizer itself prints, with its own symbolizer.
func report(t *testing.T, program, input, options string) string {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Stdin = strings.NewReader(input)
	cmd.Env = []string{"ASAN_OPTIONS=" + options, "ASAN_SYMBOLIZER_PATH=" + testkit.Need(t, "llvm-symbolizer-22")}
	output, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("input %q gave no report", input)
	}
	return string(output)
}

func TestReportsAsTargets(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		t.Run(clang, func(t *testing.T) {
			t.Parallel()
			program := testkit.CompileWith(t, clang, "bugs.c", bugs, "-O1", "-fsanitize=address")
			overflow := report(t, program, "h", "")
			checkHits(t, newRunner(t, program, overflow, patient), map[string]bool{"h": true, "u": false, "z": false, "H": false, "s": false})
			checkHits(t, newRunner(t, program, spec("peek"), patient), map[string]bool{"h": true, "u": true, "z": true, "H": false})
			checkHits(t, newRunner(t, program, report(t, program, "r1", ""), patient), map[string]bool{"r1": true, "r2": true, "R": true, "s": false})

			for _, input := range []string{"l", "m"} {
				if o := run(t, newRunner(t, program, overflow, patient), input); o.Status != Clean {
					t.Errorf("no report asks for what %q does, but it gives %v", input, o.Crash)
				}
				checkHits(t, newRunner(t, program, report(t, program, input, "max_allocation_size_mb=2048"), patient), map[string]bool{input: true, "s": false})
			}

			if err := newRunner(t, program, overflow, patient).CheckSanitizers(); err != nil {
				t.Error(err)
			}
			const undefined = "%s:3: runtime error: signed integer overflow: 1 + 2147483647 cannot be represented in type 'int'"
			refusal(t, newRunner(t, program, fmt.Sprintf(undefined, spec("signed")), patient).CheckSanitizers(), "-fsanitize=undefined")
			plain := newRunner(t, testkit.CompileWith(t, clang, "bugs.c", bugs), overflow, patient)
			refusal(t, plain.CheckSanitizers(), "-fsanitize=address")
			refusal(t, newRunner(t, program, "", patient).CheckBaseline(plain), "-fsanitize=address")
		})
	}
}

func TestDebuggerReportAsTarget(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "bugs.c", bugs, "-O1", "-g")
	cmd := exec.Command(testkit.Need(t, "gdb"), "-nx", "-batch", "-ex", "run", "-ex", "backtrace", program)
	cmd.Stdin = strings.NewReader("s")
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	backtrace := string(must(cmd.CombinedOutput())(t))
	checkHits(t, newRunner(t, program, backtrace, patient), map[string]bool{"s": true, "d1": false, "e": false, "a": false})
}

func TestStackPassesThroughGoal(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		t.Run(clang, func(t *testing.T) {
			t.Parallel()
			program := testkit.CompileWith(t, clang, "bugs.c", bugs, "-O2")
			for goal, want := range map[string]map[string]bool{
				spec("store"): {"s": true, "d1": true, "a": false},
				spec("segv"):  {"s": true, "e": false},
				spec("call"):  {"s": true, "d1": false}, // the code generator would merge this call with others
				spec("tail"):  {"j": true, "s": false},  // and would make this one a jump
				"straight":    {"e": true, "E": true, "s": false},
			} {
				checkHits(t, newRunner(t, program, goal, patient), want)
			}
			checkReached(t, newRunner(t, program, spec("middle"), patient), map[string]bool{"e": false, "E": true, "g": true, "s": false})
			checkReached(t, newRunner(t, program, spec("after"), patient), map[string]bool{"z": false, "h": true, "Z": true})
		})
	}
}

func checkReached(t *testing.T, r *Runner, want map[string]bool) {
	t.Helper()
	e := must(executor.Start(executor.Config{Launch: r.config.Launch, Program: r.config.Program, Dir: t.TempDir()}))(t)
	defer e.Close()
	for input, reached := range want {
		must(e.Run([]byte(input), executor.Options{Timeout: patient}))(t)
		if got := run(t, r, input).Crash.Reached(r.config.Program, &r.config.Targets[0], e.Counters()); got != reached {
			t.Errorf("input %q reaches %s: %v, want %v", input, r.config.Targets[0].Spec, got, reached)
		}
	}
}

func TestStrippedProgram(t *testing.T) {
	t.Parallel()
	r := newRunner(t, testkit.Compile(t, "bugs.c", bugs, "-O1", "-s"), spec("store"), patient)
	refusal(t, r.CheckLines(), "stripped")
	c := crash(t, r, "s")
	if !c.Unplaced || len(c.Goals(r.config.Targets)) > 0 || !strings.Contains(c.Text, "stripped") {
		t.Errorf("a stripped program's crash: %v\n%s", c, c.Text)
	}
	if c.ID != crash(t, r, "s").ID || c.ID == crash(t, r, "e").ID || crash(t, r, "r1").ID != crash(t, r, "r2").ID {
		t.Error("a stripped program's crashes are not grouped by place")
	}
}

func TestBaselineAndShrink(t *testing.T) {
	t.Parallel()
	r := newRunner(t, testkit.Compile(t, "bugs.c", bugs, "-O1"), "", patient)
	earlier := "\n\n\n" + strings.NewReplacer("straight(nowhere, &fine)", "segv()", "assert(sink)", "").Replace(bugs)
	old := newRunner(t, testkit.Compile(t, "bugs.c", earlier, "-O2"), "", patient)
	if err := r.CheckBaseline(old); err != nil {
		t.Error(err)
	}
	for input, want := range map[string]bool{"s": true, "r1": true, "a": false, "e": false} {
		if got := must(old.Has(t.Context(), []byte(input), crash(t, r, input)))(t); got != want {
			t.Errorf("the baseline has the bug of %q: %v, want %v", input, got, want)
		}
	}
	// Its tail alone is another SEGV.
	const input = "e, and then s"
	c := crash(t, r, input)
	for name, likely := range map[string]func([]byte) bool{
		"no":    nil,
		"right": func(input []byte) bool { return len(input) > 0 && input[0] == 'e' },
		"wrong": func(input []byte) bool { return len(input) > 0 },
	} {
		if small, complete, err := r.Shrink(t.Context(), []byte(input), c, 100, likely); string(small) != "e" || !complete || err != nil || c.Kind != crashlog.SEGV {
			t.Errorf("with %s quick test, Shrink = %q, %v, %v", name, small, complete, err)
		}
	}
}
