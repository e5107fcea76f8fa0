// Package wrapper tests fgo-cc and fgo-c++ from the outside, mostly by comparing
// them with clang.
package wrapper

import (
	"bytes"
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"fgo/internal/testkit"
	"fgo/rt"
)

// The clangs at both ends of the supported range, for tests too slow for all.
var (
	oldestClang = testkit.Clangs[0]
	newestClang = testkit.Clangs[len(testkit.Clangs)-1]
)

// A workspace is a folder in which shell commands run with $CC and $CXX set.
type workspace struct {
	t        *testing.T
	dir, tmp string
	env      []string
}

// newWorkspace unpacks testdata/NAME.txtar for building with the wrapper.
func newWorkspace(t *testing.T, name, clang string) *workspace {
	t.Helper()
	testkit.Need(t, clang)
	bin := testkit.Bin(t)
	w := &workspace{t: t, dir: t.TempDir(), tmp: t.TempDir()}
	w.env = []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + w.tmp, "LC_ALL=C",
		"FGO_CLANG=" + clang, "FGO_CACHE=" + testkit.RuntimeCache(t), "CC=fgo-cc", "CXX=fgo-c++",
	}
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		w.write(file.Name, string(file.Data))
	}
	return w
}

// newPlainWorkspace is newWorkspace for building with clang itself.
func newPlainWorkspace(t *testing.T, name, clang string) *workspace {
	t.Helper()
	w := newWorkspace(t, name, clang)
	w.env = append(w.env, "CC="+clang, "CXX="+strings.Replace(clang, "clang", "clang++", 1))
	return w
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) write(name, text string) {
	w.t.Helper()
	path := w.path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		w.t.Fatal(err)
	}
}

func (w *workspace) read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.path(name))
	if err != nil {
		w.t.Fatal(err)
	}
	return string(data)
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (w *workspace) command(script string) *exec.Cmd {
	command := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	command.Dir, command.Env = w.dir, w.env
	return command
}

func (w *workspace) try(script string) outcome {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	command := w.command(script)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		w.t.Fatal(err)
	}
	return outcome{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run requires that a script succeeds, and returns its standard output.
func (w *workspace) run(script string) string {
	w.t.Helper()
	result := w.try(script)
	if result.status != 0 {
		w.t.Fatalf("%s\nexit status %d\n%s%s", script, result.status, result.stdout, result.stderr)
	}
	return result.stdout
}

// expect requires that a script succeeds and prints want.
func (w *workspace) expect(script, want string) {
	w.t.Helper()
	if got := w.run(script); strings.TrimSpace(got) != want {
		w.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

// refuse requires that a script fails with a message that holds want.
func (w *workspace) refuse(script, want string) {
	w.t.Helper()
	if got := w.try(script); got.status == 0 || !strings.Contains(got.stderr, want) {
		w.t.Errorf("%s\nexit status %d, want a failure with %q:\n%s", script, got.status, want, got.stderr)
	}
}

// files lists the files and empty folders under dir.
func files(t *testing.T, dir string) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if name != "." {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// sections lists the names of an ELF file's sections.
func (w *workspace) sections(name string) []string {
	w.t.Helper()
	file, err := elf.Open(w.path(name))
	if err != nil {
		w.t.Fatalf("%s: %v", name, err)
	}
	defer func() { _ = file.Close() }()
	var names []string
	for _, section := range file.Sections {
		names = append(names, section.Name)
	}
	return names
}

// requireProbes requires that an object or a linked file is instrumented, and
// that it has the runtime if and only if it is linked.
func (w *workspace) requireProbes(name string) {
	w.t.Helper()
	sections := w.sections(name)
	for _, want := range []string{rt.SummarySection, rt.CounterSection} {
		if !slices.Contains(sections, want) {
			w.t.Errorf("%s has no section %s", name, want)
		}
	}
	if has, want := slices.Contains(sections, rt.NoteSection), filepath.Ext(name) != ".o"; has != want {
		w.t.Errorf("%s has the runtime: %v, want %v", name, has, want)
	}
}
