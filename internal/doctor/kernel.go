package doctor

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"fgo/internal/confine"
)

const (
	sandboxRemedy = "allow this system call in the container's or sandbox's filter"
	slowerRuns    = "; campaigns fork for every run, which is slower"
	// maxRandomBits is the most randomisation that sanitizers before clang 18 cope with.
	maxRandomBits = 28
)

func kernelChecks() []check {
	return []check{
		{name: "memfd_create", run: checkMemfd},
		{name: "futex", run: checkFutex},
		{name: "/proc", run: checkProc},
		{name: "syscall dispatch", run: checkDispatch},
		{name: "Landlock", run: checkConfinement},
		{name: "core_pattern", run: func() finding {
			var limit unix.Rlimit
			_ = unix.Getrlimit(unix.RLIMIT_CORE, &limit) // cannot fail for this resource
			return judgeCorePattern(sysctl("kernel/core_pattern"), limit.Max)
		}},
	}
}

// sysctl returns a kernel setting, or "" if this user may not read it.
func sysctl(name string) string {
	text, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(text))
}

func checkMemfd() finding {
	fd, err := unix.MemfdCreate("fgo-doctor", unix.MFD_CLOEXEC)
	if err != nil {
		return finding{failed, "no shared memory: " + err.Error(), "use Linux 3.17 or later, and " + sandboxRemedy}
	}
	_ = unix.Close(fd)
	return finding{level: passed, detail: "shared memory that ends with the campaign"}
}

func checkFutex() finding {
	const wake = 1
	var word uint32
	if _, _, errno := unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&word)), wake, 1); errno != 0 {
		return finding{failed, "processes cannot wake each other: " + errno.Error(), sandboxRemedy}
	}
	return finding{level: passed, detail: "processes can wake each other"}
}

func checkProc() finding {
	if _, err := os.ReadFile("/proc/self/maps"); err != nil {
		return finding{failed, err.Error(), "mount -t proc proc /proc"}
	}
	f, err := os.Open("/proc/self/pagemap")
	if err == nil {
		_, err = f.Read(make([]byte, 8))
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return finding{warning, err.Error() + slowerRuns, "use a kernel with CONFIG_PROC_PAGE_MONITOR, outside gVisor"}
	}
	return finding{level: passed, detail: "maps and pagemap are readable"}
}

func checkDispatch() finding {
	// Turning it off changes nothing, and succeeds only where it exists.
	if err := unix.Prctl(unix.PR_SET_SYSCALL_USER_DISPATCH, unix.PR_SYS_DISPATCH_OFF, 0, 0, 0); err != nil {
		return finding{warning, "the restore executor cannot work (" + err.Error() + ")" + slowerRuns, "use Linux 5.11 or later, and " + sandboxRemedy}
	}
	return finding{level: passed, detail: "the restore executor can catch system calls"}
}

func checkConfinement() finding {
	open, err := confine.Check()
	if err != nil {
		return finding{warning, "--confine cannot work, and --socket needs --no-confine: " + err.Error(), "use Linux 6.2 or later with Landlock on, and " + sandboxRemedy}
	}
	if open != "" {
		open = "; this kernel does not stop " + open
	}
	return finding{level: passed, detail: "--confine works" + open}
}

// judgeCorePattern knows that fgo sets the core size limit to 1, the only value
// at which the kernel does not start a piped handler.
func judgeCorePattern(pattern string, hardLimit uint64) finding {
	switch {
	case !strings.HasPrefix(pattern, "|"):
		return finding{level: passed, detail: "crashes leave no core files"}
	case hardLimit == 0:
		return finding{warning, "every crash starts " + pattern[1:] + ", which is slow and may make it look like a hang",
			"raise the hard limit on core files above 0 (ulimit -H -c), or run: sudo sysctl kernel.core_pattern=core"}
	}
	return finding{level: passed, detail: "crashes bypass " + pattern[1:]}
}

func judgeRandomBits(setting string, clangMajor int) finding {
	bits, err := strconv.Atoi(setting)
	switch {
	case clangMajor >= 18:
		return finding{level: passed, detail: "this clang's sanitizers cope with any value"}
	case err != nil:
		return finding{level: passed, detail: "only root can read it; the sanitizers below were run to see"}
	case bits > maxRandomBits:
		return finding{warning, fmt.Sprintf("at %d, clang %d's sanitizers may crash a program as it starts", bits, clangMajor),
			fmt.Sprintf("sudo sysctl vm.mmap_rnd_bits=%d, or use clang 18 or later", maxRandomBits)}
	}
	return finding{level: passed, detail: setting + " suits the sanitizers"}
}
