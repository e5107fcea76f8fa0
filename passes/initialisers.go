package passes

import (
	"slices"
	"strings"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/model"
)

// listInitialiserFlows records the flows that need no code: of function
// addresses into the initialisers of variables, and through aliases.
func listInitialiserFlows(u *unit) {
	u.flows, u.columns = newFlowSet(&u.summary.Flows), map[memloc.Location]bool{}
	escaped := u.escapedVariables()
	for _, v := range u.Variables {
		if isLLVMList(v) {
			continue
		}
		if escaped[v.Global] && !v.Immutable && v.OnlyPointers {
			u.flows.add(unknownSource, u.cellIn(v.Global, variableCell, 0, 0))
		}
		// Every load from such a constant names it, and gets its cell from tableColumn.
		onlyTable := v.Immutable && model.IsLocal(v.Global) && !escaped[v.Global]
		for target, slot := range v.Addresses {
			if g := asProgramCode(target); g != nil {
				u.noteTaken(u.flows, g)
				if !onlyTable || !slot.Exact {
					u.initialise(v, slot, source{function: g})
				}
			}
		}
	}
	for _, alias := range u.Aliases {
		if target := model.AsFunction(alias.Aliasee); target != nil && model.AsFunction(alias) != nil {
			u.linkAlias(alias, target)
		}
	}
}

// isLLVMList reports whether v is a list such as llvm.global_ctors, which the program cannot read.
func isLLVMList(v *model.Variable) bool { return strings.HasPrefix(v.GlobalName, "llvm.") }

func (u *unit) initialise(v *model.Variable, slot memloc.Slot, from source) {
	if !slot.Exact {
		u.flows.add(from, summary.UnknownCell)
		return
	}
	u.flows.writeMember(from, slot.Location)
	// Clang gives an array that ends in zeros a literal struct type, so a raw
	// offset may be an element. A local constant is read as a table instead.
	if kind := slot.Location.Kind; (kind == memloc.Variable || kind == memloc.Raw) && (!v.Immutable || !model.IsLocal(v.Global)) {
		u.flows.add(from, u.cellIn(v.Global, variableCell, 0, 0))
	}
}

// linkAlias lets an alias's arguments flow to its target, and the target's result back.
func (u *unit) linkAlias(alias *ir.Alias, target model.Global) {
	link := func(from, to model.Global, kind cellKind, n int) {
		u.flows.add(source{cell: u.cellIn(from, kind, int64(n), 0)}, u.cellIn(to, kind, int64(n), 0))
	}
	link(alias, target, indirectArgsCell, 0)
	sig := model.Signature(alias)
	for n, t := range sig.Params {
		if types.IsPointer(t) {
			link(alias, target, paramCell, n)
		}
	}
	if types.IsPointer(sig.RetType) {
		link(target, alias, resultCell, 0)
	}
}

// noteTaken records that a function whose address is taken may be called with
// arguments that no flow shows.
func (u *unit) noteTaken(flows *flowSet, g model.Global) {
	if slices.ContainsFunc(model.Signature(g).Params, model.MayPointToCode) {
		flows.add(unknownSource, u.cellIn(g, indirectArgsCell, 0, 0))
	}
}

// escapedVariables returns the variables whose address the unit passes on, so
// that they may be read or written through a pointer.
func (u *unit) escapedVariables() map[value.Value]bool {
	escaped := map[value.Value]bool{}
	note := func(v value.Value) {
		if _, isVariable := v.(*ir.Global); isVariable {
			escaped[v] = true
		}
	}
	for _, v := range u.Variables {
		for target, slot := range v.Addresses {
			if slot.Exact {
				note(target)
			}
		}
	}
	for _, alias := range u.Aliases {
		if !model.IsLocal(alias) {
			note(alias.Aliasee)
		}
	}
	for _, f := range u.Funcs {
		for _, b := range f.Blocks {
			for _, in := range b.Insts {
				eachPassedValue(in, note)
			}
		}
	}
	return escaped
}

// tableColumn returns a cell that holds the functions that a load from a
// constant table can yield.
func (u *unit) tableColumn(loc model.Location) summary.Cell {
	cell := u.cellIn(loc.Variable.Global, tableCell, loc.Offset, loc.Stride)
	if u.columns[loc.Location] {
		return cell
	}
	u.columns[loc.Location] = true
	for target, slot := range loc.Variable.Addresses {
		if g := model.AsFunction(target); g != nil && loc.Covers(slot.Offset) {
			u.flows.add(source{function: g}, cell)
		}
	}
	return cell
}
