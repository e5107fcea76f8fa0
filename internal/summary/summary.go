// Package summary defines what fgo-cc records about each translation unit, and
// how that record is stored in an object and read back from a linked program.
//
// A summary holds facts, not conclusions: blocks, edges, source lines, calls
// and the ways in which function addresses flow. Package analysis draws the
// conclusions once the linker has decided which functions exist.
package summary

import "fgo/rt"

// Unit is the summary of one translation unit.
type Unit struct {
	Source  string   // main source file
	Files   []string // cleaned source paths, absolute where the debug information allows
	Scopes  []Scope
	Funcs   []Func
	Aliases []Alias
	Ctors   []Symbol // run before main
	Dtors   []Symbol // run at exit
	Taken   []Symbol // functions whose address is in a global's initialiser
	Flows   []Flow   // from the initialisers of globals
}

// Symbol names a function. A local symbol means something only inside its Unit.
type Symbol struct {
	Name  string
	Local bool
}

// Alias is a second name for a function. For an ifunc, Target is the resolver,
// and a call to Name may run any function whose address the resolver takes.
type Alias struct {
	Name, Target Symbol
	IFunc        bool
}

// Scope is a function as the source has it. Inlining puts several in one Func.
type Scope struct {
	Name    string // unqualified
	Linkage string // mangled name, if it differs
	File    uint32 // index into Unit.Files
	Line    uint32
}

// Func is a function that was emitted as machine code.
type Func struct {
	Symbol     Symbol
	Comdat     string // the COMDAT group that it lives in, if any
	Weak       bool   // another definition may win at link time
	Scope      int32  // index into Unit.Scopes, or -1 without debug information
	Sig        Signature
	SourceType uint32   // hash of its source-level type, or 0 if unknown
	NoProbes   bool     // naked: its blocks have slots, but nothing counts them
	Blocks     []Block  // the entry first
	Taken      []Symbol // functions whose address its code takes
	Flows      []Flow
	Tests      []Test  // since version 2
	Stores     []Store // since version 2
}

// Signature is an IR function type with one letter per type, the result first:
// v void, p pointer, b i1, c i8, s i16, i i32, l i64, f float, d double, and x
// for any other. A final dot stands for variadic arguments.
type Signature string

// Block is the code from one probe up to the next ones. It owns one counter
// and one guard.
type Block struct {
	Succs    []uint32 // indices into Func.Blocks, landing pads included
	Lines    []Line   // in order of execution; inlined code also lists its call sites
	Calls    []Call   // in order of execution; no intrinsics or sanitizer calls
	Compares []Compare
	Flags    BlockFlags
}

// BlockFlags say how control enters or leaves a block other than by Succs.
type BlockFlags uint8

// The block flags.
const (
	Returns      BlockFlags = 1 << iota // ends in ret
	Resumes                             // passes an exception on to the caller
	LandingPad                          // entered by an exception
	ReturnsTwice                        // holds a call such as setjmp, so a longjmp can enter it
)

// Line is a source position.
type Line struct {
	File         uint32 // index into Unit.Files
	Line, Column uint32
	Scope        uint32 // index into Unit.Scopes
}

// Call is a call or an invoke.
type Call struct {
	Callee     Symbol // empty for an indirect call
	Via        Cell   // where an indirect call's pointer comes from
	Sig        Signature
	SourceType uint32 // of an indirect call: as Func.SourceType
	NoReturn   bool
	NoUnwind   bool
	Passes     []Symbol // functions whose address is an argument
}

// Cell is an abstract place that holds function pointers or numbers, such as a field of a
// struct type, a global, a vtable slot or a parameter. It is a hash of the
// place's description, so equal places in different units are equal cells.
type Cell uint64

// UnknownCell is a place that could not be described. It may hold any function
// whose address is taken.
const UnknownCell Cell = 0

// Flow says that cell To may hold the address of Func or, if Func is empty,
// whatever cell From holds.
type Flow struct {
	Func     Symbol
	From, To Cell
}

// Test is a branch on what a cell holds, or without Targets any use of it.
type Test struct {
	Block uint32 // index into Func.Blocks
	Cell  Cell
	Bits  uint8  // how many of the cell's low bits it sees, from 1 to 64
	Mask  uint64 // which of those
	// The rest is as in a Compare.
	Predicate string
	Values    []uint64
	Targets   []uint32
}

// Store puts a value in a cell. A pointer that is not the constant null counts as a known 1,
// and for a store that sets some bits, Value has those.
type Store struct {
	Block uint32
	Cell  Cell
	Known bool
	Value uint64
}

// Compare is a comparison whose operands a probe can log. Its index in
// Block.Compares is the site number that the probe reports.
type Compare struct {
	Kind rt.CompareKind
	Size uint8 // bytes per operand, for integers
	// Predicate is the icmp predicate (eq, ult, ...), or empty.
	Predicate string
	// Values holds the constant operand, or the cases of a switch.
	Values []uint64
	// Targets holds blocks of the same function: for a switch, one per value
	// and then the default; for a comparison that alone decides the block's
	// branch, the true and the false one. Otherwise it is empty.
	Targets []uint32
	// Token is the constant operand of a memcmp-like call, if it has one.
	Token []byte
}
