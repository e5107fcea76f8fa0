package executor

import (
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/rng"
	"fgo/internal/testkit"
	"fgo/rt"
)

const patient = 30 * time.Second

func compileFile(t *testing.T, name string, flags ...string) string {
	source, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Compile(t, name, string(source), flags...)
}

func start(t *testing.T, path string, args ...string) (*Executor, *analysis.Program) {
	t.Helper()
	p, err := analysis.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	e, err := Start(Config{Launch: launch.Spec{Path: path, Args: args}, Program: p, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e, p
}

func run(t *testing.T, e *Executor, input string, o Options) Result {
	t.Helper()
	if o.Timeout == 0 {
		o.Timeout = patient
	}
	r, err := e.Run([]byte(input), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// blocksAt returns the blocks of the line of source that holds mark.
func blocksAt(t *testing.T, p *analysis.Program, source, mark string) (blocks []analysis.BlockID) {
	line := int32(1 + strings.Count(source[:strings.Index(source, mark)], "\n"))
	for id, b := range p.Blocks {
		if slices.ContainsFunc(b.Lines, func(l analysis.Line) bool { return l.Line == line }) {
			blocks = append(blocks, analysis.BlockID(id))
		}
	}
	if blocks == nil {
		t.Fatalf("no block at %s", mark)
	}
	return blocks
}

func TestRestoringLeavesNoTrace(t *testing.T) {
	const undone, noticed = "glhmfceuskaxqrdSbpot", "TPFLE"
	for _, flags := range [][]string{{"-O1"}, {"-O0", "-static"}, {"-O1", "-fsanitize=address", "-DFIXED=(void *)0x500000000000"}} {
		e, _ := start(t, compileFile(t, "traces.c", append(flags, "-w", "-lm", "-pthread")...), "@@")
		r := rng.New(1)
		var inputs []string
		for range 150 {
			input := make([]byte, 1+r.Intn(4))
			for i := range input {
				input[i] = undone[r.Intn(len(undone))]
			}
			if r.OneIn(6) {
				input[0] = noticed[r.Intn(len(noticed))]
			}
			inputs = append(inputs, string(input))
		}
		var counters [][]byte
		var codes []int
		for _, input := range inputs {
			got := run(t, e, input, Options{Mode: Restore})
			if got.Status != Exited || got.Restored == strings.ContainsAny(input, noticed) {
				t.Fatalf("%v, restoring %q: %+v (%s)", flags, input, got, e.Obstacle())
			}
			counters, codes = append(counters, slices.Clone(e.Counters())), append(codes, got.ExitCode)
		}
		for i, input := range inputs {
			if got := run(t, e, input, Options{}); got.Status != Exited || got.ExitCode != codes[i] ||
				!slices.Equal(e.Counters(), counters[i]) && !strings.ContainsAny(input, "PT") { // those race with main
				t.Fatalf("%v, %q: a fork gave %+v and restoring status %d, or other counters", flags, input, got, codes[i])
			}
		}
	}
}

func TestATimeOutLeavesNoTrace(t *testing.T) {
	for _, flags := range [][]string{{"-O1"}, {"-O1", "-fsanitize=address", "-DFIXED=(void *)0x500000000000"}} {
		e, _ := start(t, compileFile(t, "traces.c", append(flags, "-w", "-lm", "-pthread")...), "@@")
		kept := 0
		for _, input := range slices.Repeat([]string{"ghmfw", "sukadw", "W", "W", "fz", "Tw"}, 5) {
			slow := run(t, e, input, Options{Mode: Restore, Timeout: 20 * time.Millisecond})
			next := run(t, e, "g", Options{Mode: Restore})
			if slow.Status != TimedOut || next.Status != Exited || next.ExitCode != 1 {
				t.Fatalf("%v: %q gave %+v, and the next run %+v", flags, input, slow, next)
			}
			if slow.Restored {
				kept++
			}
		}
		if kept == 0 {
			t.Errorf("%v: every time-out cost a process (%s)", flags, e.Obstacle())
		}
	}
}

func TestEveryWayOfReadingSeesTheInput(t *testing.T) {
	program := compileFile(t, "readers.c", "-O1", "-w")
	for _, way := range strings.Fields("bytes seek stat statx mmap dup unlink child rdwr constructor") {
		for _, args := range [][]string{{way, "@@"}, {way}} {
			e, _ := start(t, program, args...)
			for i, input := range []string{"a longer input", "short", "", strings.Repeat("xyz", 2000), "ab", "c", "the last one"} {
				want := uint32(len(input))
				for _, b := range []byte(input) {
					want = want*31 + uint32(b)
				}
				mode := []Mode{Restore, Restore, Restore, Restore, Fork, Restore, Restore}[i]
				if got := run(t, e, input, Options{Mode: mode}); got.Status != Exited || got.ExitCode != int(want%251) {
					t.Errorf("%v, mode %d, input %d: got %+v, want status %d", args, mode, i, got, want%251)
				}
			}
		}
	}
}

const fates = `#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
volatile int sink;
char table[16];
int main(void) {
	char in[16] = {0};
	read(0, in, sizeof in - 1);
	if (in[0] == 'c') *(volatile int *)0 = 1;
	if (in[0] == 'a') abort();
	if (in[0] == 'h') for (;;) sink++;
	if (in[0] == 'k') { kill(getppid(), SIGKILL); pause(); }
	if (in[0] == 'o') { extern char first[] __asm__("__fgo_cnt_begin"); memset(first, 1, 4096); }
	if (in[0] == 'g')
		sink = 5; // GOAL
	for (int i = 0; i < 1000; i++)
		sink += i; // LOOP
	if (*(int *)(in + 4) == 0x12345678) // MAGIC
		sink = 6;
	if (!strcmp(in + 8, "token")) // TOKEN
		sink = 7;
	return 23;
}`

func TestStatuses(t *testing.T) {
	e, _ := start(t, testkit.Compile(t, "fates.c", fates, "-w"))
	for _, mode := range []Mode{Fork, Restore} {
		for _, c := range []struct {
			input string
			want  Result
		}{
			{"c", Result{Status: Crashed, Signal: syscall.SIGSEGV}},
			{"a", Result{Status: Crashed, Signal: syscall.SIGABRT}},
			{"h", Result{Status: TimedOut}},
			{"k", Result{Status: Lost}},
			{"o", Result{Status: Lost}},
		} {
			o := Options{Mode: mode}
			if c.input == "h" {
				o.Timeout = 20 * time.Millisecond
			}
			if got := run(t, e, c.input, o); got.Status != c.want.Status || got.Signal != c.want.Signal {
				t.Errorf("mode %d, %q: got %+v, want %+v", mode, c.input, got, c.want)
			}
			if got := run(t, e, "-", Options{Mode: mode}); got.Status != Exited || got.ExitCode != 23 {
				t.Errorf("mode %d, after %q: got %+v", mode, c.input, got)
			}
		}
	}
}

func TestCutsFollowTheLaw(t *testing.T) {
	e, p := start(t, testkit.Compile(t, "fates.c", fates, "-w"))
	loop, goal := blocksAt(t, p, fates, "LOOP")[0], blocksAt(t, p, fates, "GOAL")[0]
	e.ArmBlock(loop, rt.ActCut)
	e.ArmBlock(goal, rt.ActGoal)
	for _, mode := range []Mode{Fork, Restore} {
		for countdown, want := range map[uint32]Status{0: Exited, 1: Cut, 1000: Cut, 1001: Exited} {
			if got := run(t, e, "-", Options{Mode: mode, Countdown: countdown}); got.Status != want || got.AtGoal {
				t.Errorf("mode %d, countdown %d: got %+v", mode, countdown, got)
			}
		}
		if got := run(t, e, "g", Options{Mode: mode, Countdown: 1}); got.Status != Exited || !got.AtGoal {
			t.Errorf("mode %d: a run that had reached the goal gave %+v", mode, got)
		}
	}

	const runs, u = 4000, 1000
	r := rng.New(7)
	for _, probability := range []float64{0.0002, 0.001, 0.002} {
		cut := 0.0
		for range runs {
			if run(t, e, "-", Options{Mode: Restore, Countdown: r.Geometric(probability)}).Status == Cut {
				cut++
			}
		}
		want := 1 - math.Pow(1-probability, u)
		if deviation := math.Sqrt(want * (1 - want) / runs); math.Abs(cut/runs-want) > 4*deviation {
			t.Errorf("p = %v: %.3f of the runs were cut, want %.3f", probability, cut/runs, want)
		}
	}

	e.ArmBlock(loop, rt.ActStop)
	if stopped, whole := run(t, e, "-", Options{Countdown: 5000}), run(t, e, "-", Options{}); stopped.Status != Cut || whole.Status != Exited {
		t.Errorf("with ActStop: got %+v with a countdown and %+v without", stopped, whole)
	}
}

func TestProfileAndComparisons(t *testing.T) {
	e, p := start(t, testkit.Compile(t, "fates.c", fates, "-w"))
	loop := blocksAt(t, p, fates, "LOOP")[0]
	for _, mode := range []Mode{Fork, Restore} {
		var profile Profile
		if _, err := e.Profile([]byte("-"), Options{Timeout: patient, Mode: mode}, true, &profile); err != nil {
			t.Fatal(err)
		}
		if profile.Hits[loop] != 1000 || e.Counters()[loop] != 255 || !slices.ContainsFunc(profile.Nanos, func(n float32) bool { return n > 0 }) {
			t.Errorf("mode %d: %d hits and a counter of %d, or no times", mode, profile.Hits[loop], e.Counters()[loop])
		}
		for b, hits := range profile.Hits {
			if count := e.Counters()[b]; uint32(count) != min(hits, 255) {
				t.Errorf("mode %d: block %d has %d hits and a counter of %d", mode, b, hits, count)
			}
		}

		e.Watch(&Watch{Blocks: slices.Concat(blocksAt(t, p, fates, "MAGIC"), blocksAt(t, p, fates, "TOKEN")), Limit: 8})
		run(t, e, "----abcdmine", Options{Mode: mode})
		var pairs []string
		for _, c := range e.Comparisons() {
			pairs = append(pairs, cString(c.Left[:c.Size])+" "+cString(c.Right[:c.Size]))
		}
		if !slices.Contains(pairs, "abcd \x78\x56\x34\x12") || !slices.Contains(pairs, "mine token") {
			t.Errorf("mode %d: logged %q", mode, pairs)
		}
		e.Watch(nil)
		if run(t, e, "-", Options{Mode: mode}); len(e.Comparisons()) != 0 {
			t.Errorf("mode %d: comparisons were logged with no block watched", mode)
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	e, _ := start(t, testkit.Compile(t, "fates.c", fates, "-w"), "@@")
	input := []byte("-")
	for _, mode := range []Mode{Fork, Restore} {
		if n := testing.AllocsPerRun(100, func() { _, _ = e.Run(input, Options{Timeout: patient, Mode: mode}) }); n != 0 {
			t.Errorf("mode %d: %v allocations per run", mode, n)
		}
	}
}

func TestRestoringCxx(t *testing.T) {
	const source = `#include <iostream>
#include <map>
#include <stdexcept>
#include <unistd.h>
static std::map<std::string, int> seen{{"start", 1}};
struct Last { ~Last() { _exit(seen.size()); } } last;
int main() {
	static int calls;
	thread_local std::string words;
	if (calls++ || !words.empty()) abort();
	for (std::string word; std::cin >> word; words += word)
		try { if (seen[word]++) throw std::runtime_error(word); } catch (const std::exception &e) { std::cout << e.what() << std::endl; }
}`
	e, _ := start(t, testkit.Compile(t, "words.cc", source, "-O1"))
	for range 3 {
		for input, want := range map[string]int{"a b a": 3, "": 1, "start start": 1, "x y z w": 5} {
			if got := run(t, e, input, Options{Mode: Restore}); got.Status != Exited || got.ExitCode != want || !got.Restored {
				t.Errorf("%q: got %+v, want status %d (%s)", input, got, want, e.Obstacle())
			}
		}
	}
}

func TestFailedStartShowsOutput(t *testing.T) {
	path := testkit.Compile(t, "early.c", `#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void no(void) { fputs("no \033[31mlicence\n", stderr); exit(9); }
int main(void) {}`)
	p, err := analysis.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = Start(Config{Launch: launch.Spec{Path: path}, Program: p, Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "exit status 9") || !strings.Contains(err.Error(), "licence") || strings.Contains(err.Error(), "\033") {
		t.Errorf("got %v", err)
	}
}

func TestLocaleIsLoadedOnlyForProgramsThatSetOne(t *testing.T) {
	for body, want := range map[string]bool{"return 0;": false, `return !setlocale(LC_ALL, "");`: true} {
		for _, flag := range []string{"-O1", "-fsanitize=address"} {
			p, err := analysis.Load(testkit.Compile(t, "p.c", "#include <locale.h>\nint main(void) {"+body+"}", flag))
			if err != nil {
				t.Fatal(err)
			}
			if maySetLocale(p.Path, p) != want {
				t.Errorf("%s with %s may set a locale: %v", body, flag, !want)
			}
		}
	}
}
