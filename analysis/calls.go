package analysis

import (
	"slices"
	"strings"

	"fgo/internal/sorted"
	"fgo/internal/summary"
)

// A connector gives every call its narrow and its wide edges.
type connector struct {
	*callbacks
	control *control

	lookedUp []FuncID // what dlsym can return
	outside  callee   // what an indirect call may run by way of outside code
	bySig    map[summary.Signature]callee
	byCall   map[indirectCall]callee
	byList   map[listKey]callee
	joined   map[[2]listKey][]FuncID
}

// connect adds the calls, the entries and the wide graph to the program.
func (l *linker) connect() {
	p := l.p
	w := &wideGraph{funcs: len(p.Funcs), firstSite: make([]int32, len(p.Blocks)+1), flags: make([]summary.BlockFlags, len(p.Blocks))}
	w.startup, w.entry, w.exit = w.newHub(repeats), w.newHub(0), w.newHub(repeats|terminal)
	w.jump, w.hidden = w.newHub(terminal), w.newHub(repeats|concurrent)
	likely, possible := l.lookedUp()
	c := &connector{
		callbacks: newCallbacks(newPointers(l, likely), w, possible), control: l.inferControl(), lookedUp: possible,
		bySig: map[summary.Signature]callee{}, byCall: map[indirectCall]callee{},
		byList: map[listKey]callee{}, joined: map[[2]listKey][]FuncID{},
	}
	c.outside = c.behindPointers(len(possible) > 0)
	for b := range p.Blocks {
		if p.Blocks[b].Func != NoFunc {
			c.connectBlock(BlockID(b))
		}
		w.firstSite[b+1] = int32(len(w.sites))
	}
	if n := float64(p.Calls.Indirect); n > 0 {
		p.Calls.MeanCallees /= n
		p.Calls.MeanBySignature /= n
	}
	c.addEntries()
	w.finish(p)
	p.wide = w
}

func (c *connector) connectBlock(id BlockID) {
	b, facts := &c.p.Blocks[id], c.facts(id)
	d := c.defs[b.Func]
	c.wide.flags[id] = facts.Flags
	if !c.control.feasible[id] {
		c.wide.flags[id] &= summary.LandingPad
		return
	}
	var direct []FuncID
	for i := range facts.Calls {
		call := &facts.Calls[i]
		s := site{}
		s.returns, _ = c.control.callReturns(d.unit, call)
		var indirect []FuncID
		if funcs := c.resolve(d.unit, call.Callee); len(funcs) > 0 {
			direct, s.target = append(direct, funcs...), c.nodeFor(funcs)
		} else if call.Callee.Name == "" {
			indirect, s.target = c.indirectCall(call)
		} else {
			back := c.call(d, call.Callee.Name, call.Passes)
			indirect, s.target = back.narrow, back.wide
			// The optimiser marks every call in a C function so, yet an exception from
			// a callback does pass through it. Only the C++ library is taken at its word.
			s.quiet = call.NoUnwind && s.target == c.hubs[cxxLibrary]
		}
		b.Indirect = c.join(b.Indirect, indirect)
		c.wide.sites = append(c.wide.sites, s)
		if !s.returns {
			b.Succs = slices.DeleteFunc(b.Succs, func(s BlockID) bool { return !c.p.Blocks[s].LandingPad })
			break
		}
	}
	b.Direct = sorted.Set(direct)
}

// join is union, remembered so that blocks with the same calls share one list.
func (c *connector) join(a, b []FuncID) []FuncID {
	if len(a) == 0 || len(b) == 0 {
		return union(a, b)
	}
	key := [2]listKey{keyOf(a), keyOf(b)}
	if c.joined[key] == nil {
		c.joined[key] = union(a, b)
	}
	return c.joined[key]
}

// nodeFor returns a callee that stands for a shared list of functions.
func (c *connector) nodeFor(funcs []FuncID) callee {
	if len(funcs) == 1 {
		return callee(funcs[0])
	}
	node, ok := c.byList[keyOf(funcs)]
	if !ok {
		node = c.wide.newHub(0, callees(funcs)...)
		c.byList[keyOf(funcs)] = node
	}
	return node
}

// indirectCall returns a call's narrow callees and its wide target: whatever its
// cell holds, and any address-taken function that its signature tolerates.
func (c *connector) indirectCall(call *summary.Call) ([]FuncID, callee) {
	key := indirect(call)
	r := c.narrowCallees(key)
	stats := &c.p.Calls
	stats.Indirect++
	stats.MeanCallees += float64(len(r.funcs))
	stats.MeanBySignature += float64(len(c.pointers.bySig[fixedPart(call.Sig)]))
	if len(r.funcs) == 0 {
		stats.Unresolved++
	} else if r.byType {
		stats.ByType++
	}
	target, ok := c.byCall[key]
	if !ok {
		target = c.wide.newHub(0, c.tolerated(call.Sig), c.nodeFor(c.contents[call.Via].funcs))
		c.byCall[key] = target
	}
	return r.funcs, target
}

func (c *connector) tolerated(sig summary.Signature) callee {
	node, ok := c.bySig[sig]
	if !ok {
		funcs := c.filter(union(c.taken, c.lookedUp), func(_ FuncID, d definition) bool {
			// Code casts plain functions, but not the members and thunks in vtables.
			if name := d.Symbol.Name; strings.HasPrefix(name, "_ZN") || strings.HasPrefix(name, "_ZT") {
				return fixedPart(sig) == fixedPart(d.Sig)
			}
			return tolerates(sig, d.Sig)
		})
		node = c.wide.newHub(0, append(callees(funcs), c.outside)...)
		c.bySig[sig] = node
	}
	return node
}

// addEntries finds the functions that the system calls.
func (c *connector) addEntries() {
	w := c.wide
	global := func(name string) []FuncID {
		for _, m := range c.modules {
			if funcs := m.globals[name]; funcs != nil && (m.index == 0 || m.dynamic[name] && !m.opened) {
				return funcs
			}
		}
		return nil
	}
	var starts, ends []FuncID
	main := global("main")
	if main == nil {
		main, starts = global("LLVMFuzzerTestOneInput"), slices.Clone(global("LLVMFuzzerInitialize"))
	}
	main = slices.Concat(main, global("__wrap_main"))
	w.add(w.entry, callees(main)...)
	if len(main) == 0 { // main is outside code, which may call anything
		w.add(w.entry, c.hubs[linkedIn])
		main = c.uncalledGlobals()
	}
	for _, u := range c.units {
		first := slices.Clone(u.Ctors)
		for _, a := range u.Aliases {
			if a.IFunc {
				first = append(first, a.Target)
			}
		}
		// Outside code may open a library too, so its constructors count as well.
		starts = append(starts, c.resolveAll(u, first)...)
		ends = append(ends, c.resolveAll(u, u.Dtors)...)
	}
	w.add(w.startup, callees(starts)...)
	w.add(w.exit, callees(ends)...)
	for f, d := range c.defs {
		if !d.Symbol.Local && hiddenCallee(d.Symbol.Name) {
			w.add(w.hidden, callee(f))
		}
	}
	c.p.Entries = slices.Concat(main, slices.DeleteFunc(union(sorted.Set(starts), sorted.Set(ends)), func(f FuncID) bool {
		return slices.Contains(main, f)
	}))
}

func (c *connector) uncalledGlobals() (funcs []FuncID) {
	called := make([]bool, len(c.defs))
	for i := range c.p.Blocks {
		for _, f := range c.p.Blocks[i].Direct {
			called[f] = called[f] || f != c.p.Blocks[i].Func
		}
	}
	for f, d := range c.defs {
		if !d.Symbol.Local && !called[f] {
			funcs = append(funcs, FuncID(f))
		}
	}
	return funcs
}
