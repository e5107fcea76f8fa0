package project

import (
	"hash/crc32"
	"strings"

	"fgo/passes/internal/scan"
)

// functionTypeHash returns the hash of a function's source type, or 0. It is 0
// for a function without parameters: C spells that type both f() and f(void),
// and the signature says nearly as much.
func (p *projector) functionTypeHash(g *scan.Global) uint32 {
	hash := p.src.Record(g.Func.TypeHash).Tuple()
	switch {
	case len(g.Type.Fields) == 0:
		return 0
	case len(hash) == 0:
		return p.typedPointerHash(g.Type)
	}
	return uint32(hash[0].Int())
}

// callTypeHash returns the hash of the source type that an indirect call
// expects, or 0. A call through a pointer without a prototype, which may go to
// any function, looks like a variadic call whose arguments are all named.
func (p *projector) callTypeHash(in *scan.Inst) uint32 {
	switch {
	case in.Over.Variadic && len(in.Over.Fields) == len(in.Args)-1:
		return 0
	case in.Hash == nil:
		return p.typedPointerHash(in.Over)
	}
	return in.Hash.Value
}

// typedPointerHash takes the place of kcfi's hash on clang 14, whose IR says
// what pointers point to. It is 0 without such pointers, and in C++, where a
// virtual function and its callers disagree on the type of "this".
func (p *projector) typedPointerHash(t *scan.Type) uint32 {
	if p.isCXX {
		return 0
	}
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
	if !typed {
		return 0
	}
	return crc32.ChecksumIEEE([]byte(description.String())) | 1
}
