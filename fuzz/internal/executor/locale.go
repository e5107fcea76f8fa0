package executor

import (
	"debug/elf"
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/launch"
)

// maySetLocale reports whether a program imports setlocale, which the runtime does
// only weakly, or calls a sanitizer's. Loading a locale for any other would give it
// another heap than a fresh process has, in which a wild access may not crash.
func maySetLocale(path string, p *analysis.Program) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	symbols, _ := file.DynamicSymbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "setlocale" })
	if i < 0 || symbols[i].Section == elf.SHN_UNDEF {
		return i >= 0 && elf.ST_BIND(symbols[i].Info) == elf.STB_GLOBAL
	}
	own := map[string]bool{}
	for _, fn := range p.Funcs {
		own[fn.Symbol] = true
	}
	calls, _ := launch.MayCall(path, own, "setlocale") // without it runs are only slower
	return calls
}
