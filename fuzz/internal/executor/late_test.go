package executor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"fgo/internal/testkit"
	"fgo/rt"
)

func TestALateStartChangesNoRun(t *testing.T) {
	source, err := os.ReadFile("testdata/late.c")
	if err != nil {
		t.Fatal(err)
	}
	inputs := []string{"a", "bcd", "!", "", "ef"}
	for _, flags := range [][]string{{"-O1"}, {"-O1", "-fsanitize=address"}} {
		program := compileFile(t, "late.c", append(flags, "-w")...)
		for _, line := range []string{"-", "- @@", "cm @@", "l", "f @@", "p", "s", "z", "z @@", "g @@", "q @@"} {
			e, p := start(t, program, strings.Fields(line)...)
			e.ArmBlock(blocksAt(t, p, string(source), "GOAL")[0], rt.ActGoal)
			var want []Result
			var counters [][]byte
			for _, input := range inputs {
				want, counters = append(want, run(t, e, input, Options{})), append(counters, slices.Clone(e.Counters()))
			}
			// Without samples, nothing but the scout keeps the runs right.
			if late, err := e.StartLate(nil); err != nil || late == (line[0] == 'q') {
				t.Fatalf("%v, %s: a late start: %v, %v", flags, line, late, err)
			}
			for _, mode := range []Mode{Restore, Fork} {
				for i, input := range inputs {
					got := run(t, e, input, Options{Mode: mode})
					if got.Status != want[i].Status || got.ExitCode != want[i].ExitCode || got.AtGoal != (line[0] == 'g') ||
						!slices.Equal(e.Counters(), counters[i]) || (got.Status == Crashed) != (input == "!") {
						t.Errorf("%v, %s, mode %d, %q: got %+v, want %+v, or other counters", flags, line, mode, input, got, want[i])
					}
				}
			}
			var profile Profile
			if _, err := e.Profile(nil, Options{Timeout: patient}, false, &profile); err != nil || slices.Max(profile.Hits) > 255 {
				t.Errorf("%v, %s: a run repeats the start-up, %v", flags, line, err)
			}
			e.Close()
		}
	}
}

// A process keeps a recursive lock by its id, which a fork changes.
func TestALateStartThatChangesASampleIsUndone(t *testing.T) {
	e, _ := start(t, testkit.Compile(t, "lock.c", `#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
int main(void) {
	for (volatile int i = 0; i < 100000; i++) continue;
	pthread_mutex_lock(&lock);
	getchar();
	return pthread_mutex_unlock(&lock);
}`))
	if late, err := e.StartLate([][]byte{{'a'}}); late || err != nil || run(t, e, "a", Options{}).ExitCode != 0 {
		t.Errorf("a late start: %v, %v", late, err)
	}
}
