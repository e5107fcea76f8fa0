package project

import (
	"slices"
	"strings"

	"fgo/passes/internal/memloc"
	"fgo/passes/internal/normalise"
	"fgo/passes/internal/scan"
	"fgo/passes/internal/symbol"
)

// globalInfo says how a global of clang's module is projected.
type globalInfo struct {
	used   bool       // the projection names it
	calls  callDetail // of a function
	noCode bool       // a call to it becomes no machine code
	// holdsCode is set for a variable in which a function's address may be found:
	// it has one in its initialiser, or consists of pointers.
	holdsCode bool
	entries   []memloc.Entry // the addresses in a variable's initialiser
}

// callDetail is how much of a call is projected.
type callDetail uint8

const (
	noCall       callDetail = iota // nothing, unless it is an invoke
	calleeOnly                     // no arguments
	codeArgs                       // the arguments up to the last one that may be a function's address
	allArguments                   // as a Request asks
)

func (p *projector) classifyGlobals(requests []Request) {
	p.globals = make([]globalInfo, len(p.src.Globals))
	for i, g := range p.src.Globals {
		info := &p.globals[i]
		if g.IsCode() {
			info.calls = detailFor(g, requests)
			info.noCode = symbol.IsAnnotation(g.Name) || g.Name == normalise.CoverageCallback
		} else if g.Kind == scan.Variable {
			info.entries = p.entriesOf(g)
			info.holdsCode = memloc.HoldsOnlyPointers(g) ||
				slices.ContainsFunc(info.entries, func(e memloc.Entry) bool { return p.src.Globals[e.Target].IsCode() })
		}
	}
}

func detailFor(g *scan.Global, requests []Request) callDetail {
	switch {
	case slices.ContainsFunc(requests, func(r Request) bool { return r.Callees != nil && r.Callees(g.Name) }):
		return allArguments
	case symbol.IsProgramCode(g.Name, isEmitted(g)):
		return codeArgs
	case symbol.IsSanitizerReport(g.Name), symbol.IsTypeID(g.Name):
		return calleeOnly
	}
	return noCall
}

// detailOf returns how much of a call or an invoke is projected.
func (p *projector) detailOf(call *scan.Inst) callDetail {
	switch callee := call.Args[0]; {
	case callee.Kind == scan.AsmValue:
		return noCall
	case p.isFunction(callee):
		return p.globals[callee.Index].calls
	}
	return codeArgs
}

// isFunction reports whether v is the plain address of a function, an ifunc or an alias of one.
func (p *projector) isFunction(v scan.Value) bool {
	return v.Kind == scan.GlobalValue && p.src.Globals[v.Index].IsCode()
}

// entriesOf lists the addresses in a variable's initialiser. Of the lists that
// LLVM and the profilers keep, only the constructors and destructors count.
func (p *projector) entriesOf(g *scan.Global) (entries []memloc.Entry) {
	switch {
	case g.Init.Type == nil:
		return nil
	case (g.Name == "llvm.global_ctors" || g.Name == "llvm.global_dtors") && g.Init.Kind == scan.Aggregate:
		for _, elem := range g.Init.Elems { // a priority, the function and a COMDAT key
			if elem.Kind == scan.Aggregate && len(elem.Elems) > 1 && p.isFunction(elem.Elems[1]) {
				entries = append(entries, memloc.Entry{Target: elem.Elems[1].Index})
			}
		}
		return entries
	case symbol.HasPrefix(g.Name, "llvm.", "__profd_"), symbol.HasPrefix(g.Section, "llvm.metadata", "__sancov_", "asan_globals"):
		return nil
	}
	return p.finder.Entries(g)
}

// declarations prints all but the function definitions, once those have shown what they use.
func (p *projector) declarations() string {
	p.useInitialisersAndAliases()
	p.out.Globals = make([]Global, len(p.globals))
	var w printer
	for i, g := range p.src.Globals {
		if !p.globals[i].used {
			continue
		}
		p.out.Globals[i].Name = g.Name
		switch {
		case g.Kind == scan.Variable:
			p.variable(&w, int32(i))
		case g.Kind != scan.Function:
			p.alias(&w, int32(i))
		case !isEmitted(g):
			w.put("declare ")
			w.header(int32(i), g)
			w.put("\n")
		case !normalise.HasCoverageComdat(g.Func):
			p.out.Globals[i].Comdat = strings.TrimPrefix(g.Func.Comdat, "\x01")
		}
	}
	for i := range p.out.Locations {
		w.number("@"+LocationPrefix, i)
		w.put("=external global i8*\n")
	}
	for i, text := range p.strings {
		w.number("@"+stringPrefix, i)
		w.number("=constant [", len(text))
		w.put(` x i8] c"`, scan.Escape(text), "\"\n")
	}
	w.put("declare void @", Escape, "(i8*)\n")
	return w.String()
}

// useInitialisersAndAliases drops the addresses of plain data from the
// initialisers. It marks as used the variables that still hold an address, the
// aliases that matter, and the globals that either refer to.
func (p *projector) useInitialisersAndAliases() {
	for i, g := range p.src.Globals {
		info := &p.globals[i]
		info.entries = slices.DeleteFunc(info.entries, func(e memloc.Entry) bool {
			return !p.src.Globals[e.Target].IsCode() && !p.globals[e.Target].holdsCode
		})
		for _, e := range info.entries {
			info.used, p.globals[e.Target].used = true, true
		}
		// ASan gives variables local aliases, which are of no interest.
		if (g.Kind == scan.Alias || g.Kind == scan.IFunc) && (g.IsCode() || !g.Local() || p.isFunction(g.Init)) {
			info.used = true
			if target, ok := p.aliasee(g); ok {
				p.globals[target].used = true
			}
		}
	}
}

// aliasee returns the function that an alias or an ifunc names, or the variable that it points into.
func (p *projector) aliasee(g *scan.Global) (target int32, ok bool) {
	g.Init.EachGlobal(func(i int32) {
		if p.isFunction(g.Init) || p.src.Globals[i].Kind == scan.Variable {
			target, ok = i, true
		}
	})
	return target, ok
}

func (p *projector) alias(w *printer, index int32) {
	g := p.src.Globals[index]
	w.global(index)
	if w.put("=", g.Linkage); g.Kind == scan.IFunc {
		w.put(" ifunc ")
	} else {
		w.put(" alias ")
	}
	if g.IsCode() {
		w.functionType(g.Type)
	} else {
		w.put("i8")
	}
	w.put(",i8* ")
	if target, ok := p.aliasee(g); ok {
		w.global(target)
	} else {
		w.put("poison")
	}
	w.put("\n")
}

func (p *projector) variable(w *printer, index int32) {
	g, entries, out := p.src.Globals[index], p.globals[index].entries, &p.out.Globals[index]
	out.OnlyPointers = memloc.HoldsOnlyPointers(g)
	w.global(index)
	if w.put("="); g.Local() {
		w.put("internal ")
	}
	if g.Constant {
		w.number("constant [", len(entries))
	} else {
		w.number("global [", len(entries))
	}
	w.put(" x i8*] [")
	for i, e := range entries {
		w.separate(i)
		w.put("i8* ")
		w.global(e.Target)
		out.Slots = append(out.Slots, e.Slot)
	}
	if w.put("]"); g.Section != "" {
		w.put(`,section "`, scan.Escape(g.Section), `"`)
	}
	w.put("\n")
}
