package passes

import (
	"slices"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/enum"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/debuginfo"
	"fgo/passes/internal/model"
	"fgo/passes/internal/symbol"
)

const noBlock = -1

// blockFinder divides a function into blocks. A basic block joins the block
// before it if the two always run together. A block ends early where a new
// source line follows a call that may not return.
type blockFinder struct {
	*function
	debug   *debuginfo.Reader
	lines   map[inBlock]bool
	mayExit []bool // by block: it has a call that may not return
}

// inBlock is the key for a position's ID or LineID in a block.
type inBlock struct{ block, id int32 }

// findBlocks fills in the blocks, their edges and their flags.
func findBlocks(u *unit, f *function) {
	d := blockFinder{function: f, debug: u.debug, lines: make(map[inBlock]bool, len(f.Insts)/4)}
	f.blockOf = make([]int32, len(f.Insts))
	for i := range f.blockOf {
		f.blockOf[i] = noBlock
	}
	for _, b := range f.order {
		block := d.blockBefore(b)
		if f.cfg[b].excluded {
			f.cfg[b].last = block
			continue
		}
		if block == noBlock || !d.joins(b) {
			block = d.newBlock(f.insertionPoint(b))
			f.cfg[b].first = block
		}
		f.cfg[b].last = d.fill(b, block)
	}
	for _, b := range f.order {
		if !f.cfg[b].excluded {
			d.connect(b)
		}
	}
}

// blockBefore returns the block in which all predecessors end, if there is one.
func (d *blockFinder) blockBefore(b int) int32 {
	block := int32(noBlock)
	for i, pred := range d.cfg[b].preds {
		if i > 0 && d.cfg[pred].last != block {
			return noBlock
		}
		block = d.cfg[pred].last
	}
	return block
}

// joins reports whether a basic block needs no probe of its own.
func (d *blockFinder) joins(b int) bool {
	hasPred := false
	for _, pred := range d.cfg[b].preds {
		if d.cfg[pred].excluded {
			continue
		}
		hasPred = true
		switch d.Blocks[pred].Term.(type) {
		case *ir.TermBr, *ir.TermCondBr, *ir.TermSwitch:
		default:
			return false
		}
		for _, other := range d.cfg[pred].succs {
			if other != b && !d.cfg[other].excluded && d.cfg[b].fromSource {
				return false
			}
		}
	}
	return hasPred
}

func (d *blockFinder) newBlock(start *model.Inst) int32 {
	d.summary.Blocks = append(d.summary.Blocks, summary.Block{})
	d.starts, d.mayExit = append(d.starts, start), append(d.mayExit, false)
	return int32(len(d.starts) - 1)
}

// fill assigns the instructions of basic block b to block, and to new blocks
// where block must end early. It returns the last of them.
func (d *blockFinder) fill(b int, block int32) int32 {
	insts := d.InstsOf(b)
	var previous *model.Inst // the last one with code
	for i := range insts {
		in := &insts[i]
		if in.HasCode() && (previous == nil || in.Loc() != previous.Loc()) {
			previous = in
			stack := d.debug.InlineStack(in.Loc())
			isNew := func(p debuginfo.Position) bool { return !d.lines[inBlock{block, p.LineID}] }
			if d.mayExit[block] && slices.ContainsFunc(stack, isNew) {
				next := d.newBlock(in)
				d.link(block, next)
				block = next
			}
			for _, p := range stack {
				d.lines[inBlock{block, p.LineID}] = true
			}
		}
		d.blockOf[in.Index] = block
		if c, ok := model.AsCall(in.IR); ok {
			d.mayExit[block] = d.mayExit[block] || mayNotReturn(&c)
			if c.Has(enum.FuncAttrReturnsTwice) || c.Function != nil && model.Name(c.Function) == symbol.BuiltinSetjmp {
				d.summary.Blocks[block].Flags |= summary.ReturnsTwice
			}
		}
	}
	return block
}

func (d *blockFinder) link(from, to int32) {
	succs := &d.summary.Blocks[from].Succs
	if !slices.Contains(*succs, uint32(to)) {
		*succs = append(*succs, uint32(to))
	}
}

// connect adds the flags for how control enters and leaves basic block b, and its outgoing edges.
func (d *blockFinder) connect(b int) {
	bb := &d.cfg[b]
	if d.isLandingPad(b) && bb.first != noBlock {
		d.summary.Blocks[bb.first].Flags |= summary.LandingPad
	}
	switch d.Blocks[b].Term.(type) {
	case *ir.TermRet:
		d.summary.Blocks[bb.last].Flags |= summary.Returns
	case *ir.TermResume:
		d.summary.Blocks[bb.last].Flags |= summary.Resumes
	}
	if d.summary.NoProbes { // a naked function returns from within its assembly
		d.summary.Blocks[bb.last].Flags |= summary.Returns
	}
	for _, succ := range bb.succs {
		// A sanitizer's handler that recovers leads back into the program.
		for steps := 0; d.cfg[succ].excluded && len(d.cfg[succ].succs) > 0 && steps < len(d.cfg); steps++ {
			succ = d.cfg[succ].succs[0]
		}
		if first := d.cfg[succ].first; first != noBlock {
			d.link(bb.last, first)
		}
	}
}

// blockAt returns the block that starts with a basic block, or noBlock.
func (f *function) blockAt(label value.Value) int32 { return f.cfg[f.Index(label)].first }

// branchTargets returns the true and the false block, or nil for a sanitizer's branch.
func (f *function) branchTargets(br *ir.TermCondBr) []uint32 {
	yes, no := f.blockAt(br.TargetTrue), f.blockAt(br.TargetFalse)
	if yes == noBlock || no == noBlock {
		return nil
	}
	return []uint32{uint32(yes), uint32(no)}
}

// targetIn returns the block that a switch in another leads to. A target that starts no
// block, such as an unreachable default, is given as the switch's own block.
func (f *function) targetIn(own int32, label value.Value) uint32 {
	if block := f.blockAt(label); block != noBlock {
		return uint32(block)
	}
	return uint32(own)
}
