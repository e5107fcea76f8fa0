// Package launch says how the program under test is started: its arguments,
// its environment, and what its file reveals about how it was built.
package launch

import (
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// Spec is the user's description of one way to run a program.
type Spec struct {
	Path        string
	Args        []string // without the program's name; @@ stands for the input's path
	InputFile   string   // the fixed path at which the program expects its input, if any
	MemLimit    uint64   // bytes of address space; 0 is no limit
	LibraryPath []string // folders to search for shared libraries first
	Env         []string // NAME=value pairs that override this process's environment
	Confined    bool     // see Confine
	Writable    []string // where a confined program may write, beside its scratch folder
	Socket      bool     // the input is what a client sends
	Port        string   // where it sends it; see rt.EnvPort
	VaryOptions bool     // an input holds options beside its file

	pins []*pin // see Pin
}

// Start starts a command, without address randomisation if that is asked for and
// allowed; a container may forbid it. The goroutine must have locked its thread.
func Start(command *exec.Cmd, fixedAddresses bool) error {
	const query, noRandomisation = 0xffffffff, 0x40000 // ADDR_NO_RANDOMIZE in linux/personality.h
	if fixedAddresses {
		if old, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, query, 0, 0); errno == 0 {
			_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, old|noRandomisation, 0, 0)
			defer func() { _, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, old, 0, 0) }()
		}
	}
	return command.Start()
}

// Await waits for one of waitid's events of a child, and does not reap it.
func Await(pid, events int) {
	for unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), events|unix.WNOWAIT, nil) == unix.EINTR {
		continue
	}
}

// CheckInputFile refuses a path for Spec.InputFile if writing there would destroy something.
func CheckInputFile(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return fmt.Errorf("-f would overwrite %s, which is not empty; move or remove it, or name another file", path)
	}
	return nil
}

// RecoveryWarning is for a program that goes on after a fault.
const RecoveryWarning = "the program's own handler recovers from a signal such as SIGSEGV, so that fault is not counted as a crash; " +
	"build it without the handler to see it"

// MaxInput is the size of the largest input that fgo runs, saves or reads. An input
// is held in memory several times over.
const MaxInput = 256 << 20

// NoClient is the error for a server that never waited for its client. output must be safe to print.
func NoClient(path string, ended bool, output string) error {
	what := "did not wait for a client in time"
	if ended {
		what = "ended before it waited for a client"
	}
	if output != "" {
		output = ". It printed:\n" + output
	}
	return fmt.Errorf("%s %s; check that it stays in the foreground, that --port is right, and that --writable names what it must write%s", path, what, output)
}
