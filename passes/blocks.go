package passes

import (
	"slices"

	"github.com/llir/llvm/ir"

	"fgo/internal/summary"
	"fgo/passes/internal/project"
	"fgo/passes/internal/scan"
)

// blockFinder divides a function into blocks. A basic block joins the block
// before it if the two always run together. A block ends early where a new
// source line follows a call that may not return.
type blockFinder struct {
	*function
	unit    *unit
	rows    map[blockRow]bool
	exposed []bool // by block: it has made such a call
}

type blockRow struct{ block, row int32 }

// findBlocks fills in the blocks, their edges and their flags.
func findBlocks(u *unit, f *function) {
	d := blockFinder{function: f, unit: u, rows: map[blockRow]bool{}}
	f.blockOf = make([]int32, len(f.Source.Insts))
	for i := range f.blockOf {
		f.blockOf[i] = noBlock
	}
	for _, b := range f.order {
		block := d.blockBefore(b)
		if f.basic[b].aside {
			f.basic[b].last = block
			continue
		}
		if block == noBlock || !d.joins(b) {
			block = d.newBlock(f.firstCode(b))
			f.basic[b].first = block
		}
		f.basic[b].last = d.fill(b, block)
	}
	for _, b := range f.order {
		if !f.basic[b].aside {
			d.connect(b)
		}
	}
}

// blockBefore returns the block in which all predecessors end, if there is one.
func (d *blockFinder) blockBefore(b int) int32 {
	block := int32(noBlock)
	for i, pred := range d.basic[b].preds {
		if i > 0 && d.basic[pred].last != block {
			return noBlock
		}
		block = d.basic[pred].last
	}
	return block
}

// joins reports whether a basic block needs no probe of its own.
func (d *blockFinder) joins(b int) bool {
	fromProgram := false
	for _, pred := range d.basic[b].preds {
		if d.basic[pred].aside {
			continue
		}
		fromProgram = true
		if in := d.terminator(pred); in.Op != scan.Br && in.Op != scan.Switch && !d.unit.isMark(in) {
			return false
		}
		for _, other := range d.basic[pred].succs {
			if other != b && !d.basic[other].aside && d.basic[b].own {
				return false
			}
		}
	}
	return fromProgram
}

func (d *blockFinder) newBlock(head int32) int32 {
	d.summary.Blocks = append(d.summary.Blocks, summary.Block{})
	d.heads, d.exposed = append(d.heads, head), append(d.exposed, false)
	return int32(len(d.heads) - 1)
}

// fill gives the instructions of a basic block to block and to any that it
// splits into, and returns the last.
func (d *blockFinder) fill(b int, block int32) int32 {
	span := d.Source.Blocks[b]
	seen := scan.NoNode
	for i := span.First; i < span.End; i++ {
		in := &d.Source.Insts[i]
		if in.Dbg != seen && d.unit.hasCode(d.function, i) {
			seen = in.Dbg
			chain := d.unit.debug.chain(in.Dbg)
			isNew := func(p position) bool { return !d.rows[blockRow{block, p.row}] }
			if d.exposed[block] && slices.ContainsFunc(chain, isNew) {
				next := d.newBlock(i)
				d.link(block, next)
				block = next
			}
			for _, p := range chain {
				d.rows[blockRow{block, p.row}] = true
			}
		}
		d.blockOf[i] = block
		if in.IsCall() {
			d.exposed[block] = d.exposed[block] || d.unit.mayNotReturn(in)
			if d.unit.callAttrs(in)&scan.ReturnsTwice != 0 {
				d.summary.Blocks[block].Flags |= summary.ReturnsTwice
			}
		}
	}
	return block
}

// hasCode reports whether an instruction's line counts as run when it is passed.
func (u *unit) hasCode(f *function, i int32) bool {
	switch in := &f.Source.Insts[i]; in.Op {
	case scan.Phi, scan.LandingPad, scan.Alloca, scan.Unreachable:
		return false
	case scan.Call, scan.Invoke:
		g := u.callee(in)
		return g == nil || !makesNoCode(g) && g.Name != markCallee
	case scan.Ret, scan.Copy:
		return !f.followsTailCall(i)
	}
	return true
}

// followsTailCall reports whether an instruction only returns the result of a
// tail call. No probe may follow a musttail call, and none is needed after any
// other: in a plain build the call is a jump, and the return has no code.
func (f *function) followsTailCall(i int32) bool {
	insts := f.Source.Insts
	call, ret := i-1, i
	if insts[i].Op == scan.Copy {
		ret++
	} else if call > 0 && insts[call].Op == scan.Copy {
		call--
	}
	if call < 0 || insts[call].Op != scan.Call || insts[ret].Op != scan.Ret {
		return false
	}
	result := insts[ret].Args
	returnsIt := len(result) == 0 || result[0].Kind == scan.InstValue && result[0].Index == ret-1
	return insts[call].Word == "musttail" || insts[call].Word == "tail" && returnsIt
}

func (d *blockFinder) link(from, to int32) {
	succs := &d.summary.Blocks[from].Succs
	if !slices.Contains(*succs, uint32(to)) {
		*succs = append(*succs, uint32(to))
	}
}

// connect adds the edges and flags that a basic block's two ends give.
func (d *blockFinder) connect(b int) {
	bb := &d.basic[b]
	if d.isLandingPad(b) && bb.first != noBlock {
		d.summary.Blocks[bb.first].Flags |= summary.LandingPad
	}
	switch d.Blocks[b].Term.(type) {
	case *ir.TermRet:
		d.summary.Blocks[bb.last].Flags |= summary.Returns
	case *ir.TermResume:
		d.summary.Blocks[bb.last].Flags |= summary.Resumes
	}
	if d.summary.NoProbes { // the ret is in its assembly
		d.summary.Blocks[bb.last].Flags |= summary.Returns
	}
	for _, succ := range bb.succs {
		// A handler that recovers leads back into the program.
		for steps := 0; d.basic[succ].aside && len(d.basic[succ].succs) > 0 && steps < len(d.basic); steps++ {
			succ = d.basic[succ].succs[0]
		}
		if first := d.basic[succ].first; first != noBlock {
			d.link(bb.last, first)
		}
	}
}

// blockAt returns the block that starts with a basic block of the projection.
func (f *function) blockAt(target *ir.Block) int32 { return f.basic[project.Index(target)].first }
