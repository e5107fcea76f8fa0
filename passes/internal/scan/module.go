// Package scan reads the IR text that clang 14 to 22 print, a line at a time.
//
// It relies on the layout of LLVM's printer: one entity per line, instructions
// indented by two spaces, their further lines by more. It records what the
// projection needs and where each thing stands in the text. Keywords,
// attributes and instructions that it does not know are passed over. Metadata
// and initialisers without symbols are only indexed, and read on demand.
package scan

import (
	"fmt"
	"strconv"
	"strings"
)

// Span is a range of bytes in the module's text.
type Span struct{ Start, End int }

// Module is a scanned translation unit.
type Module struct {
	Text    string
	Source  string // its source_filename
	Triple  string
	Globals []*Global // variables, functions and aliases, in the text's order
	Asm     []Span    // the lines of module-level assembly
	Flags   Record    // the tuple of module flags

	byName   map[string]int32
	types    map[string]*Type
	comdats  map[string]string // name to selection kind
	groups   map[string]Attrs
	metadata []Span // by node number
}

// GlobalKind is the family of a global.
type GlobalKind uint8

// The families.
const (
	Variable GlobalKind = iota
	Function
	Alias
	IFunc
)

// Global is a variable, a function, an alias or an ifunc.
type Global struct {
	Span     // with a function's body, and the final newline
	Kind     GlobalKind
	Name     string // as the linker sees it
	Linkage  string // empty for an ordinary external definition
	Constant bool
	Type     *Type
	Section  string
	// Init is a variable's initialiser if that mentions a global, or the target
	// of an alias or ifunc.
	Init  Value
	Attrs Attrs
	Func  *Func // nil unless it is a function with a body

	init int // where a variable's initialiser starts, or 0 without one
}

// Local reports whether the name means nothing outside the module.
func (g *Global) Local() bool { return g.Linkage == "internal" || g.Linkage == "private" }

// IsCode reports whether g is a function, an ifunc or an alias of a function.
func (g *Global) IsCode() bool { return g.Type.Kind == FuncType }

// Parse scans a module.
func Parse(text string) (m *Module, err error) {
	m = &Module{
		Text: text, byName: map[string]int32{}, types: map[string]*Type{},
		comdats: map[string]string{}, groups: map[string]Attrs{},
	}
	where := ""
	defer func() {
		switch e := recover().(type) {
		case nil:
		case syntaxError:
			line := 1 + strings.Count(text[:min(e.offset, len(text))], "\n")
			m, err = nil, fmt.Errorf("%sIR line %d: %s", where, line, e.what)
		default:
			panic(e)
		}
	}()
	m.index()
	for _, g := range m.Globals {
		if where = ""; g.Kind == Function {
			where = "function " + g.Name + ": "
			m.readFunction(g)
		} else {
			m.readVariable(g)
		}
	}
	return m, nil
}

// lineEnd returns the offset after the line that holds pos.
func lineEnd(text string, pos int) int {
	if n := strings.IndexByte(text[pos:], '\n'); n >= 0 {
		return pos + n + 1
	}
	return len(text)
}

func (m *Module) cursor(s Span) cursor {
	return cursor{text: m.Text[:s.End], pos: s.Start, module: m}
}

// index finds the top-level entities, so that any may refer to a later one.
func (m *Module) index() {
	for pos := 0; pos < len(m.Text); {
		line := Span{pos, lineEnd(m.Text, pos)}
		c := m.cursor(line)
		switch c.peek() {
		case 0, ';', '^':
		case '!':
			m.indexMetadata(&c)
		case '@':
			m.declare(&c, Variable, line)
		case '%':
			m.defineType(&c)
		case '$':
			c.pos++
			name := Unquote(c.name())
			c.expect('=')
			c.word()
			m.comdats[name] = c.word()
		default:
			line.End = m.indexKeyword(&c, line)
		}
		pos = line.End
	}
}

// indexKeyword handles an entity that starts with a keyword, and returns its end.
func (m *Module) indexKeyword(c *cursor, line Span) int {
	switch c.word() {
	case "define":
		n := strings.Index(m.Text[line.End-1:], "\n}")
		if n < 0 {
			c.fail("a function's body has no end")
		}
		line.End = lineEnd(m.Text, line.End+n)
		m.declare(c, Function, line)
	case "declare":
		m.declare(c, Function, line)
	case "attributes":
		c.expect('#')
		number := c.word()
		c.expect('=')
		c.expect('{')
		var attrs Attrs
		for c.peek() != '}' {
			attrs |= c.attribute()
		}
		m.groups[number] = attrs
	case "module":
		m.Asm = append(m.Asm, line)
	case "source_filename":
		c.expect('=')
		m.Source = Unquote(c.quoted())
	case "target":
		if c.acceptWord("triple") && c.accept('=') {
			m.Triple = Unquote(c.quoted())
		}
	case "uselistorder", "uselistorder_bb":
	default:
		c.fail("this is not LLVM IR as clang prints it")
	}
	return line.End
}

func (m *Module) declare(c *cursor, kind GlobalKind, span Span) {
	for !c.accept('@') {
		c.skip()
	}
	name := c.name()
	if _, dup := m.byName[name]; dup {
		c.fail("@%s is declared twice", name)
	}
	m.byName[name] = int32(len(m.Globals))
	// A leading byte 1 only tells LLVM not to mangle the name.
	m.Globals = append(m.Globals, &Global{Span: span, Kind: kind, Name: strings.TrimPrefix(Unquote(name), "\x01")})
}

func (m *Module) defineType(c *cursor) {
	c.pos++
	named := m.namedType(c.name())
	if body := c.typ(); body.Kind == StructType {
		named.Kind, named.Fields, named.Packed = StructType, body.Fields, body.Packed
	}
}

func (m *Module) indexMetadata(c *cursor) {
	c.pos++
	word := c.word()
	if word == "llvm.module.flags" && c.accept('=') {
		m.Flags = Record(strings.TrimSpace(c.text[c.pos:]))
	}
	if word == "" || word[0] > '9' {
		return // named metadata
	}
	n, err := strconv.Atoi(word)
	if err != nil || n < 0 || n > len(m.Text) {
		c.fail("bad metadata number")
	}
	c.expect('=')
	for len(m.metadata) <= n {
		m.metadata = append(m.metadata, Span{})
	}
	m.metadata[n] = Span{c.pos, len(c.text)}
}

// Lookup returns the global with a name that needs no quotes, or nil.
func (m *Module) Lookup(name string) *Global {
	if index, ok := m.byName[name]; ok {
		return m.Globals[index]
	}
	return nil
}

func isLinkage(word string) bool {
	switch word {
	case "private", "internal", "available_externally", "linkonce", "linkonce_odr",
		"weak", "weak_odr", "common", "appending", "extern_weak", "external":
		return true
	}
	return false
}

// readVariable reads a variable, an alias or an ifunc.
func (m *Module) readVariable(g *Global) {
	c := m.cursor(g.Span)
	c.expect('@')
	c.name()
	c.expect('=')
	for g.Type == nil {
		switch word := c.word(); word {
		case "global", "constant":
			g.Constant, g.Type = word == "constant", c.typ()
		case "alias":
			g.Kind, g.Type = Alias, c.typ()
		case "ifunc":
			g.Kind, g.Type = IFunc, c.typ()
		case "":
			c.skip()
		default:
			if isLinkage(word) {
				g.Linkage = word
			}
		}
	}
	if g.Kind != Variable {
		c.expect(',')
		g.Init = c.target()
		return
	}
	if g.Linkage == "external" || g.Linkage == "extern_weak" {
		return
	}
	g.init = c.pos
	rest := c.text[c.pos:]
	if strings.IndexByte(rest, '@') >= 0 {
		g.Init = c.value(g.Type)
	}
	const section = `, section "`
	if n := strings.LastIndex(rest, section); n >= 0 {
		c.pos = g.init + n + len(section) - 1
		g.Section = Unquote(c.quoted())
	}
}

// target reads what an alias stands for. LLVM prints no type before an expression there.
func (c *cursor) target() Value {
	start := c.pos
	word := c.word()
	c.pos = start
	if word != "" && primitiveNamed(word) == nil {
		return c.value(otherType)
	}
	return c.operand()
}

// Bytes returns the contents of a constant string, or false if g is none.
// ASan wraps a string in a struct with its red zone.
func (m *Module) Bytes(g *Global) (string, bool) {
	if !g.Constant || g.init == 0 {
		return "", false
	}
	rest := strings.TrimLeft(m.Text[g.init:g.End], " ")
	if strings.HasPrefix(rest, "{ [") {
		_, rest, _ = strings.Cut(rest, "] ")
	}
	if !strings.HasPrefix(rest, `c"`) {
		return "", false
	}
	n := strings.IndexByte(rest[2:], '"')
	return Unquote(rest[1 : n+3]), n >= 0
}
