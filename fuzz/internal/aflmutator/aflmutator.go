// Package aflmutator runs AFL++'s custom mutator libraries. They are C, and may crash,
// so a small host process loads them.
package aflmutator

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/executor"
	"fgo/internal/textfile"
)

// Variable names the libraries, separated by semicolons.
const Variable = "AFL_CUSTOM_MUTATOR_LIBRARY"

// patience is how long a library may take to start, or to make a mutant.
const patience = 30 * time.Second

//go:embed src/host.c
var hostSource []byte

// Runner is an executor whose mutator also has the libraries.
type Runner struct {
	*executor.Executor
	Warnings []string

	host    *exec.Cmd
	socket  *os.File
	output  *os.File // what the host prints
	own     executor.Mutator
	request []byte
}

// Start loads the libraries in a host that it compiles in dir. The goroutine must have locked its thread.
func Start(e *executor.Executor, libraries, dir string, seed uint32, maxInput int) (_ *Runner, err error) {
	path := filepath.Join(dir, "mutator-host")
	if err := compile(path); err != nil {
		return nil, fmt.Errorf("%s: %w", Variable, err)
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	r, theirs := &Runner{Executor: e, socket: os.NewFile(uintptr(ends[0]), "mutator"), own: e.Mutator()}, os.NewFile(uintptr(ends[1]), "fgo")
	r.host = exec.Command(path, slices.Concat([]string{strconv.Itoa(int(seed)), strconv.Itoa(maxInput)}, strings.FieldsFunc(libraries, isSeparator))...)
	if r.output, err = os.Create(path + ".log"); err == nil {
		r.host.Stderr, r.host.ExtraFiles, r.host.SysProcAttr = r.output, []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
		err = errors.Join(unix.SetsockoptTimeval(ends[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, new(unix.NsecToTimeval(int64(patience)))), r.host.Start())
	}
	var hooks []byte
	if err = errors.Join(err, theirs.Close()); err == nil {
		hooks, err = r.receive(nil)
	}
	if err != nil {
		r.Stop()
		return nil, err
	}
	for hook := range strings.FieldsSeq(string(hooks)) {
		effect := "never calls " + hook
		if hook == "afl_custom_post_process" {
			effect = "applies " + hook + " only to the libraries' own mutants, and keeps those as it leaves them"
		}
		r.Warnings = append(r.Warnings, Variable+": fgo "+effect)
	}
	return r, nil
}

func isSeparator(r rune) bool { return r == ';' }

// Libraries returns the value of Variable, or "" if it names none.
func Libraries() string { return strings.Trim(os.Getenv(Variable), ";") }

func compile(path string) error {
	for _, name := range []string{os.Getenv("FGO_CLANG"), "clang", "cc", "gcc"} {
		if compiler, err := exec.LookPath(name); err == nil {
			command := exec.Command(compiler, "-O1", "-w", "-x", "c", "-", "-o", path, "-ldl")
			command.Stdin = bytes.NewReader(hostSource)
			if said, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%s cannot compile the program that loads the library (%w): %s", compiler, err, textfile.Printable(string(said)))
			}
			return nil
		}
	}
	return errors.New("a small C program loads the library, and there is no compiler for it; install clang or gcc")
}

// Stop gives the libraries a moment to clean up, and ends the host. The executor goes on.
func (r *Runner) Stop() {
	r.end()
	_ = r.output.Close()
}

func (r *Runner) end() {
	_ = r.socket.Close()
	if r.host.Process != nil && r.host.ProcessState == nil {
		defer time.AfterFunc(time.Second, func() { _ = r.host.Process.Kill() }).Stop()
		_ = r.host.Wait()
	}
}

// receive appends a message to into. If none comes, it ends the host and says why.
func (r *Runner) receive(into []byte) ([]byte, error) {
	const shown = 2000
	var head [4]byte
	_, err := io.ReadFull(r.socket, head[:])
	if size := int(binary.LittleEndian.Uint32(head[:])); err == nil {
		into = slices.Grow(into, size)
		if _, err = io.ReadFull(r.socket, into[len(into):][:size]); err == nil {
			return into[:len(into)+size], nil
		}
	}
	r.end()
	why := fmt.Sprintf("ended its process (%v)", r.host.ProcessState)
	if errors.Is(err, unix.EAGAIN) {
		why = fmt.Sprint("did not answer within ", patience)
	}
	said, _ := os.ReadFile(r.output.Name())
	if said = bytes.TrimSpace(said[max(0, len(said)-shown):]); len(said) > 0 {
		why += ": " + textfile.Printable(string(said))
	}
	return nil, fmt.Errorf("%s: a library %s; mend it or unset the variable. One that needs afl-fuzz's own state cannot run here", Variable, why)
}

// Mutator returns the libraries, which take turns with the harness's own mutator.
func (r *Runner) Mutator() executor.Mutator { return mutator{r} }

type mutator struct{ *Runner }

func (mutator) Defines() (mutates, crosses bool) { return true, true }

func (m mutator) Mutate(into, input, other []byte, seed uint32, o executor.Options) ([]byte, bool, error) {
	if m.own != nil && seed%2 == 0 {
		if mutates, crosses := m.own.Defines(); mutates && other == nil || crosses && other != nil {
			return m.own.Mutate(into, input, other, seed, o)
		}
	}
	if other == nil {
		other = input // few libraries expect to get no second input
	}
	m.request = m.request[:0]
	for _, part := range [][]byte{input, other} {
		m.request = append(binary.LittleEndian.AppendUint32(m.request, uint32(len(part))), part...)
	}
	_, _ = m.socket.Write(m.request) // if the host is gone, receive says so
	mutant, err := m.receive(into)
	if err != nil {
		return into, false, err
	}
	return mutant, true, nil
}
