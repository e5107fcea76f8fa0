package target

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/internal/testkit"
)

// sketch builds a program by hand. Each function is "name file first-last" and
// has a block for every other line; main calls the others from its first block.
func sketch(functions ...string) *analysis.Program {
	p := &analysis.Program{Blocks: []analysis.Block{{Func: analysis.NoFunc}}}
	for i, function := range functions {
		var name, file string
		var first, last int32
		if _, err := fmt.Sscanf(function, "%s %s %d-%d", &name, &file, &first, &last); err != nil {
			panic(err)
		}
		id, entry := int32(i), analysis.BlockID(len(p.Blocks))
		p.Files = append(p.Files, file)
		p.Scopes = append(p.Scopes, analysis.Scope{Name: name, Linkage: name, File: id, Line: first})
		for line := first; line <= last; line += 2 {
			block := analysis.Block{Func: analysis.FuncID(i), Lines: []analysis.Line{{File: id, Line: line, Column: 3, Scope: id}}}
			if line+2 <= last {
				block.Succs = []analysis.BlockID{analysis.BlockID(len(p.Blocks) + 1)}
			}
			p.Blocks = append(p.Blocks, block)
		}
		p.Funcs = append(p.Funcs, analysis.Func{Name: name, Symbol: name, Scope: id, Entry: entry, Size: int32(len(p.Blocks)) - int32(entry)})
		if i > 0 {
			p.Blocks[1].Direct = append(p.Blocks[1].Direct, analysis.FuncID(i))
		}
	}
	return p
}

func smallProgram() *analysis.Program {
	return sketch("main /w/src/main.c 10-20", "parse /w/src/io/parse.c 100-140", "skip /w/src/io/parse.c 150-160",
		"trim /w/src/util.c 1-9", "pad /w/lib/util.c 3-21")
}

func read(t *testing.T, text string, options Options) []Entry {
	t.Helper()
	entries, err := Read(strings.NewReader(text), "input", options)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return entries
}

func resolve(t *testing.T, p *analysis.Program, text string) []Target {
	t.Helper()
	return Resolve(p, read(t, text, Options{}))
}

func resolveSpec(t *testing.T, p *analysis.Program, spec string) Target {
	t.Helper()
	e, err := ParseSpec(spec)
	if err != nil {
		t.Fatal(err)
	}
	return Resolve(p, []Entry{e})[0]
}

// brief lists targets as "exact parse.c:120, waypoint main.c:10".
func brief(targets ...Target) string {
	var list []string
	for _, t := range targets {
		place := placeSpec(path.Base(t.File), t.Line, t.EndLine)
		switch {
		case t.Resolution == Unresolved:
			list = append(list, string(t.Cause))
		case t.Role == Waypoint:
			list = append(list, strings.TrimSpace(string(t.Stack)+" waypoint "+place))
		default:
			list = append(list, string(t.Resolution)+" "+place)
		}
	}
	return strings.Join(list, ", ")
}

func expect(t *testing.T, want string, targets ...Target) {
	t.Helper()
	if got := brief(targets...); got != want {
		t.Errorf("got  %s\nwant %s\n%s", got, want, Render(targets))
	}
}

// source is a file whose interesting lines end in "@name".
type source struct{ name, text string }

func fixture(t *testing.T, name string) source {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return source{name, string(text)}
}

func (s source) line(mark string) int {
	before, _, found := strings.Cut(s.text, "@"+mark+"\n")
	if !found {
		panic("no mark " + mark)
	}
	return 1 + strings.Count(before, "\n")
}

func (s source) at(mark string) string { return placeSpec(s.name, s.line(mark), 0) }

func (s source) load(t *testing.T, flags ...string) *analysis.Program {
	t.Helper()
	return load(t, testkit.Compile(t, s.name, s.text, flags...))
}

// plain builds the source with a stock clang, as the author of a report would.
func (s source) plain(t *testing.T, clang string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "their tree/"+s.name, s.text)
	run(t, dir, append([]string{clang, "their tree/" + s.name, "-gdwarf-4", "-o", "theirs"}, flags...)...)
	return filepath.Join(dir, "theirs")
}

func load(t *testing.T, program string) *analysis.Program {
	t.Helper()
	p, err := analysis.Load(program)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// output runs a command that may fail, and returns all that it printed.
func output(t *testing.T, dir, input string, env []string, args ...string) (string, error) {
	t.Helper()
	command := exec.Command(testkit.Need(t, args[0]), args[1:]...)
	command.Dir, command.Stdin = dir, strings.NewReader(input)
	command.Env = append(append(os.Environ(), "DEBUGINFOD_URLS=", "GIT_CONFIG_GLOBAL=/dev/null"), env...)
	text, err := command.CombinedOutput()
	return string(text), err
}

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	text, err := output(t, dir, "", nil, args...)
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, text)
	}
	return text
}
