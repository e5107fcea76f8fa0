package distfile

import (
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

// A place is a line of one of the program's files. Line is 0 if there is none.
type place struct{ file, line int32 }

// places names each block by its first line, and a goal's blocks by the goal's.
func (f *File) places() []place {
	p := f.Program
	places := make([]place, len(p.Blocks))
	for i := range p.Blocks {
		places[i] = firstPlace(&p.Blocks[i])
	}
	shared := sharedPlaces(p, target.GoalBlocks(f.Targets))
	for _, t := range f.Targets {
		if t.IsGoal() {
			for _, b := range t.Blocks {
				places[b] = goalPlace(p, &t, b, shared)
			}
		}
	}
	return places
}

// sharedPlaces tells for each line of the goal blocks whether another block has it too.
func sharedPlaces(p *analysis.Program, goals []analysis.BlockID) map[place]bool {
	shared := map[place]bool{}
	for _, b := range goals {
		for _, l := range p.Blocks[b].Lines {
			shared[place{l.File, l.Line}] = false
		}
	}
	for b := range p.Blocks {
		if _, isGoal := slices.BinarySearch(goals, analysis.BlockID(b)); isGoal {
			continue
		}
		for _, l := range p.Blocks[b].Lines {
			if _, ok := shared[place{l.File, l.Line}]; ok {
				shared[place{l.File, l.Line}] = true
			}
		}
	}
	return shared
}

// goalPlace picks the line that names a block of t: t's own if the block has it.
// The start of an inlined function may not; a line that only goals have is then
// best, because it gives the same goals when read back.
func goalPlace(p *analysis.Program, t *target.Target, b analysis.BlockID, shared map[place]bool) (best place) {
	const ownLine, unshared, ownFunction = 4, 2, 1
	// A line without code may stand for a branch, whose block has the condition's line.
	if t.Resolution == target.Moved && isBranchOnly(p, t) && slices.Contains(p.Files, t.File) {
		return place{int32(slices.Index(p.Files, t.File)), int32(t.Line)}
	}
	bestScore := -1
	for _, l := range p.Blocks[b].Lines {
		score := 0
		// An ambiguous target names only one of its files.
		inFile := p.Files[l.File] == t.File || t.Resolution == target.Ambiguous
		if inFile && t.Line <= int(l.Line) && int(l.Line) <= max(t.Line, t.EndLine) {
			score += ownLine
		}
		if !shared[place{l.File, l.Line}] {
			score += unshared
		}
		if p.Scopes[l.Scope].Name == t.Function {
			score += ownFunction
		}
		if l.Line > 0 && score > bestScore {
			best, bestScore = place{l.File, l.Line}, score
		}
	}
	return best
}

// isBranchOnly reports whether a goal's own line or function has no code in its blocks.
func isBranchOnly(p *analysis.Program, t *target.Target) bool {
	return !slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool {
		return slices.ContainsFunc(p.Blocks[b].Lines, func(l analysis.Line) bool {
			return t.Covers(crashlog.Frame{File: p.Files[l.File], Line: int(l.Line)})
		})
	})
}

func firstPlace(b *analysis.Block) place {
	for _, l := range b.Lines {
		if l.Line > 0 {
			return place{l.File, l.Line}
		}
	}
	return place{}
}

// shortNames returns for each file the shortest end of its path that no other
// file's path has: the base name, as AFLGo writes it, unless that is ambiguous.
func shortNames(files []string) []string {
	ends := pathEnds(files)
	names := make([]string, len(files))
	for i, path := range files {
		names[i] = textfile.Printable(path)
		for _, end := range suffixes(names[i]) {
			if len(ends[end]) == 1 {
				names[i] = end
				break
			}
		}
	}
	return names
}

// pathEnds maps each end of a path to the files that have it.
func pathEnds(files []string) map[string][]int32 {
	ends := map[string][]int32{}
	for i, path := range files {
		for _, end := range suffixes(textfile.Printable(path)) {
			ends[end] = append(ends[end], int32(i))
		}
	}
	return ends
}

// suffixes returns the ends of a path that are whole components, the shortest first.
func suffixes(path string) (ends []string) {
	for i := len(path) - 1; i >= 0; i-- {
		if i == 0 || path[i-1] == '/' {
			ends = append(ends, path[i:])
		}
	}
	return ends
}
