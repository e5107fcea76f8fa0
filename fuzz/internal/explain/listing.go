package explain

import (
	"maps"
	"slices"

	"fgo/analysis"
)

const (
	// maxListedLines keeps the report's page under about 2 MB.
	maxListedLines = 8000
	// maxWholeFile is the length up to which a file on a route is listed whole.
	maxWholeFile = 1500
)

// Listing is the lines of a source file that lie around routes.
type Listing struct {
	Path    string `json:"path"`
	Missing bool   `json:"missing,omitempty"` // it could not be read, so only lines with code are listed, without text
	Edited  bool   `json:"edited,omitempty"`  // it is newer than the program
	Lines   []Line `json:"lines"`             // ascending, with gaps
}

// Line is a source line and what is known of the blocks that have code on it.
type Line struct {
	Number   int      `json:"n"`
	Text     string   `json:"text,omitempty"`
	Blocks   int      `json:"blocks,omitempty"`
	Ran      int      `json:"ran,omitempty"`      // how many of them ran
	Dead     int      `json:"dead,omitempty"`     // how many of them no goal can follow
	Distance *float64 `json:"distance,omitempty"` // the smallest of theirs
}

func (e *Explainer) listings(routes []Route, run Coverage) []Listing {
	paths, chosen := e.chooseLines(routes)
	byFile := make([]map[int]*Line, len(e.program.Files))
	for i, path := range e.program.Files {
		byFile[i] = chosen[path]
	}
	counted := map[*Line]analysis.BlockID{} // the last block counted on each line
	for i := range e.program.Blocks {
		b := analysis.BlockID(i)
		for _, l := range e.program.Blocks[b].Lines {
			if line := byFile[l.File][int(l.Line)]; line != nil && counted[line] != b {
				counted[line] = b
				e.count(line, b, run)
			}
		}
	}
	listings := []Listing{}
	for _, path := range paths {
		f := e.sources.file(path)
		listing := Listing{Path: path, Missing: f.lines == nil, Edited: f.edited, Lines: []Line{}}
		for _, n := range slices.Sorted(maps.Keys(chosen[path])) {
			if line := chosen[path][n]; line.Blocks > 0 || n <= len(f.lines) {
				line.Text = f.line(n)
				listing.Lines = append(listing.Lines, *line)
			}
		}
		listings = append(listings, listing)
	}
	return listings
}

func (e *Explainer) count(line *Line, b analysis.BlockID, run Coverage) {
	line.Blocks++
	if run.Ran(b) {
		line.Ran++
	}
	if e.distances == nil {
		return
	}
	if int(b) < len(e.distances.Classes) && e.distances.Classes[b] == analysis.Dead {
		line.Dead++
	}
	if d := e.distances.Blocks[b]; d != analysis.NoDistance && (line.Distance == nil || d < *line.Distance) {
		line.Distance = &d
	}
}

// chooseLines widens a window around each hop in rounds until the budget is
// spent, so that every goal gets a little before any gets much.
func (e *Explainer) chooseLines(routes []Route) (paths []string, chosen map[string]map[int]*Line) {
	chosen = map[string]map[int]*Line{}
	total := 0
	add := func(path string, first, last int) {
		for n := max(first, 1); n <= last && total < maxListedLines; n++ {
			if chosen[path] == nil {
				chosen[path] = map[int]*Line{}
				paths = append(paths, path)
			}
			if chosen[path][n] == nil {
				chosen[path][n] = &Line{Number: n}
				total++
			}
		}
	}
	for _, round := range []struct{ stops, calls int }{{0, 0}, {6, 2}, {20, 6}, {60, 12}} {
		for _, r := range routes {
			for _, h := range slices.Backward(r.Hops) {
				radius := round.stops
				if h.Kind == CallHop {
					radius = round.calls
				}
				if h.File != "" {
					add(h.File, h.Line-radius, h.Line+radius)
				}
			}
		}
	}
	for _, path := range paths {
		if n := len(e.sources.file(path).lines); n <= maxWholeFile && total+n <= maxListedLines {
			add(path, 1, n)
		}
	}
	return paths, chosen
}
