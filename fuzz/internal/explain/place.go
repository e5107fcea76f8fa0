package explain

import (
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
)

// maxBorrow is how far back a block without a line, such as a split edge, looks for one.
const maxBorrow = 8

func (e *Explainer) funcOf(b analysis.BlockID) *analysis.Func {
	return &e.program.Funcs[e.program.Blocks[b].Func]
}

// funcName returns the name of b's function, without parameters where it is known so.
func (e *Explainer) funcName(b analysis.BlockID) string {
	f := e.funcOf(b)
	if f.Scope >= 0 {
		return e.program.Scopes[f.Scope].Name
	}
	return f.Name
}

func (e *Explainer) place(b analysis.BlockID, l analysis.Line) *status.Place {
	function := e.funcName(b)
	if l.Scope >= 0 {
		function = e.program.Scopes[l.Scope].Name
	}
	return e.sources.place(function, e.program.Files[l.File], int(l.Line))
}

// entryPlace returns the head of b's function.
func (e *Explainer) entryPlace(b analysis.BlockID) *status.Place {
	f := e.funcOf(b)
	if f.Scope < 0 {
		return &status.Place{Function: f.Name}
	}
	scope := e.program.Scopes[f.Scope]
	return e.sources.place(scope.Name, e.program.Files[scope.File], int(scope.Line))
}

// lastPlace returns the line that ends b.
func (e *Explainer) lastPlace(b analysis.BlockID) *status.Place {
	at := b
	for range maxBorrow {
		if lines := e.program.Blocks[at].Lines; len(lines) > 0 {
			return e.place(at, lines[len(lines)-1])
		}
		before := e.search.before(at, anyBlock)
		if before == 0 || at == e.funcOf(at).Entry {
			break
		}
		at = before
	}
	return e.entryPlace(b)
}

// nextPlace returns the first line along path that never ran, if there is one.
// A block that never ran can lie on a line that did: a loop's head, or the call
// of an inlined function.
func (e *Explainer) nextPlace(path []analysis.BlockID, run Coverage) *status.Place {
	for _, b := range path {
		for _, l := range e.program.Blocks[b].Lines {
			if !e.lineRan(e.program.Blocks[b].Func, l, run) {
				return e.place(b, l)
			}
		}
	}
	return nil
}

// sourceLine is a line of a file in one emitted function.
type sourceLine struct {
	function   analysis.FuncID
	file, line int32
}

// lineRan reports whether any block of a function that has a line ran.
func (e *Explainer) lineRan(id analysis.FuncID, l analysis.Line, run Coverage) bool {
	if f := &e.program.Funcs[id]; e.lines[sourceLine{id, l.File, l.Line}] == nil {
		for b := f.Entry; b < f.Entry+analysis.BlockID(f.Size); b++ {
			for _, own := range e.program.Blocks[b].Lines {
				key := sourceLine{id, own.File, own.Line}
				e.lines[key] = append(e.lines[key], b)
			}
		}
	}
	return slices.ContainsFunc(e.lines[sourceLine{id, l.File, l.Line}], run.Ran)
}

// tellingPlace returns the last line of b that is more than a closing brace.
func (e *Explainer) tellingPlace(b analysis.BlockID) *status.Place {
	for _, l := range slices.Backward(e.program.Blocks[b].Lines) {
		if p := e.place(b, l); p.Text != "}" {
			return p
		}
	}
	return e.lastPlace(b)
}

// callPlace returns the line on which from calls the function of to. The graph
// does not tie calls to lines, so it is the last one that names the callee.
func (e *Explainer) callPlace(from, to analysis.BlockID) *status.Place {
	name := e.funcName(to)
	name, _, _ = strings.Cut(name, "<")
	name = name[strings.LastIndex(name, ":")+1:]
	for _, l := range slices.Backward(e.program.Blocks[from].Lines) {
		if p := e.place(from, l); name != "" && strings.Contains(p.Text, name) {
			return p
		}
	}
	return e.lastPlace(from)
}
