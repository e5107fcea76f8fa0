package executor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// CPU is a claim on one core. Driver and program take turns, so on one core
// they share its caches and never wait for an idle core to wake.
type CPU struct {
	number int
	lock   int
}

// ClaimCPU returns a core that this process may use and to which no other
// process is bound, or nil if there is none or AFL_NO_AFFINITY is set.
func ClaimCPU() *CPU {
	var allowed unix.CPUSet
	if os.Getenv("AFL_NO_AFFINITY") != "" || unix.SchedGetaffinity(os.Getpid(), &allowed) != nil || allowed.Count() < 2 {
		return nil
	}
	taken := boundCPUs()
	for number := len(allowed)*64 - 1; number >= 0; number-- {
		if !allowed.IsSet(number) || taken[number] {
			continue
		}
		// Two drivers that start together must not choose the same core. A name
		// in the abstract socket namespace is a lock that dies with its holder.
		lock, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil
		}
		if unix.Bind(lock, &unix.SockaddrUnix{Name: "@fgo-cpu-" + strconv.Itoa(number)}) == nil {
			return &CPU{number, lock}
		}
		_ = unix.Close(lock)
	}
	return nil
}

// boundCPUs finds the cores to which some user process is bound.
func boundCPUs() map[int]bool {
	taken := map[int]bool{}
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		status, _ := os.ReadFile(file)
		_, rest, _ := strings.Cut(string(status), "\nVmSize:") // kernel threads have none
		_, rest, _ = strings.Cut(rest, "\nCpus_allowed_list:")
		list, _, _ := strings.Cut(rest, "\n")
		if number, err := strconv.Atoi(strings.TrimSpace(list)); err == nil {
			taken[number] = true
		}
	}
	return taken
}

// Bind moves the calling thread, which its goroutine must have locked, to the
// core. It does nothing if c is nil.
func (c *CPU) Bind() {
	if c != nil {
		var set unix.CPUSet
		set.Set(c.number)
		_ = unix.SchedSetaffinity(0, &set)
	}
}

// Release gives up the claim. It does nothing if c is nil.
func (c *CPU) Release() {
	if c != nil {
		_ = unix.Close(c.lock)
	}
}
