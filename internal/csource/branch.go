package csource

import "slices"

// Lines is a range of lines. The zero value is empty.
type Lines struct{ First, Last int }

// Has reports whether a line is in the range.
func (l Lines) Has(line int) bool { return line > 0 && l.First <= line && line <= l.Last }

func (f *File) linesOf(from, to int) Lines { return Lines{f.lineOf(from), f.lineOf(to - 1)} }

// Statement returns the lines of the statements and conditions that lie on a
// line of a function. It is empty for a line that has only braces, labels or
// the function's heading.
func (f *File) Statement(line int) (lines Lines) {
	from, to := f.OnLine(line)
	for i := from; i < to; i++ {
		path := fromFunction(f.around(i, false))
		if f.Tokens[i].role != inCode || path == nil {
			continue
		}
		n := path[len(path)-1]
		if at := f.position(i); at < n.body && !slices.Contains([]kind{function, block, label}, n.kind) {
			own := f.linesOf(n.from, n.body)
			if lines.First == 0 {
				lines.First = own.First
			}
			lines.Last = own.Last
			i = f.code[n.body-1]
		}
	}
	return lines
}

// Between returns the tokens on some lines.
func (f *File) Between(lines Lines) []Token {
	from, _ := f.OnLine(lines.First)
	_, to := f.OnLine(lines.Last)
	return f.Tokens[from:max(from, to)]
}

// Branch is what stands for a line that has no code.
type Branch struct {
	// Along is a line with code that runs only if that line does too, or 0.
	Along int
	// Otherwise, if an if-statement alone decides whether the line runs, Condition
	// has its condition. Other, unless it is empty, has code that runs instead.
	Condition, Other Lines
}

// BranchOf finds what stands for a line of a function, without leaving the line's branch.
func (f *File) BranchOf(line int, hasCode func(line int) bool) Branch {
	i, end := f.OnLine(line)
	path, at := fromFunction(f.around(i, i == end)), f.position(i)
	if path == nil {
		return Branch{}
	}
	// Between a heading and its body, or at "else", the line belongs to what follows.
	for n := path[len(path)-1]; n.kind != block && (at >= n.body || n.kind == function); n = path[len(path)-1] {
		next := slices.IndexFunc(n.children, func(child node) bool { return child.from >= at })
		if next < 0 {
			break
		}
		path, at = append(path, &n.children[next]), n.children[next].from
	}
	if n := path[len(path)-1]; n.kind != block && n.kind != function {
		if line := f.firstCode(n.from, n.to, hasCode); line > 0 {
			return Branch{Along: line}
		}
		path, at = path[:len(path)-1], n.from
	}
	for k, n := range slices.Backward(path) {
		switch n.kind {
		case block:
			if b, found := f.inBlock(n, at, hasCode); found {
				return f.orLastBrace(b, path[:k+1], at, hasCode)
			}
			at = n.from
		case choice:
			return f.armOf(path[:k+1], at)
		case function:
			return Branch{Along: f.firstCode(n.from, n.body, hasCode)}
		default:
			return Branch{}
		}
	}
	return Branch{}
}

// inBlock searches the statements after a position and then those before it. It
// finds nothing if the position runs whenever the block is entered.
func (f *File) inBlock(n *node, at int, hasCode func(int) bool) (b Branch, found bool) {
	split := slices.IndexFunc(n.children, func(child node) bool { return child.from >= at })
	if split < 0 {
		split = len(n.children)
	}
	labels := true // only labels have been passed, and these share their statements
	for _, child := range n.children[split:] {
		if labels = labels && child.kind == label; child.kind == label && !labels {
			break
		}
		if line := f.firstCode(child.from, child.to, hasCode); line > 0 {
			return Branch{Along: line}, true
		}
		if f.endsInJump(child) {
			break
		}
	}
	if split < len(n.children) && n.children[split].kind == label {
		return Branch{}, true
	}
	for _, child := range slices.Backward(n.children[:split]) {
		switch {
		case child.kind == choice && len(child.children) == 1 && f.endsInJump(child.children[0]):
			return Branch{Condition: f.linesOf(child.from, child.body), Other: f.linesOf(child.body, child.to)}, true
		case child.kind == label, child.kind != simple && child.kind != jump && f.mayLeave(child):
			return Branch{}, true
		}
		if line := f.lastCode(child.from, child.body, hasCode); line > 0 {
			return Branch{Along: line}, true
		}
	}
	return Branch{}, false
}

// mayLeave reports whether a statement's body has a jump or a call, which may not return.
func (f *File) mayLeave(n node) bool {
	for at := n.body; at < n.to; at++ {
		if f.is(at, "return", "break", "continue", "goto", "throw") || f.isWord(at) && f.is(at+1, "(") && !f.is(at, "if", "for", "while", "sizeof") {
			return true
		}
	}
	return false
}

// orLastBrace lets a function's last brace stand for a position in its outermost
// block, if no path goes round that position.
func (f *File) orLastBrace(b Branch, path []*node, at int, hasCode func(int) bool) Branch {
	body := path[len(path)-1]
	if b.Along > 0 || len(path) > 2 || !hasCode(f.lineOf(body.to-1)) {
		return b
	}
	for before := body.from; before < at; before++ {
		if f.is(before, "return", "goto") {
			return b
		}
	}
	return Branch{Along: f.lineOf(body.to - 1)}
}

// armOf describes the arm at a position of the if-statement that ends a path.
func (f *File) armOf(path []*node, at int) Branch {
	n, parent := path[len(path)-1], path[len(path)-2]
	b := Branch{Condition: f.linesOf(n.from, n.body)}
	switch then := n.children[0]; {
	case at >= then.to:
		b.Other = f.linesOf(then.from, then.to)
	case len(n.children) > 1:
		b.Other = f.linesOf(n.children[1].from, n.children[1].to)
	case parent.kind == block && f.endsInJump(then):
		if next := slices.IndexFunc(parent.children, func(child node) bool { return child.from >= n.to }); next >= 0 && parent.children[next].kind != label {
			b.Other = f.linesOf(parent.children[next].from, parent.children[next].to)
		}
	}
	return b
}
