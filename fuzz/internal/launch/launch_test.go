package launch

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"fgo/internal/testkit"
	"fgo/rt"
)

func lookup(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// effective returns an option's value as ASan sees it, after reading three variables.
func effective(env []string, option string) (value string) {
	for _, variable := range []string{"ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS"} {
		for _, match := range optionPattern.FindAllStringSubmatch(lookup(env, variable), -1) {
			if match[1] == option {
				value = match[2]
			}
		}
	}
	return value
}

func TestSanitizerOptions(t *testing.T) {
	for _, c := range []struct {
		user         string
		mode         Mode
		option, want string
	}{
		{"", Fuzzing, "detect_leaks", "0"},
		{"", Fuzzing, "malloc_context_size", "0"},
		{"", Fuzzing | Leaks, "malloc_context_size", ""},
		{"", Triage, "handle_abort", "1"},
		{"abort_on_error=0", Fuzzing, "abort_on_error", "1"},
		{"log_path=/x symbolize=1", Fuzzing, "symbolize", "0"},
		{"suppressions='a b'", Triage, "symbolize", ""},
		{"redzone=64,allocator_may_return_null=0", Fuzzing, "allocator_may_return_null", "0"},
		{"redzone=64", Triage, "redzone", "64"},
		{"detect_leaks=1", Fuzzing, "malloc_context_size", ""},
		{"detect_leaks=0", Triage | Leaks, "detect_leaks", "1"},
		{"", Fuzzing | HugeAllocations, "allocator_may_return_null", "0"},
		{"", Fuzzing | UseAfterReturn, "detect_stack_use_after_return", "1"},
	} {
		env := Spec{Env: []string{"ASAN_OPTIONS=" + c.user, "LSAN_OPTIONS=", "UBSAN_OPTIONS="}}.Environ(c.mode, Traits{ASan: true, LSan: true})
		if got := effective(env, c.option); got != c.want {
			t.Errorf("with %q in mode %d, %s = %q, want %q", c.user, c.mode, c.option, got, c.want)
		}
	}
}

func TestEnviron(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", "/old")
	t.Setenv("LD_PRELOAD", "")
	t.Setenv(rt.EnvShared, "7")
	t.Setenv("NATS_TOKEN", "example")
	spec := Spec{LibraryPath: []string{"/a", "/b"}, Env: []string{"AFL_PRELOAD=x.so"}}
	env := ReportTo(spec.Environ(Triage, Traits{}), "/a:b/log")
	for name, want := range map[string]string{
		"LD_LIBRARY_PATH": "/a:/b:/old", "LD_PRELOAD": "x.so", "LD_BIND_NOW": "1", "NATS_TOKEN": "",
		rt.EnvShared: "", rt.EnvTriage: "/a:b/log",
	} {
		if got := lookup(env, name); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if got := effective(env, "log_path"); got != `"/a:b/log"` {
		t.Errorf("log_path = %s", got)
	}
}

const buggy = `
#include <stdlib.h>
#ifdef SIGNATURE
const char *volatile signature = "##SIG_AFL_PERSISTENT##";
#endif
int main(int argc, char **argv) {
  int *volatile p = malloc(4);
  switch (argv[1][0]) {
  case 'a': return p[argc];
  case 'u': *p = argc + 0x7fffffff; break;
  case 'm': if (*p) return 1; break;
  case 'l': for (int i = 0; i < 9; i++) p = malloc(4); break;
  }
  free(p);
  return 23;
}`

func TestInspectAndFindings(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		for _, c := range []struct {
			flags, bug string
			want       Traits
		}{
			{"-static -DSIGNATURE", "", Traits{Persistent: true}},
			{"-fsanitize=address", "a", Traits{ASan: true, LSan: true}},
			{"-fsanitize=address -shared-libsan", "", Traits{ASan: true, LSan: true}},
			{"-fsanitize=address,undefined", "u", Traits{ASan: true, LSan: true, UBSan: true}},
			{"-fsanitize=undefined", "u", Traits{UBSan: true}},
			{"-fsanitize=memory", "m", Traits{MSan: true}},
			{"-fsanitize=leak", "l", Traits{LSan: true}},
			{"-fsanitize=thread", "", Traits{TSan: true}},
		} {
			t.Run(clang+" "+c.flags, func(t *testing.T) {
				t.Parallel()
				program := filepath.Join(t.TempDir(), "buggy")
				cmd := exec.Command(testkit.Need(t, clang), append(strings.Fields(c.flags), "-s", "-xc", "-", "-o", program)...)
				cmd.Stdin = strings.NewReader(buggy)
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				got, err := Inspect(program)
				if got.Words = nil; err != nil || !reflect.DeepEqual(got, c.want) {
					t.Fatalf("Inspect = %+v, %v; want %+v", got, err, c.want)
				}
				if c.bug == "" {
					return
				}
				if status := run(t, program, got, c.bug); !status.Signaled() {
					t.Errorf("the finding ended in status %d, not in a signal", status.ExitStatus())
				}
				if status := run(t, program, got, "none"); status.ExitStatus() != 23 {
					t.Errorf("a clean run ended in %#x", status)
				}
			})
		}
	}
}

func run(t *testing.T, program string, traits Traits, arg string) syscall.WaitStatus {
	cmd := exec.Command(program, arg)
	cmd.Dir = t.TempDir()
	cmd.Env = Spec{Env: []string{"UBSAN_OPTIONS=halt_on_error=0"}}.Environ(Fuzzing, traits)
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func TestInspectRefusesWhatIsNoProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	if _, err := Inspect(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	for _, content := range []string{"", "#!/bin/sh\n", "#!/bin/sh\nexec ./the-real-program \"$@\"\n"} {
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		if _, err := Inspect(path); err == nil || !strings.Contains(err.Error(), "not an ELF program") {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func FuzzSanitizerOptions(f *testing.F) {
	f.Add("detect_leaks=1:suppressions='a b' abort_on_error=0")
	f.Fuzz(func(t *testing.T, options string) {
		env := map[string]string{"ASAN_OPTIONS": options}
		mergeOptions(env, 0, Traits{})
		if merged := env["ASAN_OPTIONS"]; !strings.Contains(merged, options) || !strings.Contains(merged, requiredOptions(0)[0]) {
			t.Errorf("%q became %q", options, merged)
		}
	})
}
