package project

import (
	"slices"
	"strconv"
	"strings"

	"fgo/passes/internal/scan"
)

// printer writes the projection's text.
type printer struct{ strings.Builder }

func (p *printer) put(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) number(prefix string, n int) {
	var digits [20]byte
	p.WriteString(prefix)
	p.Write(strconv.AppendInt(digits[:0], int64(n), 10))
}

func (p *printer) global(index int32) { p.number("@"+GlobalPrefix, int(index)) }

// separate puts a comma before each item of a list but the first.
func (p *printer) separate(i int) {
	if i > 0 {
		p.put(",")
	}
}

func typeName(t *scan.Type) string {
	switch {
	case t.Kind == scan.VoidType, t.Kind == scan.IntType, t.Kind == scan.FloatType && (t.Len == 32 || t.Len == 64):
		return t.Name
	case t.IsDataPointer():
		return "{}*"
	case t.Kind == scan.PointerType:
		return "i8*"
	}
	return "[" + strconv.FormatInt(t.Size(), 10) + " x i8]"
}

// sameSignature reports whether two function types are projected alike.
func sameSignature(a, b *scan.Type) bool {
	same := func(a, b *scan.Type) bool { return a == b || typeName(a) == typeName(b) }
	return a.Variadic == b.Variadic && same(a.Elem, b.Elem) && slices.EqualFunc(a.Fields, b.Fields, same)
}

func (p *printer) parameters(function *scan.Type) {
	p.put("(")
	for i, t := range function.Fields {
		p.separate(i)
		p.put(typeName(t))
	}
	if function.Variadic {
		p.separate(len(function.Fields))
		p.put("...")
	}
	p.put(")")
}

func (p *printer) functionType(t *scan.Type) {
	p.put(typeName(t.Elem))
	p.parameters(t)
}

// header prints what follows "define" or "declare".
func (p *printer) header(index int32, g *scan.Global) {
	p.put(g.Linkage, " ", typeName(g.Type.Elem), " ")
	p.global(index)
	p.parameters(g.Type)
	p.put(g.Attrs.String())
}
