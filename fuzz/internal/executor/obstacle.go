package executor

import (
	"golang.org/x/sys/unix"

	"fgo/rt"
)

var refusals = map[uint32]string{
	rt.RefusalKernel:   "this kernel has no syscall user dispatch (Linux 5.11 has)",
	rt.RefusalProc:     "the program cannot read /proc/self/smaps and /proc/self/pagemap",
	rt.RefusalMappings: "the program reserves too much writable memory (MSan and TSan do; Linux 6.7 can restore them)",
}

var escapes = map[int]string{
	unix.SYS_CLONE: "starts a thread or a process", unix.SYS_CLONE3: "starts a thread or a process",
	unix.SYS_FORK: "starts a process", unix.SYS_VFORK: "starts a process",
	unix.SYS_EXECVE:       "runs another program",
	unix.SYS_RT_SIGRETURN: "handles a fault", unix.SYS_TGKILL: "sends a signal", unix.SYS_KILL: "sends a signal",
	unix.SYS_MMAP: "changes its earlier mappings", unix.SYS_MPROTECT: "changes its earlier mappings",
	unix.SYS_MUNMAP: "changes its earlier mappings", unix.SYS_MADVISE: "changes its earlier mappings",
}

// Obstacle says why the latest run that could not be restored was not, or is
// empty if there was no such run.
func (e *Executor) Obstacle() string {
	if reason, ok := refusals[e.memory.control.Refusal]; ok {
		return reason
	}
	if reason, ok := escapes[e.escape]; ok {
		return "the program " + reason
	}
	if e.escape >= 0 {
		return "the program calls " + syscallName(e.escape) + " in a way that cannot be undone"
	}
	return ""
}
