package executor

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/triage"
	"fgo/internal/testkit"
)

func TestNoFaultIsHiddenOrMadeUp(t *testing.T) {
	source, err := os.ReadFile("testdata/handlers.c")
	if err != nil {
		t.Fatal(err)
	}
	line := 1 + strings.Count(strings.Split(string(source), "FAULT")[0], "\n")
	for _, build := range []string{"handlers.cc", "handlers.c -static", "handlers.c -fsanitize=address"} {
		words := strings.Fields(build)
		program := testkit.Compile(t, words[0], string(source), append(words[1:], "-w")...)
		e, p := start(t, program)
		fresh, err := triage.New(triage.Config{Launch: launch.Spec{Path: program}, Program: p, Timeout: patient, Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		clean := "-jmlk"
		if build == "handlers.cc" {
			clean += "t"
		}
		for _, input := range strings.Split("qegrovcCdaJ"+clean, "") {
			want, kind := Result{Status: Crashed, Signal: syscall.SIGSEGV}, "SEGV"
			switch code := strings.Index(clean, input); {
			case code >= 0:
				want = Result{ExitCode: code}
			case input == "a":
				want.Signal, kind = syscall.SIGABRT, "ABRT"
			case input == "d":
				kind = "stack-overflow"
			}
			for _, mode := range []Mode{Fork, Restore} {
				if got := run(t, e, input, Options{Mode: mode}); got.Status != want.Status || got.Signal != want.Signal || got.ExitCode != want.ExitCode {
					t.Errorf("%s, mode %d, %s: got %+v, want %+v", build, mode, input, got, want)
				}
			}
			if e.Traits().ASan && strings.Contains("lk", input) {
				continue // in a replay the sanitizer has the signals
			}
			got, err := fresh.Run(t.Context(), []byte(input))
			if c := got.Crash; err != nil || (c != nil) != (want.Status == Crashed) || got.ExitCode != want.ExitCode ||
				c != nil && (c.Kind != kind || kind == "SEGV" && c.Place().Line != line) || c == nil && got.Recovered != strings.Contains("jmt", input) {
				t.Errorf("%s, a replay of %s: got %+v, %v", build, input, got, err)
			}
		}
		if got := e.Unseen(); !slices.Equal(got, []string{launch.RecoveryWarning}) {
			t.Errorf("%s: the warnings are %q", build, got)
		}
	}
}

func TestProcessesLeftRunningGetAWarning(t *testing.T) {
	e, _ := start(t, compileFile(t, "awkward.c", "-w"), "-")
	if run(t, e, "-", Options{}); len(e.Unseen()) != 0 {
		t.Errorf("a plain run gave %q", e.Unseen())
	}
	if run(t, e, "p", Options{}); !strings.Contains(strings.Join(e.Unseen(), ""), "still run") {
		t.Errorf("a run that left a process gave %q", e.Unseen())
	}
}

func TestLeaksShowInEveryMode(t *testing.T) {
	const harness = `#include <stdlib.h>
void *volatile kept[1000];
int __lsan_is_turned_off(void) { return 0; } // LOOK
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
	static int n;
	kept[++n] = malloc(32);
	if (data[0] == 'k') return 0;
	if (data[0] != 'L') free(kept[n]);
	kept[n--] = 0;
	return 0;
}`
	t.Setenv("ASAN_OPTIONS", "detect_leaks=1")
	for _, sanitizer := range []string{"address", "leak"} {
		e, p := start(t, testkit.Compile(t, "leak.c", harness, "-fsanitize=fuzzer,"+sanitizer))
		look := blocksAt(t, p, harness, "LOOK")[0]
		for range 100 { // the first runs that keep memory all get a look
			run(t, e, "k", Options{Mode: Loop})
		}
		for _, mode := range []Mode{Fork, Restore, Loop} {
			for _, input := range strings.Split("-kL-L", "") {
				got := run(t, e, input, Options{Mode: mode})
				if (got.Status == Crashed) != (input == "L") || input == "-" && e.Counters()[look] != 0 {
					t.Errorf("%s, mode %d, %s: got %+v (%s)", sanitizer, mode, input, got, e.Obstacle())
				}
			}
		}
		if run(t, e, "k", Options{Mode: Restore}); !run(t, e, "k", Options{Mode: Restore}).Restored || e.Counters()[look] != 0 || e.LeaksNeedFork() {
			t.Errorf("%s: memory that every run keeps costs every run a look", sanitizer)
		}
	}
}
