package executor

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/channel"
	"fgo/fuzz/internal/launch"
	"fgo/internal/textfile"
	"fgo/rt"
)

const (
	// startTimeout allows for a large sanitized program on a busy machine.
	startTimeout = 30 * time.Second
	// startAttempts allows for a sanitizer that finds its shadow memory taken:
	// with high address randomisation, older ones die in about one start of four.
	startAttempts = 12
	// outputShown is how much of a failed start's output is shown.
	outputShown = 4000
)

// server starts and stops the program's fork server, and passes requests to it.
type server struct {
	config  *Config
	traits  launch.Traits
	memory  *memory
	input   channel.Input
	wipe    func()        // puts the probes into their state between runs
	overdue func(pid int) // if set, looks at the processes of a run that is out of time

	current    *process // nil while there is none
	startEarly bool
	prefix     []byte // after a late start: the counters of what every run would have done before it
	features   uint32
	request    uint32
}

// process is the program's first process, which becomes the fork server.
type process struct {
	process *os.Process
	output  *os.File // what it printed before it began to serve
	dead    atomic.Bool
	reaped  chan struct{}
	state   *os.ProcessState // valid once reaped is closed
}

// startFirst starts the server after the program's constructors, unless
// they start threads or read the input: then they must be part of every run.
func (s *server) startFirst() error {
	if err := s.input.Deliver([]byte{'\n'}); err != nil {
		return err
	}
	inputUsed := s.input.Watch()
	err := s.start()
	s.startEarly = inputUsed() || s.features&rt.FeatureThreads != 0
	unable := err == nil && s.memory.initial.SeeksLeaks != 0 && s.features&rt.FeatureLeaks == 0
	if !s.startEarly && !unable {
		return err
	}
	if s.stop(); unable {
		s.memory.initial.SeeksLeaks = 0 // that leaves the look at exit
	}
	return s.start()
}

// gone reports whether the server must be started before the next request.
func (s *server) gone() bool { return s.current == nil || s.current.dead.Load() }

func (s *server) start() error {
	for attempt := 1; ; attempt++ {
		if err := s.input.Scratch.Empty(); err != nil {
			return err
		}
		m := s.memory
		*m.control = m.initial
		if s.startEarly {
			m.control.StartEarly = 1
		}
		copy(m.control.InputPath[:len(m.control.InputPath)-1], s.input.Path())
		m.control.InputDevice, m.control.InputInode = s.input.Inode()
		s.wipe()
		s.request = 0
		s.send()
		if err := s.spawn(); err != nil {
			return fmt.Errorf("cannot start %s: %w", s.config.Launch.Path, err)
		}
		if s.await(now(), startTimeout, s.cancelled) {
			if s.features = m.control.Features; m.initial.StartCall != 0 {
				s.prefix = slices.Clone(m.counters)
			}
			s.input.Scratch.Keep()
			return s.limit()
		}
		err := s.explainFailedStart()
		if s.cancelled() {
			return context.Canceled
		}
		if m.initial.StartCall != 0 && m.control.RuntimeVersion != 0 { // it took another way this time
			m.initial.StartCall, s.prefix = 0, nil
			continue
		}
		if m.control.RuntimeVersion != 0 || !s.traits.ReservesMemory() || attempt >= startAttempts {
			return err
		}
	}
}

func (s *server) command(output *os.File) (*exec.Cmd, error) {
	spec, mode := s.config.Launch, launch.Fuzzing|s.config.Checks
	if s.memory.initial.SeeksLeaks != 0 {
		mode |= launch.OwnLeakCheck
	}
	path, env, err := spec.Redirect(spec.Environ(mode, s.traits))
	command := &exec.Cmd{
		Path:        path,
		Env:         append(env, rt.EnvShared+"=3"),
		Stdout:      output,
		Stderr:      output,
		ExtraFiles:  []*os.File{s.memory.file},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	}
	if s.traits.Deferred {
		command.Env = append(command.Env, "__AFL_DEFER_FORKSRV=1")
	}
	s.input.Attach(command)
	return command, err
}

func (s *server) spawn() error {
	fd, err := unix.MemfdCreate("fgo-output", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	p := &process{output: os.NewFile(uintptr(fd), "output"), reaped: make(chan struct{})}
	command, err := s.command(p.output)
	if err != nil {
		_ = p.output.Close()
		return err
	}
	done, started := &s.memory.control.Done, make(chan error)
	go func() {
		// The parent-death signal comes when the starting thread ends, so this
		// one is kept for as long as the process lives.
		runtime.LockOSThread()
		s.config.CPU.Bind()
		err := s.config.Launch.Confine(s.input.Writable()...)
		if err == nil {
			err = launch.Start(command, s.config.CountWork)
		}
		p.process = command.Process
		if started <- err; err != nil {
			return
		}
		// Until it is reaped, its id cannot name anyone else's process group.
		launch.Await(p.process.Pid, unix.WEXITED)
		_ = unix.Kill(-p.process.Pid, unix.SIGKILL)
		_ = command.Wait()
		p.state = command.ProcessState
		p.dead.Store(true)
		wakeTwice(done)
		close(p.reaped)
	}()
	if err := <-started; err != nil {
		_ = p.output.Close()
		return err
	}
	s.current = p
	return nil
}

// wakeTwice also wakes a waiter that was just about to sleep.
func wakeTwice(word *uint32) {
	wake(word)
	time.Sleep(time.Millisecond)
	wake(word)
}

// limit sets what every run inherits.
func (s *server) limit() error {
	pid := s.current.process.Pid
	// A limit of 1, unlike 0, also stops a core dump that goes to a pipe.
	if unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) != nil {
		_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	}
	// When memory runs out, the kernel should kill the run and not the driver.
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
	if limit := s.config.Launch.MemLimit; limit != 0 {
		if err := unix.Prlimit(pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			return fmt.Errorf("cannot set the memory limit: %w; use -m none", err)
		}
	}
	return nil
}

// stop lets the server kill what it has adopted, and then kills the rest.
func (s *server) stop() {
	p := s.current
	if p == nil {
		return
	}
	atomic.StoreUint32(&s.memory.control.Abort, rt.AbortAll)
	_ = p.process.Signal(syscall.Signal(rt.AbortSignal))
	_ = p.process.Signal(syscall.SIGCONT)
	kill := time.AfterFunc(time.Second, func() { _ = p.process.Kill() })
	<-p.reaped
	kill.Stop()
	_ = p.output.Close()
	s.current = nil
}

// explainFailedStart stops the server and says why it never answered.
func (s *server) explainFailedStart() error {
	p, path := s.current, s.config.Launch.Path
	died, output := p.dead.Load(), tail(p.output)
	s.stop()
	var why string
	switch version := s.memory.control.RuntimeVersion; {
	case version != 0 && version != rt.Version:
		return fmt.Errorf("%s has runtime version %d and this fgo needs %d; rebuild it with this fgo-cc", path, version, rt.Version)
	case s.config.Launch.Socket && version != 0:
		return launch.NoClient(path, died, output)
	case !died:
		why = fmt.Sprintf("was still starting after %v", startTimeout)
	case s.traits.Deferred && version != 0:
		why = fmt.Sprintf("ended (%v) before it called __AFL_INIT()", p.state)
	default:
		why = fmt.Sprintf("ended (%v) before it could take an input", p.state)
	}
	if output == "" {
		return fmt.Errorf("%s %s, and printed nothing; check that it runs on its own", path, why)
	}
	return fmt.Errorf("%s %s; check that it runs on its own. It printed:\n%s", path, why, output)
}

// tail returns the end of a file as indented lines that are safe to print.
func tail(file *os.File) string {
	size, _ := file.Seek(0, io.SeekEnd)
	text := make([]byte, min(size, outputShown))
	n, _ := file.ReadAt(text, size-int64(len(text)))
	var lines []string
	for line := range strings.Lines(string(text[:n])) {
		lines = append(lines, "    "+textfile.Printable(strings.TrimRight(line, "\r\n")))
	}
	return strings.Join(lines, "\n")
}
