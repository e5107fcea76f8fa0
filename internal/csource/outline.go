package csource

import (
	"slices"
	"sort"
)

// node is a declaration or a statement. Its positions index File.code.
type node struct {
	kind     kind
	from, to int
	body     int // where its own tokens end and its first child or its braces start; otherwise to
	children []node
}

type kind uint8

const (
	declaration kind = iota // the children of a struct, class or union are its members
	enumeration             // a declaration with a list of enumerators
	function                // its one child is a block
	block
	choice // if; its children are the one or two branches
	loop
	selection // switch
	label
	jump
	simple // any other statement, or a declaration in a function
)

// maxDepth is how deep nodes nest. What lies deeper is taken as one node.
const maxDepth = 250

func (f *File) outline() {
	for i, t := range f.Tokens {
		if t.role == inCode {
			f.code = append(f.code, i)
			f.isCXX = f.isCXX || t.Text == "::" || t.Text == "class"
		}
	}
	f.partner = make([]int, len(f.code))
	var open []int
	for at := range f.code {
		f.partner[at] = at
		switch n := nesting(f.text(at)); {
		case n > 0:
			open = append(open, at)
		case n < 0 && len(open) > 0:
			f.partner[open[len(open)-1]], open = at, open[:len(open)-1]
		}
	}
	f.nodes = f.declarations(0, len(f.code), 0)
}

func (f *File) text(at int) string {
	if at < 0 || at >= len(f.code) {
		return ""
	}
	return f.Tokens[f.code[at]].Text
}

func (f *File) is(at int, texts ...string) bool { return slices.Contains(texts, f.text(at)) }
func (f *File) isWord(at int) bool              { return f.text(at) != "" && f.Tokens[f.code[at]].IsWord() }
func (f *File) lineOf(at int) int               { return int(f.Tokens[f.code[at]].Line) }

// after returns the position past a token or, for a bracket, past its partner.
func (f *File) after(at int) int {
	if at >= len(f.partner) {
		return at + 1
	}
	return f.partner[at] + 1
}

// position returns that of token i or, if it is not code, of the next token that is.
func (f *File) position(i int) int { return sort.SearchInts(f.code, i) }

// isAttribute reports whether the brackets after a word hold no parameters.
func (f *File) isAttribute(at int) bool {
	return f.is(at, "__attribute__", "__attribute", "__declspec", "alignas", "_Alignas", "decltype", "typeof", "__typeof__",
		"noexcept", "throw", "asm", "__asm__", "requires") && f.is(at+1, "(")
}

func (f *File) isTagKeyword(at int) bool { return f.is(at, "struct", "class", "union", "enum") }

// declarations reads a file, a namespace or the members of a class.
func (f *File) declarations(at, end, depth int) (nodes []node) {
	for at < end {
		if f.is(at, "public", "protected", "private") && f.is(at+1, ":") {
			at += 2
			continue
		}
		n, isScope := f.declaration(at, end, depth)
		switch last := len(nodes) - 1; {
		case isScope:
			nodes = append(nodes, n.children...)
		case n.kind == function && n.body == n.from && last >= 0:
			// The parameters' declarations of an old-style definition lie between its name and its body.
			for last > 0 && nodes[last-1].kind == declaration && f.parameterList(nodes[last]) < 0 {
				last--
			}
			n.from = nodes[last].from
			nodes = append(nodes[:last], n)
		default:
			nodes = append(nodes, n)
		}
		at = n.to
	}
	return nodes
}

// head is what a declaration has shown before a brace.
type head struct {
	tag          int // the position of struct, class, union or enum, or -1
	isEnum       bool
	isScope      bool // namespace or extern "C"
	parameters   bool
	initialiser  bool // after "="
	initialisers bool // after a constructor's ":"
	template     int  // depth in the brackets of template<...>
}

func (h *head) read(f *File, at int) {
	switch text := f.text(at); {
	case text == "<" && (h.template > 0 || f.is(at-1, "template")):
		h.template++
	case h.template > 0:
		if text == ">" || text == ">>" {
			h.template = max(0, h.template-len(text))
		}
	case text == "namespace", text == "extern" && f.is(at+2, "{"):
		h.isScope = true
	case f.isTagKeyword(at) && !h.initialiser:
		h.tag, h.parameters, h.isEnum = at, false, text == "enum" || f.is(at-1, "enum")
	case text == "=" && !f.is(at-1, "operator"):
		h.initialiser = true
	case text == "(" && !f.isAttribute(at-1) && (h.tag < 0 || at != h.tag+2):
		h.parameters = true
	case text == ":" && h.parameters:
		h.initialisers = true
	}
}

func (f *File) declaration(from, end, depth int) (n node, isScope bool) {
	n = node{kind: declaration, from: from, to: end, body: -1}
	h := head{tag: -1}
	for at := from; at < end; at = f.after(at) {
		if f.is(at, ";", "}") {
			n.to = at + 1
			break
		}
		if !f.is(at, "{") {
			h.read(f, at)
			continue
		}
		switch {
		case depth > maxDepth || h.initialiser || h.initialisers && !f.is(at-1, ")", "}", "..."):
		case h.isScope:
			return node{to: f.after(at), children: f.declarations(at+1, f.partner[at], depth+1)}, true
		case h.parameters || at == from:
			body := f.statement(at, end, depth+1)
			return node{function, from, body.to, at, []node{body}}, false
		case h.tag >= 0 && h.isEnum:
			n.kind, n.body = enumeration, at
		case h.tag >= 0:
			n.body, n.children, h.tag = at, f.declarations(at+1, f.partner[at], depth+1), -1
		}
	}
	if n.body < 0 {
		n.body = n.to
	}
	return n, false
}

// statement reads one statement, which takes at least one token.
func (f *File) statement(at, end, depth int) node {
	n := node{from: at}
	child := func(from int) {
		if n.to = min(from, end); from < end {
			n.children = append(n.children, f.statement(from, end, depth+1))
			n.to = n.children[len(n.children)-1].to
		}
	}
	condition := at + 1
	if f.is(condition, "constexpr") {
		condition++
	}
	switch {
	case depth > maxDepth:
		return f.simpleStatement(at, end)
	case f.is(at, "{"):
		n.kind, n.body = block, at+1
		for end, n.to = min(end, f.partner[at]), at+1; n.to < end; {
			child(n.to)
		}
		n.to = f.after(at)
	case f.is(at, "if"):
		n.kind, n.body = choice, min(f.after(condition), end)
		if child(n.body); f.is(n.to, "else") {
			child(n.to + 1)
		}
	case f.is(at, "do", "try", "else"):
		n.kind, n.body = block, at+1
		if child(n.body); f.is(at, "do") && f.is(n.to, "while") && n.to < end {
			n.children = append(n.children, f.simpleStatement(n.to, end))
			n.to = n.children[len(n.children)-1].to
		}
	case f.is(at, "for", "while", "switch"), f.isWord(at) && f.is(at+1, "(") && f.is(f.after(at+1), "{"): // or a macro that loops
		if n.kind, n.body = loop, min(f.after(at+1), end); f.is(at, "switch") {
			n.kind = selection
		}
		child(n.body)
	default:
		return f.simpleStatement(at, end)
	}
	return n
}

func (f *File) simpleStatement(from, end int) node {
	n, last := node{kind: simple, from: from}, ";"
	switch {
	case f.is(from, "case"), f.isWord(from) && f.is(from+1, ":"):
		n.kind, last = label, ":"
	case f.is(from, "return", "break", "continue", "goto", "throw"):
		n.kind = jump
	}
	at := from
	// A macro may stand for a whole statement, with its semicolon.
	for at < end && !f.is(at, last) && (at == from || !f.is(at, "if", "else", "for", "while", "do", "switch", "case", "return", "break", "goto")) {
		at = f.after(at)
	}
	if f.is(at, last) {
		at++
	}
	n.to = min(at, end)
	n.body = n.to
	return n
}

// around returns the nodes that hold token i, the outermost first. If i is not
// code, or gap asks for the place just before it, a node must hold the code on both sides.
func (f *File) around(i int, gap bool) (path []*node) {
	at := f.position(i)
	gap = gap || at == len(f.code) || f.code[at] != i
	for nodes := f.nodes; ; {
		k := sort.Search(len(nodes), func(k int) bool { return nodes[k].to > at })
		if k == len(nodes) || nodes[k].from > at || gap && nodes[k].from == at {
			return path
		}
		path, nodes = append(path, &nodes[k]), nodes[k].children
	}
}
