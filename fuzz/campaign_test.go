package fuzz

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fgo/analysis/target"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/stage"
	"fgo/internal/testkit"
)

// onWorker starts a campaign aimed at the function named goal, and hands job
// its first worker, in a turn on the first seed. No monitor runs beside it.
func onWorker(t *testing.T, config Config, job func(*worker, *engine.Turn)) {
	t.Helper()
	progress, err := os.Create(filepath.Join(t.TempDir(), "progress"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = progress.Close() }()
	config.Targets = []target.Entry{{Spec: "goal", Function: "goal"}}
	config.Output, config.Progress, config.Summary, config.Timeout = t.TempDir(), progress, io.Discard, 30*time.Second
	c, seeds, err := open(t.Context(), config, habits{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.screen.Close()
	defer func() { _ = c.dir.Close() }()
	err = c.withWorker(0, func(w *worker) error {
		if err := w.load(seeds); err != nil {
			return err
		}
		turn := w.TurnOn(0)
		turn.RunTime = time.Minute // so that no run times out or counts as slow
		w.During(turn, func() { job(w, turn) })
		_, err := c.control.State()
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunLoopAllocatesNothing(t *testing.T) {
	program := testkit.Compile(t, "flat.c", `
		#include <stdio.h>
		void goal(void) { puts("goal"); }
		int main(int argc, char **argv) {
			if (argc > 5) goal();
			return getchar();
		}`, "-O0")
	for _, config := range []Config{{Executor: "fork"}, {Executor: "restore"}, {Strategy: "fgo"}, {Strategy: "spotfuzz"}, {Repeatable: true}} {
		config.Program = program
		onWorker(t, config, func(w *worker, turn *engine.Turn) {
			env := *w.campaign.engine.Env()
			env.Mutator = mutate.New(env.Rand, mutate.Config{})
			havoc := stage.AFLHavoc(&env)
			// One call, since AllocsPerRun rounds down. Buffers grow in its warm-up.
			const runs, byTheGoRuntime = 300, 20
			turn.Energy.Rounds = runs
			before := w.Control.Counts().Runs
			allocations := testing.AllocsPerRun(1, func() { havoc.Run(turn, w.Evaluator) })
			if made := w.Control.Counts().Runs - before; allocations > byTheGoRuntime || made < 2*runs {
				t.Errorf("%s %s: %v allocations, %d runs", config.Strategy, config.Executor, allocations, made)
			}
		})
	}
}

// Each program of testdata/ways has one indirect way to its goal, which some
// inputs take, and dead code on all others.
func TestDeadRuleCutsNoRunThatReaches(t *testing.T) {
	paths, _ := filepath.Glob("testdata/ways/*")
	if len(paths) == 0 {
		t.Fatal("no programs")
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(filepath.Base(path)+level, func(t *testing.T) {
				program := testkit.Compile(t, filepath.Base(path), prelude+string(source), level, "-pthread")
				config := Config{Program: program, Strategy: "fgo", CutRule: "dead", CutPercent: new(100.0)}
				// A thread that leads to the goal may get there at any time, so no block is dead.
				wantCuts := filepath.Base(path) != "thread-finds.c"
				onWorker(t, config, func(w *worker, _ *engine.Turn) { compareCutWithUncut(t, w, wantCuts) })
			})
		}
	}
}

const prelude = `
#include <stdlib.h>
#include <unistd.h>
#define APART __attribute__((noinline))
static volatile int sink;
static unsigned char in[4];
APART static void goal(void) { sink = -1; }
APART static void busy(int n) { while (n-- > 0) sink += n; }
static void readInput(void) { if (read(0, in, sizeof in) < 0) abort(); }
`

func compareCutWithUncut(t *testing.T, w *worker, wantCuts bool) {
	random := rand.New(rand.NewPCG(1, 2))
	var reaching, cut int
	for range 120 {
		input := fmt.Appendf(nil, "%c%c%c%c", random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(3))
		whole := w.Exec.Measure(input, w.Exec.Fresh())
		o := w.Exec.Patient()
		o.Countdown = 1
		r := w.Exec.Measure(input, o)
		if whole.Status != executor.Exited || whole.AtGoal && (r.Status != executor.Exited || !r.AtGoal) {
			t.Fatalf("input %v: uncut %+v, with cuts %+v", input, whole, r)
		}
		if whole.AtGoal {
			reaching++
		}
		if r.Status == executor.Cut {
			cut++
		}
	}
	if reaching == 0 || wantCuts && cut == 0 {
		t.Errorf("%d inputs reached the goal and %d were cut", reaching, cut)
	}
}
