package aflmutator

import (
	"os/exec"
	"testing"

	"fgo/internal/testkit"
)

func TestHostCompilesWithoutWarnings(t *testing.T) {
	for _, compiler := range []string{"clang", "gcc"} {
		command := exec.Command(testkit.Need(t, compiler), "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "src/host.c")
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", compiler, err, output)
		}
	}
}
