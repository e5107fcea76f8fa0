package scan

import (
	"strconv"
	"strings"
)

// Node is the number of a metadata node.
type Node int32

// NoNode stands for a missing node.
const NoNode Node = -1

func (c *cursor) node() Node {
	c.expect('!')
	return Node(c.number())
}

// Nodes returns one more than the highest node number.
func (m *Module) Nodes() int { return len(m.metadata) }

// Record is the text of a metadata node. Reading a part that is missing or
// damaged gives an empty Field.
type Record string

// Field is one operand of a Record, as spelled.
type Field string

// Record returns a node's text, or nothing if there is no such node.
func (m *Module) Record(n Node) Record {
	s := m.RecordSpan(n)
	return Record(strings.TrimPrefix(strings.TrimSpace(m.Text[s.Start:s.End]), "distinct "))
}

// RecordSpan returns where a node's text stands, with its newline.
func (m *Module) RecordSpan(n Node) Span {
	if n < 0 || int(n) >= len(m.metadata) {
		return Span{}
	}
	return m.metadata[n]
}

// Is reports whether r is a specialised node of a kind such as DILocation.
func (r Record) Is(kind string) bool {
	return len(r) > len(kind)+1 && string(r[1:len(kind)+1]) == kind && r[len(kind)+1] == '('
}

// Fields iterates over the operands. Those of a tuple have no key.
func (r Record) Fields(yield func(key string, value Field) bool) {
	open := strings.IndexAny(string(r), "({")
	if open < 0 || open == len(r)-1 {
		return
	}
	rest := string(r[open+1 : len(r)-1])
	for rest != "" {
		colon, end, quoted := -1, 0, false
		for ; end < len(rest) && (quoted || rest[end] != ','); end++ {
			if rest[end] == '"' {
				quoted = !quoted
			} else if rest[end] == ':' && !quoted && colon < 0 {
				colon = end
			}
		}
		if !yield(strings.TrimSpace(rest[:max(colon, 0)]), Field(strings.TrimSpace(rest[colon+1:end]))) {
			return
		}
		rest = rest[min(end+1, len(rest)):]
	}
}

// Get returns the operand with the given key.
func (r Record) Get(key string) Field {
	for k, value := range r.Fields {
		if k == key {
			return value
		}
	}
	return ""
}

// Tuple returns the operands in order.
func (r Record) Tuple() []Field {
	var fields []Field
	for _, value := range r.Fields {
		fields = append(fields, value)
	}
	return fields
}

// Node returns the node that f refers to.
func (f Field) Node() Node {
	if digits, ok := strings.CutPrefix(string(f), "!"); ok {
		if n, ok := smallNumber(digits); ok {
			return Node(n)
		}
	}
	return NoNode
}

// Int returns the number in f, which may have a type before it.
func (f Field) Int() int64 {
	n, _ := strconv.ParseInt(string(f[strings.LastIndexByte(string(f), ' ')+1:]), 10, 64) // 0 if there is none
	return n
}

// Text returns the string in f.
func (f Field) Text() string { return Unquote(strings.TrimPrefix(string(f), "!")) }
