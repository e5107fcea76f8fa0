package scan

import "strconv"

// ValueKind is the family of an operand.
type ValueKind uint8

// The families.
const (
	OtherValue  ValueKind = iota // Elems lists the globals that it mentions
	ZeroValue                    // null, zeroinitializer, undef or poison
	IntValue                     // an integer of up to 64 bits
	StringValue                  // c"..."
	InstValue                    // Index is into Func.Insts
	ParamValue                   // Index is the parameter's position
	GlobalValue                  // Index is into Module.Globals
	Aggregate                    // a struct, an array or a vector of Elems
	Address                      // getelementptr over the type Over; Elems are its operands
	AsmValue                     // inline assembly, as a callee
	blockValue                   // Index is into Func.Blocks
)

// Value is an operand. A constant cast between pointers is read as its operand.
type Value struct {
	Kind  ValueKind
	Data  bool // a pointer argument whose attributes say that it points to data
	Index int32
	Type  *Type
	Text  string // as spelled, without the type
	*Expr
}

// Expr holds the parts of a compound constant.
type Expr struct {
	Over  *Type
	Elems []Value
}

// Int returns the value of an IntValue, sign-extended, and 0 for any other.
func (v Value) Int() int64 {
	if v.Kind != IntValue {
		return 0
	}
	n, _ := strconv.ParseInt(v.Text, 10, 64) // checked when it was read
	return n
}

// EachGlobal calls visit with the index of every global that v mentions.
func (v Value) EachGlobal(visit func(index int32)) {
	if v.Kind == GlobalValue {
		visit(v.Index)
	} else if v.Expr != nil {
		for _, elem := range v.Elems {
			elem.EachGlobal(visit)
		}
	}
}

// operand reads a type, any attributes and a value.
func (c *cursor) operand() Value { return c.value(c.typ()) }

// value reads any attributes and a value of type t.
func (c *cursor) value(t *Type) Value {
	c.enter()
	var v Value
	for data := false; ; {
		c.peek()
		start := c.pos
		if c.valueOrAttribute(&v) {
			v.Type, v.Text, v.Data = t, c.text[start:c.pos], data
			c.leave()
			return v
		}
		data = data || v.Data
	}
}

// valueOrAttribute reads one of the two and reports whether it was the value.
func (c *cursor) valueOrAttribute(v *Value) bool {
	switch c.peek() {
	case '%':
		c.pos++
		*v = c.local(c.name())
	case '@':
		c.pos++
		*v = c.global(c.name())
	case '[':
		*v = c.aggregate(']')
	case '{':
		*v = c.aggregate('}')
	case '<':
		if c.pos+1 < len(c.text) && c.text[c.pos+1] == '{' {
			c.pos++
			*v = c.aggregate('}')
			c.expect('>')
		} else {
			*v = c.aggregate('>')
		}
	case '"', '=':
		c.skip()
		return false
	default:
		return c.wordValue(v)
	}
	return true
}

func (c *cursor) wordValue(v *Value) bool {
	word := c.word()
	switch word {
	case "":
		c.fail("expected a value")
	case "null", "zeroinitializer", "undef", "poison", "none":
		v.Kind = ZeroValue
	case "true", "false":
	case "c":
		c.quoted()
		v.Kind = StringValue
	case "align":
		c.word()
		return false
	case "asm":
		for c.peek() != '(' {
			c.skip()
		}
		v.Kind = AsmValue
	case "blockaddress":
		c.skip()
	case "getelementptr":
		c.address(v)
	case "bitcast", "addrspacecast":
		c.expect('(')
		*v = c.operand()
		c.typ()
		c.expect(')')
	default:
		return c.otherWord(word, v)
	}
	return true
}

// otherWord reads on from a number, an attribute or an operator. LLVM prints
// an operator's bracket after a space and an attribute's without one.
func (c *cursor) otherWord(word string, v *Value) bool {
	if word[0] <= '9' {
		if _, err := strconv.ParseInt(word, 10, 64); err == nil {
			v.Kind = IntValue
		}
		return true
	}
	if c.touches('(') {
		c.skip()
		v.Data = word == "dereferenceable" || word == "sret" || word == "byval"
		return false
	}
	if c.peek() == '(' {
		start := c.pos
		c.skip()
		inner := cursor{text: c.text[:c.pos], pos: start, module: c.module}
		v.Expr = &Expr{Elems: inner.mentions(nil)}
		return true
	}
	return c.atItemEnd()
}

func (c *cursor) address(v *Value) {
	for c.word() != "" {
		if c.touches('(') {
			c.skip()
		}
	}
	c.expect('(')
	expr := &Expr{Over: c.typ()}
	c.expect(',')
	c.list(')', func() { expr.Elems = append(expr.Elems, c.operand()) })
	if len(expr.Elems) == 0 {
		c.fail("getelementptr without a base")
	}
	v.Kind, v.Expr = Address, expr
}

func (c *cursor) aggregate(end byte) Value {
	c.pos++
	expr := &Expr{}
	c.list(end, func() { expr.Elems = append(expr.Elems, c.operand()) })
	return Value{Kind: Aggregate, Expr: expr}
}

func (c *cursor) global(name string) Value {
	index, ok := c.module.byName[name]
	if !ok {
		c.fail("@%s is not declared", name)
	}
	return Value{Kind: GlobalValue, Index: index}
}

func (c *cursor) local(name string) Value {
	ref, ok := c.locals.find(name)
	if !ok {
		c.fail("%%%s is not defined", name)
	}
	return Value{Kind: ref.kind, Index: ref.index}
}

// mentions appends the globals and locals in the rest of the text, whatever
// its syntax. It reads the instructions and operators that have no rule here.
func (c *cursor) mentions(out []Value) []Value {
	for {
		switch c.peek() {
		case 0:
			return out
		case '"':
			c.quoted()
		case '@':
			c.pos++
			v := c.global(c.name())
			v.Type = otherType
			out = append(out, v)
		case '%':
			c.pos++
			if ref, ok := c.locals.find(c.name()); ok {
				out = append(out, Value{Kind: ref.kind, Index: ref.index, Type: otherType})
			}
		default:
			if word := c.word(); word == "" {
				c.pos++
			} else if word == "blockaddress" {
				c.skip()
			}
		}
	}
}
