// Package project rewrites clang's IR as a projection: a small module in LLVM
// 14's syntax, which llir can parse. With it comes a source map, which leads
// from the projection back to clang's text. Nothing that this package exports
// shows that text, an offset in it or a type of the scanner.
//
// The projection has every basic block and terminator, the program's calls, the
// values that decide a branch, every use of a function's address, and what a
// [Request] adds. In it
//
//   - a pointer is an i8*, or a {}* if clang 14's type says that it points to data;
//   - integers, float and double stay, and any other type is an array of as many bytes;
//   - null is a pointer that cannot be a function's address, and zeroinitializer the null pointer;
//   - undef is a value whose definition was left out, and poison a constant that was;
//   - casts between pointers and freeze are replaced by their operand;
//   - a call whose type is not that of its callee goes through a bitcast;
//   - a call's arguments end with the last one that may be a function's address;
//   - a load or a store accesses either a scalar local variable (an alloca) or a
//     global that stands for a [memloc.Location];
//   - an address that goes where the projection does not show is passed to [Escape];
//   - a variable's initialiser is an array of the addresses in it that matter:
//     those of functions, and of variables that may hold them.
package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fgo/internal/summary"
	"fgo/passes/internal/debuginfo"
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/normalise"
	"fgo/passes/internal/scan"
	"fgo/passes/internal/splice"
	"fgo/passes/internal/symbol"
)

// Request asks for more of the program than the projection has by default.
type Request struct {
	// Insts selects instructions. Those that a sanitizer tagged as its own are left out.
	Insts InstSet
	// Callees selects functions by name, intrinsics included. Their calls keep all
	// arguments, and one that points into a constant string becomes a global
	// that holds the string from there on.
	Callees func(name string) bool
}

// InstSet is a set of classes of instructions.
type InstSet uint8

// The classes. Accesses and Shifts are empty unless a sanitizer checks them.
const (
	Accesses  InstSet = 1 << iota // load and store into a buffer, as memloc.IsIndexed tells, with ASan
	Divisions                     // udiv, sdiv, urem and srem of integers
	Shifts                        // shl, lshr and ashr of integers, with UBSan
	State                         // load and store of a number or a pointer in a named struct or a global
)

// The names of the projection's globals are one of these letters and a number.
const (
	GlobalPrefix   = "g" // a global of the program: an index into Module.Globals
	LocationPrefix = "m" // a memory location: an index into Module.Locations
	stringPrefix   = "s"
)

// Escape is the name of an intrinsic that only the projection has.
const Escape = "llvm.fgo.escape"

// Module is the projection of a translation unit, with its source map.
type Module struct {
	SourceFile string
	Funcs      []*Func // the definitions, in the order of clang's text
	Globals    []Global
	Locations  []memloc.Location
	Debug      *debuginfo.Reader
	Editor     *Editor
	HasASan    bool

	declarations string
}

// Global holds the facts about a global that are not in the projection's text.
type Global struct {
	Name   string // as the linker sees it
	Comdat string // of a function
	// OnlyPointers is set for a variable that is a pointer or an array of them.
	OnlyPointers bool
	// Slots says where each element of a variable's projected initialiser lies.
	Slots []memloc.Slot
}

// Text returns the projection, with the bodies of the first n functions. The
// others are only declared.
func (m *Module) Text(n int) string {
	parts := []string{m.declarations}
	for _, f := range m.Funcs[:n] {
		parts = append(parts, "define ", f.header, f.body)
	}
	for _, f := range m.Funcs[n:] {
		parts = append(parts, "declare ", f.header, "\n")
	}
	return strings.Join(parts, "")
}

// projector is the state of projecting one module.
type projector struct {
	out       *Module
	src       *scan.Module
	finder    *memloc.Finder
	requested InstSet
	globals   []globalInfo
	isCXX     bool // it has mangled names
	location  map[memloc.Location]int
	strings   []string
}

// Project scans and normalises clang's IR, and projects it.
func Project(text []byte, requests []Request) (*Module, error) {
	src, err := scan.Parse(string(normalise.NameBigTypes(text)))
	if err != nil {
		return nil, err
	}
	if err := check(src); err != nil {
		return nil, err
	}
	edits := splice.New(src.Text)
	normalise.RemoveCoverage(src, edits)
	normalise.RemoveKCFI(src, edits)

	out := &Module{SourceFile: src.Source, Debug: debuginfo.NewReader(src), Editor: &Editor{edits, len(src.Text)}}
	p := &projector{out: out, src: src, finder: memloc.NewFinder(src), location: map[memloc.Location]int{}}
	for _, r := range requests {
		p.requested |= r.Insts
	}
	declares := func(prefix string) bool {
		return slices.ContainsFunc(p.src.Globals, func(g *scan.Global) bool { return strings.HasPrefix(g.Name, prefix) })
	}
	p.isCXX, out.HasASan = declares("_Z"), declares("__asan_init")
	if !out.HasASan {
		p.requested &^= Accesses
	}
	if !declares("__ubsan_handle_shift") {
		p.requested &^= Shifts
	}
	p.classifyGlobals(requests)
	for i, g := range src.Globals {
		if isEmitted(g) {
			normalise.RemoveTailMarkers(src, edits, g.Func)
			out.Funcs = append(out.Funcs, p.function(int32(i)))
		}
	}
	out.declarations = p.declarations()
	return out, nil
}

// isEmitted reports whether g is a function of the program whose body becomes machine code.
func isEmitted(g *scan.Global) bool {
	return g.Func != nil && g.Linkage != "available_externally" && !symbol.IsGenerated(g.Name)
}

// check refuses modules that probes would break.
func check(src *scan.Module) error {
	if !symbol.HasPrefix(src.Triple, "x86_64-", "amd64-") || !strings.Contains(src.Triple, "-linux") || strings.HasSuffix(src.Triple, "x32") {
		return fmt.Errorf("its target is %q, and fgo supports only Linux on x86-64", src.Triple)
	}
	for _, line := range src.Asm {
		if strings.Contains(src.Text[line.Start:line.End], summary.GuardLabel(0)+":") {
			return errors.New("it is instrumented already; compile it with plain clang and -Xclang -disable-llvm-passes")
		}
	}
	return nil
}
