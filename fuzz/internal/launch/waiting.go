package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

var waitingCalls = map[int]string{
	unix.SYS_ACCEPT: "accept", unix.SYS_ACCEPT4: "accept", unix.SYS_RECVFROM: "recv", unix.SYS_RECVMSG: "recv", unix.SYS_RECVMMSG: "recv",
	unix.SYS_POLL: "poll", unix.SYS_PPOLL: "poll", unix.SYS_SELECT: "select", unix.SYS_PSELECT6: "select",
	unix.SYS_EPOLL_WAIT: "epoll_wait", unix.SYS_EPOLL_PWAIT: "epoll_wait", unix.SYS_EPOLL_PWAIT2: "epoll_wait",
}

// WaitingCall returns the function in which a process that has a socket waits, if it does.
func WaitingCall(pid int) string { return waitingCall(strconv.Itoa(pid)) }

// waitingCall looks at the threads of a process, and of those below it.
func waitingCall(pid string) string {
	tasks, _ := filepath.Glob("/proc/" + pid + "/task/*")
	for _, task := range tasks {
		var number int
		text, _ := os.ReadFile(task + "/syscall")
		if _, err := fmt.Sscan(string(text), &number); err == nil && waitingCalls[number] != "" && hasSocket(task) {
			return waitingCalls[number]
		}
		children, _ := os.ReadFile(task + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if call := waitingCall(child); call != "" {
				return call
			}
		}
	}
	return ""
}

func hasSocket(task string) bool {
	descriptors, _ := filepath.Glob(task + "/fd/*")
	return slices.ContainsFunc(descriptors, func(path string) bool {
		target, _ := os.Readlink(path)
		return strings.HasPrefix(target, "socket:")
	})
}
