package cc

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

//go:embed src/forker.c
var forkerSource []byte

// forkerFlags leave the C library's symbols unversioned, so that one cached copy
// suits any clang.
var forkerFlags = []string{"-O1", "-shared", "-fPIC", "-nostdlib", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-x", "c"}

// A forker is a clang that has been loaded and stopped before main, and forks to
// run a command.
//
// Loading clang's libraries takes longer than compiling a small file, and each
// compile needs clang three times: for the plan and for both steps. A forked
// child is in the same state as a fresh process, so this changes only the time.
// Wherever it cannot work, as with a static clang, commands start as usual.
type forker struct {
	process *exec.Cmd
	channel *os.File
}

// forkerLibrary returns the library that makes a forker of clang, or nil.
func (s *session) forkerLibrary() *memoryFile {
	// Whatever else is preloaded may count on seeing every process start.
	if os.Getenv("LD_PRELOAD") != "" || isSet(os.Getenv("FGO_NO_PRELOAD")) {
		return nil
	}
	path, err := s.cachedObject("forker-%x.so", forkerSource, forkerFlags)
	if err != nil {
		return nil
	}
	// A copy in memory loads even if the cache is mounted noexec or has a space in its path.
	code, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	library, _ := newMemoryFile(code)
	return library
}

// runAsForker runs the driver, and keeps it as s.forker if that works.
func (s *session) runAsForker(p process, library *memoryFile) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	unix.CloseOnExec(ends[0])
	f := &forker{channel: os.NewFile(uintptr(ends[0]), "forker")}
	p.env = append(slices.Clip(p.env), "LD_PRELOAD="+library.path(), "__FGO_CC_CHANNEL="+strconv.Itoa(ends[1]))
	s.mu.Lock()
	f.process, err = p.start()
	_ = unix.Close(ends[1])
	if err == nil {
		s.forker = f
	}
	s.mu.Unlock()
	if err != nil {
		_ = f.channel.Close()
		return err
	}
	status, err := f.status()
	if err != nil {
		s.stopForker()
		return err
	}
	return s.outcome(p, status)
}

// canRun reports whether the forker is the program that p names. It is not if
// the driver is a script or another wrapper.
func (f *forker) canRun(p process) bool {
	return f != nil && sameFile(p.argv[0], fmt.Sprintf("/proc/%d/exe", f.process.Process.Pid))
}

func (f *forker) run(p process) (syscall.WaitStatus, error) {
	if p.env == nil {
		p.env = os.Environ()
	}
	words := slices.Concat([]string{strconv.Itoa(len(p.argv))}, p.argv, p.env)
	command, err := newMemoryFile([]byte(strings.Join(words, "\x00") + "\x00"))
	if err != nil {
		return 0, err
	}
	defer command.close()
	rights := unix.UnixRights(int(p.stdin.Fd()), int(p.stdout.Fd()), int(p.stderr.Fd()), int(command.Fd()))
	if err := unix.Sendmsg(int(f.channel.Fd()), []byte{0}, rights, nil, unix.MSG_NOSIGNAL); err != nil {
		return 0, err
	}
	return f.status()
}

func (f *forker) status() (syscall.WaitStatus, error) {
	var status [4]byte
	_, err := io.ReadFull(f.channel, status[:])
	return syscall.WaitStatus(binary.NativeEndian.Uint32(status[:])), err
}

// stop returns when the forker and its child are gone. The child is told by the
// kernel, and holds the channel open until it has cleaned up.
func (f *forker) stop() {
	if f == nil {
		return
	}
	_ = f.process.Process.Kill()
	_ = unix.Shutdown(int(f.channel.Fd()), unix.SHUT_WR) // ends a forker that the process had only started
	_, _ = io.Copy(io.Discard, f.channel)
	_ = f.process.Wait()
	_ = f.channel.Close()
}

func (s *session) stopForker() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forker.stop()
	s.forker = nil
}
