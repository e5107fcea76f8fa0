package executor

import (
	"strconv"

	"golang.org/x/sys/unix"

	"fgo/rt"
)

var refusals = map[uint32]string{
	rt.RefusalKernel:   "this kernel has no syscall user dispatch (Linux 5.11 has)",
	rt.RefusalProc:     "the program cannot read /proc/self/maps and /proc/self/pagemap",
	rt.RefusalMappings: "the program reserves too much writable memory (sanitizers do; Linux 6.7 can restore them)",
}

var escapes = map[int]string{
	unix.SYS_CLONE: "starts a thread or a process", unix.SYS_CLONE3: "starts a thread or a process",
	unix.SYS_FORK: "starts a process", unix.SYS_VFORK: "starts a process",
	unix.SYS_EXECVE: "runs another program",
	unix.SYS_PIPE:   "makes a pipe", unix.SYS_PIPE2: "makes a pipe", unix.SYS_SOCKET: "makes a socket",
	unix.SYS_RT_SIGPROCMASK: "blocks all signals, as starting a thread does",
	unix.SYS_RT_SIGRETURN:   "handles a signal", unix.SYS_TGKILL: "sends a signal", unix.SYS_KILL: "sends a signal",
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
		return "the program makes system call " + strconv.Itoa(e.escape) + ", which cannot be undone"
	}
	return ""
}
