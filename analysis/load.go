package analysis

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"fgo/internal/summary"
	"fgo/internal/textfile"
)

// ErrNotInstrumented is wrapped by Load's error for a program or an extra
// library that fgo-cc did not build.
var ErrNotInstrumented = summary.ErrNotInstrumented

// Load reads the graph of a program and of the instrumented libraries that it is
// linked with. A name without a slash is looked up in PATH, and a libtool wrapper
// script stands for its binary. The extra libraries are those that the program
// opens with dlopen; adding one changes no earlier BlockID or FuncID.
func Load(program string, extraLibraries ...string) (*Program, error) {
	path, err := findProgram(program)
	if err != nil {
		return nil, about(program, err)
	}
	path, folders, err := followStub(path)
	if err != nil {
		return nil, about(program, err)
	}
	l := newLoader(folders)
	if err := l.load(path, false); err != nil {
		return nil, about(program, err)
	}
	for _, library := range extraLibraries {
		abs, err := filepath.Abs(library)
		if err == nil {
			err = l.load(abs, true)
		}
		if err != nil {
			return nil, about(library, err)
		}
	}
	p, err := link(l.objects)
	if err != nil {
		return nil, about(program, err)
	}
	p.Path, p.LibraryPath = path, folders
	return p, nil
}

func about(name string, err error) error { return fmt.Errorf("%s: %w", textfile.Printable(name), err) }

func findProgram(name string) (string, error) {
	if strings.Contains(name, "/") {
		return filepath.Abs(name)
	}
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return filepath.Abs(path)
	}
	if _, err := os.Stat(name); err == nil {
		return "", fmt.Errorf("no such program in PATH; for the file in this folder, write ./%s", textfile.Printable(name))
	}
	return "", errors.New("no such program in PATH; give its path")
}

// openRegular opens a file, unless it is a folder or something that may block.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, errors.New("no such file; check the path, or build it first")
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errors.New("it is a folder; name the binary")
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("it is not a regular file; name the binary")
	}
	f, err := os.Open(path)
	return f, info, err
}
