// Package model is the program as the passes see it: llir's parse of the
// projection, joined with the source map. Package project says what the
// projection holds.
package model

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/llir/llvm/asm"
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/value"

	"fgo/passes/internal/memloc"
	"fgo/passes/internal/project"
)

// Module is a translation unit. Its lists are in the order of clang's text.
type Module struct {
	Funcs     []*Func // the definitions
	Variables []*Variable
	Aliases   []*ir.Alias
	IFuncs    []*ir.IFunc

	locations map[value.Value]Location
}

// Variable is a global variable that bears on where function addresses go.
type Variable struct {
	*ir.Global
	OnlyPointers bool // it is a pointer or an array of them
	slots        []memloc.Slot
}

// Addresses iterates over the addresses in the variable's initialiser.
func (v *Variable) Addresses(yield func(target Global, slot memloc.Slot) bool) {
	for i, elem := range v.Init.(*constant.Array).Elems {
		if !yield(elem.(Global), v.slots[i]) {
			return
		}
	}
}

// Location is the memory that a load or a store accesses.
type Location struct {
	memloc.Location
	Variable *Variable // for the kinds Variable and Table
}

// Location returns what the address of a load or a store stands for, unless that is an alloca.
func (m *Module) Location(address value.Value) Location { return m.locations[address] }

// Parse has llir parse a projection.
func Parse(p *project.Module) (*Module, error) {
	parsed, err := parse(p.Text(len(p.Funcs)))
	if err != nil {
		return nil, blame(p, err)
	}
	m := &Module{Aliases: parsed.Aliases, IFuncs: parsed.IFuncs, locations: map[value.Value]Location{}}
	for _, alias := range m.Aliases {
		restoreName(p, &alias.GlobalIdent)
	}
	for _, ifunc := range m.IFuncs {
		restoreName(p, &ifunc.GlobalIdent)
	}
	for _, f := range parsed.Funcs {
		if n, ok := restoreName(p, &f.GlobalIdent); ok && len(f.Blocks) > 0 {
			if name := p.Globals[n].Comdat; name != "" {
				f.Comdat = &ir.ComdatDef{Name: name}
			}
			m.Funcs = append(m.Funcs, newFunc(f, p.Funcs[len(m.Funcs)]))
		}
	}
	variables := map[int]*Variable{}
	for _, g := range parsed.Globals { // the variables come before the locations
		if n, ok := numberIn(g.GlobalName, project.LocationPrefix); ok {
			loc := Location{Location: p.Locations[n]}
			if loc.InGlobal() {
				loc.Variable = variables[int(loc.Global)]
			}
			m.locations[g] = loc
		} else if n, ok := restoreName(p, &g.GlobalIdent); ok {
			variables[n] = &Variable{g, p.Globals[n].OnlyPointers, p.Globals[n].Slots}
			m.Variables = append(m.Variables, variables[n])
		}
	}
	return m, nil
}

// restoreName gives a global of the program its real name, and returns its
// index in p.Globals. It returns false for one that the projection made up.
func restoreName(p *project.Module, ident *ir.GlobalIdent) (int, bool) {
	n, ok := numberIn(ident.GlobalName, project.GlobalPrefix)
	if ok {
		ident.GlobalName = p.Globals[n].Name
	}
	return n, ok
}

func numberIn(name, prefix string) (int, bool) {
	digits, ok := strings.CutPrefix(name, prefix)
	if !ok {
		return 0, false
	}
	n, err := strconv.Atoi(digits)
	return n, err == nil
}

// parse calls llir, which panics on some kinds of ill-typed IR.
func parse(text string) (parsed *ir.Module, err error) {
	defer func() {
		if e := recover(); e != nil {
			err = fmt.Errorf("%v", e)
		}
	}()
	return asm.ParseString("projection", text)
}

// blame names the first function whose body llir rejects, which its errors do not.
func blame(p *project.Module, err error) error {
	n := sort.Search(len(p.Funcs), func(n int) bool {
		_, e := parse(p.Text(n))
		if e != nil {
			err = e
		}
		return e != nil
	})
	if err = fmt.Errorf("llir rejects its projection: %w", err); n == 0 {
		return err
	}
	return fmt.Errorf("function %s: %w", p.Globals[p.Funcs[n-1].Global].Name, err)
}
