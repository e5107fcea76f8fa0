package csource

import "slices"

// Span is a range of tokens.
type Span struct{ From, To int }

// Control is an if, a switch or a loop that decides whether a token's statement runs.
type Control struct {
	Condition Span     // with its brackets
	Else      bool     // the token is in the else-branch
	Switch    bool     // it is in a switch
	Labels    []string // of the cases that lead to it, less the default
}

func (f *File) span(from, to int) Span {
	if to = min(to, len(f.code)); from >= to {
		return Span{}
	}
	return Span{f.code[from], f.code[to-1] + 1}
}

// Controls returns what token i lies under, innermost first.
func (f *File) Controls(i int) (controls []Control) {
	path := fromFunction(f.around(i, false))
	for k := len(path) - 2; k >= 0; k-- {
		n := path[k]
		c := Control{Condition: f.span(n.from+1, n.body), Switch: n.kind == selection}
		switch n.kind {
		case choice:
			c.Else = path[k+1] != &n.children[0]
		case selection:
			if k+2 < len(path) {
				c.Labels = f.labels(path[k+1].children, path[k+2])
			}
		case loop:
		default:
			continue
		}
		controls = append(controls, c)
	}
	return controls
}

// labels returns the last run of cases before one of a switch's statements.
func (f *File) labels(statements []node, own *node) (labels []string) {
	open := false
	for i := range statements {
		n := &statements[i]
		isCase := n.kind == label && f.is(n.from, "case", "default")
		if isCase && !open {
			labels = nil
		}
		if open = isCase; isCase && f.is(n.from, "case") {
			labels = append(labels, f.text(n.to-2))
		}
		if n == own {
			break
		}
	}
	return labels
}

// Decision returns the tokens that a branch on a line may test: the condition that holds the
// line's start, or else its statement.
func (f *File) Decision(line int) Span {
	from, to := f.OnLine(line)
	var found Span
	for i := from; i < to; i++ {
		path := fromFunction(f.around(i, false))
		if len(path) < 2 {
			continue
		}
		switch n := path[len(path)-1]; {
		case slices.Contains([]kind{choice, selection, loop}, n.kind) && f.position(i) < n.body:
			return f.span(n.from+1, n.body)
		case found == Span{} && (n.kind == simple || n.kind == jump):
			found = f.span(n.from, n.to)
		}
	}
	return found
}

// Definition returns the parameter list, with its brackets, and the body of the function that holds token i.
func (f *File) Definition(i int) (parameters, body Span) {
	path := fromFunction(f.around(i, false))
	if path == nil {
		return parameters, body
	}
	if list := f.parameterList(*path[0]); list >= 0 {
		parameters = f.span(list, f.after(list))
	}
	return parameters, f.span(path[0].body, path[0].to)
}
