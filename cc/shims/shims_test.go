package shims

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestFuzzShimPicksTheStrategy(t *testing.T) {
	bin := t.TempDir()
	if err := os.Symlink("/bin/echo", filepath.Join(bin, "fgo")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	cases := map[string]string{"-i in -P 10 ./prog": "fgo", "-o -else ./prog": "aflgo", "-i in -- ./prog -P": "aflgo"}
	for _, toggle := range strings.Fields("-d --fail-on-crash --allow-no-targets --repeatable --vary-options --socket --confine --no-confine") {
		cases[toggle+" -P 10 ./prog"], cases[toggle+" ./prog -e"] = "fgo", "aflgo"
	}
	for args, strategy := range cases {
		out, err := exec.Command("/bin/bash", append([]string{"fuzz.sh"}, strings.Fields(args)...)...).CombinedOutput()
		if want := "fuzz --strategy " + strategy + " " + args + "\n"; err != nil || string(out) != want {
			t.Errorf("got %q, %v; want %q", out, err, want)
		}
	}
}
