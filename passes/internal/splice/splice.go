// Package splice edits a text at byte offsets and leaves all other bytes alone.
package splice

import (
	"cmp"
	"fmt"
	"slices"
)

// Editor collects edits to a text. Offsets always refer to the original.
type Editor struct {
	text  string
	edits []edit
}

type edit struct {
	start, end int
	order      int // among the edits
	text       string
}

// New returns an editor for text.
func New(text string) *Editor { return &Editor{text: text} }

// Insert adds text at an offset. Insertions at one offset keep their order.
func (e *Editor) Insert(at int, text string) { e.Replace(at, at, text) }

// Delete removes the bytes from start up to end.
func (e *Editor) Delete(start, end int) { e.Replace(start, end, "") }

// Replace puts text in place of the bytes from start up to end.
func (e *Editor) Replace(start, end int, text string) {
	e.edits = append(e.edits, edit{start, end, len(e.edits), text})
}

// Bytes returns the edited text. It fails if two edits overlap.
func (e *Editor) Bytes() ([]byte, error) {
	slices.SortFunc(e.edits, func(a, b edit) int {
		return cmp.Or(a.start-b.start, a.end-b.end, a.order-b.order)
	})
	size := len(e.text)
	for _, ed := range e.edits {
		size += len(ed.text)
	}
	out := make([]byte, 0, size)
	done := 0
	for _, ed := range e.edits {
		if ed.start < done || ed.end < ed.start || ed.end > len(e.text) {
			return nil, fmt.Errorf("the edit of bytes %d to %d overlaps another or leaves the text", ed.start, ed.end)
		}
		out = append(append(out, e.text[done:ed.start]...), ed.text...)
		done = ed.end
	}
	return append(out, e.text[done:]...), nil
}
