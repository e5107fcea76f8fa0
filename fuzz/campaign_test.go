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
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/screen"
	"fgo/fuzz/internal/status"
	"fgo/internal/testkit"
)

// onWorker starts a campaign aimed at the function named goal, and hands job
// its first worker once the seeds have run. No monitor runs beside it.
func onWorker(t *testing.T, config Config, job func(*worker)) {
	t.Helper()
	progress, err := os.Create(filepath.Join(t.TempDir(), "progress"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = progress.Close() }()
	config.Targets = []target.Entry{{Spec: "goal", Function: "goal"}}
	config.Output, config.Progress, config.Summary, config.Timeout = t.TempDir(), progress, io.Discard, 30*time.Second
	if err := config.check(); err != nil {
		t.Fatal(err)
	}
	c := &campaign{ctx: t.Context(), began: time.Now(), state: status.Running, config: config, screen: screen.Open(progress)}
	defer c.screen.Close()
	c.options, _ = config.scheduleOptions()
	if _, err := c.prepare(); err != nil {
		t.Fatal(err)
	}
	if err := c.openFolder(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.dir.Close() }()
	err = c.withWorker(0, func(w *worker) error {
		if err := w.load(nil); err != nil {
			return err
		}
		job(w)
		return w.err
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
	for _, config := range []Config{{Executor: "fork"}, {Executor: "restore"}, {Strategy: "fgo"}, {Strategy: "spotfuzz"}} {
		config.Program = program
		onWorker(t, config, func(w *worker) {
			seed := w.campaign.queue.Seeds()[0]
			w.step = step{parent: seed}
			w.cutter.setProbability(0.5)
			w.allow(seed, seed.Data, time.Minute)
			w.mutator.Start(seed.Data, mutate.Style{})
			// One call, since AllocsPerRun rounds down. Buffers grow in its warm-up.
			const runs, byTheGoRuntime = 300, 20
			before := w.campaign.runs.Load()
			allocations := testing.AllocsPerRun(1, func() {
				for range runs {
					w.havoc(seed.Data)
				}
			})
			if made := w.campaign.runs.Load() - before; allocations > byTheGoRuntime || made < 2*runs {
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
				onWorker(t, config, func(w *worker) { compareCutWithUncut(t, w, wantCuts) })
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
	w.cutter.setProbability(1)
	random := rand.New(rand.NewPCG(1, 2))
	var reaching, cut int
	for range 120 {
		input := fmt.Appendf(nil, "%c%c%c%c", random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(3))
		whole := w.run(input, executor.Options{Timeout: w.hangAfter})
		o := w.uncut(w.hangAfter)
		w.cutter.limit(&o, w.rand)
		r := w.run(input, o)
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
