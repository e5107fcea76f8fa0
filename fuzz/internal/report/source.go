package report

import (
	"fmt"
	"slices"
	"strings"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/words"
	"fgo/internal/sorted"
)

const (
	shades   = 5 // of distance, as many as the style sheet has
	tabWidth = 8
	// Lines this near to a goal or a stop, or to a call on a route, are in view at first.
	nearStop = 10
	nearCall = 2
	minFold  = 4 // fewer lines take less room than the control that unfolds them
)

// sourceFile is a listing as the page shows it.
type sourceFile struct {
	Name, Note string
	Parts      []sourcePart
}

// sourcePart is consecutive lines.
type sourcePart struct {
	Gap    bool // lines before it are not in the listing
	Folded bool
	Lines  []sourceLine
}

// Range names the part's lines.
func (p sourcePart) Range() string {
	return fmt.Sprintf("lines %d to %d", p.Lines[0].Number, p.Lines[len(p.Lines)-1].Number)
}

type sourceLine struct {
	Number             int
	ID, Text, Distance string
	Coverage           string // ran, partly, never, or empty without code
	Shade              string // d0 (nearest) to d4, dead, or empty
	Flag               explain.HopKind
}

type lineKey struct {
	file string
	line int
}

// sourceView is all listings, and the anchors by which the page links into them.
type sourceView struct {
	Files   []sourceFile
	anchors map[lineKey]string
}

func (c *Campaign) sourceView() sourceView {
	flags, visible := map[lineKey]explain.HopKind{}, map[lineKey]bool{}
	for _, r := range c.insight.Routes {
		for _, h := range r.Hops {
			radius := nearCall
			if key := (lineKey{h.File, h.Line}); h.Kind != explain.CallHop {
				radius = nearStop
				if flags[key] != explain.GoalHop {
					flags[key] = h.Kind
				}
			}
			for n := -radius; n <= radius; n++ {
				visible[lineKey{h.File, h.Line + n}] = true
			}
		}
	}
	view, shade := sourceView{anchors: map[lineKey]string{}}, shader(c.insight.Listings)
	for i, listing := range c.insight.Listings {
		file := sourceFile{Name: words.Path(c.result.WorkDir, listing.Path, 0)}
		if listing.Missing {
			file.Note = "The source could not be read, so only the lines with code are listed."
		} else if listing.Edited {
			file.Note = "The file is newer than the program, so its lines may have moved."
		}
		for j, l := range listing.Lines {
			key := lineKey{listing.Path, l.Number}
			view.anchors[key] = fmt.Sprintf("f%d-%d", i, l.Number)
			gap := j > 0 && l.Number != listing.Lines[j-1].Number+1 && !listing.Missing
			if j == 0 || gap || file.Parts[len(file.Parts)-1].Folded == visible[key] {
				file.Parts = append(file.Parts, sourcePart{Gap: gap, Folded: !visible[key]})
			}
			line := sourceLine{Number: l.Number, ID: view.anchors[key], Text: expandTabs(l.Text), Coverage: coverage(l), Shade: shade(l), Flag: flags[key]}
			if l.Distance != nil {
				line.Distance = words.Amount(*l.Distance)
			}
			part := &file.Parts[len(file.Parts)-1]
			part.Lines = append(part.Lines, line)
		}
		for j := range file.Parts {
			part := &file.Parts[j]
			part.Folded = part.Folded && len(part.Lines) >= minFold
		}
		view.Files = append(view.Files, file)
	}
	return view
}

func coverage(l explain.Line) string {
	switch {
	case l.Blocks == 0:
		return ""
	case l.Ran == 0:
		return "never"
	case l.Ran < l.Blocks:
		return "partly"
	}
	return "ran"
}

// shader shades lines by the rank of their distance. Distances jump by ten at
// each call, so a linear scale would give most functions a single shade.
func shader(listings []explain.Listing) func(explain.Line) string {
	var distances []float64
	for _, listing := range listings {
		for _, l := range listing.Lines {
			if l.Distance != nil {
				distances = append(distances, *l.Distance)
			}
		}
	}
	distances = sorted.Set(distances)
	return func(l explain.Line) string {
		switch {
		case l.Distance != nil:
			rank, _ := slices.BinarySearch(distances, *l.Distance)
			return fmt.Sprintf("d%d", rank*shades/len(distances))
		case l.Blocks > 0 && l.Dead == l.Blocks:
			return "dead"
		}
		return ""
	}
}

func expandTabs(s string) string {
	var out []rune
	for _, r := range s {
		if r == '\t' {
			out = append(out, []rune(strings.Repeat(" ", tabWidth-len(out)%tabWidth))...)
		} else {
			out = append(out, r)
		}
	}
	return string(out)
}
