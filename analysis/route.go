package analysis

import "slices"

// Hop is one function on a route.
type Hop struct {
	Func  FuncID
	Block BlockID // the block that calls the next hop; in the last hop, the goal
}

// Routed reports whether successors and calls lead from an entry to b.
func (p *Program) Routed(b BlockID) bool {
	return b >= 0 && int(b) < len(p.Blocks) && p.graph().routed[b]
}

// MayRun reports whether any possible call, however unlikely, leads to b's function.
func (p *Program) MayRun(b BlockID) bool {
	return p.Routed(b) || p.wide == nil || p.wide.reached[p.Blocks[b].Func]
}

// Route returns a shortest chain of calls from an entry to the goal, or nil if
// there is none. It starts at the first entry if it can.
func (p *Program) Route(goal BlockID) []Hop {
	if !p.Routed(goal) {
		return nil
	}
	var route []Hop
	for b := goal; b != noBlock; b = p.narrow.calledAt[p.Blocks[b].Func] {
		route = append(route, Hop{p.Blocks[b].Func, b})
	}
	slices.Reverse(route)
	return route
}

func (p *Program) entries() []FuncID {
	if len(p.Entries) > 0 {
		return p.Entries
	}
	if i := slices.IndexFunc(p.Funcs, func(f Func) bool { return f.Name == "main" }); i >= 0 {
		return []FuncID{FuncID(i)}
	}
	return nil
}

// findRoutes searches the call graph breadth first, from the first entry and
// then from the others.
func (g *narrowGraph) findRoutes(p *Program) {
	g.routed = make([]bool, len(p.Blocks))
	g.calledAt = slices.Repeat([]BlockID{noBlock}, len(p.Funcs))
	seen := make([]bool, g.sites.size())
	var funcs []FuncID
	var blocks []BlockID
	call := func(callees []FuncID, site BlockID) {
		for _, f := range callees {
			if !seen[f] {
				seen[f], g.calledAt[f] = true, site
				funcs = append(funcs, f)
			}
		}
	}
	visit := func(next ...BlockID) {
		for _, b := range next {
			if !g.routed[b] {
				g.routed[b] = true
				blocks = append(blocks, b)
			}
		}
	}
	entries := p.entries()
	first := min(1, len(entries))
	for _, roots := range [][]FuncID{entries[:first], entries[first:]} {
		for call(roots, noBlock); len(funcs) > 0; funcs = funcs[1:] {
			blocks = blocks[:0]
			visit(p.Funcs[funcs[0]].Entry)
			for i := 0; i < len(blocks); i++ {
				id := blocks[i]
				b := &p.Blocks[id]
				visit(b.Succs...)
				call(b.Direct, id)
				if list := g.listOf[id]; list >= 0 && !seen[list] {
					seen[list] = true
					call(b.Indirect, id)
				}
			}
		}
	}
}
