package distfile

import (
	"fmt"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/textfile"
)

// maxRoutes is the number of goals whose route Summary shows.
const maxRoutes = 3

// Summary describes the graph and the distances for a terminal, in lines that end
// in a newline.
func (f *File) Summary() string {
	p := f.Program
	var s strings.Builder
	line := func(format string, args ...any) {
		s.WriteString(textfile.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	classes := map[analysis.Class]int{}
	for b, class := range f.Distances.Classes {
		if p.Blocks[b].Func != analysis.NoFunc {
			classes[class]++
		}
	}
	line("Blocks: %d path, %d detour, %d dead; functions: %d",
		classes[analysis.Path], classes[analysis.Detour], classes[analysis.Dead], len(p.Funcs))
	if c := p.Calls; c.Indirect == 0 {
		line("Indirect calls: 0")
	} else {
		line("Indirect calls: %d, with %.1f callees on average (%.1f by signature alone); %d resolved by type only, %d unresolved",
			c.Indirect, c.MeanCallees, c.MeanBySignature, c.ByType, c.Unresolved)
	}
	routes := 0
	for _, t := range f.Targets {
		if route := f.route(t.Blocks); t.IsGoal() && route != "" {
			line("Route to %s: %s", t.Spec, route)
			if routes++; routes == maxRoutes {
				break
			}
		}
	}
	if slices.ContainsFunc(f.Targets, func(t target.Target) bool { return t.Unrouted }) {
		line("Warning: a goal has no route from the entry, so no block is dead. " +
			"If a library opened with dlopen calls it, add --library.")
	}
	return s.String()
}

// route names the functions on the shortest route to any of the blocks.
func (f *File) route(blocks []analysis.BlockID) string {
	var best []analysis.Hop
	for _, b := range blocks {
		if hops := f.Program.Route(b); hops != nil && (best == nil || len(hops) < len(best)) {
			best = hops
		}
	}
	var names []string
	for _, hop := range best {
		fn := f.Program.Funcs[hop.Func]
		if fn.Scope >= 0 {
			fn.Name = f.Program.Scopes[fn.Scope].Name
		}
		names = append(names, fn.Name)
	}
	return strings.Join(names, " > ")
}
