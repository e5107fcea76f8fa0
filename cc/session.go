package cc

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A session owns the processes and temporary files of one command line, and
// gets rid of them if a signal ends it.
type session struct {
	language Language
	clang    driver
	opts     *options
	plan     plan
	stdin    *memoryFile // the source, if it came from standard input
	ir       *memoryFile // passes from step 1 to step 2

	// mu guards the fields below. The signal handler takes it and never gives it
	// back, which stops the main goroutine at its next step.
	mu      sync.Mutex
	child   *os.Process // the latest
	forker  *forker
	tempDir string
	partial string // an output that is not complete yet
}

func newSession(language Language, clang driver, opts *options) *session {
	s := &session{language: language, clang: clang, opts: opts}
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func() { s.die((<-signals).(syscall.Signal)) }()
	return s
}

// die cleans up and ends the process by sig, which is how make and shells tell
// an interrupt from a failure.
func (s *session) die(sig syscall.Signal) {
	s.mu.Lock()
	// SIGTERM lets clang remove its own temporary output.
	if s.child != nil && s.child.Signal(syscall.SIGTERM) == nil {
		_, _ = s.child.Wait()
	}
	s.forker.stop()
	removeOutput(s.partial)
	s.removeTempDir()
	signal.Reset(sig)
	_ = syscall.Kill(os.Getpid(), sig)
}

// yieldToSignal never returns if a signal is being handled, so that the end of
// a child is not reported as an error.
func (s *session) yieldToSignal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.child = nil
}

func (s *session) close() {
	s.stopForker()
	s.dropTemp()
}

// dropTemp removes the private folder. A later call of temp makes a new one.
func (s *session) dropTemp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeTempDir()
}

func (s *session) removeTempDir() {
	if s.tempDir != "" {
		_ = os.RemoveAll(s.tempDir)
		s.tempDir = ""
	}
}

// temp returns the session's private folder.
func (s *session) temp() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tempDir == "" {
		dir, err := os.MkdirTemp("", "fgo-cc-")
		if err != nil {
			return "", fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to a writable one", err)
		}
		s.tempDir = dir
	}
	return s.tempDir, nil
}

func (s *session) setPartial(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partial = path
}

// removeOutput removes what a failed job wrote, but never a device.
func removeOutput(path string) {
	if path != "-" && isRegular(path) && !hasAnyPrefix(path, "/dev/std", "/dev/fd/", "/proc/") {
		_ = os.Remove(path)
	}
}
