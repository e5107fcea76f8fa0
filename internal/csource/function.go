package csource

import "slices"

// Function is a function's definition.
type Function struct {
	Name        string // unqualified; empty if the text does not show it
	Linkage     Kind   // Internal or External
	First, Last int    // lines
}

// FunctionAt returns the function that holds token i or, with gap, the place just before it.
func (f *File) FunctionAt(i int, gap bool) (fn Function, ok bool) {
	path := fromFunction(f.around(i, gap))
	if path == nil {
		return fn, false
	}
	n := path[0]
	fn = Function{Linkage: External, First: f.lineOf(n.from), Last: f.lineOf(n.to - 1)}
	if f.hasWord(*n, "static") {
		fn.Linkage = Internal
	}
	if list := f.parameterList(*n); list >= 0 {
		fn.Name = f.text(list - 1)
	}
	return fn, true
}

// fromFunction returns the part of a path that starts at a function, or nil.
func fromFunction(path []*node) []*node {
	if k := slices.IndexFunc(path, func(n *node) bool { return n.kind == function }); k >= 0 {
		return path[k:]
	}
	return nil
}

// parameterList returns the position of the bracket after a function's name, or -1.
// Earlier brackets may belong to a macro, and those after a colon to a constructor's initialisers.
func (f *File) parameterList(n node) int {
	list := -1
	for at := n.from; at < n.body && (list < 0 || !f.is(at, ":")); at = f.after(at) {
		if f.is(at, "(") && at > n.from && f.isWord(at-1) && !f.isAttribute(at-1) {
			list = at
		}
	}
	return list
}

// StatementLine returns the line of token i or else, among the lines of the
// statement or condition that holds it, the nearest that has code. It returns 0 if none has.
func (f *File) StatementLine(i int, hasCode func(line int) bool) int {
	path := fromFunction(f.around(i, false))
	if f.Tokens[i].role != inDirective && hasCode(f.Line(i)) {
		return f.Line(i)
	}
	at := f.position(i)
	if path == nil || at >= path[len(path)-1].body {
		return 0
	}
	n := path[len(path)-1]
	if line := f.lastCode(n.from, at, hasCode); line > 0 {
		return line
	}
	return f.firstCode(at, n.body, hasCode)
}

// Neighbours finds the code that stands for a place in a function that has none:
// token i or, with gap, the place just before it. next is the line with code that
// runs next from there. If other paths lead to it as well, or there is none,
// previous is the last line with code that runs before. Each is 0 if there is no such line.
func (f *File) Neighbours(i int, gap bool, hasCode func(line int) bool) (next, previous int) {
	path, at := fromFunction(f.around(i, gap)), f.position(i)
	if path == nil {
		return 0, 0
	}
	// A statement that has no code at all leaves no branch to be on.
	if k := slices.IndexFunc(path, func(n *node) bool { return n.kind != block && f.firstCode(n.from, n.to, hasCode) == 0 }); k > 0 {
		path, at = path[:k+1], path[k].from
	}
	next, joined := f.nextCode(path, at, hasCode)
	if next == 0 || joined {
		previous = f.previousCode(path, at, hasCode)
	}
	return next, previous
}

func (f *File) nextCode(path []*node, at int, hasCode func(int) bool) (line int, joined bool) {
	for k, n := range slices.Backward(path) {
		innermost := k == len(path)-1
		switch {
		case n.kind == jump:
			return 0, false
		case n.kind == block:
			for c, child := range n.children {
				if child.from < at || !innermost && child.from == at {
					continue
				}
				if child.kind == label && c > 0 && f.endsInJump(n.children[c-1]) {
					return 0, false
				}
				joined = joined || child.kind == label
				if line := f.firstCode(child.from, child.to, hasCode); line > 0 || child.kind == jump {
					return line, joined
				}
			}
			if last := len(n.children) - 1; innermost && last >= 0 && f.endsInJump(n.children[last]) {
				return 0, false
			}
		case innermost && (at <= n.body || len(n.children) == 0):
			if line := f.firstCode(at, n.to, hasCode); line > 0 {
				return line, false
			}
		case n.kind == loop:
			return f.firstCode(n.from, n.body, hasCode), true
		case innermost && n.kind == choice && at == n.children[len(n.children)-1].from:
			if line := f.firstCode(at, n.to, hasCode); line > 0 {
				return line, false
			}
			joined = true
		default:
			joined = true
		}
	}
	return 0, false
}

func (f *File) endsInJump(n node) bool {
	return n.kind == jump || n.kind == block && len(n.children) > 0 && f.endsInJump(n.children[len(n.children)-1])
}

// previousCode looks only at the statements that every path to a place passes,
// and at the conditions that lead to it.
func (f *File) previousCode(path []*node, at int, hasCode func(int) bool) int {
	for _, n := range slices.Backward(path) {
		if n.kind != block {
			if line := f.lastCode(n.from, min(at, n.body), hasCode); line > 0 {
				return line
			}
			continue
		}
		for _, child := range slices.Backward(n.children) {
			if child.to > at {
				continue
			}
			if child.kind == label || f.endsInJump(child) {
				break
			}
			if line := f.lastCode(child.from, child.body, hasCode); line > 0 {
				return line
			}
		}
	}
	return 0
}

func (f *File) firstCode(from, to int, hasCode func(int) bool) int {
	for at := from; at < to; at++ {
		if f.showsCode(at, hasCode) {
			return f.lineOf(at)
		}
	}
	return 0
}

func (f *File) lastCode(from, to int, hasCode func(int) bool) int {
	for at := to - 1; at >= from; at-- {
		if f.showsCode(at, hasCode) {
			return f.lineOf(at)
		}
	}
	return 0
}

// showsCode passes over braces, whose lines have only the jumps of unoptimised code.
func (f *File) showsCode(at int, hasCode func(int) bool) bool {
	return !f.is(at, "{", "}", "else") && hasCode(f.lineOf(at))
}
