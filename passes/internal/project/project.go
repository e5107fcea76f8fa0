// Package project turns a scanned module into a small one that llir can parse.
//
// The grammar of llir stops at LLVM 14, and it reads a few megabytes a second.
// So the projection keeps only what the passes look at: blocks, terminators,
// calls, what decides a branch, and the ways of function pointers. In it
//
//   - every pointer is an i8*, and every other compound type is {};
//   - null is a pointer that cannot be a function, and undef is any value whose
//     definition was left out;
//   - memory is either a local variable (an alloca) or a made-up global that
//     stands for a place.Place.
//
// Each kept thing leads back to its origin in the text, which has the source
// positions and is where edits go.
package project

import (
	"fmt"

	"github.com/llir/llvm/asm"
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/value"

	"fgo/passes/internal/place"
	"fgo/passes/internal/scan"
)

// Options say what to leave out.
type Options struct {
	// Body reports whether to project a function's body.
	Body func(fn *scan.Global) bool
	// Call reports whether to project calls to a function.
	Call func(callee *scan.Global) bool
}

// Module is a projected module.
type Module struct {
	Source *scan.Module
	Finder *place.Finder
	Funcs  []*Func // those with a body, in the text's order

	globals map[value.Value]*scan.Global
	places  map[value.Value]place.Place
}

// Func is a projected function. Its blocks are those of the source, in order.
type Func struct {
	*ir.Func
	Global *scan.Global
	Source *scan.Func
	// Kept holds the projection of each of Source.Insts: an ir.Instruction, an
	// ir.Terminator or nil.
	Kept []any
}

// Global returns the function that v names, or nil.
func (m *Module) Global(v value.Value) *scan.Global {
	if _, ok := v.(*ir.Func); !ok {
		return nil
	}
	return m.globals[v]
}

// Place returns the place that the address of a load or a store stands for.
func (m *Module) Place(address value.Value) place.Place { return m.places[address] }

// Index returns the position of a block in its function, of a parameter in its
// list, or of an instruction's origin in Source.Insts.
func Index(v value.Value) int {
	switch v := v.(type) {
	case *ir.Block:
		return number(v.LocalName)
	case value.Named:
		return number(v.Name())
	}
	return -1
}

// number reads the position from a projected name, which is a letter and a position.
func number(name string) int {
	n := 0
	for i := 1; i < len(name); i++ {
		n = n*10 + int(name[i]-'0')
	}
	return n
}

// Project projects src and has llir parse the result.
func Project(src *scan.Module, opts Options) (*Module, error) {
	m := &Module{
		Source: src, Finder: place.NewFinder(src),
		globals: map[value.Value]*scan.Global{}, places: map[value.Value]place.Place{},
	}
	for _, g := range src.Globals {
		if g.Func == nil || !opts.Body(g) {
			continue
		}
		f, err := m.projectFunc(g, opts)
		if err != nil {
			return nil, fmt.Errorf("function %s: %w", g.Name, err)
		}
		m.Funcs = append(m.Funcs, f)
	}
	return m, nil
}

// projectFunc makes each function a module of its own. That keeps llir's
// syntax tree small, and lets an error name the function.
func (m *Module) projectFunc(g *scan.Global, opts Options) (*Func, error) {
	w := newWriter(g, sliceOf(m, g, opts))
	parsed, err := parse(w.function())
	if err != nil {
		return nil, err
	}
	f := &Func{Global: g, Source: g.Func, Kept: make([]any, len(g.Func.Insts))}
	for _, fn := range parsed.Funcs {
		if len(fn.Blocks) > 0 {
			f.Func = fn
		} else {
			m.globals[fn] = m.Source.Globals[number(fn.GlobalName)]
		}
	}
	for _, variable := range parsed.Globals {
		m.places[variable] = w.places[number(variable.GlobalName)]
	}
	origins := w.origins
	for _, b := range f.Blocks {
		for _, in := range b.Insts {
			f.Kept[origins[0]], origins = in, origins[1:]
		}
		f.Kept[origins[0]], origins = b.Term, origins[1:]
	}
	return f, nil
}

// parse calls llir, which panics on some kinds of ill-typed IR.
func parse(text string) (parsed *ir.Module, err error) {
	defer func() {
		if e := recover(); e != nil {
			err = fmt.Errorf("llir rejects its projection: %v", e)
		}
	}()
	if parsed, err = asm.ParseString("projection", text); err != nil {
		return nil, fmt.Errorf("llir rejects its projection: %w", err)
	}
	return parsed, nil
}
