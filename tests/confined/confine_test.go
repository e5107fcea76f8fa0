// Package confined tests --confine, --socket and --vary-options, as a user who is not root.
package confined

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"fgo/internal/testkit"
)

const nobody = 65534

// home is a folder that the user owns, with a copy of fgo.
type home struct {
	*testing.T
	dir string
}

func newHome(t *testing.T) home {
	t.Parallel()
	dir, err := os.MkdirTemp("", "fgo-confined-") // others cannot enter t.TempDir
	h := home{t, dir}
	h.check(err)
	t.Cleanup(func() { h.check(os.RemoveAll(dir)) })
	h.copy("fgo", filepath.Join(testkit.Bin(t), "fgo"))
	return h
}

func (h home) check(err error) {
	if h.Helper(); err != nil {
		h.Fatal(err)
	}
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

func (h home) write(name, text string) {
	h.check(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	syscall.ForkLock.RLock() // a child of another test would keep a program busy
	defer syscall.ForkLock.RUnlock()
	h.check(os.WriteFile(h.path(name), []byte(text), 0o755))
}

func (h home) read(path string) string {
	text, err := os.ReadFile(path)
	h.check(err)
	return string(text)
}

func (h home) copy(name, from string) { h.write(name, h.read(from)) }

// build compiles testdata/NAME.c.
func (h home) build(name string, flags ...string) {
	h.copy(name, testkit.Compile(h, name+".c", h.read("testdata/"+name+".c"), append(flags, "-g", "-O0", "-pthread", "-Wall", "-Wextra", "-Werror")...))
}

// run runs a shell command, and requires an exit status and some texts in its output.
func (h home) run(status int, command string, texts ...string) string {
	h.Helper()
	shell := exec.CommandContext(h.Context(), "sh", "-c", command)
	shell.Dir, shell.Env = h.dir, append(os.Environ(), "TMPDIR="+h.dir, "HOME="+h.dir)
	if os.Getuid() == 0 {
		shell.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		h.check(filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
			if info, err := os.Lstat(path); err == nil && info.Sys().(*syscall.Stat_t).Uid != nobody {
				return os.Lchown(path, nobody, nobody)
			}
			return err
		}))
	}
	output, err := shell.CombinedOutput()
	if shell.ProcessState.ExitCode() != status {
		h.Fatalf("%s: %v, want status %d\n%s", command, err, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			h.Fatalf("%s did not print %q, but:\n%s", command, text, output)
		}
	}
	return string(output)
}

// listing shows every change to a folder's files.
func (h home) listing(name string) string {
	return h.run(0, "find "+name+" -printf '%p %s %m %T@ %C@\\n' | sort")
}

// listen returns a port on loopback, and a function that reports whether anything came to it.
func (h home) listen() (port int, visited func() bool) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	h.check(err)
	h.Cleanup(func() { h.check(listener.Close()) })
	return listener.Addr().(*net.TCPAddr).Port, func() bool {
		h.check(listener.SetDeadline(time.Now().Add(50 * time.Millisecond)))
		client, err := listener.Accept()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
		h.check(err)
		return client.Close() == nil
	}
}

func TestNothingChangesOutside(t *testing.T) {
	h := newHome(t)
	h.build("meddler")
	for _, name := range []string{"written", "emptied", "deleted", "moved", "linked", "mode"} {
		h.write("outside/"+name, "precious")
	}
	h.copy("outside/tool", h.path("meddler"))
	const deeds = "wtdmlcnpxs"
	for _, deed := range deeds + "k" {
		h.write("seeds/"+string(deed), string(deed))
	}
	port, visited := h.listen()
	program := fmt.Sprintf(" -- ./meddler @@ outside %d", port)
	before := h.listing("outside")

	// The program aborts if a deed succeeds, or if it finds what an earlier run has left.
	h.run(0, "./fgo fuzz --confine --fail-on crash -s 1 -E 100000 -i seeds -o out"+program)
	h.run(0, "./fgo fuzz --fail-on crash --executor fork -E 1000 -i - -o out"+program)
	h.run(0, "./fgo replay --confine -i seeds"+program)
	h.run(0, "./fgo replay --confine -m 100 -i seeds"+program)
	h.run(0, "./fgo replay --confine -f fixed -i seeds"+program)
	h.run(0, "./fgo minimize --confine --target meddle -i seeds -o small"+program)
	if after := h.listing("outside"); after != before || visited() {
		t.Fatalf("the program connected, or changed\n%sinto\n%s", before, after)
	}
	h.run(1, "find . -name 'litter*' | grep .")

	h.write("big", "b")
	h.run(3, "GREEDY=1 ./fgo replay --confine -i big"+program)
	h.run(0, "GREEDY=1 ./fgo replay --confine -m 100 -i big"+program)
	h.run(3, "./fgo replay --confine --writable outside/written -i seeds/w"+program)
	h.run(0, "./fgo replay --confine --writable outside/written -i seeds/t"+program)
	h.run(3, "./fgo replay --confine --writable outside -i seeds/c"+program)
	h.run(2, "./fgo replay --confine --writable missing -i seeds"+program, "make it first")
	h.run(2, "./fgo fuzz --writable outside -o other"+program, "--confine")
	h.run(0, "rm outside/new")
	for _, deed := range deeds {
		h.run(3, "./fgo replay -i seeds/"+string(deed)+program)
	}
	if !visited() {
		t.Error("the program does not connect even when it is free to")
	}
}

func TestAGateDoesNotPassIfConfinementStopsTheProgram(t *testing.T) {
	h := newHome(t)
	h.copy("logger", testkit.Compile(t, "logger.c", `#include <stdio.h>
int main(void) { return fopen("log.txt", "w") ? 0 : (perror("log.txt"), 1); }`, "-g"))
	h.write("log.txt", "")
	h.write("seed", "a")
	h.run(1, "./fgo fuzz --confine --fail-on crash -E 10 -i seed -o out -- ./logger", `"log.txt: Permission denied"`, "Confinement stopped")
	h.run(0, "./fgo fuzz --confine --writable log.txt --fail-on crash -E 10 -i seed -o allowed -- ./logger")
}
