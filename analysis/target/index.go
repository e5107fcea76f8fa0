package target

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"fgo/analysis"
	"fgo/internal/crashlog"
	"fgo/internal/csource"
	"fgo/internal/sorted"
)

// index finds a program's blocks by file, line and function. It is built in
// one pass; a file's lines are sorted when a target first asks for them.
type index struct {
	program      *analysis.Program
	byBase       map[string][]*file
	byName       map[string][]*function // by unqualified name
	bySymbol     map[string][]*function
	functions    []*function // by scope
	matches      map[string]match
	sources      map[*file]*csource.File // nil for one that cannot be read
	byFoldedBase map[string]string       // nil until recased needs it
	outlines     map[*span]outline
}

// file is a source file that has code in the program.
type file struct {
	path  string
	parts []string
	sites []site
	spans []*span // by start; nil until prepare has run
}

// site says that a block has code at a position.
type site struct {
	line, column int32
	block        analysis.BlockID
	scope        int32
}

// function is a function as the source has it. Its copies in several units
// and the instances of a template are one function.
type function struct {
	name    string // qualified
	symbols []string
	file    *file // nil without debug information
	line    int
	emitted []analysis.FuncID
}

// span is the part of a file that a function takes up.
type span struct {
	file       *file
	function   *function
	start, end int
	lines      []int // those with code, ascending
}

func newIndex(p *analysis.Program) *index {
	x := &index{
		program: p, byBase: map[string][]*file{}, matches: map[string]match{},
		byName: map[string][]*function{}, bySymbol: map[string][]*function{},
		sources: map[*file]*csource.File{}, outlines: map[*span]outline{},
	}
	files := make([]*file, len(p.Files))
	byPath := map[string]*file{}
	for i, name := range p.Files {
		if byPath[name] == nil {
			byPath[name] = &file{path: name, parts: splitPath(name)}
		}
		files[i] = byPath[name]
	}
	for id := range p.Blocks {
		for _, l := range p.Blocks[id].Lines {
			if l.Line > 0 {
				files[l.File].sites = append(files[l.File].sites, site{l.Line, l.Column, analysis.BlockID(id), l.Scope})
			}
		}
	}
	for _, f := range byPath {
		if len(f.parts) > 0 && len(f.sites) > 0 {
			base := f.parts[len(f.parts)-1]
			x.byBase[base] = append(x.byBase[base], f)
		}
	}
	for _, same := range x.byBase {
		slices.SortFunc(same, func(a, b *file) int { return cmp.Compare(a.path, b.path) })
	}
	x.addFunctions(files)
	return x
}

func (x *index) addFunctions(files []*file) {
	type identity struct {
		name string
		file *file
		line int
	}
	known := map[identity]*function{}
	add := func(name, symbol string, in *file, line int) *function {
		name = crashlog.BareName(cmp.Or(name, symbol))
		id := identity{lastName(name), in, line}
		if in == nil {
			id.name = symbol
		}
		f := known[id]
		if f == nil {
			f = &function{name: name, file: in, line: line}
			known[id] = f
			x.byName[lastName(name)] = append(x.byName[lastName(name)], f)
		}
		x.addSymbol(f, symbol)
		return f
	}
	x.functions = make([]*function, len(x.program.Scopes))
	for i, s := range x.program.Scopes {
		x.functions[i] = add(s.Name, s.Linkage, files[s.File], int(s.Line))
	}
	for id, emitted := range x.program.Funcs {
		var f *function
		if emitted.Scope >= 0 {
			f = x.functions[emitted.Scope]
			x.addSymbol(f, emitted.Symbol)
		} else {
			f = add(emitted.Name, emitted.Symbol, nil, 0)
		}
		f.emitted = append(f.emitted, analysis.FuncID(id))
	}
}

func (x *index) addSymbol(f *function, symbol string) {
	if symbol != "" && !slices.Contains(x.bySymbol[symbol], f) {
		f.symbols = append(f.symbols, symbol)
		x.bySymbol[symbol] = append(x.bySymbol[symbol], f)
	}
}

// lastName returns a bare name without its namespaces and classes.
func lastName(name string) string {
	if i := strings.Index(name, "::operator"); i >= 0 && !strings.Contains(name[i:], "()::") {
		return name[i+2:]
	}
	if i := strings.LastIndex(name, "::"); i >= 0 && !strings.HasPrefix(name, "operator ") {
		return name[i+2:]
	}
	return name
}

func (x *index) prepare(f *file) {
	if f.spans != nil {
		return
	}
	slices.SortFunc(f.sites, func(a, b site) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.block, b.block)) })
	f.spans = []*span{}
	spans := map[*function]*span{}
	for _, at := range f.sites {
		fn, line := x.functions[at.scope], int(at.line)
		s := spans[fn]
		if s == nil {
			s = &span{file: f, function: fn, start: line}
			if fn.file == f && fn.line > 0 {
				s.start = min(line, fn.line)
			}
			spans[fn] = s
			f.spans = append(f.spans, s)
		}
		if line > s.end {
			s.end, s.lines = line, append(s.lines, line)
		}
	}
	slices.SortStableFunc(f.spans, func(a, b *span) int { return cmp.Compare(a.start, b.start) })
}

// sites returns the sites on the lines from first to last.
func (x *index) sites(f *file, first, last int) []site {
	x.prepare(f)
	from := sort.Search(len(f.sites), func(i int) bool { return int(f.sites[i].line) >= first })
	to := sort.Search(len(f.sites), func(i int) bool { return int(f.sites[i].line) > last })
	return f.sites[from:max(from, to)]
}

// sitesOf returns the sites of a function on the lines from first to last.
func (x *index) sitesOf(s *span, first, last int) []site {
	var own []site
	for _, at := range x.sites(s.file, first, last) {
		if x.functions[at.scope] == s.function {
			own = append(own, at)
		}
	}
	return own
}

func (x *index) allSites(fn *function) []site {
	if s := x.spanOf(fn, fn.file); s != nil {
		return x.sitesOf(s, s.start, s.end)
	}
	return nil
}

// enclosing returns the innermost function around a line, or nil.
func (x *index) enclosing(f *file, line int) *span {
	x.prepare(f)
	for i := sort.Search(len(f.spans), func(i int) bool { return f.spans[i].start > line }) - 1; i >= 0; i-- {
		if f.spans[i].end >= line {
			return f.spans[i]
		}
	}
	return nil
}

// spanOf returns the part of f that fn takes up, or nil.
func (x *index) spanOf(fn *function, f *file) *span {
	if f == nil {
		return nil
	}
	x.prepare(f)
	if i := slices.IndexFunc(f.spans, func(s *span) bool { return s.function == fn }); i >= 0 {
		return f.spans[i]
	}
	return nil
}

// next returns the function's first line with code from line on. The span must hold line.
func (s *span) next(line int) int {
	i, _ := slices.BinarySearch(s.lines, line)
	return s.lines[i]
}

func (x *index) region(f *file, from, to int) region {
	r := region{file: f.path, from: from, to: to}
	if len(f.parts) > 0 {
		for _, other := range x.byBase[f.parts[len(f.parts)-1]] {
			if other != f {
				r.rivals = append(r.rivals, other.path)
			}
		}
	}
	return r
}

// whole returns the region of a function.
func (x *index) whole(s *span) region {
	whole := x.region(s.file, s.start, s.end)
	whole.function = lastName(s.function.name)
	return whole
}

// body is whole for a function in its own file, if it has code there.
func (x *index) body(fn *function) region {
	if s := x.spanOf(fn, fn.file); s != nil {
		return x.whole(s)
	}
	return region{function: lastName(fn.name)}
}

// starts returns the blocks in which fn starts: the entry of each emitted
// copy and, where it was inlined, the first blocks with its code on any path.
func (x *index) starts(fn *function) []analysis.BlockID {
	p := x.program
	var starts, work []analysis.BlockID
	seen := map[analysis.BlockID]bool{}
	for _, id := range fn.emitted {
		starts = append(starts, p.Funcs[id].Entry)
		seen[p.Funcs[id].Entry] = true
	}
	visit := func(b analysis.BlockID) {
		if !seen[b] {
			seen[b] = true
			work = append(work, b)
		}
	}
	own := map[analysis.BlockID]bool{}
	for _, at := range x.allSites(fn) {
		own[at.block] = true
		visit(p.Funcs[p.Blocks[at.block].Func].Entry)
	}
	for len(work) > 0 {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		if own[b] {
			starts = append(starts, b)
			continue
		}
		for _, next := range p.Blocks[b].Succs {
			visit(next)
		}
	}
	return sorted.Set(starts)
}

func blocksOf(sites []site) []analysis.BlockID {
	blocks := make([]analysis.BlockID, len(sites))
	for i, at := range sites {
		blocks[i] = at.block
	}
	return sorted.Set(blocks)
}

// narrow keeps the sites at a column, unless that leaves only code that nothing calls.
func (x *index) narrow(sites []site, column int) []site {
	routed := func(at site) bool { return x.program.Routed(at.block) }
	narrowed := atColumn(sites, column)
	if column == 0 || len(narrowed) == 0 || !slices.ContainsFunc(narrowed, routed) && slices.ContainsFunc(sites, routed) {
		return sites
	}
	return narrowed
}

func atColumn(sites []site, column int) []site {
	return keep(sites, func(at site) bool { return int(at.column) == column })
}
