package passes

import (
	"strings"

	"fgo/passes/internal/scan"
)

// removeTypeHashes takes out what -fsanitize=kcfi added, so that the code
// generator emits neither checks nor hashes.
func removeTypeHashes(u *unit) {
	text := u.Source.Text
	for _, line := range u.Source.Asm {
		if hasAnyPrefix(text[line.Start:line.End], `module asm ".weak __kcfi_typeid_`, `module asm ".set __kcfi_typeid_`) {
			u.edits.Delete(line.Start, line.End)
		}
	}
	for _, g := range u.Source.Globals {
		if g.Func == nil || isMarkData(g) {
			continue
		}
		if span := g.Func.HashSpan; span.End > 0 {
			u.edits.Delete(span.Start, span.End)
		}
		for i := range g.Func.Insts {
			if hash := g.Func.Insts[i].Hash; hash != nil {
				u.edits.Delete(hash.Start, hash.End)
			}
		}
	}
	for _, flag := range u.Source.Flags.Tuple() {
		// Other nodes may follow it by number, so the flag is renamed, not removed.
		span := u.Source.RecordSpan(flag.Node())
		if at := strings.Index(text[span.Start:span.End], `!"kcfi`); at >= 0 {
			u.edits.Insert(span.Start+at+len(`!"`), "no-")
		}
	}
}

// sourceType returns the hash of a function's source type, or 0. It is not
// given for a function without parameters: C spells that type both f() and
// f(void), and the signature says nearly as much.
func (u *unit) sourceType(g *scan.Global) uint32 {
	hash := u.Source.Record(g.Func.TypeHash).Tuple()
	if len(hash) == 0 || len(g.Type.Fields) == 0 {
		return 0
	}
	return uint32(hash[0].Int())
}

// calledSourceType returns the hash of the source type that an indirect call
// expects, or 0. A call through a pointer without a prototype, which may go to
// any function, looks like a variadic call whose arguments are all named.
func calledSourceType(in *scan.Inst) uint32 {
	if in.Hash == nil || in.Over.Variadic && len(in.Over.Fields) == len(in.Args)-1 {
		return 0
	}
	return in.Hash.Value
}
