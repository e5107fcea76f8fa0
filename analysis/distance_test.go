package analysis

import (
	"math"
	"slices"
	"testing"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func workedExample(t *testing.T) *Program {
	return sketch(t,
		function("main", calling("a", "b")),
		function("a", then(calling(), 1, 2), then(calling("t1"), 4), then(calling(), 3), then(calling("c"), 4), calling()),
		function("b", calling("c")),
		function("c", calling("t2")),
		function("t1", calling()),
		function("t2", calling()),
		function("unused", calling()))
}

func TestWorkedExample(t *testing.T) {
	p := workedExample(t)
	d := p.Aim([]BlockID{p.entryOf(t, "t1"), p.entryOf(t, "t2")})
	if want := []float64{24.0 / 7, 2.4, 3, 2, 1, 1, NoDistance}; !slices.EqualFunc(d.Funcs, want, near) {
		t.Errorf("functions: got %v, want %v", d.Funcs, want)
	}
	a := p.entryOf(t, "a")
	if want := []float64{44.0 / 3, 10, 21, 20, NoDistance}; !slices.EqualFunc(d.Blocks[a:a+5], want, near) {
		t.Errorf("blocks of a: got %v, want %v", d.Blocks[a:a+5], want)
	}
	if want := []Class{Path, Path, Path, Path, Detour}; !slices.Equal(d.Classes[a:a+5], want) {
		t.Errorf("classes of a: got %v, want %v", d.Classes[a:a+5], want)
	}
}

func TestNothingIsDeadWithoutARoute(t *testing.T) {
	p := workedExample(t)
	t1, unused, b := p.entryOf(t, "t1"), p.entryOf(t, "unused"), p.entryOf(t, "b")
	alone := p.Aim([]BlockID{t1})
	if alone.Classes[b] != Dead {
		t.Errorf("b runs after the last chance, but is a %v", alone.Classes[b])
	}
	both := p.Aim([]BlockID{t1, unused})
	if both.Classes[b] != Detour || p.Aim(nil).Classes[b] != Detour {
		t.Error("b is dead although a goal has no route, or there is no goal")
	}
	if !slices.Equal(alone.Blocks[:unused], both.Blocks[:unused]) {
		t.Error("a goal without a route changes the other distances")
	}
}

func TestRoute(t *testing.T) {
	p := workedExample(t)
	hop := func(name string, block BlockID) Hop { return Hop{p.named(t, name), p.entryOf(t, name) + block} }
	want := []Hop{hop("main", 0), hop("a", 3), hop("c", 0), hop("t2", 0)}
	if got := p.Route(p.entryOf(t, "t2")); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := p.Route(p.entryOf(t, "unused")); got != nil {
		t.Errorf("an unused function has the route %v", got)
	}
}

func TestAnUnusedCopyLeavesBlocksDead(t *testing.T) {
	const inlined = 7
	for name, copied := range map[string]Line{"same line": {Line: 5, Scope: 1}, "same function": {Line: 6, Scope: inlined}} {
		p := workedExample(t)
		t1, unused := p.entryOf(t, "t1"), p.entryOf(t, "unused")
		p.Funcs[p.named(t, "unused")].Scope = inlined
		p.Blocks[unused].Lines, p.Blocks[t1].Lines = []Line{{Line: 5, Scope: inlined}}, []Line{copied}
		if class := p.Aim([]BlockID{t1, unused}).Classes[p.entryOf(t, "b")]; class != Dead {
			t.Errorf("%s: the tail is a %v", name, class)
		}
	}
}
