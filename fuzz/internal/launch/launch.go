// Package launch says how the program under test is started: its arguments,
// its environment, and what its file reveals about how it was built. It starts
// no process itself.
package launch

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Placeholder stands for the input's path in an argument.
const Placeholder = "@@"

// Spec is the user's description of one way to run a program.
type Spec struct {
	Path        string
	Args        []string // without the program's name; may hold Placeholder
	InputFile   string   // the fixed path at which the program expects its input, if any
	MemLimit    uint64   // bytes of address space; 0 is no limit
	LibraryPath []string // folders to search for shared libraries first
	Env         []string // NAME=value pairs that override this process's environment
}

// Argv returns the argument vector, Path first, with every Placeholder
// replaced by inputPath.
func (s Spec) Argv(inputPath string) []string {
	argv := []string{s.Path}
	for _, arg := range s.Args {
		argv = append(argv, strings.ReplaceAll(arg, Placeholder, inputPath))
	}
	return argv
}

// UsesStdin reports whether the input goes to standard input, not to a file.
func (s Spec) UsesStdin() bool {
	return s.InputFile == "" && !slices.ContainsFunc(s.Args, func(arg string) bool {
		return strings.Contains(arg, Placeholder)
	})
}

// CheckInputFile refuses a path for Spec.InputFile if writing there would destroy something.
func CheckInputFile(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return fmt.Errorf("-f would overwrite %s, which is not empty; move or remove it, or name another file", path)
	}
	return nil
}

// MaxInput is the size of the largest input that fgo runs, saves or reads. An input
// is held in memory several times over.
const MaxInput = 256 << 20
