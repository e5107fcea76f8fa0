package triage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/parts"
	"fgo/internal/confine"
)

const (
	maxOutput = 16 << 10 // the end of standard error that is kept
	// reportGrace is how long a program that has timed out gets to print its
	// stack. That takes milliseconds unless it ignores the request.
	reportGrace = 2 * time.Second
	// drainGrace bounds the wait for output from a process that left the group.
	drainGrace = 200 * time.Millisecond
	// lifelineFD is high, so that the program's own files get their usual numbers.
	lifelineFD = 190
)

// ending is how a run ended, before any interpretation. If a crash did not end the
// process, status is made up to say that it did.
type ending struct {
	status   syscall.WaitStatus
	timedOut bool
	waitsIn  string // the function in which it then waited on a socket
	output   string // the end of standard error
	log      string // what a sanitizer or fgo's runtime reported
	time     time.Duration

	served    bool // the runtime's client came
	recovered bool // the program's handler recovered from a fatal signal
}

// variation is how a run departs from the usual one.
type variation struct {
	mode           launch.Mode
	fixedAddresses bool
}

// forbidCoreDumps changes this process's limit, which its children inherit.
// A piped core_pattern ignores a limit of 0, but not one of 1.
var forbidCoreDumps = sync.OnceValue(func() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_CORE, &limit); err != nil {
		return err
	}
	limit.Cur = min(1, limit.Max)
	return unix.Setrlimit(unix.RLIMIT_CORE, &limit)
})

// command delivers an input, and returns the command that runs the program on it.
func (l *launcher) command(input []byte, mode launch.Mode) (*exec.Cmd, error) {
	path, env, err := l.spec.Redirect(l.environ(mode))
	if err != nil {
		return nil, err
	}
	if err := l.input.Scratch.Empty(); err != nil {
		return nil, err
	}
	var options []string
	if l.spec.VaryOptions {
		input, options = parts.Command(input)
	}
	if err := l.input.Deliver(input); err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Env: env}
	l.input.With(options).Attach(cmd)
	if filepath.Base(path) == path {
		cmd.Path = "./" + path // the file that was inspected, not one in PATH
		cmd.Args[0] = cmd.Path
	}
	if l.spec.MemLimit > 0 && !l.spec.Confined { // Go cannot set a limit between fork and exec
		kibibytes := strconv.FormatUint(l.spec.MemLimit>>10, 10)
		cmd.Args = append([]string{"/bin/sh", "-c", `ulimit -v "$0"; exec "$@"`, kibibytes, cmd.Path}, cmd.Args[1:]...)
		cmd.Path = cmd.Args[0]
	}
	return cmd, nil
}

// execute runs the program once and leaves no process of its group behind.
func (l *launcher) execute(ctx context.Context, input []byte, v variation) (end ending, err error) {
	if err := errors.Join(ctx.Err(), forbidCoreDumps()); err != nil {
		return end, err
	}
	cmd, err := l.command(input, v.mode)
	if err != nil {
		return end, err
	}
	if !l.spec.Confined {
		return l.run(ctx, cmd, v)
	}
	confine.Apart(func() {
		if err = l.spec.Confine(append(l.input.Writable(), filepath.Dir(l.logPrefix()))...); err != nil {
			err = fmt.Errorf("cannot start %s: %w", l.spec.Path, err)
		} else {
			end, err = l.run(ctx, cmd, v)
		}
	})
	return end, err
}

func (l *launcher) run(ctx context.Context, cmd *exec.Cmd, v variation) (end ending, err error) {
	var output tail
	cmd.Stderr, cmd.WaitDelay = &output, drainGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Ptrace: l.spec.Confined && l.spec.MemLimit > 0}
	lifeline, holder, err := os.Pipe()
	if err != nil {
		return end, err
	}
	defer closeQuietly(holder)
	defer closeQuietly(lifeline)
	cmd.ExtraFiles = append(make([]*os.File, lifelineFD-3), lifeline)

	runtime.LockOSThread() // Pdeathsig and the personality belong to a thread
	defer runtime.UnlockOSThread()
	started := time.Now()
	if err := launch.Start(cmd, v.fixedAddresses); err != nil {
		return end, fmt.Errorf("cannot start %s: %w", l.spec.Path, err)
	}
	pid := cmd.Process.Pid
	tieGroup(lifeline, pid)
	if cmd.SysProcAttr.Ptrace {
		if err := limitTraced(pid, l.spec.MemLimit); err != nil {
			return end, errors.Join(fmt.Errorf("cannot set the memory limit: %w; use -m none", err), cmd.Process.Kill(), cmd.Wait())
		}
	}
	end.timedOut, end.waitsIn = l.await(ctx, pid)
	end.time = time.Since(started)
	_ = unix.Kill(-pid, unix.SIGKILL) // the unreaped leader keeps the group's id from being reused
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return end, err
	}
	end.status, end.output = cmd.ProcessState.Sys().(syscall.WaitStatus), output.String()
	err = l.takeLogs(pid, &end)
	return end, errors.Join(ctx.Err(), err)
}

// limitTraced limits the memory of a process that stops as it starts, and lets it go.
// A confined thread cannot have the shell do that.
func limitTraced(pid int, limit uint64) error {
	launch.Await(pid, unix.WSTOPPED|unix.WEXITED)
	return errors.Join(unix.Prlimit(pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}, nil), unix.PtraceDetach(pid))
}

// tieGroup has the kernel kill a process group when the other end of a pipe
// closes, as it does however this process dies. Until then, or if that fails,
// Pdeathsig covers the group's leader.
func tieGroup(pipe *os.File, group int) {
	fd := pipe.Fd()
	_, _ = unix.FcntlInt(fd, unix.F_SETOWN, -group)
	_, _ = unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGKILL))
	_, _ = unix.FcntlInt(fd, unix.F_SETFL, unix.O_ASYNC)
}

// await waits for a process to end, without reaping it. When time is up it
// asks for a stack with SIGABRT, which sanitizers and fgo's runtime both answer.
func (l *launcher) await(ctx context.Context, pid int) (timedOut bool, waitsIn string) {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		launch.Await(pid, unix.WEXITED)
	}()
	within := func(limit time.Duration) bool {
		select {
		case <-exited:
			return true
		case <-ctx.Done():
		case <-time.After(limit):
		}
		return false
	}
	if within(l.timeout) {
		return false, ""
	}
	if _, err := os.Stat(l.logPath(pid)); err == nil && within(reportGrace) {
		return false, "" // it was busy reporting a crash
	}
	waitsIn = launch.WaitingCall(pid)
	_ = unix.Tgkill(pid, busyThread(pid), unix.SIGABRT) // it may have ended meanwhile
	if !within(reportGrace) {
		_ = unix.Kill(pid, unix.SIGKILL)
		<-exited
	}
	return true, waitsIn
}

// busyThread returns a thread that is running, or else the main one.
func busyThread(pid int) int {
	stats, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" R")) {
			if thread, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil {
				return thread
			}
		}
	}
	return pid
}

// closeQuietly closes a file to which nothing was written.
func closeQuietly(file *os.File) { _ = file.Close() }

// tail keeps the last maxOutput bytes written to it.
type tail struct{ bytes []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.bytes = append(t.bytes, p...)
	if len(t.bytes) > 2*maxOutput {
		t.bytes = append(t.bytes[:0], t.bytes[len(t.bytes)-maxOutput:]...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.bytes[max(0, len(t.bytes)-maxOutput):]) }
