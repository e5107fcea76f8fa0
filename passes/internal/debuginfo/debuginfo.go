// Package debuginfo locates instructions and functions in the source code, from
// the debug metadata in clang's text.
package debuginfo

import (
	"path"
	"strings"

	"fgo/internal/summary"
	"fgo/passes/internal/scan"
)

// Node refers to a metadata node, or to none. Nodes can be compared.
type Node struct{ number scan.Node }

// At returns the reference to a node that the scanner found.
func At(n scan.Node) Node { return Node{n} }

// Position is a source position with two numbers for use as keys.
type Position struct {
	summary.Line
	ID     int32 // the same for equal positions
	LineID int32 // the same for all positions on one line of one file
}

// Reader turns debug metadata into the files, scopes and lines of a summary.
// It reads a node when it is first asked for.
type Reader struct {
	// Files and Scopes are what the results so far refer to by index.
	Files  []string
	Scopes []summary.Scope

	module    *scan.Module
	stacks    [][]Position // by DILocation; nil until read
	contexts  map[scan.Node]context
	fileNodes map[scan.Node]uint32
	files     map[string]uint32
	scopes    map[summary.Scope]uint32
	ids       map[summary.Line]int32
	lineIDs   map[[2]uint32]int32
}

// context is what a scope node says about the locations in it.
type context struct {
	file, scope uint32
	valid       bool
}

// NewReader returns a reader of m's debug metadata.
func NewReader(m *scan.Module) *Reader {
	return &Reader{
		module: m, stacks: make([][]Position, m.Nodes()),
		contexts: map[scan.Node]context{}, fileNodes: map[scan.Node]uint32{}, files: map[string]uint32{},
		scopes: map[summary.Scope]uint32{}, ids: make(map[summary.Line]int32, m.Nodes()/2), lineIDs: map[[2]uint32]int32{},
	}
}

// intern returns the number of key, giving it the next one if it has none.
func intern[K comparable, N int32 | uint32](table map[K]N, key K) (n N, isNew bool) {
	n, found := table[key]
	if !found {
		n = N(len(table))
		table[key] = n
	}
	return n, !found
}

// InlineStack returns the positions of a DILocation: the call sites that it was
// inlined at, the outermost first, and then its own. Line 0 is left out.
func (d *Reader) InlineStack(loc Node) []Position {
	n := loc.number
	if n < 0 || int(n) >= len(d.stacks) {
		return nil
	}
	if d.stacks[n] != nil {
		return d.stacks[n]
	}
	d.stacks[n] = []Position{} // also ends a cycle
	var line summary.Line
	var stack []Position
	var in context
	for key, value := range d.module.Record(n).Fields {
		switch key {
		case "line":
			line.Line = uint32(value.Int())
		case "column":
			line.Column = uint32(value.Int())
		case "scope":
			in = d.context(value.Node(), "")
		case "inlinedAt":
			stack = d.InlineStack(At(value.Node()))
		}
	}
	if line.Line != 0 && in.valid {
		line.File, line.Scope = in.file, in.scope
		stack = append(stack[:len(stack):len(stack)], d.position(line))
	}
	if stack != nil {
		d.stacks[n] = stack
	}
	return stack
}

func (d *Reader) position(line summary.Line) Position {
	id, _ := intern(d.ids, line)
	lineID, _ := intern(d.lineIDs, [2]uint32{line.File, line.Line})
	return Position{line, id, lineID}
}

// context reads a DISubprogram or a lexical block in one. Line tables alone
// hold no mangled names, so the caller gives one if it knows it.
func (d *Reader) context(n scan.Node, linkage string) context {
	c, ok := d.contexts[n]
	if ok {
		return c
	}
	d.contexts[n] = c // ends a cycle
	switch r := d.module.Record(n); {
	case r.Is("DISubprogram"):
		scope := summary.Scope{Linkage: linkage, File: d.file(r.Get("file").Node())}
		for key, value := range r.Fields {
			switch key {
			case "name":
				scope.Name = value.Text()
			case "linkageName":
				scope.Linkage = strings.TrimPrefix(value.Text(), "\x01")
			case "line":
				scope.Line = uint32(value.Int())
			}
		}
		if scope.Name == "" || scope.Name == scope.Linkage {
			scope.Name, scope.Linkage = scope.Linkage, ""
		}
		index, isNew := intern(d.scopes, scope)
		if isNew {
			d.Scopes = append(d.Scopes, scope)
		}
		c = context{file: scope.File, scope: index, valid: true}
	case r.Is("DILexicalBlock"), r.Is("DILexicalBlockFile"):
		c = d.context(r.Get("scope").Node(), "")
		if file := r.Get("file").Node(); file != scan.NoNode {
			c.file = d.file(file)
		}
	}
	d.contexts[n] = c
	return c
}

func (d *Reader) file(n scan.Node) uint32 {
	if index, ok := d.fileNodes[n]; ok {
		return index
	}
	r := d.module.Record(n)
	name := r.Get("filename").Text()
	if !path.IsAbs(name) {
		name = path.Join(r.Get("directory").Text(), name)
	}
	name = path.Clean(name)
	index, isNew := intern(d.files, name)
	if isNew {
		d.Files = append(d.Files, name)
	}
	d.fileNodes[n] = index
	return index
}

// Scope returns the index of a function's own scope, or -1.
func (d *Reader) Scope(subprogram Node, linkageName string) int32 {
	c := d.context(subprogram.number, linkageName)
	if !c.valid {
		return -1
	}
	return int32(c.scope)
}

// EntryLines returns the lines that a function reaches by being entered: that of
// its name and that of its opening brace.
func (d *Reader) EntryLines(subprogram Node, linkageName string) []Position {
	c := d.context(subprogram.number, linkageName)
	var lines []Position
	for key, value := range d.module.Record(subprogram.number).Fields {
		if (key == "line" || key == "scopeLine") && c.valid && value.Int() > 0 {
			lines = append(lines, d.position(summary.Line{File: c.file, Line: uint32(value.Int()), Scope: c.scope}))
		}
	}
	return lines
}
