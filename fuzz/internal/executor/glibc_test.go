package executor

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"fgo/internal/testkit"
	"fgo/rt"
)

const everyday = `#define _GNU_SOURCE
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>
static void quit(int signal) { _exit(0); }
int main(int argc, char **argv) {
	char what = fgetc(fopen(argv[1], "rb")), name[4200];
	int fd = open(argv[1], O_RDONLY);
	unsigned char salt;
	switch (what) {
	case 'p': return printf("%s\n", argv[1]) < 0 || isatty(0);
	case 'r': return lseek(fd, 0, SEEK_SET) || read(fd, &what, 1) != 1 || write(1, &what, 1) != 1 || close(fd);
	case 't': sprintf(name, "%sXXXXXX", argv[1]); return mkstemp(name) < 0 || unlink(name);
	case 'a': return faccessat(AT_FDCWD, argv[1], R_OK, AT_EACCESS) || flock(fd, LOCK_SH);
	case 'l': { // truncating empties a file, and leaves its lock
		struct flock lock = {F_WRLCK};
		sprintf(name, "%s.out", argv[1]);
		if (write(fd = creat(name, 0600), "x", 1) != 1 || lseek(fd, 0, SEEK_END) != 1 || fcntl(fd, F_SETLK, &lock)) return 1;
		return lseek(fd = creat(name, 0600), 0, SEEK_END) || fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK;
	}
	case 'A': abort();
	case 'H': signal(SIGSEGV, quit); *(volatile int *)0 = 0;
	case 'g': getrandom(&salt, 1, 0); return salt;
	}
	return atoi(gnu_get_libc_version() + 2);
}`

// FGO_TEST_SUITES names other Debian releases to take the C library from, such as forky.
func TestRestoringUnderEachGlibc(t *testing.T) {
	versions := map[int]bool{}
	for _, suite := range append(strings.Fields(cmp.Or(os.Getenv("FGO_TEST_SUITES"), "trixie")), "") {
		flags := []string{"-w"}
		if suite != "" {
			dir := filepath.Join(testkit.Root(t), ".cache", "glibc", suite)
			if output, err := exec.Command(filepath.Join(testkit.Root(t), "scripts", "glibc.sh"), suite, dir).CombinedOutput(); err != nil {
				t.Fatalf("this test needs the C library of Debian's %s: %v\n%s", suite, err, output)
			}
			flags = append(flags, "-Wl,--dynamic-linker="+dir+"/ld-linux-x86-64.so.2", "-Wl,-rpath,"+dir)
		}
		e, _ := start(t, testkit.Compile(t, "everyday.c", everyday, flags...), "@@")
		version := run(t, e, "v", Options{}).ExitCode
		if versions[version] {
			t.Errorf("glibc 2.%d is tested twice", version)
		}
		versions[version] = true
		for _, input := range strings.Split("prtalgA", "") {
			run(t, e, input, Options{Mode: Restore}) // this rewrites the sites of its calls
			got := run(t, e, input, Options{Mode: Restore})
			// getrandom takes more runs to settle, and abort is rare.
			trapped := e.memory.control.Events&rt.EventTrapped != 0 && strings.Contains("pra", input)
			if !got.Restored || trapped || (got.Status == Crashed) != (input == "A") || got.ExitCode != 0 && input != "g" {
				t.Errorf("glibc 2.%d, %s: got %+v, trapped: %v (%s)", version, input, got, trapped, e.Obstacle())
			}
		}
		salts := map[int]bool{}
		for range 8 {
			salts[run(t, e, "g", Options{Mode: Restore}).ExitCode] = true
		}
		if e.memory.control.Events&rt.EventTrapped != 0 {
			t.Errorf("glibc 2.%d: getrandom traps in every run", version)
		}
		if got := run(t, e, "H", Options{}); got.Status != Crashed || len(salts) == 1 {
			t.Errorf("glibc 2.%d: a handled fault gave %+v, and getrandom %v", version, got, salts)
		}
	}
}

func TestSystemCallsHaveTheKernelsNames(t *testing.T) {
	header, err := exec.Command(testkit.Need(t, "clang"), "-E", "-dM", "-include", "asm/unistd.h", "-x", "c", os.DevNull).Output()
	calls := regexp.MustCompile(`#define __NR_(\w+) (\d+)`).FindAllStringSubmatch(string(header), -1)
	if err != nil || len(calls) < 300 {
		t.Fatalf("%d calls, %v", len(calls), err)
	}
	for _, call := range calls {
		const newer = 450 // than Debian 12's headers
		if number, _ := strconv.Atoi(call[2]); syscallName(number) != call[1] && (number < 335 || number >= 424 && number <= newer) {
			t.Errorf("call %d is %s, not %s", number, call[1], syscallName(number))
		}
	}
	e, _ := start(t, testkit.Compile(t, "session.c", "#include <unistd.h>\nint main(void) { setsid(); }"))
	if run(t, e, "", Options{Mode: Restore}); !strings.Contains(e.Obstacle(), "calls setsid") {
		t.Errorf("the obstacle is %q", e.Obstacle())
	}
}
