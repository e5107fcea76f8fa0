// Package testkit gives tests freshly built commands and the tools they need.
package testkit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Clangs are the compilers that tests run with: the oldest that fgo supports,
// the first with debug records, and the newest.
var Clangs = []string{"clang-14", "clang-19", "clang-22"}

// Need returns the path of a tool, and fails the test if it is not installed.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		t.Fatalf("this test needs %s; ./build.sh test installs it", tool)
	}
	return path
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	if rootErr != nil {
		t.Fatal(rootErr)
	}
	return root
}

// The root is found before any test changes the working folder.
var root, rootErr = findRoot()

func findRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("tests must run inside the source tree"), err)
}

// Bin returns a folder with fgo, fgo-cc and fgo-c++ as the source now has them.
func Bin(t testing.TB) string {
	t.Helper()
	compilers(t)
	dir, err := buildFuzzer()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func compilers(t testing.TB) string {
	t.Helper()
	dir, err := buildCompilers()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

var (
	buildCompilers = sync.OnceValues(func() (string, error) {
		return build("./cmd/fgo-cc", "./cmd/fgo-c++", "./cmd/fgo-llvm-ar", "./cmd/fgo-llvm-ranlib")
	})
	buildFuzzer = sync.OnceValues(func() (string, error) { return build("./cmd/fgo") })
)

// startEnviron is the environment before any test changed it.
var startEnviron = os.Environ()

// build brings commands up to date in a folder that all test processes share.
// go build leaves a current binary alone and replaces a stale one by renaming.
func build(packages ...string) (string, error) {
	if rootErr != nil {
		return "", rootErr
	}
	dir := filepath.Join(root, ".cache", "bin")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	// A temporary folder on the same file system makes the last step a rename.
	command := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", dir + "/"}, packages)...)
	command.Dir = root
	command.Env = append(slices.Clip(startEnviron), "CGO_ENABLED=0", "GOTMPDIR="+filepath.Dir(dir))
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", strings.Join(packages, " "), err, output)
	}
	return dir, touchSources()
}

// DependOnSources makes go test run the test again once any source file changes.
func DependOnSources(t testing.TB) {
	t.Helper()
	if err := errors.Join(rootErr, touchSources()); err != nil {
		t.Fatal(err)
	}
}

// touchSources looks at every source file. go test records that, and so does not
// reuse a result from before the commands changed.
func touchSources() error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != root && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return filepath.SkipDir
		case slices.Contains([]string{".go", ".c", ".h"}, filepath.Ext(path)) && !strings.HasSuffix(path, "_test.go"):
			_, _ = os.Stat(path)
		}
		return nil
	})
}

// Compile writes source to a file of that name in a new temporary folder, builds
// it there with fgo-cc, or fgo-c++ for a C++ extension, and returns the program's
// path: the source's without its extension. FGO_CLANG picks the compiler.
func Compile(t testing.TB, name, source string, flags ...string) (program string) {
	t.Helper()
	return CompileWith(t, os.Getenv("FGO_CLANG"), name, source, flags...)
}

// CompileWith is Compile with a given clang. Parallel tests can use it, as it
// leaves the environment alone.
func CompileWith(t testing.TB, clang, name, source string, flags ...string) (program string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(source), 0o666)); err != nil {
		t.Fatal(err)
	}
	compiler := "fgo-cc"
	if slices.Contains([]string{".cc", ".cpp", ".cxx", ".C"}, filepath.Ext(name)) {
		compiler = "fgo-c++"
	}
	program = strings.TrimSuffix(path, filepath.Ext(name))
	command := exec.Command(filepath.Join(compilers(t), compiler), slices.Concat([]string{path, "-o", program}, flags)...)
	command.Dir = filepath.Dir(path)
	command.Env = append(os.Environ(), "FGO_CLANG="+clang, "FGO_CACHE="+RuntimeCache(t))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s %s %s: %v\n%s", compiler, name, strings.Join(flags, " "), err, output)
	}
	return program
}

// RuntimeCache is a value for FGO_CACHE with which all tests share compiled
// runtimes and leave the home folder alone.
func RuntimeCache(t testing.TB) string {
	t.Helper()
	return filepath.Join(Root(t), ".cache", "rt")
}
