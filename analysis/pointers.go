package analysis

import (
	"slices"

	"golang.org/x/tools/container/intsets"

	"fgo/internal/crashlog"
	"fgo/internal/sorted"
	"fgo/internal/summary"
)

// anything is in a cell's set when a pointer of unknown origin flows into it.
const anything = -1

// pointers resolves indirect calls from the way function addresses flow.
type pointers struct {
	*linker
	taken    []FuncID              // the functions whose address is taken
	bySig    map[string][]FuncID   // the same, by the fixed part of the signature
	contents map[summary.Cell]held // of the cells that are called through
	strays   []bool                // by function: its address went where no cell describes

	callTypes map[funcType]bool // of all indirect calls
	claimed   []bool            // by function: a well-typed call reads a cell that holds it
	resolved  map[indirectCall]resolution
	byType    map[funcType][]FuncID
}

type held struct {
	funcs   []FuncID
	unknown bool // it may hold others too
}

// An indirectCall is all that decides a call's callees.
type indirectCall struct {
	via summary.Cell
	funcType
}

type resolution struct {
	funcs  []FuncID
	byType bool
}

func indirect(c *summary.Call) indirectCall {
	return indirectCall{c.Via, funcType{c.Sig, c.SourceType}}
}

// eachCall visits every call of the program.
func (l *linker) eachCall(visit func(definition, *summary.Call)) {
	for _, d := range l.defs {
		for _, b := range d.Blocks {
			for i := range b.Calls {
				visit(d, &b.Calls[i])
			}
		}
	}
}

// eachTaken visits every name whose address is taken.
func (l *linker) eachTaken(visit func(*unit, summary.Symbol)) {
	all := func(u *unit, symbols []summary.Symbol) {
		for _, s := range symbols {
			visit(u, s)
		}
	}
	for _, u := range l.units {
		all(u, u.Taken)
	}
	for _, d := range l.defs {
		all(d.unit, d.Taken)
	}
	l.eachCall(func(d definition, c *summary.Call) { all(d.unit, c.Passes) })
}

// newPointers solves the flows. The address of a function in looked may also come from dlsym.
func newPointers(l *linker, looked []FuncID) *pointers {
	t := &pointers{
		linker: l, taken: slices.Clone(looked), bySig: map[string][]FuncID{}, callTypes: map[funcType]bool{},
		strays: make([]bool, len(l.defs)), claimed: make([]bool, len(l.defs)),
		resolved: map[indirectCall]resolution{}, byType: map[funcType][]FuncID{},
	}
	l.eachTaken(func(u *unit, s summary.Symbol) { t.taken = append(t.taken, l.resolve(u, s)...) })
	t.taken = sorted.Set(t.taken)
	for _, f := range t.taken {
		sig := fixedPart(l.defs[f].Sig)
		t.bySig[sig] = append(t.bySig[sig], f)
	}
	calls := map[indirectCall]bool{}
	t.contents = map[summary.Cell]held{summary.UnknownCell: {}}
	l.eachCall(func(_ definition, c *summary.Call) {
		if c.Callee.Name == "" {
			call := indirect(c)
			calls[call], t.callTypes[call.funcType], t.contents[call.via] = true, true, held{}
		}
	})
	t.propagate()
	for _, f := range slices.Concat(t.contents[summary.UnknownCell].funcs, looked) {
		t.strays[f] = true
	}
	t.contents[summary.UnknownCell] = held{unknown: true}
	for call := range calls {
		for _, f := range t.contents[call.via].funcs {
			t.claimed[f] = t.claimed[f] || call.matches(l.defs[f].funcType())
		}
	}
	return t
}

// propagate fills in the contents of the cells that are keys of t.contents. For
// UnknownCell those are the functions that flow into it.
func (t *pointers) propagate() {
	nodes := map[summary.Cell]int32{}
	node := func(c summary.Cell) int32 {
		n, ok := nodes[c]
		if !ok {
			n = int32(len(nodes))
			nodes[c] = n
		}
		return n
	}
	var wanted []int32
	for c := range t.contents {
		wanted = append(wanted, node(c))
	}
	var copies, stores [][2]int32 // a cell, and the cell or function that flows into it
	add := func(u *unit, flows []summary.Flow) {
		for _, f := range flows {
			switch to := node(f.To); {
			case f.Func.Name != "":
				for _, id := range t.resolve(u, f.Func) {
					stores = append(stores, [2]int32{to, int32(id)})
				}
			case f.From == summary.UnknownCell:
				stores = append(stores, [2]int32{to, anything})
			default:
				copies = append(copies, [2]int32{to, node(f.From)})
			}
		}
	}
	for _, u := range t.units {
		add(u, u.Flows)
	}
	for _, d := range t.defs {
		add(d.unit, d.Flows)
	}
	sets := closeSets(pairGraph(len(nodes), copies), pairGraph(len(nodes), stores), wanted)
	lists := map[*intsets.Sparse]held{}
	for c := range t.contents {
		set := sets[nodes[c]]
		if _, ok := lists[set]; !ok {
			members, unknown := set.AppendTo(nil), set.Has(anything)
			if unknown {
				members = members[1:]
			}
			lists[set] = held{convert(members, func(f int) FuncID { return FuncID(f) }), unknown}
		}
		t.contents[c] = lists[set]
	}
}

func pairGraph(n int, pairs [][2]int32) digraph {
	return newDigraph(n, func(edge func(from, to int32)) {
		for _, p := range pairs {
			edge(p[0], p[1])
		}
	})
}

// closeSets gives each wanted node its own elements and those of every node that
// it reaches in sources. Nodes that merely copy another share its set.
func closeSets(sources, elements digraph, wanted []int32) []*intsets.Sparse {
	sets := make([]*intsets.Sparse, sources.size())
	empty := new(intsets.Sparse)
	sources.components(wanted, func(members []int32) {
		set, shared := empty, true
		own := func() *intsets.Sparse {
			if shared {
				private := new(intsets.Sparse)
				private.Copy(set)
				set, shared = private, false
			}
			return set
		}
		for _, n := range members {
			for _, from := range sources.out(n) {
				switch other := sets[from]; {
				case other == nil || other == set || other.SubsetOf(set):
				case set == empty:
					set = other
				default:
					own().UnionWith(other)
				}
			}
			for _, e := range elements.out(n) {
				if !set.Has(int(e)) {
					own().Insert(int(e))
				}
			}
		}
		for _, n := range members {
			sets[n] = set
		}
	})
	return sets
}

func (t *pointers) filter(funcs []FuncID, keep func(FuncID, definition) bool) (kept []FuncID) {
	for _, f := range funcs {
		if keep(f, t.defs[f]) {
			kept = append(kept, f)
		}
	}
	return slices.Clip(kept)
}

// narrowCallees returns the likely callees of an indirect call.
func (t *pointers) narrowCallees(call indirectCall) resolution {
	r, ok := t.resolved[call]
	if ok {
		return r
	}
	cell := t.contents[call.via]
	// C code casts function pointers, so there the source type does not count, and
	// the signature need only work unless the function is there for another call.
	r.funcs = t.filter(cell.funcs, func(f FuncID, d definition) bool {
		cast := call.sig == d.Sig || !t.claimed[f] && tolerates(call.sig, d.Sig)
		return call.matches(d.funcType()) || cast && !crashlog.IsMangled(d.Symbol.Name)
	})
	if len(r.funcs) == 0 {
		r.funcs = t.filter(cell.funcs, func(_ FuncID, d definition) bool { return tolerates(call.sig, d.Sig) })
	}
	r.byType = cell.unknown || len(r.funcs) == 0
	if typed := t.ofType(call.funcType); r.byType {
		r.funcs = union(typed, r.funcs)
	} else {
		r.funcs = union(t.filter(typed, func(f FuncID, _ definition) bool { return t.strays[f] }), r.funcs)
	}
	t.resolved[call] = r
	return r
}

// ofType returns the address-taken functions that suit a call: those of its type,
// and those of its signature that must be cast because no call has their type.
func (t *pointers) ofType(call funcType) []FuncID {
	funcs, ok := t.byType[call]
	if !ok {
		funcs = t.filter(t.bySig[fixedPart(call.sig)], func(f FuncID, d definition) bool {
			return call.matches(d.funcType()) || !t.callTypes[d.funcType()] && !t.claimed[f]
		})
		t.byType[call] = funcs
	}
	return funcs
}
