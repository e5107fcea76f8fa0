package analysis

import (
	"slices"
	"testing"

	"fgo/internal/summary"
	"fgo/rt"
)

// sketch links functions as the only unit of a program.
func sketch(t testing.TB, funcs ...summary.Func) *Program {
	t.Helper()
	p, err := link([]*object{{summary: sketchModule(&summary.Unit{Funcs: funcs})}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func sketchModule(units ...*summary.Unit) *summary.Module {
	m, slot := &summary.Module{}, 1
	for _, u := range units {
		linked := summary.LinkedUnit{Unit: u}
		for _, f := range u.Funcs {
			linked.Slots = append(linked.Slots, slot)
			slot += len(f.Blocks)
		}
		m.Units = append(m.Units, linked)
	}
	m.Size = (slot/rt.PageSize + 1) * rt.PageSize
	return m
}

func global(name string) summary.Symbol { return summary.Symbol{Name: name} }

func function(name string, blocks ...summary.Block) summary.Func {
	return summary.Func{Symbol: global(name), Scope: -1, Sig: "v", Blocks: blocks}
}

// calling returns a block that calls the functions and then returns.
func calling(names ...string) summary.Block {
	b := summary.Block{Flags: summary.Returns}
	for _, name := range names {
		b.Calls = append(b.Calls, summary.Call{Callee: global(name)})
	}
	return b
}

// then makes a block go on to others.
func then(b summary.Block, succs ...uint32) summary.Block {
	b.Flags, b.Succs = b.Flags&^summary.Returns, succs
	return b
}

func (p *Program) named(t testing.TB, name string) FuncID {
	t.Helper()
	i := slices.IndexFunc(p.Funcs, func(f Func) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("no function %s", name)
	}
	return FuncID(i)
}

func (p *Program) entryOf(t testing.TB, name string) BlockID {
	t.Helper()
	return p.Funcs[p.named(t, name)].Entry
}

func (p *Program) names(funcs []FuncID) []string {
	names := convert(funcs, func(f FuncID) string { return p.Funcs[f].Name })
	slices.Sort(names)
	return slices.Compact(names)
}
