package passes

import (
	"fgo/internal/summary"
	"fgo/passes/internal/place"
	"fgo/passes/internal/scan"
)

// listInitialisers records the flows that need no code: of function addresses
// into the initialisers of globals, and through aliases.
func listInitialisers(u *unit) {
	u.flows, u.entries = newFlowSet(&u.summary.Flows), map[*scan.Global][]place.Entry{}
	u.columns = map[place.Place]bool{}
	for _, g := range u.Source.Globals {
		if isProgramData(g) {
			u.entries[g] = u.Finder.Entries(g)
		}
	}
	exposed := u.findExposed()
	for _, g := range u.Source.Globals {
		switch {
		case g.Kind == scan.Alias && g.IsCode() && g.Init.Kind == scan.GlobalValue:
			u.linkAlias(g, u.Source.Globals[g.Init.Index])
		case g.Kind == scan.Variable && exposed[g] && !g.Constant && place.HoldsOnlyPointers(g):
			u.flows.add(unknownSource, u.cellIn(g, variableCell, 0, 0))
		}
		// Every read of such a constant names it, and tableColumn answers that.
		onlyTable := g.Constant && g.Local() && !exposed[g]
		for _, e := range u.entries[g] {
			if e.Target.IsCode() && isProgramCode(e.Target) {
				u.noteTaken(u.flows, e.Target)
				if !onlyTable || !e.Exact {
					u.initialise(g, e)
				}
			}
		}
	}
}

func (u *unit) initialise(g *scan.Global, e place.Entry) {
	from := source{function: e.Target}
	if !e.Exact {
		u.flows.add(from, summary.UnknownCell)
		return
	}
	u.flows.writeMember(from, e.Place)
	// Clang gives an array with a tail of zeros a literal struct type, so a raw
	// offset may be an element. A local constant is read as a table instead.
	if kind := e.Place.Kind; (kind == place.Variable || kind == place.Raw) && (!g.Constant || !g.Local()) {
		u.flows.add(from, u.cellIn(g, variableCell, 0, 0))
	}
}

func (u *unit) linkAlias(alias, target *scan.Global) {
	link := func(from, to *scan.Global, kind cellKind, n int) {
		u.flows.add(source{cell: u.cellIn(from, kind, int64(n), 0)}, u.cellIn(to, kind, int64(n), 0))
	}
	link(alias, target, unseenCell, 0)
	for n, t := range alias.Type.Fields {
		if t.Kind == scan.PointerType {
			link(alias, target, paramCell, n)
		}
	}
	if alias.Type.Elem.Kind == scan.PointerType {
		link(target, alias, resultCell, 0)
	}
}

// noteTaken records that a function may be called with arguments that no flow shows.
func (u *unit) noteTaken(flows *flowSet, g *scan.Global) {
	for _, t := range g.Type.Fields {
		if t.Kind == scan.PointerType && !t.IsDataPointer() {
			flows.add(unknownSource, u.cellIn(g, unseenCell, 0, 0))
			return
		}
	}
}

// findExposed returns the variables whose address the unit passes on, so that
// they may be read or written through a pointer. A cast to an integer does not
// count, as that is how sanitizers find shadow memory.
func (u *unit) findExposed() map[*scan.Global]bool {
	exposed := map[*scan.Global]bool{}
	for _, g := range u.Source.Globals {
		for _, e := range u.entries[g] {
			exposed[e.Target] = exposed[e.Target] || e.Exact
		}
		if g.Kind == scan.Alias && !g.Local() {
			g.Init.EachGlobal(func(i int32) { exposed[u.Source.Globals[i]] = true })
		}
	}
	for _, f := range u.funcs {
		for i := range f.Source.Insts {
			in := &f.Source.Insts[i]
			uses := u.addressUses(in)
			switch in.Op {
			case scan.GEP, scan.Copy, scan.OtherOp:
				continue
			case scan.Store:
				uses = uses[:1]
			}
			for _, v := range uses {
				if v.Type.Kind != scan.IntType {
					base, _, _ := place.Offset(f.Source, v)
					base.EachGlobal(func(i int32) { exposed[u.Source.Globals[i]] = true })
				}
			}
		}
	}
	return exposed
}

// tableColumn returns a cell that holds the functions that a load from a
// constant table can yield.
func (u *unit) tableColumn(p place.Place) summary.Cell {
	cell := u.cellIn(p.Global, tableCell, p.Offset, p.Stride)
	if u.columns[p] {
		return cell
	}
	u.columns[p] = true
	for _, e := range u.entries[p.Global] {
		if e.Target.IsCode() && p.Covers(e.Offset) {
			u.flows.add(source{function: e.Target}, cell)
		}
	}
	return cell
}
