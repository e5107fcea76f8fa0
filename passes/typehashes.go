package passes

import (
	"hash/crc32"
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
	switch {
	case len(g.Type.Fields) == 0:
		return 0
	case len(hash) == 0:
		return u.typedPointerHash(g.Type)
	}
	return uint32(hash[0].Int())
}

// calledSourceType returns the hash of the source type that an indirect call
// expects, or 0. A call through a pointer without a prototype, which may go to
// any function, looks like a variadic call whose arguments are all named.
func (u *unit) calledSourceType(in *scan.Inst) uint32 {
	switch {
	case in.Over.Variadic && len(in.Over.Fields) == len(in.Args)-1:
		return 0
	case in.Hash == nil:
		return u.typedPointerHash(in.Over)
	}
	return in.Hash.Value
}

// typedPointerHash stands in for kcfi on clang 14, whose IR says what pointers
// point to. It is 0 without such pointers, and in C++, where a virtual function
// and its callers disagree on the type of "this".
func (u *unit) typedPointerHash(t *scan.Type) uint32 {
	var description strings.Builder
	typed := false
	for _, part := range append([]*scan.Type{t.Elem}, t.Fields...) {
		if description.WriteByte(','); part.Kind != scan.PointerType || !strings.HasSuffix(part.Name, "*") {
			continue
		}
		typed = true
		// Units differ in how they spell function types, and in the numbers after a struct's name.
		if name := strings.TrimRight(part.Name, "*"); !strings.ContainsAny(name, "({[") {
			kind, rest, _ := strings.Cut(name, ".")
			tag, _, _ := strings.Cut(rest, ".")
			description.WriteString(kind + tag + part.Name[len(name):])
		}
	}
	if !typed || u.isCXX {
		return 0
	}
	return crc32.ChecksumIEEE([]byte(description.String())) | 1
}
