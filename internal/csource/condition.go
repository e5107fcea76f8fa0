package csource

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// branch is the part of a file from an #if or #elif to the #endif: all that its condition decides.
type branch struct{ from, to int }

// conditional is an #if that has not met its #endif.
type conditional struct {
	outer   state
	guard   uint64 // of the conditions so far
	settled bool   // a branch is known to be taken, so that no later one is
	variant bool   // a branch has left brackets open or closed some, so that later ones repeat that
	depth   int    // of brackets at the #if
	open    []int  // indices into File.branches
}

// state is what the conditionals around a token say about it.
type state struct {
	guard           uint64
	hidden, variant bool
}

// preprocess keeps the tokens that may be compiled, and gives each its guard.
// It decides only the conditions 0 and 1.
func (f *File) preprocess(tokens []Token) {
	var stack []conditional
	var now state
	depth := 0
	f.Tokens = tokens[:0]
	for i := 0; i < len(tokens); {
		n := 1
		if tokens[i].role == inDirective {
			n += slices.IndexFunc(tokens[i:], func(t Token) bool { return t.Text == "\n" })
		}
		group, hidden := tokens[i:i+n], now.hidden
		i += n
		if n > 2 {
			var isCondition bool
			if stack, now, isCondition = f.condition(group, stack, now, depth); isCondition {
				for j := range group {
					group[j].role = inCondition
				}
				hidden = hidden && now.hidden
			}
		}
		if hidden {
			continue
		}
		for _, t := range group {
			t.guard = now.guard
			if t.role == inCode && now.variant {
				t.role = inVariant
			} else if t.role == inCode {
				depth += nesting(t.Text)
			}
			f.Tokens = append(f.Tokens, t)
		}
	}
	for i := range f.branches {
		f.branches[i].to = min(f.branches[i].to, len(f.Tokens))
	}
}

// condition follows a directive, if it is a conditional one.
func (f *File) condition(directive []Token, stack []conditional, now state, depth int) ([]conditional, state, bool) {
	const unclosed = 1 << 30
	word, test := directive[1].Text, directive[2:len(directive)-1]
	switch word {
	case "if", "ifdef", "ifndef":
		stack = append(stack, conditional{outer: now, guard: now.guard, depth: depth})
	case "elif", "elifdef", "elifndef", "else", "endif":
		if len(stack) == 0 {
			return stack, now, false
		}
	default:
		return stack, now, false
	}
	c := &stack[len(stack)-1]
	if word == "endif" {
		for _, b := range c.open {
			f.branches[b].to = len(f.Tokens)
		}
		return stack[:len(stack)-1], c.outer, true
	}
	c.variant = c.variant || depth != c.depth
	now = state{hidden: c.outer.hidden || c.settled, variant: c.outer.variant || c.variant}
	switch {
	case now.hidden:
	case len(test) == 1 && test[0].Text == "0":
		now.hidden = true
	case word == "else" || len(test) == 1 && test[0].Text == "1":
		c.settled = true
		if now.guard = c.guard; c.guard != c.outer.guard {
			now.guard = xxh3.HashStringSeed("else", c.guard)
		}
	default:
		for _, t := range directive[1:] {
			c.guard = xxh3.HashStringSeed(t.Text, c.guard)
		}
		now.guard = c.guard
		c.open = append(c.open, len(f.branches))
		f.branches = append(f.branches, branch{len(f.Tokens), unclosed})
	}
	return stack, now, true
}

// nesting is 1 for an opening bracket, -1 for a closing one, and otherwise 0.
func nesting(text string) int {
	switch text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// directive returns the range of the directive that holds token i, which is empty if none does.
func (f *File) directive(i int) (from, to int) {
	if i >= len(f.Tokens) || f.Tokens[i].role != inDirective && f.Tokens[i].role != inCondition {
		return i, i
	}
	for from = i; from > 0 && f.Tokens[from-1].role == f.Tokens[i].role && f.Tokens[from-1].Text != "\n"; from-- {
	}
	for to = i; f.Tokens[to].Text != "\n"; to++ {
	}
	return from, to + 1
}

// Decided returns the range of the tokens that are compiled or not by the
// condition that holds token i. It is empty if i is in no condition.
func (f *File) Decided(i int) (from, to int) {
	start, end := f.directive(i)
	b, found := slices.BinarySearchFunc(f.branches, start, func(b branch, at int) int { return b.from - at })
	if !found || start == end {
		return i, i
	}
	return end, f.branches[b].to
}

// Heads returns the first token of each line in a range, and of each statement
// or declaration that starts within a line. It leaves out conditional directives,
// the later lines of other directives, and what is only punctuation or "else".
func (f *File) Heads(from, to int) []int {
	var heads []int
	due := true
	for i := from; i < to; i++ {
		t := f.Tokens[i]
		if i > from {
			last := f.Tokens[i-1]
			due = due || last.Text == "\n" || last.role != inDirective && (last.Line != t.Line || last.Text == ";")
		}
		if due && t.role != inCondition && !slices.Contains([]string{"{", "}", ";", "else"}, t.Text) {
			heads, due = append(heads, i), false
		}
	}
	return heads
}
