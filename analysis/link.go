package analysis

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fgo/internal/sorted"
	"fgo/internal/summary"
)

// A linker joins the summaries of a program's objects into one Program.
type linker struct {
	p       *Program
	objects []*object
	modules []*module
	units   []*unit
	defs    []definition // by FuncID
	sources sources
}

// A module is an instrumented object.
type module struct {
	*object
	index   int32
	globals map[string][]FuncID // what a call to each name may run
}

type unit struct {
	summary.LinkedUnit
	module *module
	own    map[string][]FuncID // its functions and local aliases
	// files and scopes map the unit's indices to the program's, or to -1 until used.
	files, scopes []int32
}

type definition struct {
	*summary.Func
	unit *unit
}

func link(objects []*object) (*Program, error) {
	l := &linker{p: &Program{}, objects: objects}
	l.sources = sources{p: l.p, files: map[string]int32{}, scopes: map[Scope]int32{}}
	hash, slots := sha256.New(), 0
	for _, o := range objects {
		if o.summary == nil {
			l.p.Outside = append(l.p.Outside, o.path)
			continue
		}
		l.modules = append(l.modules, &module{o, int32(len(l.modules)), map[string][]FuncID{}})
		l.p.Modules = append(l.p.Modules, Module{Path: o.path, Base: BlockID(slots), Size: o.summary.Size, Opened: o.opened})
		hash.Write(o.summary.Hash[:])
		if slots += o.summary.Size; slots > summary.MaxSlots {
			return nil, fmt.Errorf("it has more than %d blocks; build only a part of it with fgo-cc", summary.MaxSlots)
		}
	}
	l.p.BuildID = hex.EncodeToString(hash.Sum(nil)[:16])
	l.p.Blocks = make([]Block, slots)
	for i := range l.p.Blocks {
		l.p.Blocks[i].Func = NoFunc // a whole Block would pass the collector's write barrier
	}
	for _, m := range l.modules {
		l.addModule(m)
	}
	if len(l.p.Funcs) == 0 {
		return nil, errors.New("fgo-cc linked it but compiled none of its code; rebuild it from clean with CC=fgo-cc CXX=fgo-c++")
	}
	for _, ifuncs := range []bool{false, true} { // a resolver may pick an alias
		for _, u := range l.units {
			l.addAliases(u, ifuncs)
		}
	}
	l.connect()
	l.listTakers()
	return l.p, nil
}

// winners picks the definition that the linker took for each global name: the
// strong one, or else the first.
func winners(m *summary.Module) map[string]*summary.Func {
	won, slots := map[string]*summary.Func{}, map[string]int{}
	for _, u := range m.Units {
		for i := range u.Funcs {
			f, name := &u.Funcs[i], u.Funcs[i].Symbol.Name
			if f.Symbol.Local {
				continue
			}
			if old := won[name]; old == nil || old.Weak && (!f.Weak || u.Slots[i] < slots[name]) {
				won[name], slots[name] = f, u.Slots[i]
			}
		}
	}
	return won
}

func (l *linker) addModule(m *module) {
	won := winners(m.summary)
	for _, linked := range m.summary.Units {
		u := &unit{LinkedUnit: linked, module: m, own: map[string][]FuncID{},
			files: slices.Repeat([]int32{-1}, len(linked.Files)), scopes: slices.Repeat([]int32{-1}, len(linked.Scopes))}
		l.units = append(l.units, u)
		l.p.Units = append(l.p.Units, mainFile(u.Unit))
		for i := range u.Funcs {
			f := &u.Funcs[i]
			// Two strong definitions are both real: a link in parts hid one of them.
			lost := !f.Symbol.Local && won[f.Symbol.Name] != f && (f.Weak || f.Comdat != "")
			if lost && !slices.ContainsFunc(u.Aliases, func(a summary.Alias) bool { return a.Target == f.Symbol }) {
				continue
			}
			id := l.addFunc(u, f, l.p.Modules[m.index].Base+BlockID(u.Slots[i]))
			u.own[f.Symbol.Name] = []FuncID{id}
			if !f.Symbol.Local && !lost {
				m.globals[f.Symbol.Name] = append(m.globals[f.Symbol.Name], id)
			}
		}
	}
}

func (l *linker) addFunc(u *unit, f *summary.Func, entry BlockID) FuncID {
	id := FuncID(len(l.p.Funcs))
	l.defs = append(l.defs, definition{f, u})
	l.p.Funcs = append(l.p.Funcs, Func{
		Name: demangled(f.Symbol.Name), Symbol: f.Symbol.Name, Module: u.module.index,
		Scope: l.sources.funcScope(u, f), Entry: entry, Size: int32(len(f.Blocks)),
		Exported: !f.Symbol.Local && f.Comdat == "", Signature: string(f.Sig),
	})
	l.p.state.tests, l.p.state.stores = append(l.p.state.tests, f.Tests), append(l.p.state.stores, f.Stores)
	blocks := func(indices []uint32) []BlockID {
		return convert(indices, func(i uint32) BlockID { return entry + BlockID(i) })
	}
	for i, b := range f.Blocks {
		l.p.Blocks[entry+BlockID(i)] = Block{
			Func:       id,
			Succs:      blocks(b.Succs),
			LandingPad: b.Flags&summary.LandingPad != 0,
			Lines:      convert(b.Lines, func(line summary.Line) Line { return l.sources.line(u, line) }),
			Compares: convert(b.Compares, func(c summary.Compare) Compare {
				return Compare{c.Kind, c.Size, c.Predicate, c.Values, blocks(c.Targets), slices.Clone(c.Token)}
			}),
		}
	}
	return id
}

func convert[A, B any](list []A, f func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	result := make([]B, len(list))
	for i, a := range list {
		result[i] = f(a)
	}
	return result
}

func (l *linker) addAliases(u *unit, ifuncs bool) {
	for _, a := range u.Aliases {
		if a.IFunc != ifuncs {
			continue
		}
		funcs := l.aliasTarget(u, a)
		if a.IFunc {
			funcs = l.takenBelow(funcs)
		}
		if a.Name.Local {
			u.own[a.Name.Name] = funcs
			continue
		}
		// A strong function beats an alias, which must then be weak.
		old := u.module.globals[a.Name.Name]
		overridden := slices.ContainsFunc(old, func(f FuncID) bool { return l.defs[f].Symbol == a.Name && !l.defs[f].Weak })
		if len(funcs) > 0 && !overridden {
			u.module.globals[a.Name.Name] = union(old, funcs)
		}
	}
}

func (l *linker) aliasTarget(u *unit, a summary.Alias) []FuncID {
	for range u.Aliases { // an alias may name another
		if funcs := u.own[a.Target.Name]; funcs != nil {
			return funcs
		}
		i := slices.IndexFunc(u.Aliases, func(b summary.Alias) bool { return b.Name == a.Target })
		if i < 0 {
			break
		}
		a = u.Aliases[i]
	}
	return l.resolve(u, a.Target)
}

// takenBelow returns what an ifunc's resolver may return: the functions whose
// address it or a function that it calls takes, or else those in its unit's tables.
func (l *linker) takenBelow(resolvers []FuncID) (taken []FuncID) {
	queue := slices.Clone(resolvers)
	for i := 0; i < len(queue); i++ {
		d := l.defs[queue[i]]
		taken = union(taken, l.resolveAll(d.unit, d.Taken))
		for _, b := range d.Blocks {
			for _, c := range b.Calls {
				for _, f := range l.resolve(d.unit, c.Callee) {
					if !slices.Contains(queue, f) {
						queue = append(queue, f)
					}
				}
			}
		}
	}
	if len(taken) == 0 && len(resolvers) > 0 {
		u := l.defs[resolvers[0]].unit
		return l.resolveAll(u, u.Taken)
	}
	return taken
}

// resolve returns the functions that a name in unit u may stand for, or nothing
// if it is outside code. The result must not be changed.
func (l *linker) resolve(u *unit, s summary.Symbol) []FuncID {
	if s.Local || s.Name == "" {
		return u.own[s.Name]
	}
	m := u.module
	// These are the names that the linker's --wrap option gives.
	name, real := strings.CutPrefix(s.Name, "__real_")
	funcs := m.globals[name]
	if wrapper := m.globals["__wrap_"+name]; wrapper != nil && !real {
		funcs = union(funcs, wrapper)
	}
	if _, visible := m.dynamic[name]; !visible {
		return funcs
	}
	// The first module to export a name wins, unless -Bsymbolic bound it at home.
	for _, other := range l.modules {
		// What dlopen loads is out of sight of the modules before it and of its peers.
		inSight := !other.opened || m.opened && len(funcs) == 0
		if inSight && other.dynamic[name] {
			return union(funcs, other.globals[name])
		}
	}
	return funcs
}

func (l *linker) resolveAll(u *unit, symbols []summary.Symbol) (funcs []FuncID) {
	for _, s := range symbols {
		funcs = append(funcs, l.resolve(u, s)...)
	}
	return sorted.Set(funcs)
}

// union joins two sorted sets. It returns one of them if it can, so that lists
// stay shared.
func union(a, b []FuncID) []FuncID {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 || keyOf(a) == keyOf(b) {
		return a
	}
	switch both := sorted.Set(slices.Concat(a, b)); len(both) {
	case len(a):
		return a
	case len(b):
		return b
	default:
		return both
	}
}
