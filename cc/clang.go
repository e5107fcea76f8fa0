package cc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// oldestClang is the first release whose driver and IR the wrapper handles.
const oldestClang = 14

// envTried lists the compilers that enclosing wrappers have started. If one of
// them leads back to the wrapper, as a script or ccache may, it is passed over.
const envTried = "__FGO_CC_TRIED"

// A driver is the clang that the wrapper stands in front of.
type driver struct {
	path string
	mode []string // makes a C driver act as clang++
}

// findClang picks the compiler that the environment names, else clang, else the
// newest clang-N.
func findClang(language Language) (driver, error) {
	variables := []string{"FGO_CLANG", "AFL_CC"}
	if language == CXX {
		variables = []string{"FGO_CLANG", "AFL_CXX", "AFL_CC"}
	}
	for _, variable := range variables {
		name := os.Getenv(variable)
		if name == "" {
			continue
		}
		path := lookPath(name)
		if path == "" {
			return driver{}, fmt.Errorf("%s=%s does not name a compiler other than this wrapper; set it to a clang, such as clang-19", variable, name)
		}
		return newDriver(path, language), nil
	}
	path := lookPath("clang")
	if path == "" {
		path = newestClang()
	}
	if path == "" {
		return driver{}, fmt.Errorf("there is no clang in PATH; install clang %d or later, or set FGO_CLANG to its path", oldestClang)
	}
	return newDriver(path, language), nil
}

// newDriver prefers the clang++ beside a clang to --driver-mode, because
// diagnostics start with the driver's name.
func newDriver(path string, language Language) driver {
	dir, name := filepath.Split(path)
	if language == C || strings.Contains(name, "++") {
		return driver{path: path}
	}
	sibling := dir + strings.Replace(name, "clang", "clang++", 1)
	if sibling != path && isCompiler(sibling) && sameFile(sibling, path) {
		return driver{path: sibling}
	}
	return driver{path: path, mode: []string{"--driver-mode=g++"}}
}

func lookPath(name string) string {
	if strings.Contains(name, "/") {
		if isCompiler(name) {
			return name
		}
		return ""
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir == "" {
			dir = "."
		}
		if path := dir + "/" + name; isCompiler(path) {
			return path
		}
	}
	return ""
}

func newestClang() string {
	newest, newestMajor := "", 0
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // PATH often lists folders that do not exist
		for _, entry := range entries {
			suffix, ok := strings.CutPrefix(entry.Name(), "clang-")
			major, err := strconv.Atoi(suffix)
			path := dir + "/" + entry.Name()
			if ok && err == nil && major > newestMajor && isCompiler(path) {
				newest, newestMajor = path, major
			}
		}
	}
	return newest
}

// isCompiler reports whether path is an executable that does not lead back here.
func isCompiler(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	return !sameFile(path, "/proc/self/exe") && !slices.Contains(filepath.SplitList(os.Getenv(envTried)), path)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// isInternalTool reports whether a first argument selects a tool other than the driver.
func isInternalTool(arg string) bool {
	return strings.HasPrefix(arg, "-cc1")
}

func (d driver) command(args ...string) []string {
	if len(args) > 0 && isInternalTool(args[0]) {
		return slices.Concat([]string{d.path}, args)
	}
	return slices.Concat([]string{d.path}, d.mode, args)
}

// environ is the environment to start the driver in.
func (d driver) environ() []string {
	tried := append(filepath.SplitList(os.Getenv(envTried)), d.path)
	return append(withoutVariables(os.Environ(), envTried), envTried+"="+strings.Join(tried, ":"))
}

func withoutVariables(environ []string, names ...string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// replaceProcess becomes the driver. It returns only if that fails.
func (d driver) replaceProcess(args []string) error {
	argv := d.command(args...)
	err := syscall.Exec(d.path, argv, d.environ())
	if errors.Is(err, syscall.E2BIG) {
		var file *memoryFile
		if argv, file, err = spill(argv); err == nil {
			defer file.close()
			err = syscall.Exec(d.path, argv, d.environ())
		}
	}
	return fmt.Errorf("cannot run %s: %w", d.path, err)
}
