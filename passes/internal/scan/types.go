package scan

import (
	"math/bits"
	"strconv"
)

// TypeKind is the family of a type.
type TypeKind uint8

// The families.
const (
	OtherType TypeKind = iota // also a struct without a body
	VoidType
	IntType
	FloatType
	PointerType
	ArrayType
	VectorType
	StructType
	FuncType
)

// Type is an IR type. What a typed pointer points to is not kept.
type Type struct {
	Kind     TypeKind
	Packed   bool
	Variadic bool
	Len      int64   // bits of a number, elements of an array or a vector
	Name     string  // of a named struct, or the spelling of a number or a pointer
	Elem     *Type   // the element, or a function's result
	Fields   []*Type // or a function's parameters

	data        bool
	size, align int64 // align is 0 until the layout is known
	offsets     []int64
}

// IsDataPointer reports whether t is declared to point to data other than bytes.
func (t *Type) IsDataPointer() bool { return t.data }

var (
	dataPointer = &Type{Kind: PointerType, Len: 64, data: true, size: 8, align: 8}
	bytePointer = primitive(PointerType, "i8*", 64)
	codePointer = primitive(PointerType, "", 64)
	otherType   = primitive(OtherType, "", 0)
	primitives  = func() map[string]*Type {
		table := map[string]*Type{"void": primitive(VoidType, "void", 0), "ptr": primitive(PointerType, "ptr", 64)}
		for _, n := range []int64{1, 8, 16, 32, 64} {
			name := "i" + strconv.FormatInt(n, 10)
			table[name] = primitive(IntType, name, n)
		}
		for name, n := range map[string]int64{"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 128, "fp128": 128} {
			table[name] = primitive(FloatType, name, n)
		}
		for _, name := range []string{"label", "metadata", "token", "x86_mmx", "x86_amx", "opaque"} {
			table[name] = primitive(OtherType, name, 0)
		}
		return table
	}()
)

func primitive(kind TypeKind, name string, width int64) *Type {
	size := powerOfTwo((width + 7) / 8)
	return &Type{Kind: kind, Name: name, Len: width, size: size, align: min(size, 16)}
}

func powerOfTwo(n int64) int64 { return 1 << min(bits.Len64(uint64(max(n, 1)-1)), 62) }

func primitiveNamed(word string) *Type {
	if t := primitives[word]; t != nil || len(word) < 2 || word[0] != 'i' || word[1] > '9' {
		return t
	}
	if n, err := strconv.ParseUint(word[1:], 10, 24); err == nil {
		return primitive(IntType, word, int64(n))
	}
	return nil
}

// Size returns the bytes from one element of an array of t to the next, on x86-64.
func (t *Type) Size() int64 {
	t.layOut()
	return t.size
}

// Offset returns where field i of a struct starts.
func (t *Type) Offset(i int) int64 {
	t.layOut()
	return t.offsets[i]
}

func (t *Type) layOut() {
	if t.align != 0 {
		return
	}
	t.align = 1 // also ends the recursion if a damaged struct contains itself
	switch t.Kind {
	case ArrayType:
		t.size = t.Len * t.Elem.Size()
		t.align = t.Elem.align
	case VectorType:
		t.size = powerOfTwo((t.Len*t.Elem.Len + 7) / 8)
		t.align = t.size
	case StructType:
		t.offsets = make([]int64, len(t.Fields))
		var end int64
		for i, field := range t.Fields {
			if field.layOut(); !t.Packed {
				end = (end + field.align - 1) &^ (field.align - 1)
				t.align = max(t.align, field.align)
			}
			t.offsets[i] = end
			end += field.size
		}
		t.size = (end + t.align - 1) &^ (t.align - 1)
	}
}

// typ reads a type. It passes over any keywords and attributes before it, so
// that those of a future LLVM need no change here.
func (c *cursor) typ() *Type {
	c.enter()
	t, start := c.baseType()
	for {
		switch b := c.peek(); {
		case b == '*':
			c.pos++
			t = pointerTo(t, c.text[start:c.pos])
		case b == '(':
			c.pos++
			t = c.parameters(t, nil)
		case b == 'a' && c.acceptWord("addrspace"):
			c.skip()
			c.accept('*')
			t = dataPointer
		default:
			c.leave()
			return t
		}
	}
}

// pointerTo returns one of clang 14's typed pointers.
func pointerTo(t *Type, spelling string) *Type {
	if spelling == bytePointer.Name {
		return bytePointer
	}
	p := primitive(PointerType, spelling, 64)
	// Clang 14 writes {}* for a function type that it cannot complete yet.
	p.data = t.Kind != FuncType && spelling != "{}*"
	return p
}

// baseType reads a type without its suffixes, and returns where it starts.
func (c *cursor) baseType() (t *Type, start int) {
	for t == nil {
		c.peek()
		start = c.pos
		t = c.typeOrKeyword()
	}
	return t, start
}

// typeOrKeyword returns nil if it read something that is no type.
func (c *cursor) typeOrKeyword() *Type {
	switch c.peek() {
	case '%':
		c.pos++
		return c.module.namedType(c.name())
	case '{':
		return c.structType()
	case '[':
		c.pos++
		return c.sequenceType(ArrayType, ']')
	case '<':
		if c.pos++; !c.touches('{') {
			return c.sequenceType(VectorType, '>')
		}
		t := c.structType()
		t.Packed = true
		c.expect('>')
		return t
	case '"', '=':
		c.skip()
		return nil
	}
	word := c.word()
	if word == "" {
		c.fail("expected a type")
	}
	t := primitiveNamed(word)
	if t == nil && c.touches('(') {
		if c.skip(); word == "target" {
			return otherType
		}
	}
	return t
}

func (c *cursor) structType() *Type {
	t := &Type{Kind: StructType}
	c.expect('{')
	c.list('}', func() { t.Fields = append(t.Fields, c.typ()) })
	return t
}

func (c *cursor) sequenceType(kind TypeKind, end byte) *Type {
	t := &Type{Kind: kind, Len: c.number()}
	if !c.acceptWord("x") {
		c.fail("expected x")
	}
	t.Elem = c.typ()
	c.expect(end)
	return t
}

// parameters reads a parameter list after its opening bracket. If named is not
// nil it receives each parameter's name.
func (c *cursor) parameters(result *Type, named func(index int, name string)) *Type {
	t := &Type{Kind: FuncType, Elem: result}
	c.list(')', func() {
		if c.acceptWord("...") {
			t.Variadic = true
			return
		}
		t.Fields = append(t.Fields, c.typ())
		for !c.atItemEnd() {
			if !c.accept('%') {
				c.skip()
			} else if name := c.name(); named != nil {
				named(len(t.Fields)-1, name)
			}
		}
	})
	return t
}

func (m *Module) namedType(name string) *Type {
	t := m.types[name]
	if t == nil {
		t = &Type{Name: Unquote(name)}
		m.types[name] = t
	}
	return t
}
