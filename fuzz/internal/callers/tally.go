package callers

import (
	"slices"

	"fgo/fuzz/internal/status"
	"fgo/internal/crashlog"
)

// Tally counts the inputs that take each path to a goal. Its zero value is ready.
type Tally struct{ paths []status.Path }

// Add takes in the stacks of one input.
func (t *Tally) Add(stacks [][]crashlog.Frame) {
	const nearest = 3
	counted := map[int]bool{}
	for _, stack := range stacks {
		var path status.Path
		for _, f := range stack[1:min(len(stack), 1+nearest)] {
			path.Callers = append(path.Callers, status.Frame{Function: f.Function, File: f.File, Line: f.Line})
		}
		at := slices.IndexFunc(t.paths, func(p status.Path) bool { return slices.Equal(p.Callers, path.Callers) })
		if at < 0 {
			at, t.paths = len(t.paths), append(t.paths, path)
		}
		if !counted[at] {
			counted[at] = true
			t.paths[at].Inputs++
		}
	}
}

// Commonest returns the few paths that most inputs take.
func (t *Tally) Commonest() []status.Path {
	const most = 5
	paths := slices.DeleteFunc(t.paths, func(p status.Path) bool { return len(p.Callers) == 0 })
	slices.SortStableFunc(paths, func(a, b status.Path) int { return b.Inputs - a.Inputs })
	return paths[:min(len(paths), most)]
}
