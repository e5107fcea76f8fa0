package scan

import "strings"

// Op is the operation of an instruction.
type Op uint8

// The operations. The comments give Inst.Args.
const (
	OtherOp Op = iota // the values that it mentions, without types
	Effect            // the same, for one that may fault or write to memory
	LandingPad
	Alloca
	Load   // address
	Store  // value, address
	GEP    // base, indices
	Copy   // value: a bitcast or a freeze
	ZExt   // value
	SExt   // value
	Trunc  // value
	Add    // left, right
	And    // left, right
	Or     // left, right
	Xor    // left, right
	Divide // left, right: a division or a remainder of integers
	Shift  // left, right
	ICmp   // left, right
	Select // condition, then, else
	Phi    // one value for each of Blocks
	Call   // callee, arguments

	Invoke     // callee, arguments; Blocks are the normal and the unwind one
	CallBr     // callee, arguments
	Br         // the condition, if any
	Switch     // value, cases; Blocks are the default and one for each case
	IndirectBr // address
	Ret        // the value, if any
	Resume
	Unreachable
)

// Terminates reports whether an instruction ends its basic block.
func (op Op) Terminates() bool { return op >= Invoke }

// IsSpeculatable reports whether an instruction is safe to run where the source would not run it.
func (op Op) IsSpeculatable() bool {
	return op < Call && op != Effect && op != Divide && op != Load && op != Store
}

var ops = map[string]Op{
	"sdiv": Divide, "udiv": Divide, "srem": Divide, "urem": Divide, "shl": Shift, "lshr": Shift, "ashr": Shift,
	"atomicrmw": Effect, "cmpxchg": Effect, "fence": Effect, "va_arg": Effect,
	"landingpad": LandingPad, "alloca": Alloca, "load": Load, "store": Store, "getelementptr": GEP,
	"bitcast": Copy, "freeze": Copy, "zext": ZExt, "sext": SExt, "trunc": Trunc, "add": Add, "and": And, "or": Or, "xor": Xor,
	"icmp": ICmp, "select": Select, "phi": Phi, "call": Call, "tail": Call, "musttail": Call, "notail": Call,
	"invoke": Invoke, "callbr": CallBr, "br": Br, "switch": Switch, "indirectbr": IndirectBr,
	"ret": Ret, "resume": Resume, "unreachable": Unreachable,
}

// Inst is an instruction.
type Inst struct {
	Span       // whole lines
	Op         Op
	Attrs      Attrs // of a call, without those of its callee
	NoSanitize bool  // a sanitizer made it
	Dbg, TBAA  Node
	// Word is the predicate of an ICmp, and for any other its first word, such as udiv or musttail.
	Word string
	// Type is the result's type, or nil if it was not read.
	Type *Type
	// Over is the type that an Alloca makes or a GEP indexes, or a call's function type.
	Over   *Type
	Args   []Value
	Blocks []int32
	Hash   *TypeHash
}

// TypeHash is the "kcfi" operand bundle of an indirect call.
type TypeHash struct {
	Span  // the text to delete in order to remove the bundle
	Value uint32
}

// IsCall reports whether in is a call or an invoke.
func (in *Inst) IsCall() bool { return in.Op == Call || in.Op == Invoke }

// Callee returns the global that in calls directly, or nil.
func (m *Module) Callee(in *Inst) *Global {
	if !in.IsCall() || in.Args[0].Kind != GlobalValue {
		return nil
	}
	return m.Globals[in.Args[0].Index]
}

// instruction reads in. It stores the operands in the spare capacity of pool,
// and returns the capacity that is left.
func (c *cursor) instruction(in *Inst, pool []Value) []Value {
	const poolSize, usualOperands = 128, 8
	c.attachments(in)
	if c.accept('%') {
		c.name()
		c.expect('=')
	}
	if cap(pool) < usualOperands {
		pool = make([]Value, 0, poolSize)
	}
	in.Word = c.word()
	in.Op, in.Args = ops[in.Word], pool
	if in.Op == Call || in.Op.Terminates() {
		c.controlOperands(in)
	} else {
		c.dataOperands(in)
	}
	n := len(in.Args)
	pool, in.Args = in.Args[n:], in.Args[:n:n]
	return pool
}

// attachments reads the ", !name !N" pairs at the end and cuts them off.
func (c *cursor) attachments(in *Inst) {
	in.Dbg, in.TBAA = NoNode, NoNode
	text := strings.TrimSuffix(c.text[c.pos:], "\n")
	for {
		space := strings.LastIndexByte(text, ' ')
		if space < 0 || !strings.HasPrefix(text[space:], " !") {
			break
		}
		n, ok := smallNumber(text[space+2:])
		before := strings.LastIndexByte(text[:space], ' ')
		if !ok || before < 1 || !strings.HasPrefix(text[before-1:], ", !") {
			break
		}
		switch text[before+2 : space] {
		case "dbg":
			in.Dbg = Node(n)
		case "tbaa":
			in.TBAA = Node(n)
		case "nosanitize":
			in.NoSanitize = true
		}
		text = text[:before-1]
	}
	c.text = c.text[:c.pos+len(text)]
}

func (c *cursor) operands(in *Inst, n int) {
	for i := range n {
		if i > 0 {
			c.expect(',')
		}
		in.Args = append(in.Args, c.operand())
	}
}

func (c *cursor) pair(in *Inst) {
	c.operands(in, 1)
	c.expect(',')
	in.Args = append(in.Args, c.value(in.Args[0].Type))
}

func (c *cursor) dataOperands(in *Inst) {
	switch in.Op {
	case LandingPad:
	case Alloca:
		in.Over, in.Type = c.typ(), dataPointer
	case Load:
		in.Type = c.typ()
		c.expect(',')
		c.operands(in, 1)
	case Store:
		c.operands(in, 2)
	case GEP:
		in.Over, in.Type = c.typ(), dataPointer
		c.expect(',')
		for c.operands(in, 1); c.accept(','); {
			c.operands(in, 1)
		}
	case Copy, ZExt, SExt, Trunc:
		c.operands(in, 1)
		if in.Type = in.Args[0].Type; c.acceptWord("to") {
			in.Type = c.typ()
		}
	case Add, And, Or, Xor, Divide, Shift:
		c.pair(in)
		in.Type = in.Args[0].Type
	case ICmp:
		c.acceptWord("samesign")
		in.Word = c.word()
		if c.pair(in); in.Args[0].Type.Kind != VectorType {
			in.Type = primitives["i1"]
		}
	case Select:
		c.operands(in, 3)
		in.Type = in.Args[1].Type
	case Phi:
		in.Type = c.typ()
		for more := c.peek() != 0; more; more = c.accept(',') {
			c.expect('[')
			in.Args = append(in.Args, c.value(in.Type))
			c.expect(',')
			c.label(in)
			c.expect(']')
		}
	default:
		in.Args = c.mentions(in.Args)
	}
}

func (c *cursor) label(in *Inst) {
	c.acceptWord("label")
	c.expect('%')
	block := c.local(c.name())
	if block.Kind != blockValue {
		c.fail("expected a block")
	}
	in.Blocks = append(in.Blocks, block.Index)
}

func (c *cursor) controlOperands(in *Inst) {
	switch in.Op {
	case Call:
		c.call(in)
	case Invoke:
		c.call(in)
		c.label(in)
		c.acceptWord("unwind")
		c.label(in)
	case CallBr:
		c.call(in)
		c.label(in)
		c.expect('[')
		c.list(']', func() { c.label(in) })
	case Br:
		if !c.acceptWord("label") {
			c.operands(in, 1)
			c.expect(',')
			c.label(in)
			c.expect(',')
		}
		c.label(in)
	case Switch:
		c.operands(in, 1)
		c.expect(',')
		c.label(in)
		for c.expect('['); !c.accept(']'); c.label(in) {
			c.operands(in, 1)
			c.expect(',')
		}
	case IndirectBr:
		c.operands(in, 1)
		c.expect(',')
		c.expect('[')
		c.list(']', func() { c.label(in) })
	case Ret:
		if t := c.typ(); t.Kind != VoidType {
			in.Args = append(in.Args, c.value(t))
		}
	}
}

// call reads a call up to its end, or up to and including the word "to".
func (c *cursor) call(in *Inst) {
	t := c.typ()
	in.Args = append(in.Args, c.value(codePointer))
	c.expect('(')
	c.list(')', func() {
		switch {
		case c.acceptWord("..."): // a musttail call that forwards its variadic arguments
		case c.acceptWord("metadata"):
			for !c.atItemEnd() {
				c.skip()
			}
			in.Args = append(in.Args, Value{Type: otherType})
		default:
			c.operands(in, 1)
		}
	})
	if t.Kind != FuncType {
		t = &Type{Kind: FuncType, Elem: t, Fields: make([]*Type, len(in.Args)-1)}
		for i, arg := range in.Args[1:] {
			t.Fields[i] = arg.Type
		}
	}
	in.Over, in.Type = t, t.Elem
	for start := c.pos; c.peek() != 0 && !c.acceptWord("to"); start = c.pos {
		if c.accept('[') {
			c.bundles(in, start)
		} else {
			in.Attrs |= c.attribute()
		}
	}
}

// bundles reads the operand bundles, whose opening bracket came after start.
func (c *cursor) bundles(in *Inst, start int) {
	var ends []int
	hashAt := -1
	first := c.pos
	c.list(']', func() {
		if c.quoted() == `"kcfi"` {
			c.expect('(')
			in.Hash, hashAt = &TypeHash{Value: uint32(c.operand().Int())}, len(ends)
			c.expect(')')
		} else {
			c.skip()
		}
		ends = append(ends, c.pos)
	})
	switch {
	case hashAt < 0:
	case len(ends) == 1:
		in.Hash.Span = Span{start, c.pos}
	case hashAt == 0:
		in.Hash.Span = Span{first, ends[0] + len(",")}
	default:
		in.Hash.Span = Span{ends[hashAt-1], ends[hashAt]}
	}
}
