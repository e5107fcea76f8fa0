package passes

import (
	"path"
	"strings"

	"fgo/internal/summary"
	"fgo/passes/internal/scan"
)

// position is a source position, with a number for it and one for its line.
// The numbers are dense, so sets of either are slices.
type position struct {
	summary.Line
	id, row int32
}

// debugInfo turns debug metadata into the files, scopes and lines of a summary.
// It reads a node when it is first asked for.
type debugInfo struct {
	module *scan.Module
	unit   *summary.Unit

	chains    [][]position // by DILocation; nil until read
	contexts  map[scan.Node]context
	fileNodes map[scan.Node]uint32
	files     map[string]uint32
	scopes    map[summary.Scope]uint32
	ids       map[summary.Line]int32
	rows      map[[2]uint32]int32
}

// context is what a scope node says about the locations in it.
type context struct {
	file, scope uint32
	valid       bool
}

func newDebugInfo(m *scan.Module, unit *summary.Unit) *debugInfo {
	return &debugInfo{
		module: m, unit: unit, chains: make([][]position, m.Nodes()),
		contexts: map[scan.Node]context{}, fileNodes: map[scan.Node]uint32{}, files: map[string]uint32{},
		scopes: map[summary.Scope]uint32{}, ids: map[summary.Line]int32{}, rows: map[[2]uint32]int32{},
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

// chain returns the positions of a DILocation: the call sites that it was
// inlined at, the outermost first, and then its own. Line 0 is left out.
func (d *debugInfo) chain(n scan.Node) []position {
	if n < 0 || int(n) >= len(d.chains) {
		return nil
	}
	if d.chains[n] != nil {
		return d.chains[n]
	}
	d.chains[n] = []position{} // also ends a cycle
	var line summary.Line
	var chain []position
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
			chain = d.chain(value.Node())
		}
	}
	if line.Line != 0 && in.valid {
		line.File, line.Scope = in.file, in.scope
		chain = append(chain[:len(chain):len(chain)], d.position(line))
	}
	if chain != nil {
		d.chains[n] = chain
	}
	return chain
}

func (d *debugInfo) position(line summary.Line) position {
	id, _ := intern(d.ids, line)
	row, _ := intern(d.rows, [2]uint32{line.File, line.Line})
	return position{line, id, row}
}

// context reads a DISubprogram or a lexical block in one. Line tables alone
// hold no mangled names, so the caller gives one if it knows it.
func (d *debugInfo) context(n scan.Node, linkage string) context {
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
			d.unit.Scopes = append(d.unit.Scopes, scope)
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

func (d *debugInfo) file(n scan.Node) uint32 {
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
		d.unit.Files = append(d.unit.Files, name)
	}
	d.fileNodes[n] = index
	return index
}

// functionScope returns the index of a function's own scope, or -1.
func (d *debugInfo) functionScope(g *scan.Global) int32 {
	c := d.context(g.Func.Dbg, g.Name)
	if !c.valid {
		return -1
	}
	return int32(c.scope)
}

// opening returns the lines that a function reaches by being entered: that of
// its name and that of its opening brace.
func (d *debugInfo) opening(g *scan.Global) []position {
	c := d.context(g.Func.Dbg, g.Name)
	var lines []position
	for key, value := range d.module.Record(g.Func.Dbg).Fields {
		if (key == "line" || key == "scopeLine") && c.valid && value.Int() > 0 {
			lines = append(lines, d.position(summary.Line{File: c.file, Line: uint32(value.Int()), Scope: c.scope}))
		}
	}
	return lines
}
