package executor

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	futexWait = 0
	futexWake = 1
)

var epoch = time.Now()

// now reads the monotonic clock alone, at half the cost of time.Now.
func now() time.Duration { return time.Since(epoch) }

// wait sleeps while *word is value, for the time-out at most. It may return
// early. The call is raw, because handing the goroutine's processor to another
// thread and back costs more than a short run. The scheduler's preemption
// signal still interrupts it.
func wait(word *uint32, value uint32, timeout time.Duration) {
	limit := unix.NsecToTimespec(int64(timeout))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value),
		uintptr(unsafe.Pointer(&limit)), 0, 0)
}

// wake wakes everyone who waits on word.
func wake(word *uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1<<30)
}
