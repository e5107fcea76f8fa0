package symbolize

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fgo/internal/testkit"
)

// source has nested inlining, a template, a method, and a function that
// --gc-sections drops.
const source = `extern "C" int puts(const char *);
volatile int sink;
namespace geometry {
struct Box {
  __attribute__((always_inline)) void inner(int n) { if (n > sink) puts("inner"); sink = n; }
  __attribute__((always_inline)) void middle(int n) { for (int i = 0; i < n; i++) if (sink) inner(i); }
  __attribute__((noinline)) void outer(int n);
};
void Box::outer(int n) {
  if (n > 3) middle(n);
  inner(n + sink);
}
template <class T> __attribute__((noinline)) T twice(T x) { sink = x; Box().inner(x); return x * 2; }
}
#define TEN(x) x x x x x x x x x x
void unused() { DEAD }
int main(int argc, char **) {
  geometry::Box().outer(argc);
  return TWICE(argc);
}
`

func command(t testing.TB, dir, tool string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(testkit.Need(t, tool), args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, &complaints)
	}
	return output
}

func compile(t testing.TB, clang, flags string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "box.cc"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	args := append([]string{"-O2", "-DTWICE=geometry::twice", "-DDEAD="}, strings.Fields(flags)...)
	command(t, dir, clang, append(args, "-c", "box.cc")...)
	command(t, dir, clang, append(args, "box.o", "-o", "box", "-Wl,--gc-sections")...)
	return filepath.Join(dir, "box")
}

// addresses returns every address in the functions of source.
func addresses(t testing.TB, program string) (all []uint64) {
	t.Helper()
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	symbols, err := file.Symbols()
	for _, s := range symbols {
		if s.Name == "main" || strings.Contains(s.Name, "geometry") {
			for i := range s.Size {
				all = append(all, s.Value+i)
			}
		}
	}
	if len(all) == 0 {
		t.Fatalf("no functions in %s: %v", program, err)
	}
	return all
}

// unqualified reduces a name to the part that all kinds of debug information have.
func unqualified(name string) string {
	name, _, _ = strings.Cut(name, "(")
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndexAny(name, ": ")+1:]
}

func TestAgreesWithLLVM(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		for _, flags := range []string{
			"-g", "-gdwarf-4 -no-pie", "-gline-tables-only", "-g -O0", "-g -gz",
			"-g -gsplit-dwarf", "-g -gsplit-dwarf -ffunction-sections", "-g -gsplit-dwarf -DTWICE=", "-g -ffunction-sections -fuse-ld=lld",
		} {
			t.Run(clang+" "+flags, func(t *testing.T) {
				t.Parallel()
				program := compile(t, clang, flags)
				compareWithLLVM(t, program)
			})
		}
	}
}

// CMake names each source by its absolute path, from another folder.
func TestAbsoluteSourcePath(t *testing.T) {
	for _, clang := range []string{"clang-14", "clang-22"} {
		for _, debug := range []string{"-g", "-gdwarf-4", "-gsplit-dwarf"} {
			program := compile(t, clang, "")
			// clang shortens a path that shares more than the root with its folder.
			command(t, filepath.Dir(program), clang, "-O2", "-DTWICE=", "-DDEAD=", "-g", debug, "-fdebug-compilation-dir=/elsewhere", program+".cc", "-o", program)
			var s Symbolizer
			if frames := s.Lookup(program, addresses(t, program)[0]); len(frames) == 0 || frames[0].File != program+".cc" {
				t.Errorf("%s %s: %v", clang, debug, frames)
			}
		}
	}
}

func compareWithLLVM(t *testing.T, program string) {
	all := addresses(t, program)
	args := []string{"--output-style=JSON", "--obj=" + program}
	for _, address := range all {
		args = append(args, fmt.Sprintf("%#x", address))
	}
	var answers []struct {
		Symbol []struct {
			FunctionName, FileName string
			Line, Column           int
		}
	}
	if err := json.Unmarshal(command(t, "", "llvm-symbolizer-22", args...), &answers); err != nil {
		t.Fatal(err)
	}
	var s Symbolizer
	deepest := 0
	for i, address := range all {
		var got, want []Frame
		for _, f := range s.Lookup(program, address) {
			got = append(got, Frame{unqualified(f.Function), f.File, f.Line, f.Column})
		}
		for _, f := range answers[i].Symbol {
			want = append(want, Frame{unqualified(f.FunctionName), f.FileName, f.Line, f.Column})
		}
		if !slices.Equal(got, want) {
			t.Fatalf("at %#x\n got %v\nwant %v", address, got, want)
		}
		deepest = max(deepest, len(got))
	}
	if deepest != 3 {
		t.Errorf("the deepest inlining has %d frames, want 3", deepest)
	}
}

// A long function that the linker dropped seems to cover the start of the module.
func TestDiscardedCodeCoversNothing(t *testing.T) {
	for _, linker := range []string{"bfd", "gold", "lld"} {
		program := compile(t, "clang-14", "-g -ffunction-sections -DDEAD=TEN(TEN(TEN(sink=sink+1;))) -fuse-ld="+linker)
		var s Symbolizer
		for _, address := range addresses(t, program) {
			frames := s.Lookup(program, address)
			if len(frames) == 0 || frames[0].Line == 16 || frames[len(frames)-1].Function == "unused" {
				t.Fatalf("%s, at %#x: %v", linker, address, frames)
			}
		}
	}
}

func functions(s *Symbolizer, program string, all []uint64) (names []string, lines bool) {
	for _, address := range all {
		if frames := s.Lookup(program, address); len(frames) > 0 {
			names = append(names, frames[len(frames)-1].Function)
			lines = lines || frames[0].Line > 0
		}
	}
	slices.Sort(names)
	return slices.Compact(names), lines
}

func TestLessInformation(t *testing.T) {
	program := compile(t, "clang-14", "-gline-tables-only")
	dir, all := filepath.Dir(program), addresses(t, program)
	command(t, dir, "objcopy", "--only-keep-debug", "box", "box.debug")
	command(t, dir, "objcopy", "--strip-all", "--add-gnu-debuglink=box.debug", "box", "linked")
	command(t, dir, "objcopy", "--strip-debug", "box", "symbols")
	command(t, dir, "objcopy", "--strip-all", "box", "bare")
	named := []string{"geometry::Box::outer", "geometry::twice<int>", "main"}
	for file, want := range map[string]struct {
		names []string
		lines bool
	}{"box": {named, true}, "linked": {named, true}, "symbols": {named, false}, "bare": {}, "box.cc": {}, "absent": {}} {
		var s Symbolizer
		path := filepath.Join(dir, file)
		if names, lines := functions(&s, path, all); !slices.Equal(names, want.names) || lines != want.lines || s.HasLines(path) != want.lines {
			t.Errorf("%s: functions %q, lines %v; want %v", file, names, lines, want)
		}
	}
}

func TestSplitFileOfAnotherBuildIsIgnored(t *testing.T) {
	program, other := compile(t, "clang-14", "-g -gsplit-dwarf"), compile(t, "clang-14", "-g -gsplit-dwarf -O0")
	if err := os.Rename(other+".dwo", program+".dwo"); err != nil {
		t.Fatal(err)
	}
	var s Symbolizer
	for _, address := range addresses(t, program) {
		if frames := s.Lookup(program, address); len(frames) != 1 || frames[0].File == "" || frames[0].Function == "" {
			t.Fatalf("at %#x: %v, want the line table's answer alone", address, frames)
		}
	}
}

// FuzzLookup damages one byte range of a real program.
func FuzzLookup(f *testing.F) {
	program := compile(f, "clang-14", "-g -ffunction-sections")
	all := addresses(f, program)
	image, err := os.ReadFile(program)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint(len(image)/2), []byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint, damage []byte) {
		damaged := slices.Clone(image)
		copy(damaged[at%uint(len(image)):], damage)
		path := filepath.Join(t.TempDir(), "damaged")
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		var s Symbolizer
		if _, lines := functions(&s, path, all); lines && !s.HasLines(path) {
			t.Error("a module without line tables gave a line")
		}
	})
}
