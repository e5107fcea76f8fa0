package cc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// A process describes a command to run. What is nil is the wrapper's own.
type process struct {
	argv, env             []string
	stdin, stdout, stderr *os.File
}

func (p process) withStreams() process {
	p.stdin, p.stdout, p.stderr = cmp.Or(p.stdin, os.Stdin), cmp.Or(p.stdout, os.Stdout), cmp.Or(p.stderr, os.Stderr)
	return p
}

func (p process) start() (*exec.Cmd, error) {
	p = p.withStreams()
	start := func(argv []string) (*exec.Cmd, error) {
		child := exec.Command(argv[0], argv[1:]...)
		child.Env, child.Stdin, child.Stdout, child.Stderr = p.env, p.stdin, p.stdout, p.stderr
		child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
		return child, child.Start()
	}
	child, err := start(p.argv)
	if !errors.Is(err, syscall.E2BIG) {
		return child, err
	}
	argv, file, err := spill(p.argv)
	if err != nil {
		return nil, err
	}
	defer file.close()
	return start(argv)
}

// run returns an exitStatus if the command fails in the ordinary way.
func (s *session) run(p process) error {
	run := s.runFresh
	if s.forker.canRun(p) {
		run = s.forker.run
	}
	status, err := run(p.withStreams())
	if err != nil {
		s.yieldToSignal()
		return fmt.Errorf("cannot run %s: %w", p.argv[0], err)
	}
	return s.outcome(p, status)
}

func (s *session) runFresh(p process) (syscall.WaitStatus, error) {
	s.mu.Lock()
	child, err := p.start()
	if err == nil {
		s.child = child.Process
	}
	s.mu.Unlock()
	if err != nil {
		return 0, err
	}
	if err := child.Wait(); child.ProcessState == nil {
		return 0, err
	}
	return child.ProcessState.Sys().(syscall.WaitStatus), nil
}

func (s *session) outcome(p process, status syscall.WaitStatus) error {
	s.yieldToSignal()
	switch {
	case status.Signaled() && status.Signal() == syscall.SIGINT:
		s.die(syscall.SIGINT) // Ctrl-C reached the child first
		select {}
	case status.Signaled():
		return fmt.Errorf("%s ended with a signal: %v", p.argv[0], status.Signal())
	case status.ExitStatus() != 0:
		return exitStatus(status.ExitStatus())
	}
	return nil
}

// capture runs a command with run, and returns what it wrote to standard error.
func capture(p process, run func(process) error) (said string, err error) {
	file, err := newMemoryFile(nil)
	if err != nil {
		return "", err
	}
	defer file.close()
	p.stderr = file.File
	runErr := run(p)
	text, err := file.content()
	return string(text), cmp.Or(err, runErr)
}
