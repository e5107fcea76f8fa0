package passes

import (
	"slices"

	"github.com/llir/llvm/ir/enum"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/model"
	"fgo/passes/internal/symbol"
)

// listSymbols lists the functions, the aliases, the constructors and
// destructors, and the functions whose address is taken.
func listSymbols(u *unit) {
	for _, f := range u.funcs {
		*f.summary = u.describe(f.Func)
	}
	addAlias := func(name model.Global, target value.Value, isIFunc bool) {
		if g := model.AsFunction(target); g != nil {
			u.summary.Aliases = append(u.summary.Aliases, summary.Alias{Name: symbolOf(name), Target: symbolOf(g), IFunc: isIFunc})
		}
	}
	for _, alias := range u.Aliases {
		addAlias(alias, alias.Aliasee, false)
	}
	for _, ifunc := range u.IFuncs {
		addAlias(ifunc, ifunc.Resolver, true)
	}
	var ctors, dtors, taken symbolSet
	for _, v := range u.Variables {
		set := &taken
		switch {
		case v.GlobalName == "llvm.global_ctors", symbol.HasPrefix(v.Section, ".init_array", ".preinit_array", ".ctors"):
			set = &ctors
		case v.GlobalName == "llvm.global_dtors", symbol.HasPrefix(v.Section, ".fini_array", ".dtors"):
			set = &dtors
		}
		for target := range v.Addresses {
			set.add(target)
		}
	}
	u.summary.Ctors, u.summary.Dtors, u.summary.Taken = ctors.list, dtors.list, taken.list
}

func (u *unit) describe(f *model.Func) summary.Func {
	out := summary.Func{
		Symbol: symbolOf(f.Func), Weak: model.IsWeak(f.Func), Scope: u.debug.Scope(f.Map.Subprogram, f.GlobalName),
		Sig: signatureOf(f.Sig), SourceType: f.Map.TypeHash, NoProbes: f.Has(enum.FuncAttrNaked),
	}
	if f.Comdat != nil {
		out.Comdat = f.Comdat.Name
	}
	var taken symbolSet
	for _, b := range f.Blocks {
		for _, in := range b.Insts {
			eachPassedValue(in, taken.add)
		}
		eachPassedValue(b.Term, taken.add)
	}
	out.Taken = slices.Clip(taken.list)
	return out
}

func symbolOf(g model.Global) summary.Symbol {
	return summary.Symbol{Name: model.Name(g), Local: model.IsLocal(g)}
}

func signatureOf(t *types.FuncType) summary.Signature {
	sig := append(make([]byte, 0, len(t.Params)+2), typeLetter(t.RetType))
	for _, param := range t.Params {
		sig = append(sig, typeLetter(param))
	}
	if t.Variadic {
		sig = append(sig, '.')
	}
	return summary.Signature(sig)
}

var intLetters = map[uint64]byte{1: 'b', 8: 'c', 16: 's', 32: 'i', 64: 'l'}

func typeLetter(t types.Type) byte {
	switch t := t.(type) {
	case *types.VoidType:
		return 'v'
	case *types.PointerType:
		return 'p'
	case *types.IntType:
		if letter, ok := intLetters[t.BitSize]; ok {
			return letter
		}
	case *types.FloatType:
		if t.Kind == types.FloatKindFloat {
			return 'f'
		}
		return 'd'
	}
	return 'x'
}

// symbolSet collects functions without repeats, in the order of first mention.
type symbolSet struct {
	list []summary.Symbol
	seen map[model.Global]bool
}

// add ignores a value that is not a function of the program or of a library.
func (s *symbolSet) add(v value.Value) {
	g := asProgramCode(v)
	if g == nil || s.seen[g] {
		return
	}
	if s.seen == nil {
		s.seen = map[model.Global]bool{}
	}
	s.seen[g], s.list = true, append(s.list, symbolOf(g))
}
