package analysis

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"fgo/internal/testkit"
)

func mustLoad(t *testing.T, program string, libraries ...string) *Program {
	t.Helper()
	p, err := Load(program, libraries...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// blocksAt returns the blocks with code on a line of the files whose paths end in file.
func (p *Program) blocksAt(file string, line int) (blocks []BlockID) {
	for id, b := range p.Blocks {
		if slices.ContainsFunc(b.Lines, func(l Line) bool {
			return int(l.Line) == line && strings.HasSuffix(p.Files[l.File], "/"+file)
		}) {
			blocks = append(blocks, BlockID(id))
		}
	}
	return blocks
}

func TestGraphCases(t *testing.T) {
	archive, err := txtar.ParseFile(filepath.Join("testdata", "graph.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	oldest, newest := testkit.Clangs[0], testkit.Clangs[len(testkit.Clangs)-1]
	for _, file := range archive.Files[1:] {
		source := string(archive.Files[0].Data) + "#line 1\n" + string(file.Data)
		for _, build := range [][]string{{oldest, "-O0"}, {newest, "-O2"}} {
			t.Run(file.Name+"/"+strings.Join(build, ""), func(t *testing.T) {
				t.Parallel()
				flags := slices.Concat(build[1:], []string{"-w", "-pthread"})
				if file.Name == "harness.c" {
					flags = append(flags, "-fsanitize=fuzzer")
				}
				checkCase(t, mustLoad(t, testkit.CompileWith(t, build[0], file.Name, source, flags...)), file)
			})
		}
	}
}

// An expectation is a comment of a case.
type expectation struct {
	line   int
	kind   string
	names  []string
	blocks []BlockID
}

func expectations(t *testing.T, p *Program, file txtar.File) (list []expectation, goals []BlockID) {
	for i, line := range strings.Split(string(file.Data), "\n") {
		if _, comment, ok := strings.Cut(line, " // "); ok {
			words := strings.Fields(comment)
			e := expectation{i + 1, words[0], words[1:], p.blocksAt(file.Name, i+1)}
			if list = append(list, e); len(e.blocks) == 0 {
				t.Fatalf("line %d has no code", e.line)
			}
			if e.kind == "goal" {
				goals = append(goals, e.blocks...)
			}
		}
	}
	return list, goals
}

func checkCase(t *testing.T, p *Program, file txtar.File) {
	list, goals := expectations(t, p, file)
	d := p.Aim(goals)
	if !strings.Contains(string(file.Data), "not below main") && d.Funcs[p.named(t, "main")] == NoDistance {
		t.Error("main has no distance")
	}
	farthestNear, nearestFar := 0.0, math.Inf(1)
	for _, e := range list {
		// A line's first block runs its code; later ones may only tidy up after it.
		b := e.blocks[0]
		switch class := d.Classes[b].String(); e.kind {
		case "goal":
			if !slices.ContainsFunc(e.blocks, p.Routed) || d.Blocks[b] != 0 {
				t.Errorf("line %d: the goal has no route, or has distance %v", e.line, d.Blocks[b])
			}
		case "near":
			farthestNear = max(farthestNear, d.Blocks[b])
		case "far":
			nearestFar = min(nearestFar, d.Blocks[b])
		case "calls":
			var callees []FuncID
			for _, b := range e.blocks {
				callees = append(callees, p.Blocks[b].Indirect...)
			}
			if got := p.names(callees); !slices.Equal(got, e.names) {
				t.Errorf("line %d calls %v, want %v", e.line, got, e.names)
			}
		default:
			if class != e.kind && (e.kind != "live" || class == "dead") {
				t.Errorf("line %d is %s, want %s", e.line, class, e.kind)
			}
		}
	}
	if farthestNear >= nearestFar {
		t.Errorf("a near line has distance %v and a far one %v", farthestNear, nearestFar)
	}
}
