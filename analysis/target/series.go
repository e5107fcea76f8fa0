package target

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// patchPart is an entry's share of a diff: one hunk, or a change without any. It
// has both sides, and is stored with the entry. Names and lines are bytes, as
// they need not be UTF-8.
type patchPart struct {
	Step               int    // which file of which patch, counted from the oldest
	OldName, NewName   []byte `json:",omitempty"`
	OldStart, NewStart int    `json:",omitempty"`
	Lines              []byte `json:",omitempty"` // as in a unified diff
	Opaque             bool   `json:",omitempty"`
	OldSide            bool   `json:",omitempty"` // the side asked for
}

// FromPatch reports whether the entry is a part of a diff.
func (e *Entry) FromPatch() bool { return e.form == formDiff }

// FromPatch reports whether the target comes from a diff.
func (t *Target) FromPatch() bool { return t.form == formDiff }

// PatchSide returns those of the entries that are parts of diffs, asking for the
// old side or for the new one. It leaves out entries that were stored without their hunks.
func PatchSide(entries []Entry, oldSide bool) []Entry {
	var parts []Entry
	for _, e := range entries {
		if e.patch != nil {
			part := *e.patch
			part.OldSide = oldSide
			parts = append(parts, part.entry(e.input))
		}
	}
	return parts
}

func entriesOf(files []fileDiff, oldSide bool) []Entry {
	var entries []Entry
	for step, f := range files {
		part := patchPart{Step: step, OldName: []byte(f.oldName), NewName: []byte(f.newName), Opaque: f.opaque || f.hunks == nil, OldSide: oldSide}
		if f.hunks == nil {
			entries = append(entries, part.entry(""))
		}
		for _, h := range f.hunks {
			part.OldStart, part.NewStart, part.Lines = h.oldStart, h.newStart, nil
			for _, line := range h.lines {
				part.Lines = append(part.Lines, line.String()+"\n"...)
			}
			entries = append(entries, part.entry(""))
		}
	}
	return entries
}

// entry names the lines that the hunk's header claims. Resolve finds the true ones.
func (p patchPart) entry(input string) Entry {
	h, name, other := p.hunk(), p.NewName, p.OldName
	if p.OldSide {
		h, name, other = h.inverse(), other, name
	}
	e := Entry{File: cmp.Or(string(name), string(other)), form: formDiff, input: input, patch: &p}
	e.Spec = e.File
	if h.lines != nil {
		leading, trailing := h.context()
		_, after := h.sides()
		if e.Line = h.newStart + leading; len(after)-leading-trailing > 1 {
			e.EndLine = h.newStart + len(after) - trailing - 1
		}
		e.Spec = placeSpec(e.File, e.Line, e.EndLine)
	}
	return e
}

func (p patchPart) hunk() hunk {
	h := hunk{oldStart: p.OldStart, newStart: p.NewStart}
	for line := range strings.Lines(string(p.Lines)) {
		op := gitdiff.OpContext
		switch line[0] {
		case '+':
			op = gitdiff.OpAdd
		case '-':
			op = gitdiff.OpDelete
		}
		h.lines = append(h.lines, gitdiff.Line{Op: op, Line: strings.TrimSuffix(line[1:], "\n")})
	}
	return h
}

// series is what a diff does to one file: the patches that lead from the other
// side to the side asked for, in order.
type series struct {
	steps   []fileDiff
	input   string
	oldSide bool
}

// name and otherName are the file's on the two sides; one is empty if it does not exist there.
func (s *series) name() string      { return s.steps[len(s.steps)-1].newName }
func (s *series) otherName() string { return s.steps[0].oldName }

func (s *series) isOpaque() bool {
	return slices.ContainsFunc(s.steps, func(step fileDiff) bool { return step.opaque })
}

// entry returns a request for a line of the file, or for no line in particular.
func (s *series) entry(line int) *Entry {
	e := &Entry{File: cmp.Or(s.name(), s.otherName(), s.input), Line: line, form: formDiff, input: s.input}
	if e.Spec = e.File; line > 0 {
		e.Spec = placeSpec(e.File, line, 0)
	}
	return e
}

// seriesOf puts the parts of a diff together again, file by file.
func seriesOf(entries []Entry) []*series {
	var steps []fileDiff
	var last *patchPart
	for _, e := range entries {
		p := e.patch
		if last == nil || p.Step != last.Step {
			steps = append(steps, fileDiff{oldName: string(p.OldName), newName: string(p.NewName), opaque: p.Opaque})
		}
		if last = p; len(p.Lines) > 0 {
			steps[len(steps)-1].hunks = append(steps[len(steps)-1].hunks, p.hunk())
		}
	}
	var all []*series
	byName := map[string]*series{}
	for _, step := range steps {
		s := byName[cmp.Or(step.oldName, step.newName)]
		if s == nil {
			s = &series{input: entries[0].input, oldSide: last.OldSide}
			all = append(all, s)
		}
		s.steps = append(s.steps, step)
		delete(byName, step.oldName)
		byName[cmp.Or(step.newName, step.oldName)] = s
	}
	for _, s := range all {
		if s.oldSide {
			s.steps = inverse(s.steps)
		}
	}
	slices.SortStableFunc(all, func(a, b *series) int { return cmp.Compare(a.entry(0).File, b.entry(0).File) })
	return all
}

// sideName returns "new" or "old" for the side asked for or, with other, for its opposite.
func (s *series) sideName(other bool) string {
	if s.oldSide != other {
		return "old"
	}
	return "new"
}
