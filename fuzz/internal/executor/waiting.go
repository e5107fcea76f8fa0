package executor

import (
	"time"

	"fgo/fuzz/internal/launch"
)

// AwaitsClient runs an input. If the program then waits on a socket until
// the time-out, it returns the function in which it does.
func (e *Executor) AwaitsClient(input []byte, timeout time.Duration) (call string, err error) {
	e.server.overdue = func(pid int) { call = launch.WaitingCall(pid) }
	defer func() { e.server.overdue = nil }()
	_, err = e.Run(input, Options{Timeout: timeout})
	return call, err
}
