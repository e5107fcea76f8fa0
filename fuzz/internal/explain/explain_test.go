package explain

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

const exampleSource = `int main() {
	if (read() == 0x7f)
		parse();
	table[i]();
}
void parse() {
	check();
	deep();
	catch (...) { rescue(); }
}
void handler() { handled(); }
void orphan() { lost(); }
`

type ids = []analysis.BlockID

// example builds the graph of exampleSource by hand.
func example(t *testing.T) *analysis.Program {
	path := filepath.Join(t.TempDir(), "a.c")
	if err := os.WriteFile(path, []byte(exampleSource), 0o600); err != nil {
		t.Fatal(err)
	}
	p := &analysis.Program{BuildID: "x", Files: []string{path}, Blocks: []analysis.Block{{Func: analysis.NoFunc}}}
	function := func(name string, line int32) {
		p.Funcs = append(p.Funcs, analysis.Func{Name: name, Symbol: name, Scope: int32(len(p.Scopes)), Entry: analysis.BlockID(len(p.Blocks))})
		p.Scopes = append(p.Scopes, analysis.Scope{Name: name, Line: line})
	}
	block := func(line int32, b analysis.Block) {
		b.Func = analysis.FuncID(len(p.Funcs) - 1)
		if line > 0 {
			b.Lines = []analysis.Line{{Line: line, Scope: int32(b.Func)}}
		}
		p.Funcs[b.Func].Size++
		p.Blocks = append(p.Blocks, b)
	}
	compare := analysis.Compare{Kind: rt.CompareConst, Size: 4, Predicate: "ne", Values: []uint64{0x7f}, Targets: ids{3, 2}}
	function("main", 1)
	block(2, analysis.Block{Succs: ids{2, 3}, Compares: []analysis.Compare{compare}}) // 1
	block(3, analysis.Block{Succs: ids{4}, Direct: []analysis.FuncID{1}})             // 2
	block(0, analysis.Block{Succs: ids{4}})                                           // 3, a split edge
	block(4, analysis.Block{Indirect: []analysis.FuncID{1, 2}})                       // 4
	function("parse", 6)
	block(7, analysis.Block{Succs: ids{6, 7}}) // 5
	block(8, analysis.Block{})                 // 6
	block(9, analysis.Block{LandingPad: true}) // 7
	function("handler", 11)
	block(11, analysis.Block{}) // 8
	function("orphan", 12)
	block(12, analysis.Block{}) // 9
	return p
}

func ran(blocks ...analysis.BlockID) Coverage {
	return Coverage{
		Ran:   func(b analysis.BlockID) bool { return slices.Contains(blocks, b) },
		Input: func(b analysis.BlockID) string { return fmt.Sprint("queue/", b) },
	}
}

func aim(p *analysis.Program, goal analysis.BlockID) (*Explainer, []status.Target) {
	target := status.Target{Spec: "g", Role: status.RoleGoal, File: p.Files[0], Line: int(p.Blocks[goal].Lines[0].Line)}
	return New(p, p.Aim(ids{goal}), []Goal{{Spec: "g", Blocks: ids{goal}}}), []status.Target{target}
}

func lineOf(p *status.Place) int {
	if p == nil {
		return 0
	}
	return p.Line
}

func TestBlockers(t *testing.T) {
	for name, c := range map[string]struct {
		goal     analysis.BlockID
		ran      ids
		kind     status.BlockerKind
		at, next int
		route    string
	}{
		"a branch, though a guessed call is nearer": {6, ids{1, 3, 4}, status.Branch, 2, 3, "stop:2+ call:3 goal:8"},
		"a call that exits":                         {6, ids{1, 2, 5}, status.NoReturn, 7, 8, "call:3+ stop:7+ goal:8"},
		"a call that always throws":                 {6, ids{1, 2, 5, 7}, status.NoReturn, 7, 8, "call:3+ stop:7+ goal:8"},
		"a call that never throws":                  {7, ids{1, 2, 5, 6}, status.NoThrow, 7, 9, "call:3+ stop:7+ goal:9"},
		"a crash before a call":                     {6, ids{1, 2}, status.NoReturn, 3, 6, "stop:3+ goal:8"},
		"an indirect call":                          {8, ids{1, 3, 4}, status.IndirectCall, 4, 11, "stop:4+ goal:11"},
		"no caller":                                 {9, ids{1, 3, 4}, status.NoRoute, 0, 12, "goal:12"},
		"no run":                                    {6, nil, status.NothingRan, 0, 0, "call:3 goal:8"},
		"a crash in the goal's block":               {6, ids{1, 2, 5, 6}, status.Unconfirmed, 8, 0, "call:3+ goal:8"},
	} {
		e, targets := aim(example(t), c.goal)
		e.Annotate(targets, ran(c.ran...))
		if b := targets[0].Blocker; b.Kind != c.kind || lineOf(b.At) != c.at || lineOf(b.Next) != c.next {
			t.Errorf("%s: got %s at %d before %d, want %s at %d before %d", name, b.Kind, lineOf(b.At), lineOf(b.Next), c.kind, c.at, c.next)
		}
		var hops []string
		for _, h := range e.Insight(targets, ran(c.ran...), nil).Routes[0].Hops {
			hops = append(hops, fmt.Sprintf("%s:%d%s", h.Kind, h.Line, map[bool]string{true: "+"}[h.Ran]))
		}
		if got := strings.Join(hops, " "); got != c.route {
			t.Errorf("%s: the route is %q, want %q", name, got, c.route)
		}
	}
}

func TestAnnotateFollowsTheCampaign(t *testing.T) {
	e, targets := aim(example(t), 6)
	goal := &targets[0]
	e.Annotate(targets, ran(1, 3))
	if b := goal.Blocker; b.At.Text != "if (read() == 0x7f)" || b.Needs != "a value == 127 (0x7f)" || *b.Input != "queue/1" || b.Steps != 3 {
		t.Errorf("got %+v at %+v", b, b.At)
	}
	far := *goal.ClosestDistance
	e.Annotate(targets, ran(1, 2, 5))
	if goal.Blocker.At.Line != 7 || *goal.ClosestDistance != 1 || far <= 1 {
		t.Errorf("stops at line %d, at distance %v after %v", goal.Blocker.At.Line, *goal.ClosestDistance, far)
	}
	goal.Status = status.TargetReached
	e.Annotate(targets, ran(1, 2, 5, 6))
	if goal.Blocker != nil || *goal.ClosestDistance != 0 {
		t.Errorf("a goal that was reached has %+v", goal)
	}
}

func TestNextIsALineThatNeverRan(t *testing.T) {
	p := example(t)
	p.Blocks[2].Lines = append([]analysis.Line{{Line: 4}}, p.Blocks[2].Lines...)
	e, targets := aim(p, 6)
	if e.Annotate(targets, ran(1, 3, 4)); lineOf(targets[0].Blocker.Next) != 3 {
		t.Errorf("got %+v, want line 3", targets[0].Blocker.Next)
	}
}

func TestNeeds(t *testing.T) {
	integer := func(predicate string, size uint8, v uint64) analysis.Compare {
		return analysis.Compare{Kind: rt.CompareConst, Size: size, Predicate: predicate, Values: []uint64{v}, Targets: ids{1, 2}}
	}
	cases := analysis.Compare{Kind: rt.CompareSwitch, Size: 1, Values: []uint64{'A', 3, 4}, Targets: ids{1, 2, 1, 3}}
	for _, c := range []struct {
		to       analysis.BlockID
		compares []analysis.Compare
		want     string
	}{
		{1, []analysis.Compare{integer("ult", 4, 5)}, "a value < 5"},
		{2, []analysis.Compare{integer("sgt", 2, 0xffff)}, "a value <= -1"},
		{1, []analysis.Compare{integer("eq", 4, 0xffffffffdeadbeef)}, "a value == 3735928559 (0xdeadbeef)"},
		{1, []analysis.Compare{integer("eq", 4, 0xffffffff)}, "a value == 0xffffffff (-1)"},
		{1, []analysis.Compare{cases}, "a value == 65 (0x41, 'A') or 4"},
		{3, []analysis.Compare{cases}, "a value that no other case of the switch takes"},
		{1, []analysis.Compare{{Kind: rt.CompareMem, Token: []byte("\x7fELF")}, integer("eq", 4, 0)}, `another result from the comparison with "\x7fELF"`},
		{1, []analysis.Compare{{Kind: rt.CompareMem, Token: []byte("x")}, {Kind: rt.CompareInt, Predicate: "eq", Targets: ids{1, 2}}}, ""},
		{9, []analysis.Compare{integer("eq", 4, 1)}, ""},
	} {
		if got := needs(&analysis.Block{Compares: c.compares}, c.to); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestInsightSurvivesItsFile(t *testing.T) {
	e, targets := aim(example(t), 6)
	in := e.Insight(targets, ran(1, 3, 4), []Heat{{Block: 1, MeanHits: 1, MeanNS: 90}, {Block: 3, MeanHits: 50}, {Block: 0, MeanHits: 99}})
	if len(in.ByHits) != 2 || in.ByHits[0].Edge != 3 || in.ByHits[0].Line != 2 || len(in.ByTime) != 1 || in.ByTime[0].Edge != 1 {
		t.Errorf("hot-spots: %+v and %+v", in.ByHits, in.ByTime)
	}
	lines := in.Listings[0].Lines
	if want := (Line{Number: 8, Text: "\tdeep();", Blocks: 1, Distance: new(0.0)}); len(lines) != 12 || lines[1].Ran != 1 || !reflect.DeepEqual(lines[7], want) {
		t.Errorf("listing: %+v", lines)
	}
	dir := t.TempDir()
	data, _ := json.Marshal(in)
	if err := os.WriteFile(filepath.Join(dir, File), data, 0o600); err != nil {
		t.Fatal(err)
	}
	if back, err := Load(dir); err != nil || !reflect.DeepEqual(back, in) {
		t.Errorf("read back %+v, %v", back, err)
	}
}

func TestSourceThatIsGoneOrEdited(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "gone.c"), t.TempDir(), "/dev/zero"} {
		p := example(t)
		p.Files[0] = path
		e, targets := aim(p, 6)
		e.Annotate(targets, ran(1, 3))
		listing := e.Insight(targets, ran(1), nil).Listings[0]
		if at := targets[0].Blocker.At; at.Line != 2 || at.Text != "" || !listing.Missing || len(listing.Lines) != 8 {
			t.Errorf("%s: stops at %+v, lists %+v", path, at, listing)
		}
	}
	p := example(t)
	p.Modules = []analysis.Module{{Path: t.TempDir()}}
	if err := os.Chtimes(p.Modules[0].Path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	e, targets := aim(p, 6)
	if e.Annotate(targets, ran(1)); !targets[0].Blocker.At.Edited {
		t.Error("a file newer than the program is not marked")
	}
}

func TestInsightIsBounded(t *testing.T) {
	const n = 1000 // functions in one chain of calls, each a goal, 50 lines apart
	path := filepath.Join(t.TempDir(), "long.c")
	if err := os.WriteFile(path, []byte(strings.Repeat("x", 1<<20)+strings.Repeat("\nf();", 50*n)), 0o600); err != nil {
		t.Fatal(err)
	}
	p := &analysis.Program{Files: []string{path}, Blocks: []analysis.Block{{Func: analysis.NoFunc}}, Entries: []analysis.FuncID{0}}
	var goals []Goal
	var targets []status.Target
	var heat []Heat
	for i := range analysis.FuncID(n) {
		b := analysis.BlockID(i + 1)
		p.Funcs = append(p.Funcs, analysis.Func{Name: "f", Scope: -1, Entry: b, Size: 1})
		p.Blocks = append(p.Blocks, analysis.Block{Func: i, Direct: []analysis.FuncID{(i + 1) % n}, Lines: []analysis.Line{{Line: int32(1 + 50*i), Scope: -1}}})
		goals, heat = append(goals, Goal{Spec: fmt.Sprint(i), Blocks: ids{b}}), append(heat, Heat{b, 1, 1})
		targets = append(targets, status.Target{Spec: fmt.Sprint(n - 1 - i), Role: status.RoleGoal})
	}
	e := New(p, nil, goals)
	in := e.Insight(targets, ran(1), heat)
	hops := in.Routes[0].Hops
	if len(in.Routes) != maxRoutes || len(hops) != maxHops || hops[maxHops/2].Omitted != n-maxHops || len(in.ByTime) != maxHotspots {
		t.Errorf("%d routes, %d hops, %d hot-spots", len(in.Routes), len(hops), len(in.ByTime))
	}
	if lines := in.Listings[0].Lines; len(lines) > maxListedLines || len(lines[0].Text) > 2*maxLineBytes {
		t.Errorf("%d lines, the first of %d bytes", len(lines), len(lines[0].Text))
	}
	// So many goals take turns at the search, but none may name a frontier that runs have passed.
	e.Annotate(targets[:maxRoutes], ran(1, 2))
	for _, goal := range targets[:maxRoutes] {
		if goal.Blocker.At.Line != 51 {
			t.Fatalf("goal %s stops at line %d", goal.Spec, goal.Blocker.At.Line)
		}
	}
}
