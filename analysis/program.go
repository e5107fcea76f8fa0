// Package analysis reads a program's graph from its binaries and measures how
// far each block is from a set of goals. It starts no process.
//
// Calls through pointers and from outside code (code that fgo-cc did not compile)
// are known only approximately, so the package keeps two sets of call edges. The
// narrow edges are the likely callees; Block.Callees lists them. They give
// distances and routes. The wide edges hold every callee that is possible, and
// serve only to prove blocks dead.
package analysis

import (
	"iter"
	"sync"

	"fgo/rt"
)

// BlockID identifies a block. It is also the index of the block's counter in
// the coverage map and of its guard in the guard table.
type BlockID int32

// FuncID is an index into Program.Funcs.
type FuncID int32

// NoFunc is the Func of a slot that is padding and belongs to no block.
const NoFunc FuncID = -1

// Program is the graph of an executable and its instrumented libraries. Its
// methods may be called concurrently; its fields must not change once they are.
type Program struct {
	Path        string   // the executable itself, also when a libtool script was named
	LibraryPath []string // folders that such a script would put in LD_LIBRARY_PATH
	BuildID     string   // hash of the graph; equal builds have equal ids
	Modules     []Module // the executable first
	Outside     []string // the libraries that it is linked with and fgo-cc did not build
	Units       []string // the main source file of each translation unit, also of one without code
	Files       []string
	Scopes      []Scope
	Funcs       []Func
	Blocks      []Block // indexed by BlockID; slot 0 is always padding
	// Entries are the functions that the system calls: main or the harness first,
	// then constructors and destructors. If it is empty, main is the only one.
	Entries []FuncID
	Calls   CallStats

	wide  *wideGraph // nil unless Load made the program
	state state

	narrowOnce sync.Once
	narrow     *narrowGraph

	extentsOnce sync.Once
	extents     map[string][]*extent // by the base name of their file
}

// CallStats says how well the indirect calls were resolved.
type CallStats struct {
	Indirect        int     // indirect calls
	ByType          int     // those whose pointer could not be traced, so that types decided
	Unresolved      int     // those with no callee
	MeanCallees     float64 // per indirect call
	MeanBySignature float64 // what matching IR signatures alone would give
}

// Module is one ELF file with instrumented code.
type Module struct {
	Path string
	Base BlockID // first slot of its counter section, a multiple of rt.PageSize
	Size int     // slots in that section, a multiple of rt.PageSize
	// Opened marks one of Load's extra libraries, or a library that only they need.
	Opened bool
}

// Scope is a function as the source has it, whether emitted or only inlined.
type Scope struct {
	Name    string // demangled and qualified, without parameters
	Linkage string // symbol name
	File    int32  // index into Program.Files
	Line    int32
}

// Func is a function that was emitted as machine code.
type Func struct {
	Name   string  // demangled
	Symbol string  // as the linker knows it
	Module int32   // index into Program.Modules
	Scope  int32   // index into Program.Scopes, or -1 without debug information
	Entry  BlockID // its blocks are Entry to Entry+Size-1
	Size   int32
	// Exported marks a function that another file can call: it is neither static nor inline.
	Exported  bool
	Signature string // its IR type as a summary has it: a letter for each type, the result first
}

// Block is the code from one probe up to the next ones.
type Block struct {
	Func     FuncID
	Succs    []BlockID // only landing pads, after a call that does not return
	Direct   []FuncID  // the functions that it calls by name
	Indirect []FuncID  // resolved indirect callees and callbacks; blocks share these lists
	Lines    []Line    // in order of execution; inlined code also lists its call sites
	Compares []Compare
	// LandingPad marks a block that is entered by an exception.
	LandingPad bool
}

// Callees yields the direct callees and then the indirect ones. A function may be both.
func (b *Block) Callees() iter.Seq[FuncID] {
	return func(yield func(FuncID) bool) {
		for _, list := range [...][]FuncID{b.Direct, b.Indirect} {
			for _, f := range list {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// HasCallees reports whether the block calls any function of the program.
func (b *Block) HasCallees() bool { return len(b.Direct)+len(b.Indirect) > 0 }

// Line is a source position.
type Line struct {
	File         int32 // index into Program.Files
	Line, Column int32
	Scope        int32 // index into Program.Scopes
}

// Compare is a comparison whose operands the runtime can log. Its index in
// Block.Compares is the site number in the log.
type Compare struct {
	Kind      rt.CompareKind
	Size      uint8    // bytes per operand, for integers
	Predicate string   // eq, ne, ult, sge and so on, or empty
	Values    []uint64 // the constant operand, or the cases of a switch
	// Targets holds, for a switch, one block per value and then the default;
	// for a comparison that alone decides the branch, the true and the false one.
	Targets []BlockID
	Token   []byte // the constant operand of a memcmp-like call
}

// Class says what running a block means for the chance of reaching a goal.
type Class uint8

// The classes.
const (
	Dead   Class = iota // no goal can run after it
	Detour              // it has no distance, but a goal can still run after it
	Path                // it has a distance
)

// String returns "dead", "detour" or "path".
func (c Class) String() string { return [...]string{"dead", "detour", "path"}[c] }

// NoDistance is the distance of a function or block that has none.
const NoDistance = -1.0

// Distances measures a program against a set of goal blocks.
type Distances struct {
	Funcs   []float64 // by FuncID
	Blocks  []float64 // by BlockID
	Classes []Class   // by BlockID; padding is dead
}
