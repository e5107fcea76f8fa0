package model

import (
	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/value"

	"fgo/passes/internal/project"
)

// Func is the definition of a function.
type Func struct {
	*ir.Func
	Map   *project.Func
	Insts []Inst // all of clang's, in the order of its text
}

// Inst is an instruction or a terminator of clang's function.
type Inst struct {
	project.Origin
	// IR is an ir.Instruction, an ir.Terminator, or nil if the projection leaves it out.
	IR value.User
}

func newFunc(parsed *ir.Func, sourceMap *project.Func) *Func {
	f := &Func{Func: parsed, Map: sourceMap, Insts: make([]Inst, len(sourceMap.Origins))}
	for i, origin := range sourceMap.Origins {
		f.Insts[i].Origin = origin
	}
	origins := sourceMap.OriginOf
	link := func(in value.User) {
		if origins[0] != project.NoOrigin {
			f.Insts[origins[0]].IR = in
		}
		origins = origins[1:]
	}
	for _, b := range parsed.Blocks {
		for _, in := range b.Insts {
			link(in)
		}
		link(b.Term)
	}
	return f
}

// InstsOf returns the instructions of basic block b. The last is its terminator.
func (f *Func) InstsOf(b int) []Inst { return f.Insts[f.Map.BlockStarts[b]:f.Map.BlockStarts[b+1]] }

// Index returns the index of a parameter in Params, of a basic block in Blocks,
// or of an instruction that has a result in Insts.
func (f *Func) Index(local value.Value) int {
	return int(f.Map.Indices[local.(interface{ ID() int64 }).ID()])
}
