package cc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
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
	stdin    []byte // the source, if it came from standard input

	// mu guards the fields below. The signal handler takes it and never gives it
	// back, which stops the main goroutine at its next step.
	mu       sync.Mutex
	children []*exec.Cmd
	tempDir  string
	partial  string // an output that is not complete yet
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
	for _, child := range s.children {
		_ = child.Process.Signal(syscall.SIGTERM) // clang removes its own temporary output
		_, _ = child.Process.Wait()
	}
	removeOutput(s.partial)
	s.removeTempDir()
	signal.Reset(sig)
	_ = syscall.Kill(os.Getpid(), sig)
}

// close removes the temporary files. The session can still be used afterwards.
func (s *session) close() {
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

// A process describes a child. Streams that are nil lead to /dev/null, and a nil
// environment is the wrapper's.
type process struct {
	argv           []string
	env            []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

func (s *session) start(p process) (*exec.Cmd, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	child, err := p.start()
	if errors.Is(err, syscall.E2BIG) {
		if p.argv, err = spill(p.argv); err == nil {
			child, err = p.start()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run a part of the compiler: %w", err)
	}
	s.children = append(s.children, child)
	return child, nil
}

func (p process) start() (*exec.Cmd, error) {
	child := exec.Command(p.argv[0], p.argv[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = p.env, p.stdin, p.stdout, p.stderr
	// Were the wrapper killed, a code generator would take the closed pipe for an
	// empty module and write a valid object.
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return child, child.Start()
}

// wait returns an exitStatus if the child failed in the ordinary way.
func (s *session) wait(child *exec.Cmd) error {
	err := child.Wait()
	s.mu.Lock()
	s.children = slices.DeleteFunc(s.children, func(other *exec.Cmd) bool { return other == child })
	s.mu.Unlock()
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return err
	}
	if exit.Exited() {
		return exitStatus(exit.ExitCode())
	}
	if sig := exit.Sys().(syscall.WaitStatus).Signal(); sig == syscall.SIGINT {
		// Ctrl-C reached the child first.
		s.die(sig)
		select {}
	}
	return fmt.Errorf("%s ended with %w", child.Path, err)
}

func (s *session) run(p process) error {
	child, err := s.start(p)
	if err != nil {
		return err
	}
	return s.wait(child)
}
