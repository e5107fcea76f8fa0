package rt

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"
)

// The generated header asserts every offset, so a clean build also shows that
// C and Go agree on the shared memory.
func TestPartsCompileWithoutWarnings(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-19", "clang-22"} {
		for _, part := range []Part{Begin, Program, Library, Harness, Driver, Sancov} {
			args := append(CompileFlags(), "-Wall", "-Wextra", "-Werror", "-x", "c", "-c", "-", "-o", filepath.Join(t.TempDir(), "part.o"))
			command := exec.Command(clang, args...)
			command.Stdin = bytes.NewReader(Source(part))
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("%s, %s: %v\n%s", clang, part, err, output)
			}
		}
	}
}
