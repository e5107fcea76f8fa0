package executor

import (
	"os"
	"syscall"
	"testing"
	"time"

	"fgo/rt"
)

func TestAwkwardPrograms(t *testing.T) {
	source, err := os.ReadFile("testdata/awkward.c")
	if err != nil {
		t.Fatal(err)
	}
	program := compileFile(t, "awkward.c", "-w")
	type step struct {
		input string
		want  Result
	}
	exit := func(input string, code int) step { return step{input, Result{ExitCode: code}} }
	crash := step{"C", Result{Status: Crashed, Signal: syscall.SIGSEGV}}
	plain := step{"-", Result{ExitCode: 23, AtGoal: true}}
	for _, c := range []struct {
		name, setUp string
		steps       []step
	}{
		{"SIGCHLD is ignored", "I", []step{crash, exit("i", 1)}},
		{"a handler reaps children", "R", []step{crash, plain}},
		{"all signals are blocked", "B", []step{plain, {"h", Result{Status: TimedOut}}, exit("m", 2)}},
		{"a run jumps out of an early handler", "J", []step{exit("c", 40), exit("c", 40), exit("m", 0)}},
		{"a handler blocks all signals", "-", []step{{"q", crash.want}, crash}},
		{"a run reads into a null pointer", "-", []step{exit("n-", int(syscall.EFAULT))}},
		{"runs leave processes beside an early one", "H", []step{exit("p", 0), exit("p", 0), exit("l", 2)}},
		{"claims overlap", "-", []step{exit("o", 0), exit("O", 0)}},
		{"a run zeroes the guards", "-", []step{{"z", Result{Status: Lost}}, plain}},
		{"a run zeroes the settings", "-", []step{{"w", Result{Status: Lost}}, plain}},
		{"a run stops the server", "-", []step{{"s", Result{Status: TimedOut}}, plain}},
		{"a run deletes the file behind standard input", "-", []step{exit("u", 0), exit("dA", 'A'), exit("dB", 'B')}},
	} {
		for _, mode := range []Mode{Fork, Restore} {
			e, p := start(t, program, c.setUp)
			e.ArmBlock(blocksAt(t, p, string(source), "GOAL")[0], rt.ActGoal)
			for i, s := range c.steps {
				o := Options{Mode: mode}
				if s.want.Status == TimedOut {
					o.Timeout = 50 * time.Millisecond
				}
				got := run(t, e, s.input, o)
				if got.Time, got.Restored = 0, false; got != s.want {
					t.Errorf("%s, mode %d, step %d: got %+v, want %+v", c.name, mode, i, got, s.want)
				}
			}
			e.Close()
		}
	}
}

// Time-outs of about a run's own length make aborts meet runs that are just ending.
func TestAnAbortSparesTheNextRun(t *testing.T) {
	e, _ := start(t, compileFile(t, "awkward.c", "-w"), "-")
	for i := range 600 {
		brief := run(t, e, "-", Options{Mode: Restore, Timeout: time.Duration(1+i%60) * time.Microsecond})
		if brief.Status != TimedOut && brief.ExitCode != 23 {
			t.Fatalf("a brief run gave %+v", brief)
		}
		if got := run(t, e, "-", Options{Mode: []Mode{Restore, Restore, Fork}[i%3]}); got.ExitCode != 23 {
			t.Fatalf("the run after %+v gave %+v", brief, got)
		}
	}
}

func TestAServerThatDiesIdleCostsNoRun(t *testing.T) {
	e, _ := start(t, compileFile(t, "awkward.c", "-w"), "-")
	run(t, e, "-", Options{Mode: Restore})
	if err := e.server.current.process.Kill(); err != nil {
		t.Fatal(err)
	}
	<-e.server.current.reaped
	if got := run(t, e, "-", Options{Mode: Restore}); got.Status != Exited || got.ExitCode != 23 {
		t.Errorf("got %+v", got)
	}
}
