package executor

import (
	"sync/atomic"
	"syscall"
	"time"

	"fgo/rt"
)

// abortTimeout is how long the server gets to kill a run, which includes
// freeing all the memory that the run took.
const abortTimeout = 5 * time.Second

func (s *server) send() {
	if s.request++; s.request == rt.AbortAll {
		s.request = 0
	}
	atomic.StoreUint32(&s.memory.control.Request, s.request)
	wake(&s.memory.control.Request)
}

// await reports whether the answer came before the time-out or the server's death.
func (s *server) await(began, timeout time.Duration, cancelled func() bool) bool {
	const lookEvery = 100 * time.Millisecond
	done := &s.memory.control.Done
	for left := timeout; ; left = timeout - (now() - began) {
		seen := atomic.LoadUint32(done)
		if seen == s.request {
			return true
		}
		if left <= 0 || s.current.dead.Load() {
			return false
		}
		if wait(done, seen, min(left, lookEvery)); atomic.LoadUint32(done) == s.request {
			return true
		}
		if cancelled != nil && now()-began >= lookEvery && cancelled() {
			return false
		}
	}
}

func (s *server) cancelled() bool {
	select {
	case <-s.config.Cancel:
		return true
	default:
		return false
	}
}

func (s *server) runCancelled() bool {
	return s.cancelled() || s.config.Hurry != nil && s.config.Hurry()
}

// abort ends the current run, and reports whether an answer then came, and
// whether that took more than one signal. The signal is repeated, since the run
// may not have been forked yet, or may fail to end itself when it is asked.
func (s *server) abort() (answered, repeated bool) {
	const repeatAfter = 20 * time.Millisecond
	for began := now(); now()-began < abortTimeout && !s.current.dead.Load(); repeated = true {
		atomic.StoreUint32(&s.memory.control.Abort, s.request)
		_ = s.current.process.Signal(syscall.Signal(rt.AbortSignal))
		if s.await(now(), repeatAfter, nil) {
			return true, repeated
		}
		if atomic.LoadUint32(&s.memory.control.Request) != s.request {
			break // the program has overwritten the request, so no answer will match
		}
		_ = s.current.process.Signal(syscall.SIGCONT) // the run may have stopped it
	}
	return false, repeated
}

// settle waits until the server has dealt with every signal of an abort, and has
// no child. A run that ends by itself just as it is aborted leaves a child that
// is about to be killed, which must not take the next input with it.
func (s *server) settle() {
	s.memory.control.Mode = rt.ModeHello
	s.send()
	if !s.await(now(), abortTimeout, nil) {
		s.stop()
	}
}
