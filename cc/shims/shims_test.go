package shims

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestShimFindsFgoInAnyFolder(t *testing.T) {
	for _, name := range []string{"it's $here", "caf\xe9\n"} {
		bin, dir := filepath.Join(t.TempDir(), name), t.TempDir()
		if err := os.Mkdir(bin, 0o777); err != nil {
			t.Fatal(err)
		}
		for _, command := range []string{"fgo", "fgo-cc", "fgo-c++"} {
			if err := os.Symlink("/bin/echo", filepath.Join(bin, command)); err != nil {
				t.Fatal(err)
			}
		}
		if err := Write(dir, filepath.Join(bin, "fgo")); err != nil {
			t.Fatal(err)
		}
		out, err := exec.Command(filepath.Join(dir, "afl-fuzz"), "-i", "in").CombinedOutput()
		if want := "fuzz --strategy aflgo -i in\n"; err != nil || string(out) != want {
			t.Errorf("in %q: got %q, %v; want %q", name, out, err, want)
		}
	}
}
