package executor

import (
	"context"
	"debug/elf"
	"errors"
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

	"fgo/fuzz/internal/launch"
	"fgo/internal/textfile"
	"fgo/rt"
)

const (
	// startTimeout allows for a large sanitized program on a busy machine.
	startTimeout = 30 * time.Second
	// abortTimeout is how long the server gets to kill a run, which includes
	// freeing all the memory that the run took.
	abortTimeout = 5 * time.Second
	// startAttempts allows for a sanitizer that finds its shadow memory taken:
	// with high address randomisation, older ones die in about one start of four.
	startAttempts = 12
	// outputShown is how much of a failed start's output is shown.
	outputShown = 4000
)

// server is the program's first process, which becomes the fork server.
type server struct {
	process *os.Process
	output  *os.File // what it printed before it began to serve
	dead    atomic.Bool
	reaped  chan struct{}
	state   *os.ProcessState // valid once reaped is closed
}

// startFirstServer starts the server after the program's constructors, unless
// they start threads or read the input: then they must be part of every run.
func (e *Executor) startFirstServer() error {
	if err := e.input.Deliver([]byte{'\n'}); err != nil {
		return err
	}
	inputUsed := e.input.Watch()
	err := e.startServer()
	if !inputUsed() && e.features&rt.FeatureThreads == 0 {
		return err
	}
	e.stopServer()
	e.startEarly = true
	return e.startServer()
}

func (e *Executor) startServer() error {
	for attempt := 1; ; attempt++ {
		m := e.memory
		*m.control = m.initial
		if e.startEarly {
			m.control.StartEarly = 1
		}
		copy(m.control.InputPath[:len(m.control.InputPath)-1], e.input.Path())
		m.wipe(e.armed)
		e.request, e.logged = 0, 0
		e.send()
		if err := e.spawn(); err != nil {
			return fmt.Errorf("cannot start %s: %w", e.config.Launch.Path, err)
		}
		if e.await(now(), startTimeout, e.cancelled) {
			e.features = m.control.Features
			return errors.Join(e.noteRareEvents(m.control.Events), e.limitServer())
		}
		err := e.explainFailedStart()
		if e.cancelled() {
			return context.Canceled
		}
		if m.control.RuntimeVersion != 0 || !e.traits.ReservesMemory() || attempt == startAttempts {
			return err
		}
	}
}

func (e *Executor) command(output *os.File) *exec.Cmd {
	spec := e.config.Launch
	command := &exec.Cmd{
		Path:        spec.Path,
		Env:         append(spec.Environ(launch.Fuzzing|e.config.Checks, e.traits), rt.EnvShared+"=3"),
		Stdout:      output,
		Stderr:      output,
		ExtraFiles:  []*os.File{e.memory.file},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	}
	if e.traits.Deferred {
		command.Env = append(command.Env, "__AFL_DEFER_FORKSRV=1")
	}
	e.input.Attach(command)
	return command
}

func (e *Executor) spawn() error {
	fd, err := unix.MemfdCreate("fgo-output", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	s := &server{output: os.NewFile(uintptr(fd), "output"), reaped: make(chan struct{})}
	command, done, started := e.command(s.output), &e.memory.control.Done, make(chan error)
	go func() {
		// The parent-death signal comes when the starting thread ends, so this
		// one is kept for as long as the process lives.
		runtime.LockOSThread()
		e.config.CPU.Bind()
		err := launch.Start(command, e.config.CountWork)
		s.process = command.Process
		if started <- err; err != nil {
			return
		}
		// Until it is reaped, its id cannot name anyone else's process group.
		var info unix.Siginfo
		for unix.Waitid(unix.P_PID, s.process.Pid, &info, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
			continue
		}
		_ = unix.Kill(-s.process.Pid, unix.SIGKILL)
		_ = command.Wait()
		s.state = command.ProcessState
		s.dead.Store(true)
		wakeTwice(done)
		close(s.reaped)
	}()
	if err := <-started; err != nil {
		_ = s.output.Close()
		return err
	}
	e.server = s
	return nil
}

// wakeTwice also wakes a waiter that was just about to sleep.
func wakeTwice(word *uint32) {
	wake(word)
	time.Sleep(time.Millisecond)
	wake(word)
}

// limitServer sets what every run inherits.
func (e *Executor) limitServer() error {
	pid := e.server.process.Pid
	// A limit of 1, unlike 0, also stops a core dump that goes to a pipe.
	if unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) != nil {
		_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	}
	// When memory runs out, the kernel should kill the run and not the driver.
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
	if limit := e.config.Launch.MemLimit; limit != 0 {
		if err := unix.Prlimit(pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			return fmt.Errorf("cannot set the memory limit: %w; use -m none", err)
		}
	}
	return nil
}

// abort ends the current run, and reports whether an answer then came, and
// whether that took more than one signal. The signal is repeated, since the run
// may not have been forked yet, or may fail to end itself when it is asked.
func (e *Executor) abort() (answered, repeated bool) {
	const repeatAfter = 20 * time.Millisecond
	for began := now(); now()-began < abortTimeout && !e.server.dead.Load(); repeated = true {
		atomic.StoreUint32(&e.memory.control.Abort, e.request)
		_ = e.server.process.Signal(syscall.Signal(rt.AbortSignal))
		if e.await(now(), repeatAfter, nil) {
			return true, repeated
		}
		if atomic.LoadUint32(&e.memory.control.Request) != e.request {
			break // the program has overwritten the request, so no answer will match
		}
		_ = e.server.process.Signal(syscall.SIGCONT) // the run may have stopped it
	}
	return false, repeated
}

// settle waits until the server has dealt with every signal of an abort, and has
// no child. A run that ends by itself just as it is aborted leaves a child that
// is about to be killed, which must not take the next input with it.
func (e *Executor) settle() {
	e.memory.control.Mode = rt.ModeHello
	e.send()
	if !e.await(now(), abortTimeout, nil) {
		e.stopServer()
	}
}

// stopServer lets the server kill what it has adopted, and then kills the rest.
func (e *Executor) stopServer() {
	s := e.server
	if s == nil {
		return
	}
	atomic.StoreUint32(&e.memory.control.Abort, rt.AbortAll)
	_ = s.process.Signal(syscall.Signal(rt.AbortSignal))
	_ = s.process.Signal(syscall.SIGCONT)
	kill := time.AfterFunc(time.Second, func() { _ = s.process.Kill() })
	<-s.reaped
	kill.Stop()
	_ = s.output.Close()
	e.server = nil
}

// explainFailedStart stops the server and says why it never answered.
func (e *Executor) explainFailedStart() error {
	s, path := e.server, e.config.Launch.Path
	died, output := s.dead.Load(), tail(s.output)
	e.stopServer()
	var why string
	switch version := e.memory.control.RuntimeVersion; {
	case version != 0 && version != rt.Version:
		return fmt.Errorf("%s has runtime version %d and this fgo needs %d; rebuild it with this fgo-cc", path, version, rt.Version)
	case !died:
		why = fmt.Sprintf("was still starting after %v", startTimeout)
	case e.traits.Deferred && version != 0:
		why = fmt.Sprintf("ended (%v) before it called __AFL_INIT()", s.state)
	default:
		why = fmt.Sprintf("ended (%v) before it could take an input", s.state)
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

// maySetLocale reports whether a program imports setlocale, which the runtime does
// only weakly, or has a sanitizer that defines it and so hides whether it is called.
func maySetLocale(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	symbols, _ := file.DynamicSymbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		return s.Name == "setlocale" && (s.Section != elf.SHN_UNDEF || elf.ST_BIND(s.Info) == elf.STB_GLOBAL)
	})
}
