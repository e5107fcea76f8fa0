package analysis

import "fgo/internal/summary"

// control says which functions can return and which blocks can run, given that
// a path ends at a call that does not return.
type control struct {
	*linker
	returns  []bool // by function
	feasible []bool // by block: its function's entry leads to it
}

// A position is a block and the number of its calls that have returned.
type position struct {
	block BlockID
	calls int
}

// inferControl walks each function from its entry. A walk waits at a call until
// the callee is seen to return, so every block is walked once.
func (l *linker) inferControl() *control {
	c := &control{l, make([]bool, len(l.defs)), make([]bool, len(l.p.Blocks))}
	waiting := make([][]position, len(l.defs))
	var work []position
	enter := func(b BlockID) {
		if !c.feasible[b] {
			c.feasible[b] = true
			work = append(work, position{b, 0})
		}
	}
	for f, d := range l.defs {
		// A naked function returns in assembly, and outside code may replace a weak one.
		c.returns[f] = d.NoProbes || d.Weak && d.Comdat == ""
		enter(l.p.Funcs[f].Entry)
	}
	for len(work) > 0 {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		block := &l.p.Blocks[at.block]
		f, facts := block.Func, l.facts(at.block)
		for ; at.calls < len(facts.Calls); at.calls++ {
			if returns, waitFor := c.callReturns(l.defs[f].unit, &facts.Calls[at.calls]); !returns {
				if waitFor != NoFunc {
					waiting[waitFor] = append(waiting[waitFor], at)
				}
				break
			}
		}
		finished := at.calls == len(facts.Calls)
		for _, s := range block.Succs {
			if finished || l.p.Blocks[s].LandingPad {
				enter(s)
			}
		}
		if finished && facts.Flags&summary.Returns != 0 {
			c.returns[f] = true
			work, waiting[f] = append(work, waiting[f]...), nil
		}
	}
	return c
}

// callReturns reports whether a call is known to return and, if not, the
// function on which that depends.
func (c *control) callReturns(u *unit, call *summary.Call) (bool, FuncID) {
	if call.NoReturn {
		return false, NoFunc
	}
	if funcs := c.resolve(u, call.Callee); len(funcs) == 1 && !c.returns[funcs[0]] && c.defs[funcs[0]].Symbol == call.Callee {
		return false, funcs[0]
	}
	return true, NoFunc
}

func (l *linker) facts(b BlockID) *summary.Block {
	f := l.p.Blocks[b].Func
	return &l.defs[f].Blocks[b-l.p.Funcs[f].Entry]
}
