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
	for _, g := range u.Source.Globals {
		if g.Kind == scan.Alias && g.IsCode() && g.Init.Kind == scan.GlobalValue {
			u.linkAlias(g, u.Source.Globals[g.Init.Index])
		}
		if !isProgramData(g) {
			continue
		}
		u.entries[g] = u.Finder.Entries(g)
		for _, e := range u.entries[g] {
			if e.Target.IsCode() && isProgramCode(e.Target) {
				u.initialise(g, e)
			} else if e.Exact {
				u.noteExposed(u.flows, e.Target)
			}
		}
	}
}

func (u *unit) initialise(g *scan.Global, e place.Entry) {
	from := source{function: e.Target}
	u.noteTaken(u.flows, e.Target)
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

// noteExposed records that a variable may be written through a pointer.
func (u *unit) noteExposed(flows *flowSet, g *scan.Global) {
	if g.Kind == scan.Variable && !g.Constant && place.HoldsOnlyPointers(g) {
		flows.add(unknownSource, u.cellIn(g, variableCell, 0, 0))
	}
}

// tableColumn returns a cell that holds the functions that a load from a
// constant table can yield.
func (u *unit) tableColumn(p place.Place) summary.Cell {
	cell := u.cellIn(p.Global, tableCell, p.Offset, p.Stride)
	for _, e := range u.entries[p.Global] {
		if e.Target.IsCode() && p.Covers(e.Offset) {
			u.flows.add(source{function: e.Target}, cell)
		}
	}
	return cell
}
