package scan

import (
	"slices"
	"strings"
)

// Attrs is a set of the function attributes that matter to the passes.
type Attrs uint8

// The attributes.
const (
	NoReturn Attrs = 1 << iota
	NoUnwind
	WillReturn
	ReturnsTwice
	Naked
	OptNone
)

// attrNames is in the order of the bits.
var attrNames = []string{"noreturn", "nounwind", "willreturn", "returns_twice", "naked", "optnone"}

// String returns the attributes as IR spells them, each after a space.
func (a Attrs) String() (text string) {
	for bit, name := range attrNames {
		if a&(1<<bit) != 0 {
			text += " " + name
		}
	}
	return text
}

// attribute reads a token and returns the attributes that it stands for.
func (c *cursor) attribute() Attrs {
	if c.accept('#') {
		return c.module.groups[c.word()]
	}
	word := c.word()
	if word == "" {
		c.skip()
	}
	if bit := slices.Index(attrNames, word); bit >= 0 {
		return 1 << bit
	}
	return 0
}

// Func is the body of a function, and the parts of its header that go with one.
type Func struct {
	Blocks []Block
	Insts  []Inst

	AttrsAt    int    // where a function attribute can be inserted
	Comdat     string // its COMDAT group, if any
	ComdatKind string // any, nodeduplicate and so on
	ComdatSpan Span   // the clause that names the group
	Dbg        Node   // its DISubprogram
	TypeHash   Node   // its !kcfi_type
	HashSpan   Span   // the clause that attaches TypeHash
}

// Block is a basic block: Func.Insts[First:End]. The last is the terminator.
type Block struct{ First, End int32 }

// Def returns the instruction that defines v, or nil.
func (f *Func) Def(v Value) *Inst {
	if v.Kind != InstValue {
		return nil
	}
	return &f.Insts[v.Index]
}

type localRef struct {
	kind  ValueKind
	index int32
}

// locals maps a function's names to what they stand for. Most are numbers that
// count up from 0, and those need no hashing.
type locals struct {
	numbered []localRef
	named    map[string]localRef
}

func smallNumber(name string) (n int, ok bool) {
	for i := range len(name) {
		if name[i] < '0' || name[i] > '9' {
			return 0, false
		}
		n = n*10 + int(name[i]-'0')
	}
	return n, name != "" && len(name) < 10
}

func (l *locals) define(name string, kind ValueKind, index int) {
	ref := localRef{kind, int32(index)}
	if n, ok := smallNumber(name); ok && n == len(l.numbered) {
		l.numbered = append(l.numbered, ref)
		return
	}
	if l.named == nil {
		l.named = map[string]localRef{}
	}
	l.named[name] = ref
}

func (l *locals) find(name string) (localRef, bool) {
	if l == nil {
		return localRef{}, false
	}
	if n, ok := smallNumber(name); ok && n < len(l.numbered) {
		return l.numbered[n], true
	}
	ref, ok := l.named[name]
	return ref, ok
}

func (m *Module) readFunction(g *Global) {
	body := Span{lineEnd(m.Text, g.Start), g.End}
	c := m.cursor(Span{g.Start, body.Start})
	defined := c.word() == "define"
	for c.accept('!') { // a declaration's metadata comes first
		c.word()
	}
	start := c.pos
	if word := c.word(); isLinkage(word) {
		g.Linkage = word
	} else {
		c.pos = start
	}
	result := c.typ()
	c.expect('@')
	c.name()
	c.expect('(')
	var names locals
	g.Type = c.parameters(result, func(i int, name string) { names.define(name, ParamValue, i) })
	f := &Func{Dbg: NoNode, TypeHash: NoNode}
	c.headerTail(g, f)
	if !defined {
		return
	}
	g.Func = f
	m.splitBody(f, body, &names)
	var operands []Value
	for i := range f.Insts {
		in := &f.Insts[i]
		c := m.cursor(in.Span)
		c.locals = &names
		operands = c.instruction(in, operands)
	}
	for _, b := range f.Blocks {
		for i := b.First; i < b.End; i++ {
			if in := &f.Insts[i]; in.Op.Terminates() != (i == b.End-1) {
				c.pos = in.Start
				c.fail("a block must end in one terminator of a known kind")
			}
		}
	}
}

// headerTail reads what follows the parameters.
func (c *cursor) headerTail(g *Global, f *Func) {
	_ = c.acceptWord("unnamed_addr") || c.acceptWord("local_unnamed_addr")
	if c.acceptWord("addrspace") {
		c.skip()
	}
	f.AttrsAt = c.pos
	c.text = strings.TrimSuffix(strings.TrimSuffix(c.text, "\n"), "{")
	for start := c.pos; c.peek() != 0; start = c.pos {
		switch {
		case c.acceptWord("comdat"):
			f.Comdat = g.Name
			if c.touches('(') {
				c.pos++
				c.expect('$')
				f.Comdat = Unquote(c.name())
				c.expect(')')
			}
			f.ComdatKind, f.ComdatSpan = c.module.comdats[f.Comdat], Span{start, c.pos}
			if f.ComdatKind == "" {
				f.ComdatKind = c.module.comdats["\x01"+f.Comdat]
			}
		case c.accept('!'):
			switch c.word() {
			case "dbg":
				f.Dbg = c.node()
			case "kcfi_type":
				f.TypeHash = c.node()
				f.HashSpan = Span{start, c.pos}
			}
		case c.accept('@'):
			c.name()
		default:
			g.Attrs |= c.attribute()
		}
	}
}

// splitBody finds the blocks and instructions, and defines their names.
func (m *Module) splitBody(f *Func, body Span, names *locals) {
	f.Insts = make([]Inst, 0, strings.Count(m.Text[body.Start:body.End], "\n"))
	f.Blocks = []Block{{}}
	labelled := false // the current block has a name
	for pos := body.Start; pos < body.End; {
		end := lineEnd(m.Text, pos)
		c := m.cursor(Span{pos, end})
		first := c.peek()
		last := &f.Blocks[len(f.Blocks)-1]
		switch indent := c.pos - pos; {
		case first == 0 || first == ';' || first == '#' || first == '}': // '#' starts a debug record
		case indent == 0:
			if last.End > last.First {
				f.Blocks = append(f.Blocks, Block{last.End, last.End})
			}
			names.define(c.name(), blockValue, len(f.Blocks)-1)
			c.expect(':')
			labelled = true
		case (indent > 2 || first == ']') && len(f.Insts) > 0:
			f.Insts[len(f.Insts)-1].End = end
		case first == 'u' && c.acceptWord("uselistorder"):
		default:
			if !labelled { // an entry block without a label takes the next number
				names.numbered, labelled = append(names.numbered, localRef{blockValue, 0}), true
			}
			if c.accept('%') {
				names.define(c.name(), InstValue, len(f.Insts))
			}
			f.Insts = append(f.Insts, Inst{Span: Span{pos, end}})
			last.End++
		}
		pos = end
	}
	if last := f.Blocks[len(f.Blocks)-1]; last.End == last.First {
		panic(syntaxError{body.End - 1, "a block is empty"})
	}
}
