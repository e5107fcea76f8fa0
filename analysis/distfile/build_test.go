package distfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/testkit"
)

const source = `volatile int sink;
__attribute__((noinline)) void check(int n) {
  if (n == 3)
    sink = 1;
}
int main(int argc, char **argv) {
  if (argc > 1)
    check(argc);
}
`

func load(t *testing.T, program string, libraries ...string) *analysis.Program {
	t.Helper()
	p, err := analysis.Load(program, libraries...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCarried(t *testing.T) {
	first := load(t, testkit.Compile(t, "prog.c", source))
	if f, err := Carried(first); f != nil || err != nil {
		t.Fatalf("a first build carries %v, %v", f, err)
	}
	path := filepath.Join(t.TempDir(), "distance.cfg.txt")
	if err := os.WriteFile(path, []byte(written(t, aim(t, first, "prog.c:4\n"), "aflgo")), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Carried(load(t, testkit.Compile(t, "prog.c", source, "-O2", "-distance="+path)))
	if err != nil || len(f.Targets) != 1 || f.Targets[0].Spec != "prog.c:4" {
		t.Fatalf("a second build with other flags carries %+v, %v", f, err)
	}
	if _, err := Load(path, load(t, testkit.Compile(t, "prog.c", "\n"+source))); err == nil {
		t.Error("the file is accepted after its lines have moved")
	}
}

func TestJSONBringsItsLibraries(t *testing.T) {
	program := testkit.Compile(t, "prog.c", source)
	plugin := testkit.Compile(t, "plugin.c", "void start(void) {}", "-shared", "-fPIC")
	text := written(t, aim(t, load(t, program, plugin), "start\n"), "json")
	if f, err := read(text, load(t, program)); err != nil || len(f.Program.Modules) != 2 {
		t.Errorf("got %+v, %v", f, err)
	}
	if err := os.Remove(plugin); err != nil {
		t.Fatal(err)
	}
	if _, err := read(text, load(t, program)); err == nil || !strings.Contains(err.Error(), plugin) {
		t.Errorf("without the library: got %v", err)
	}
}
