package distfile

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

var update = flag.Bool("update", false, "rewrite the expected files in testdata")

// program has two files of one name, and a block without a line:
//
//	main 3 -> 4 (calls check) -> 6, or -> 6
//	check 10 -> 11 (calls hit) or no line -> 13
func program() *analysis.Program {
	type ids = []analysis.BlockID
	at := func(scope int32, lines ...int32) (list []analysis.Line) {
		for _, l := range lines {
			list = append(list, analysis.Line{File: scope, Line: l, Scope: scope})
		}
		return list
	}
	return &analysis.Program{
		Path: "/build/prog", BuildID: "0123",
		Files: []string{"/src/main.c", "/src/a/util.c", "/src/b/util.c"},
		Scopes: []analysis.Scope{
			{Name: "main", Linkage: "main", File: 0, Line: 2},
			{Name: "check", Linkage: "check", File: 1, Line: 9},
			{Name: "hit", Linkage: "hit", File: 2, Line: 20},
		},
		Funcs: []analysis.Func{
			{Name: "main", Symbol: "main", Scope: 0, Entry: 1, Size: 3},
			{Name: "check", Symbol: "check", Scope: 1, Entry: 4, Size: 4},
			{Name: `hit<"\">`, Symbol: "hit", Scope: 2, Entry: 8, Size: 2},
		},
		Blocks: []analysis.Block{
			{Func: analysis.NoFunc},
			{Func: 0, Lines: at(0, 3), Succs: ids{2, 3}},
			{Func: 0, Lines: at(0, 4), Succs: ids{3}, Direct: []analysis.FuncID{1}},
			{Func: 0, Lines: at(0, 6)},
			{Func: 1, Lines: at(1, 10), Succs: ids{5, 7}},
			{Func: 1, Succs: ids{6}},
			{Func: 1, Lines: at(1, 11), Succs: ids{7}, Indirect: []analysis.FuncID{2}},
			{Func: 1, Lines: at(1, 13)},
			{Func: 2, Lines: at(2, 20, 21, 22), Succs: ids{9}},
			{Func: 2, Lines: at(2, 23)},
		},
	}
}

func aim(t testing.TB, p *analysis.Program, request string) *File {
	t.Helper()
	entries, err := target.Read(strings.NewReader(request), "request", target.Options{})
	if err != nil {
		t.Fatal(err)
	}
	targets := target.Resolve(p, entries)
	return &File{Program: p, Targets: targets, Distances: p.Aim(target.GoalBlocks(targets))}
}

func written(t testing.TB, f *File, name string) string {
	t.Helper()
	var b strings.Builder
	format, err := ParseFormat(name)
	if err == nil {
		err = format(&b, f)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func read(text string, p *analysis.Program) (*File, error) {
	return parse(textfile.WithLF(textfile.Decode([]byte(text))), p, true)
}

func mustRead(t *testing.T, text string) *File {
	t.Helper()
	f, err := read(text, program())
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return f
}

func TestFormats(t *testing.T) {
	f := aim(t, program(), "b/util.c:21\n")
	for _, name := range []string{"aflgo", "json", "dot"} {
		path, got := filepath.Join("testdata", "expected."+name), written(t, f, name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); got:\n%s", path, err, got)
		}
	}
}

// The files in testdata/format1 are never rewritten: every release must read them.
func TestFormat1StillReads(t *testing.T) {
	want := aim(t, program(), "b/util.c:21\n")
	for _, name := range []string{"distances.txt", "distances.json"} {
		f, err := Load(filepath.Join("testdata", "format1", name), program())
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(f.Distances, want.Distances) || f.Targets[0].Line != 21 {
			t.Errorf("%s gives %+v and %+v", name, f.Targets, f.Distances)
		}
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	p := program()
	p.Files[1], p.Files[2] = "/src/caf\xe8.c", "/src/caf\xe9.c"
	want := aim(t, p, "caf\xe9.c:21\n")
	for name, text := range map[string]string{"json": written(t, want, "json"), "aflgo": written(t, want, "aflgo"), "AFLGo's own": "main.c:4,20.0\ncaf\xe9.c:21,0.0\n"} {
		f, err := read(text, p)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := f.Targets[0]
		if len(f.Targets) != 1 || got.Spec != `caf\xe9.c:21` || got.File != p.Files[2] ||
			!got.Covers(crashlog.Frame{File: p.Files[2], Line: 21}) || got.Covers(crashlog.Frame{File: p.Files[1], Line: 21}) {
			t.Errorf("%s gives %+v", name, f.Targets)
		}
	}
}

const report = `==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1
READ of size 1 at 0x1 thread T0
    #0 0x10 in hit /src/b/util.c:22:3
    #1 0x20 in check /src/a/util.c:11:3
    #2 0x30 in main /src/main.c:4:3
`

func TestJSONKeepsTargets(t *testing.T) {
	for _, request := range []string{report, "hit\nnowhere.c:1\n", "a/util.c:10-11\nb/util.c:23\n"} {
		want := aim(t, program(), request)
		text := written(t, want, "json")
		got := mustRead(t, text)
		if written(t, got, "json") != text || !reflect.DeepEqual(got.Distances, want.Distances) {
			t.Fatalf("%q changes when read back:\n%s", request, written(t, got, "json"))
		}
		for i, w := range want.Targets {
			for _, b := range want.Program.Blocks {
				for _, l := range b.Lines {
					frame := crashlog.Frame{File: want.Program.Files[l.File], Line: int(l.Line), Function: want.Program.Scopes[l.Scope].Name}
					if got.Targets[i].Covers(frame) != w.Covers(frame) {
						t.Errorf("%s: a crash at %v now counts differently", w.Spec, frame)
					}
				}
			}
		}
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	f := aim(t, program(), "b/util.c:21\n")
	for _, name := range []string{"aflgo", "json"} {
		text := strings.TrimSpace(written(t, f, name))
		for n := range len(text) {
			if _, err := read(text[:n], program()); err == nil {
				t.Errorf("%s cut to %q is accepted", name, text[:n])
			}
		}
	}
}

func TestAFLGosOwnFile(t *testing.T) {
	const text = "main.c:3,32.0\nmain.c:4,31.0\nutil.c:10,12\nutil.c:11,11.0\nother.c:7,50.5\nutil.c:20,1.0\nmain.c:4,41\n"
	const none = analysis.NoDistance
	want := []float64{none, 32, 31, none, 12, 12, 11, none, 1, none}
	for name, variant := range map[string]string{
		"plain":        text,
		"Windows":      "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n\r\n"),
		"headed":       "Distances of 2024-01-02 10:30\n# note\nblock,distance\n" + text,
		"semicolons":   strings.NewReplacer(",", ";", ".0", ",0", ".5", ",5").Replace(text),
		"tabs":         strings.ReplaceAll(text, ",", "\t"),
		"quoted":       `"` + strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(strings.TrimSpace(text)) + `"`,
		"colons":       strings.ReplaceAll(text, ",", ":,"),
		"no last line": strings.TrimSpace(text),
	} {
		f := mustRead(t, variant)
		if goals := target.GoalBlocks(f.Targets); !slices.Equal(goals, []analysis.BlockID{8}) || !slices.Equal(f.Distances.Blocks, want) {
			t.Errorf("%s: goals %v, distances %v", name, goals, f.Distances.Blocks)
		}
	}
	if f := mustRead(t, "main.c:3,12\nmain.c:4,11\n"); len(f.Warnings) != 1 {
		t.Errorf("a file without a target line gives the warnings %q", f.Warnings)
	}
}

func TestRefusals(t *testing.T) {
	f := aim(t, program(), "b/util.c:21\n")
	own, json := written(t, f, "aflgo"), written(t, f, "json")
	edit := func(old, with string) string { return strings.Replace(json, old, with, 1) }
	for _, c := range [][2]string{
		{" \n", "empty"},
		{"\x7fELF\x02\x01\x01\x00\x00\x00\x01\x02\x03", "not text"},
		{written(t, f, "dot"), "only a drawing"},
		{"main.c:3\nmain.c:4\n", "use --targets"},
		{"main.c:3,1\nmain.c:4,NaN\n", "line 2"},
		{"main.c:3,1\nmain.c:4,-1\n", "line 2"},
		{"other.c:3,1\n", "none of its source files"},
		{"main.c:3,1\nmain.c:50,2\nmain.c:60,3\n", "2 of its 3 lines have no code"},
		{"main.c:3,2\nother.c:3,1\n", "goals do not fit"},
		{"main.c:3,12.0\nutil.c:20,1.0\nmain.c:4,1", "cut short"},
		{"main.c:3,12.0\nmain.c:4,", "cut short"},
		{strings.Replace(own, "main.c:3,", "main.c:6,", 1), "another build"},
		{edit(`"0123"`, `"4567"`), "another build"},
		{edit(`"format": 1`, `"format": 2`), "update fgo"},
		{edit(`"id": 2`, `"id": 1`), "repeated"},
		{edit(`"class": "path"`, `"class": "dead"`), "does not go with"},
		{edit(`"role": "goal"`, `"role": "waypoint"`), "no goal"},
		{json + json, "more text"},
		{`{"targets": []}`, "no format"},
	} {
		if _, err := read(c[0], program()); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestSave(t *testing.T) {
	f := aim(t, program(), "hit\n")
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := os.Symlink("file", link); err != nil {
		t.Fatal(err)
	}
	format, _ := ParseFormat("aflgo")
	if err := errors.Join(f.Save(link, format), f.Save(os.DevNull, format)); err != nil {
		t.Fatal(err)
	}
	failing := func(w io.Writer, _ *File) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, errors.New("broken"))
	}
	if f.Save(link, failing) == nil || f.Save("/dev/full", format) == nil || f.Save(dir, format) == nil {
		t.Error("a failed write is not reported")
	}
	f.Program.Modules = []analysis.Module{{Path: file}}
	if f.Save(link, format) == nil {
		t.Error("the program was overwritten")
	}
	got, err := os.ReadFile(file)
	left, _ := os.ReadDir(dir)
	if err != nil || string(got) != written(t, f, "aflgo") || len(left) != 2 || left[1].Type() != os.ModeSymlink {
		t.Errorf("the file holds %q (%v), and its folder %v", got, err, left)
	}
}

func FuzzParse(f *testing.F) {
	p := program()
	for _, name := range []string{"aflgo", "json"} {
		f.Add(written(f, aim(f, p, report), name))
	}
	f.Add("title\n\"util.c:20\";1,0\nmain.c:3:\t2e1\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "libraries") && !strings.Contains(text, `"libraries": []`) {
			return // it would name files to open
		}
		file, err := read(text, p)
		if err != nil {
			return
		}
		again, err := read(written(t, file, "json"), p)
		if err != nil || !reflect.DeepEqual(again.Distances, file.Distances) {
			t.Errorf("what was read cannot be stored: %v", err)
		}
	})
}

func FuzzParseCarried(f *testing.F) {
	f.Add([]byte(strings.Repeat(carriedHeader+"a.c:1,0\n\x00\x00", 2)))
	f.Add([]byte(carriedHeader + "a\x00" + carriedHeader + "b\x00"))
	f.Fuzz(func(t *testing.T, section []byte) {
		text, err := parseCarried(section)
		rest := bytes.ReplaceAll(section, []byte(carriedHeader+text), nil)
		if err == nil && len(bytes.Trim(rest, "\x00")) > 0 {
			t.Errorf("%q is not all that %q holds", text, section)
		}
	})
}

func TestGoalIsNamedByALineOfItsOwn(t *testing.T) {
	p := program()
	// check is inlined into main's second block, whose first line is in the first too.
	p.Blocks[2].Lines = []analysis.Line{{File: 0, Line: 3}, {File: 1, Line: 12, Scope: 1}}
	goal := target.Target{Role: target.Goal, Resolution: target.Exact, File: p.Files[1], Line: 9, Function: "check", Blocks: []analysis.BlockID{2}}
	text := written(t, &File{Program: p, Targets: []target.Target{goal}, Distances: p.Aim(goal.Blocks)}, "aflgo")
	f, err := read(text, p)
	if err != nil || !slices.Equal(target.GoalBlocks(f.Targets), goal.Blocks) {
		t.Errorf("%q is read as %+v, %v", text, f, err)
	}
}
