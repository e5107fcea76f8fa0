package analysis

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"fgo/internal/testkit"
)

// buildTree unpacks files into a new folder and runs its file "build" there.
func buildTree(t *testing.T, files string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	tree, err := txtar.FS(txtar.Parse([]byte(files)))
	if err == nil {
		err = os.CopyFS(dir, tree)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-e", "build")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PATH="+testkit.Bin(t)+":"+os.Getenv("PATH"), "FGO_CACHE="+testkit.RuntimeCache(t))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

func (p *Program) calleesOf(t *testing.T, name string) (callees []FuncID) {
	t.Helper()
	f := p.Funcs[p.named(t, name)]
	for _, b := range p.Blocks[f.Entry:][:f.Size] {
		callees = slices.AppendSeq(callees, b.Callees())
	}
	return callees
}

func TestOnlyWhatWasLinked(t *testing.T) {
	t.Parallel()
	dir := buildTree(t, `
-- build --
for f in x/util y/util main; do fgo-cc -ffunction-sections -c $f.c -o $f.o; done
fgo-cc -c table.c; clang -c plain.c
ar rcT lib.a x/util.o y/util.o plain.o table.o
for ld in bfd gold lld; do fgo-cc -fuse-ld=$ld -Wl,--gc-sections -s main.o lib.a -o $ld; done
rm -r x y *.o *.a
-- main.c --
extern void (*table[])(void);
void x(void), y(void), plain(void);
__attribute__((weak)) void hook(void) {}
int main(int argc, char **argv) { x(); y(); plain(); hook(); table[argc](); }
-- x/util.c --
static void parse(void) {}
void x(void) { parse(); }
void unused(void) {}
void hook(void) { x(); }
-- y/util.c --
static void parse(void) {}
void y(void) { parse(); }
void listed(void) {}
-- table.c --
void listed(void);
void (*table[])(void) = {listed};
-- plain.c --
void plain(void) {}
`)
	for _, linker := range []string{"bfd", "gold", "lld"} {
		p := mustLoad(t, filepath.Join(dir, linker))
		names := slices.Sorted(slices.Values(convert(p.Funcs, func(f Func) string { return f.Name })))
		if want := []string{"hook", "listed", "main", "parse", "parse", "x", "y"}; !slices.Equal(names, want) {
			t.Fatalf("%s: the functions are %v, want %v", linker, names, want)
		}
		if got := p.names(p.calleesOf(t, "main")); !slices.Equal(got, []string{"hook", "listed", "x", "y"}) {
			t.Errorf("%s: main calls %v", linker, got)
		}
		d := p.Aim(p.blocksAt("x/util.c", 1))
		if x, y, hook := d.Funcs[p.named(t, "x")], d.Funcs[p.named(t, "y")], d.Funcs[p.named(t, "hook")]; x != 2 || y != NoDistance || hook != 3 {
			t.Errorf("%s: x, y and hook have the distances %v, %v and %v", linker, x, y, hook)
		}
	}
}

const sharedTree = `
-- build --
mkdir .libs lib far
fgo-cc -shared -fPIC inner.c -o far/libinner.so
fgo-cc -shared -fPIC outer.c -o lib/libouter.so -Lfar -linner -Wl,-rpath,'$ORIGIN/../far'
fgo-cc -shared -fPIC plugin.c -o plugin.so
clang -shared -fPIC plugin.c -o plain.so
fgo-cc -c main.c
fgo-cc main.o -o prog -Llib -louter -ldl -Wl,-rpath,'$ORIGIN/lib'
fgo-cc main.o -o .libs/stubbed -Llib -louter -ldl
clang main.o -o no-runtime -Llib -louter -ldl
ln -s ../prog far/link
-- main.c --
#include <dlfcn.h>
void outer(void);
void twin(void) {}
int main(void) {
  outer();
  ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "start"))();
}
-- outer.c --
void inner(void);
__attribute__((visibility("hidden"))) void twin(void) {}
void outer(void) { inner(); twin(); }
-- inner.c --
__attribute__((constructor)) static void init(void) {}
void inner(void) {}
-- plugin.c --
void start(void) {}
-- stubbed --
#! /bin/sh
# stubbed - temporary wrapper script for .libs/stubbed
    LD_LIBRARY_PATH="$thisdir/lib:$LD_LIBRARY_PATH"
`

func TestSharedLibraries(t *testing.T) {
	dir := buildTree(t, sharedTree)
	t.Chdir(dir)
	p := mustLoad(t, "far/link")
	modules := convert(p.Modules, func(m Module) string { return filepath.Base(m.Path) })
	if want := []string{"link", "libouter.so", "libinner.so"}; !slices.Equal(modules, want) {
		t.Fatalf("the modules are %v, want %v", modules, want)
	}
	if got := p.Aim([]BlockID{p.entryOf(t, "inner")}).Funcs[p.named(t, "main")]; got != 3 || !p.Routed(p.entryOf(t, "init")) {
		t.Errorf("main has distance %v, or the library's constructor has no route", got)
	}
	for _, f := range p.calleesOf(t, "outer") {
		if p.Funcs[f].Module == 0 {
			t.Error("a call to a hidden function leaves its library")
		}
	}

	with := mustLoad(t, "./prog", "plugin.so", "lib/libouter.so")
	if len(with.Modules) != 4 || !with.Modules[3].Opened || !reflect.DeepEqual(with.Funcs[:len(p.Funcs)], p.Funcs) {
		t.Errorf("the plug-in is not simply appended: %+v", with.Modules)
	}
	if !with.Routed(with.entryOf(t, "start")) || with.BuildID == p.BuildID {
		t.Error("what dlsym finds has no route, or the plug-in is not part of the build id")
	}

	stubbed := mustLoad(t, "./stubbed")
	if !strings.HasSuffix(stubbed.Path, "/.libs/stubbed") || len(stubbed.LibraryPath) != 1 || stubbed.BuildID != p.BuildID {
		t.Errorf("the libtool script gives %s with %v", stubbed.Path, stubbed.LibraryPath)
	}

	for program, want := range map[string]string{
		".libs/stubbed": "libouter.so, which stubbed needs, was not found",
		"./no-runtime":  "linked without it",
		"./build":       "not an ELF",
		"prog":          "write ./prog",
		"./lib":         "folder",
		"./missing":     "no such file",
		"/dev/null":     "not a regular file",
		"sh":            "not built with fgo-cc",
	} {
		if _, err := Load(program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", program, err, want)
		}
	}
	if _, err := Load("./prog", "plain.so"); !errors.Is(err, ErrNotInstrumented) {
		t.Errorf("a plain library: got %v", err)
	}
	t.Setenv("LD_LIBRARY_PATH", "lib")
	t.Setenv("PATH", filepath.Join(dir, ".libs"))
	if mustLoad(t, "stubbed").BuildID != p.BuildID {
		t.Error("PATH and LD_LIBRARY_PATH lead to another build")
	}
}

// Outside code may keep a callback and run it from a later call, or call by name.
func TestUninstrumentedCallers(t *testing.T) {
	t.Parallel()
	dir := buildTree(t, `
-- build --
clang -fPIC -c outside.c; clang -shared outside.o -o liboutside.so
fgo-cc -c main.c
fgo-cc main.o outside.o -o static
fgo-cc main.o -o shared -L. -loutside -Wl,-rpath,'$ORIGIN'
-- outside.c --
static void (*kept)(void);
void named(void);
void keep(void (*f)(void)) { kept = f; }
void run(void) { kept(); named(); }
-- main.c --
void keep(void (*)(void)), run(void);
static void callback(void) {}
void named(void) {}
static void between(void) {}
static void tail(void) {}
int main(int argc, char **argv) {
  if (argc > 1) { named(); return 0; }
  keep(callback); between(); run(); tail();
}
`)
	for _, program := range []string{"static", "shared"} {
		p := mustLoad(t, filepath.Join(dir, program))
		for _, goal := range []string{"callback", "named"} {
			classes := p.Aim([]BlockID{p.entryOf(t, goal)}).Classes
			if between, tail := classes[p.entryOf(t, "between")], classes[p.entryOf(t, "tail")]; between != Detour || tail != Dead {
				t.Errorf("%s, aimed at %s: between is %v and tail is %v", program, goal, between, tail)
			}
		}
	}
}

func TestRelinkingStub(t *testing.T) {
	got, _ := parseStub("#! /bin/sh\n\n# nm - temporary wrapper script for .libs/nm\n  notinst_deplibs=' ../bfd/libbfd.la /b/libz.la'\n")
	if want := (stub{".libs/nm", []string{"../bfd/.libs", "/b/.libs"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzParseStub(f *testing.F) {
	f.Add("# a - temporary wrapper script for .libs/a\n LD_LIBRARY_PATH=\"/x::/y:$LD_LIBRARY_PATH\"\nnotinst_deplibs='a.la'\n")
	f.Fuzz(func(t *testing.T, script string) {
		if s, ok := parseStub(script); ok && (s.binary == "" || slices.Contains(s.folders, "")) {
			t.Errorf("an empty name in %+v", s)
		}
	})
}

func FuzzLoaderConfiguration(f *testing.F) {
	f.Add("/a /b # /c\ninclude ld.so.conf [\n")
	path := filepath.Join(f.TempDir(), "ld.so.conf")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include") { // keep it to its own folder
			text = strings.NewReplacer("/", "_", "..", "_").Replace(text)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, folder := range configuredFolders(path, map[string]bool{}) {
			if folder == "" || strings.ContainsAny(folder, "# \n") || !strings.Contains(text, folder) {
				t.Errorf("%q lists the folder %q", text, folder)
			}
		}
	})
}
