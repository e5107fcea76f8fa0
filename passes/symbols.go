package passes

import (
	"slices"
	"strings"

	"fgo/internal/summary"
	"fgo/passes/internal/scan"
)

func symbolOf(g *scan.Global) summary.Symbol { return summary.Symbol{Name: g.Name, Local: g.Local()} }

func signatureOf(t *scan.Type) summary.Signature {
	sig := append(make([]byte, 0, len(t.Fields)+2), typeLetter(t.Elem))
	for _, param := range t.Fields {
		sig = append(sig, typeLetter(param))
	}
	if t.Variadic {
		sig = append(sig, '.')
	}
	return summary.Signature(sig)
}

var typeLetters = map[string]byte{
	"void": 'v', "i1": 'b', "i8": 'c', "i16": 's', "i32": 'i', "i64": 'l', "float": 'f', "double": 'd',
}

func typeLetter(t *scan.Type) byte {
	if t.Kind == scan.PointerType {
		return 'p'
	}
	if letter, ok := typeLetters[t.Name]; ok && t.Kind != scan.StructType {
		return letter
	}
	return 'x'
}

// symbolSet collects functions without repeats, in the order of first mention.
type symbolSet struct {
	list []summary.Symbol
	seen map[*scan.Global]bool
}

func (s *symbolSet) add(g *scan.Global) {
	if !g.IsCode() || !isProgramCode(g) || s.seen[g] {
		return
	}
	if s.seen == nil {
		s.seen = map[*scan.Global]bool{}
	}
	s.seen[g], s.list = true, append(s.list, symbolOf(g))
}

func (u *unit) addMentions(set *symbolSet, v scan.Value) {
	v.EachGlobal(func(i int32) { set.add(u.Source.Globals[i]) })
}

// isProgramData reports whether g is a variable with an initialiser that the
// program can read, unlike the lists that LLVM and the profiler keep.
func isProgramData(g *scan.Global) bool {
	return g.Kind == scan.Variable && g.Init.Type != nil && !hasAnyPrefix(g.Name, "llvm.", "__profd_") &&
		!hasAnyPrefix(g.Section, "llvm.metadata", "__sancov_", "asan_globals")
}

// listSymbols lists the functions, the aliases, the constructors and
// destructors, and the functions whose address is taken.
func listSymbols(u *unit) {
	u.isCXX = slices.ContainsFunc(u.Source.Globals, func(g *scan.Global) bool { return strings.HasPrefix(g.Name, "_Z") })
	u.summary.Funcs = make([]summary.Func, len(u.Funcs))
	for i, f := range u.Funcs {
		u.summary.Funcs[i] = u.describe(f.Global)
		u.funcs = append(u.funcs, &function{Func: f, label: "function " + f.Global.Name, index: i, summary: &u.summary.Funcs[i]})
	}
	var ctors, dtors, taken symbolSet
	for _, g := range u.Source.Globals {
		switch {
		case g.Kind == scan.Alias || g.Kind == scan.IFunc:
			if g.Init.Kind == scan.GlobalValue && u.Source.Globals[g.Init.Index].IsCode() {
				target := symbolOf(u.Source.Globals[g.Init.Index])
				u.summary.Aliases = append(u.summary.Aliases, summary.Alias{Name: symbolOf(g), Target: target, IFunc: g.Kind == scan.IFunc})
			}
		case g.Name == "llvm.global_ctors", hasAnyPrefix(g.Section, ".init_array", ".preinit_array", ".ctors"):
			u.addListed(&ctors, g)
		case g.Name == "llvm.global_dtors", hasAnyPrefix(g.Section, ".fini_array", ".dtors"):
			u.addListed(&dtors, g)
		case isProgramData(g):
			u.addMentions(&taken, g.Init)
		}
	}
	u.summary.Ctors, u.summary.Dtors, u.summary.Taken = ctors.list, dtors.list, taken.list
}

// addListed adds the functions in a list of constructors or destructors. An
// entry of LLVM's lists is a priority, the function and a COMDAT key.
func (u *unit) addListed(set *symbolSet, g *scan.Global) {
	if !strings.HasPrefix(g.Name, "llvm.") || g.Init.Kind != scan.Aggregate {
		u.addMentions(set, g.Init)
		return
	}
	for _, entry := range g.Init.Elems {
		if entry.Kind == scan.Aggregate && len(entry.Elems) > 1 {
			u.addMentions(set, entry.Elems[1])
		}
	}
}

func (u *unit) describe(g *scan.Global) summary.Func {
	f := summary.Func{
		Symbol: symbolOf(g), Weak: g.Replaceable(), Scope: u.debug.functionScope(g),
		Sig: signatureOf(g.Type), SourceType: u.sourceType(g), NoProbes: g.Attrs&scan.Naked != 0,
	}
	if g.Func.ComdatKind != "nodeduplicate" {
		f.Comdat = strings.TrimPrefix(g.Func.Comdat, "\x01")
	}
	var taken symbolSet
	for i := range g.Func.Insts {
		for _, v := range u.addressUses(&g.Func.Insts[i]) {
			u.addMentions(&taken, v)
		}
	}
	f.Taken = slices.Clip(taken.list)
	return f
}

// addressUses returns the operands through which in can pass an address on.
func (u *unit) addressUses(in *scan.Inst) []scan.Value {
	switch g := u.callee(in); {
	case in.Op == scan.ICmp || in.Op == scan.Load:
		return nil
	case g != nil:
		return in.Args[1:]
	}
	return in.Args
}
