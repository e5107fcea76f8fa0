// Package binutils stands in for LLVM's archivers. CMake takes "fgo-" for the prefix of a
// cross-compiler's tools. fgo-cc makes ordinary objects, so any archiver will do.
package binutils

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Exec replaces the process with LLVM's or the system's tool of that name.
func Exec(tool string) {
	path, err := exec.LookPath("llvm-" + tool)
	if err != nil {
		path, err = exec.LookPath(tool)
	}
	if err == nil {
		err = syscall.Exec(path, append([]string{path}, os.Args[1:]...), os.Environ())
	}
	fmt.Fprintf(os.Stderr, "fgo-llvm-%s: error: %v; install binutils\n", tool, err)
	os.Exit(1)
}
