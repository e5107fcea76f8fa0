package analysis

import (
	"path/filepath"
	"slices"

	"fgo/internal/crashlog"
	"fgo/internal/sorted"
	"fgo/internal/summary"
)

// callbacks works out what calls to outside code may run.
type callbacks struct {
	*pointers
	wide *wideGraph

	known      map[string]behaviour
	hubs       map[role]callee     // for the roles whose calls all share one
	registered map[string]callback // by outside function, for calls that do not show their argument
	traced     []bool              // by function: an indirect call reads a cell that holds it
	untraced   map[*unit][]FuncID  // the other functions whose address a unit takes, and the imported ones
	imported   []FuncID            // the functions that foreign libraries name
	bufferHook []FuncID            // the overrides of stream buffers
	openInit   []FuncID            // the constructors of libraries that are opened with dlopen
}

// A callback is what one call to outside code may run.
type callback struct {
	narrow []FuncID
	wide   callee
}

// exported returns the functions that dlsym can find and that keep accepts.
func (l *linker) exported(keep func(*module, string) bool) (funcs []FuncID) {
	for _, m := range l.modules {
		for name, ids := range m.globals {
			if m.dynamic[name] && name != "main" && keep(m, name) {
				funcs = append(funcs, ids...)
			}
		}
	}
	return sorted.Set(funcs)
}

// foreignUses reports whether a foreign library has a name among its dynamic symbols.
func (l *linker) foreignUses(name string) bool {
	return slices.ContainsFunc(l.objects, func(o *object) bool { _, ok := o.dynamic[name]; return ok && o.isForeign() })
}

// lookedUp returns the functions that the program is likely to get from dlsym,
// and all that it can get. The likely ones are those of its plug-ins, and those of
// the executable that nothing calls.
func (l *linker) lookedUp() (likely, possible []FuncID) {
	called := map[string]bool{}
	l.eachCall(func(_ definition, c *summary.Call) { called[c.Callee.Name] = true })
	uses := func(name string) bool { return called[name] || l.foreignUses(name) }
	if !uses("dlsym") && !uses("dlvsym") {
		return nil, nil
	}
	return l.exported(func(m *module, name string) bool { return m.opened || m.index == 0 && !called[name] }),
		l.exported(func(*module, string) bool { return true })
}

func newCallbacks(t *pointers, w *wideGraph, lookedUp []FuncID) *callbacks {
	c := &callbacks{
		pointers: t, wide: w, known: map[string]behaviour{}, registered: map[string]callback{},
		traced: make([]bool, len(t.defs)), untraced: map[*unit][]FuncID{},
	}
	for _, cell := range t.contents {
		for _, f := range cell.funcs {
			c.traced[f] = true
		}
	}
	t.eachTaken(func(u *unit, s summary.Symbol) {
		c.untraced[u] = append(c.untraced[u], t.filter(t.resolve(u, s), func(f FuncID, _ definition) bool { return !c.traced[f] })...)
	})
	c.imported = c.namedBy((*object).isForeign)
	for _, u := range t.units {
		c.untraced[u] = union(c.imported, sorted.Set(c.untraced[u]))
		if u.module.opened {
			c.openInit = union(c.openInit, t.resolveAll(u, slices.Concat(u.Ctors, u.Dtors)))
		}
	}
	c.bufferHook = t.filter(t.taken, func(_ FuncID, d definition) bool { return cxxBufferHook(d.Symbol.Name) })
	cxx, unknown := c.cxxHub(), c.foreignHub(lookedUp)
	c.hubs = map[role]callee{
		foreign: unknown, cxxLibrary: cxx, cxxStream: cxx, linkedIn: w.newHub(repeats|throws, unknown),
		leaf: noCallee, findsSymbol: noCallee, exits: w.exit, jumps: w.jump, forksProcess: w.newHub(forks),
		loadsLibrary: w.newHub(repeats, callees(c.openInit)...), endsThread: w.newHub(throws, w.exit, w.jump),
	}
	c.hubs[cancelsThread] = w.newHub(concurrent, w.exit, w.jump)
	for f, d := range t.defs {
		if !d.Symbol.Local && d.Symbol.Name != "main" {
			w.add(c.hubs[linkedIn], callee(f))
		}
	}
	return c
}

// namedBy returns the exported functions that an uninstrumented library of some kind refers to.
func (c *callbacks) namedBy(kind func(*object) bool) []FuncID {
	libraries := slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return o.summary != nil || !kind(o) })
	return c.exported(func(_ *module, name string) bool {
		return slices.ContainsFunc(libraries, func(o *object) bool { _, ok := o.dynamic[name]; return ok })
	})
}

func (c *callbacks) cxxHub() callee {
	isRuntime := func(o *object) bool { return cxxRuntime(filepath.Base(o.path)) }
	static := !slices.ContainsFunc(c.objects, isRuntime)
	hooks := c.filter(c.taken, func(_ FuncID, d definition) bool {
		return crashlog.IsMangled(d.Symbol.Name) && cxxOtherHook(d.Symbol.Name)
	})
	hooks = slices.Concat(hooks, c.bufferHook, c.namedBy(isRuntime))
	for f, d := range c.defs {
		if name := d.Symbol.Name; crashlog.IsMangled(name) && (cxxAllocator(name) || static && !d.Symbol.Local && cxxSymbol(name)) {
			hooks = append(hooks, FuncID(f))
		}
	}
	return c.wide.newHub(repeats|throws, callees(hooks)...)
}

func (c *callbacks) foreignHub(lookedUp []FuncID) callee {
	kind := repeats | throws
	if slices.ContainsFunc([]string{"pthread_create", "thrd_create", "signal", "sigaction"}, c.foreignUses) {
		kind |= concurrent
	}
	members := callees(slices.Concat(c.taken, c.imported, lookedUp))
	return c.wide.newHub(kind, append(members, c.wide.exit, c.wide.jump)...)
}

func (c *callbacks) behaviour(name string) behaviour {
	b, ok := c.known[name]
	if !ok {
		b = c.behaviourOf(name)
		c.known[name] = b
	}
	return b
}

// call returns what a call from d to the outside function name may run. passes
// lists the functions among its arguments.
func (c *callbacks) call(d definition, name string, passes []summary.Symbol) callback {
	b, handed := c.behaviour(name), c.resolveAll(d.unit, passes)
	switch b.role {
	case callsBack, callsLater, callsAtExit:
		// The callback may be outside too, such as std::string's destructor.
		// std::call_once hides its own behind __once_proxy.
		if len(handed) == 0 && len(passes) == 1 && len(b.callbacks) == 1 && passes[0].Name != "__once_proxy" {
			inner := c.call(d, passes[0].Name, nil).wide
			if inner == noCallee {
				return callback{nil, noCallee}
			}
			return callback{nil, c.hubFor(b.role, inner)}
		}
		return c.register(name, b, handed)
	case callsAndExits:
		return c.register(name, b, nil)
	case foreign, linkedIn:
		return callback{union(c.untraced[d.unit], handed), c.hubs[b.role]}
	case cxxLibrary:
		c.wide.add(c.hubs[b.role], callees(handed)...)
		return callback{handed, c.hubs[b.role]}
	case cxxStream:
		c.wide.add(c.hubs[b.role], callees(handed)...)
		return callback{union(c.bufferHook, handed), c.hubs[b.role]}
	case loadsLibrary:
		return callback{c.openInit, c.hubs[b.role]}
	}
	if len(handed) > 0 {
		return c.register(name, behaviour{role: callsLater}, handed)
	}
	return callback{nil, c.hubs[b.role]}
}

// register handles a function that takes a callback.
func (c *callbacks) register(name string, b behaviour, handed []FuncID) callback {
	// If it takes several callbacks, the ones in sight may not be all.
	if len(handed) > 0 && len(b.callbacks) <= 1 {
		return callback{handed, c.hubFor(b.role, callees(handed)...)}
	}
	r, ok := c.registered[name]
	if !ok {
		fits := func(match func(call, function summary.Signature) bool) []FuncID {
			return c.filter(c.taken, func(_ FuncID, d definition) bool {
				return slices.ContainsFunc(b.callbacks, func(sig summary.Signature) bool { return match(sig, d.Sig) })
			})
		}
		same := fits(func(call, function summary.Signature) bool { return call == function })
		possible := fits(tolerates)
		if cxxThread(name) {
			r.narrow = c.filter(same, func(_ FuncID, d definition) bool { return cxxThreadBody(d.Symbol.Name) })
			possible = r.narrow
		} else {
			r.narrow = c.filter(same, func(f FuncID, _ definition) bool { return !c.traced[f] })
		}
		r.wide = c.hubFor(b.role, callees(possible)...)
		c.registered[name] = r
	}
	if len(handed) > 0 && r.wide != noCallee {
		c.wide.add(r.wide, callees(handed)...)
	}
	return callback{union(r.narrow, handed), r.wide}
}

func (c *callbacks) hubFor(r role, members ...callee) callee {
	switch r {
	case callsAtExit:
		c.wide.add(c.wide.exit, members...)
		return noCallee
	case callsAndExits:
		members = append(members, c.wide.exit)
	case callsLater:
		return c.wide.newHub(repeats|concurrent, members...)
	}
	return c.wide.newHub(repeats, members...)
}

// behindPointers returns a hub for what the outside functions may run that an
// indirect call can reach.
func (c *callbacks) behindPointers(usesDlsym bool) callee {
	var members []callee
	if usesDlsym {
		members = append(members, c.hubs[foreign])
	}
	c.eachTaken(func(u *unit, s summary.Symbol) {
		if !s.Local && len(c.resolve(u, s)) == 0 {
			if target := c.call(definition{unit: u}, s.Name, nil).wide; target != noCallee {
				members = append(members, target)
			}
		}
	})
	return c.wide.newHub(0, sorted.Set(members)...)
}
