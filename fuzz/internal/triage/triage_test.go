package triage

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/launch"
	"fgo/internal/crashlog"
	"fgo/internal/testkit"
)

//go:embed testdata/bugs.c
var bugs string

// A run that is meant to end has all the time it needs on a loaded machine,
// and one that spins has enough to get to its loop.
const patient, impatient = time.Minute, time.Second

// line returns the number of the line of bugs.c that has a mark.
func line(mark string) int {
	before, _, _ := strings.Cut(bugs, "/* "+mark+" */")
	return strings.Count(before, "\n") + 1
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// newRunner runs a program, aimed at what the text of a targets file names.
func newRunner(t *testing.T, program, targets string, timeout time.Duration) *Runner {
	t.Helper()
	config := Config{Launch: launch.Spec{Path: program}, Program: must(analysis.Load(program))(t), Timeout: timeout}
	if targets != "" {
		config.Targets = target.Resolve(config.Program, must(target.Read(strings.NewReader(targets), "targets", target.Options{}))(t))
		if err := target.Check(config.Targets); err != nil {
			t.Fatal(err)
		}
	}
	return open(t, config)
}

func open(t *testing.T, config Config) *Runner {
	t.Helper()
	config.Dir = t.TempDir()
	r := must(New(config))(t)
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func run(t *testing.T, r *Runner, input string) Outcome {
	t.Helper()
	return must(r.Run(t.Context(), []byte(input)))(t)
}

func crash(t *testing.T, r *Runner, input string) *Crash {
	t.Helper()
	outcome := run(t, r, input)
	if outcome.Status != Crashed {
		t.Fatalf("input %q: %+v, want a crash", input, outcome)
	}
	return outcome.Crash
}

type expectation struct{ input, kind, function, mark string }

func (e expectation) check(t *testing.T, r *Runner) {
	t.Helper()
	c := crash(t, r, e.input)
	if c.Kind != e.kind || c.Unplaced || c.Frames[0].Function != e.function || c.Frames[0].Line != line(e.mark) {
		t.Errorf("input %q: %v, want %s in %s at line %d\n%s", e.input, c, e.kind, e.function, line(e.mark), c.Text)
	}
	if want := fmt.Sprintf("bugs.c:%d", line(e.mark)); !strings.Contains(c.Text, want) {
		t.Errorf("input %q: the report lacks %s:\n%s", e.input, want, c.Text)
	}
}

func TestKindsAndGroups(t *testing.T) {
	signals := []expectation{
		{"s", crashlog.SEGV, "store", "store"},
		{"c", crashlog.SEGV, "store", "store"},
		{"a", crashlog.Assertion, "main", "assert"},
		{"f", crashlog.FPE, "main", "divide"},
	}
	builds := map[string][]expectation{
		"-O2":         append(signals, expectation{"n", crashlog.SEGV, "main", "null"}),
		"-O0 -static": signals,
		"-O1 -fsanitize=address": append(signals,
			expectation{"h", crashlog.HeapBufferOverflow, "peek", "peek"}, expectation{"u", crashlog.HeapUseAfterFree, "peek", "peek"},
			expectation{"n", crashlog.SEGV, "main", "null"}),
		"-O1 -fsanitize=undefined": {{"o", "signed-integer-overflow", "main", "signed"}, {"s", "null-pointer-use", "store", "store"}},
		"-O1 -fsanitize=memory":    {{"M", crashlog.Uninitialized, "main", "unset"}},
	}
	for _, clang := range []string{"clang-14", "clang-22"} {
		for flags, expectations := range builds {
			t.Run(clang+" "+flags, func(t *testing.T) {
				t.Parallel()
				r := newRunner(t, testkit.CompileWith(t, clang, "bugs.c", bugs, strings.Fields(flags)...), "", patient)
				for _, e := range expectations {
					e.check(t, r)
				}
				if outcome := run(t, r, "x"); outcome.Status != Clean || outcome.ExitCode != 23 {
					t.Errorf("exit(23) gives %+v", outcome)
				}
				if a, b := crash(t, r, "d2"), crash(t, r, "d7"); a.ID != b.ID || a.ID == crash(t, r, "a").ID {
					t.Errorf("the depth of a recursion changes the ID, or another bug shares it:\n%s\n%s", a.Text, b.Text)
				}
				overflows := []string{"r0", "r1", "r2", "r3", "r4"}
				// In these two, a thread cannot be given a stack to report on.
				if !strings.Contains(flags, "-static") && !strings.Contains(flags, "memory") {
					overflows = append(overflows, "R")
				}
				first := crash(t, r, "r9")
				for _, input := range overflows {
					if c := crash(t, r, input); c.Kind != crashlog.StackOverflow || c.ID != first.ID || !slices.Equal(c.recursion(), []string{"ping", "pong"}) {
						t.Errorf("input %q is another bug than r9:\n%s", input, c.Text)
					}
				}
			})
		}
	}
}

func TestAwkwardPrograms(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "bugs.c", bugs, "-O1")
	r := newRunner(t, program, "", patient)
	if c := crash(t, r, "b"); c.Unplaced || c.Frames[0].Function != "smash" {
		t.Errorf("a smashed stack gives %v", c)
	}
	if c := crash(t, r, "k"); !c.Unplaced || c.Kind != crashlog.SEGV || !strings.Contains(c.Text, "without a stack") {
		t.Errorf("a crash past the handler gives %v: %s", c, c.Text)
	}
	if output := run(t, r, "v").Output; len(output) != maxOutput || !strings.HasSuffix(output, "line 19999\n") {
		t.Errorf("of a long output %d bytes are kept, or not its end", len(output))
	}

	once := filepath.Join(t.TempDir(), "1")
	if err := os.WriteFile(once, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for input, flaky := range map[string]bool{"y" + once: true, "s": false} {
		if o := must(r.Confirm(t.Context(), []byte(input)))(t); o.Crash == nil || o.Crash.Flaky != flaky {
			t.Errorf("Confirm(%q) = %+v, want a crash with Flaky %v", input, o.Crash, flaky)
		}
	}

	pidFile := filepath.Join(t.TempDir(), "pid")
	run(t, r, "p"+pidFile)
	awaitDeath(t, pidFile)

	limited := open(t, Config{Launch: launch.Spec{Path: program, MemLimit: 100 << 20}, Timeout: patient})
	if o := run(t, limited, "m"); o.Status != Clean || o.ExitCode != 4 {
		t.Errorf("malloc of 7 GiB under a limit gives %+v", o)
	}
	expectation{"s", crashlog.SEGV, "store", "store"}.check(t, limited)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := r.Run(ctx, []byte("t")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a run that outlives its context gives %v", err)
	}
}

// eventually waits for what another process is about to do.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patient); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not happen", what)
		}
	}
}

func awaitDeath(t *testing.T, pidFile string) {
	t.Helper()
	pid := must(strconv.Atoi(string(must(os.ReadFile(pidFile))(t))))(t)
	eventually(t, "the death of the program's child", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

// The test runs itself as the driver, which it then kills.
func TestProgramDiesWithDriver(t *testing.T) {
	const variable = "FGO_TEST_DRIVEN_PROGRAM"
	if program := os.Getenv(variable); program != "" {
		r := must(New(Config{Launch: launch.Spec{Path: program}, Timeout: patient, Dir: filepath.Dir(program)}))(t)
		t.Fatalf("the run ended: %+v", run(t, r, "P"+program+".pid"))
	}
	t.Parallel()
	program := testkit.Compile(t, "bugs.c", bugs)
	driver := exec.Command(os.Args[0], "-test.run=^TestProgramDiesWithDriver$")
	driver.Env = append(os.Environ(), variable+"="+program)
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the tying of the program's child to the driver", func() bool {
		pid, _ := os.ReadFile(program + ".pid")
		info, _ := os.ReadFile(fmt.Sprintf("/proc/%s/fdinfo/%d", pid, lifelineFD))
		return len(pid) > 0 && strings.Contains(string(info), fmt.Sprintf("flags:\t0%o\n", syscall.O_ASYNC))
	})
	if err := driver.Process.Kill(); err != nil || driver.Wait() == nil {
		t.Fatalf("the driver was not killed: %v", err)
	}
	awaitDeath(t, program+".pid")
}

func TestTimeouts(t *testing.T) {
	for name, flags := range map[string][]string{"plain": {"-O1"}, "ASan": {"-O1", "-fsanitize=address"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := testkit.Compile(t, "bugs.c", bugs, flags...)
			o := run(t, newRunner(t, program, "spin", impatient), "T")
			if o.Status != TimedOut || o.Crash != nil || o.Hang.Unplaced || o.Hang.Frames[0].Function != "spin" {
				t.Fatalf("a spinning thread gives %+v at %v", o, o.Hang)
			}
			asked := newRunner(t, program, o.Hang.Text, impatient)
			if c := crash(t, asked, "t"); c.Kind != crashlog.Timeout || len(c.Goals(asked.config.Targets)) != 1 {
				t.Errorf("with a time-out's report as the target, a time-out gives %v", c)
			}
			if name == "plain" {
				if o := run(t, newRunner(t, program, "", impatient/4), "i"); o.Status != TimedOut {
					t.Errorf("a program that ignores the request for a stack gives %+v", o)
				}
			}
		})
	}
}

func TestHarnessAndCXX(t *testing.T) {
	t.Parallel()
	const source = `#include <stddef.h>
#include <stdint.h>
#include <vector>
namespace shop { struct Shelf { std::vector<int> items{1};
  int get(size_t i) { return items.at(i); } }; }
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return size ? shop::Shelf().get(data[0]) : 0;
}`
	r := newRunner(t, testkit.Compile(t, "shelf.cc", source, "-g", "-O2", "-fsanitize=fuzzer"), "", patient)
	c := crash(t, r, "9")
	if c.Kind != crashlog.ABRT || !strings.Contains(c.Message, "std::out_of_range") || len(c.Frames) != 2 ||
		c.Frames[0].Function != "shop::Shelf::get" || c.Frames[0].Line != 5 {
		t.Errorf("an uncaught exception gives %v, %q\n%s", c.Frames, c.Message, c.Text)
	}
}

func TestLibrariesAndStartFailures(t *testing.T) {
	t.Parallel()
	library := testkit.Compile(t, "libpoke.so.c", "void poke(int *p) {\n *p = 1;\n}", "-shared", "-fPIC", "-Wl,-soname,libpoke.so")
	program := testkit.Compile(t, "main.c", "void poke(int *); int main(void) { poke(0); }", library)
	found := open(t, Config{Launch: launch.Spec{Path: program, LibraryPath: []string{filepath.Dir(library)}}, Timeout: patient})
	if c := crash(t, found, ""); len(c.Frames) != 2 || c.Frames[0].Function != "poke" || c.Frames[0].Line != 2 {
		t.Errorf("a crash in a library gives %v", c.Frames)
	}
	refused := func(spec launch.Spec, want string) {
		t.Helper()
		if o, err := open(t, Config{Launch: spec, Timeout: patient}).Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v, %v; want an error about %s", o, err, want)
		}
	}
	refused(launch.Spec{Path: program}, "libpoke.so")

	// This dies as a sanitizer does that finds its address range taken: before main, and silently.
	const dying = "#include <signal.h>\n__attribute__((constructor)) void die(void) { sigblock(sigmask(SIGSEGV)); *(volatile int *)0 = 0; }\nint main(void) {}"
	sanitized := testkit.Compile(t, "dying.c", dying, "-w", "-fsanitize=address")
	refused(launch.Spec{Path: sanitized}, "vm.mmap_rnd_bits")
	refused(launch.Spec{Path: sanitized, Env: []string{"ASAN_OPTIONS=redzone=wide"}}, "ASAN_OPTIONS")
	if _, err := New(Config{Launch: launch.Spec{Path: sanitized, MemLimit: 1 << 30}}); err == nil || !strings.Contains(err.Error(), "-m") {
		t.Errorf("ASan under a memory limit gives %v", err)
	}
}

func TestAQuickCrashGetsShortTriesBeforeAHang(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "moody.c", `#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int argc, char **argv) {
	if (getchar() == 'h' && !mkdir(argv[1], 0700)) pause();
	*(volatile int *)0 = 1;
}`)
	r := open(t, Config{Launch: launch.Spec{Path: program, Args: []string{filepath.Join(t.TempDir(), "hung")}}, Timeout: patient})
	crash(t, r, "-")
	if o := must(r.Run(ExpectQuickCrash(t.Context()), []byte("h")))(t); o.Status != Crashed || r.timeout != patient {
		t.Errorf("an input that hangs only once gave %+v, and left a time-out of %v", o, r.timeout)
	}
}

func FuzzText(f *testing.F) {
	f.Add("==1==ERROR: AddressSanitizer: SEGV\n    #0 0x12  (/no/such\x1b[2J+0x12)\nSUMMARY: AddressSanitizer: SEGV (/p+0x12)", "p: a.c:1: f: Assertion `x' failed.")
	f.Fuzz(func(t *testing.T, log, output string) {
		if strings.Contains(log, "/dev") || strings.Contains(log, "/proc") {
			return // a module's path is opened
		}
		const aborted = 6
		c := new(Runner).describe(ending{status: aborted, log: log, output: output})
		if c.ID == "" || c.Kind == "" || strings.ContainsAny(c.Text, "\x1b\r\x00") {
			t.Errorf("%+v", c)
		}
	})
}
