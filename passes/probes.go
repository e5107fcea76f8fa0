package passes

import (
	"strconv"
	"strings"

	"github.com/llir/llvm/ir/constant"

	"fgo/internal/summary"
	"fgo/passes/internal/model"
	"fgo/passes/internal/project"
	"fgo/rt"
)

// probeBlocks puts a probe at the start of each block, and ties the function's
// record in the summary to its code.
func probeBlocks(u *unit, f *function) {
	anchor := summary.Anchor(f.index)
	if f.summary.NoProbes {
		u.editor.InsertBefore(f.starts[0].Origin, project.Asm{Template: anchor})
		return
	}
	// A cold path pushes onto the stack without the code generator's knowledge.
	u.editor.AddAttribute(f.Map, "noredzone")

	counters, guards, actions := summary.CounterLabel(f.index), summary.GuardLabel(f.index), strconv.Itoa(rt.BlockActions)
	tight := tightLoops(f.summary.Blocks)
	for block, start := range f.starts {
		slot, first := "+"+strconv.Itoa(block)+"(%rip)", ""
		if block == 0 {
			first = anchor + "\n"
		}
		u.editor.InsertBefore(start.Origin, project.Asm{
			Template: first + count(counters+slot, tight[block]) +
				"testb $$" + actions + "," + guards + slot + coldStart +
				"leaq " + guards + slot + ",%r11\ncall " + rt.ActSymbol + coldEnd,
			Constraints: clobbers,
		})
	}
}

// count returns the code that adds one to a counter, up to 255. In a tight loop each
// round would wait for the last one's store, so there a full counter is only read.
func count(counter string, tight bool) string {
	if tight {
		return "cmpb $$255," + counter + "\nje .Lfgo_f${:uid}\nincb " + counter + "\n.Lfgo_f${:uid}:\n"
	}
	return "cmpb $$255," + counter + "\nadcb $$0," + counter + "\n"
}

// tightLoops reports for each block whether it is in a cycle of one or two.
func tightLoops(blocks []summary.Block) []bool {
	tight := make([]bool, len(blocks))
	for b := range blocks {
		for _, next := range blocks[b].Succs {
			if back := blocks[next].Succs; int(next) == b || len(back) == 1 && int(back[0]) == b {
				tight[b], tight[next] = true, true
			}
		}
	}
	return tight
}

// A probe's cold path goes to subsection 1 of the function's own section, behind
// all its code, so the linker keeps or drops the two together. ${:uid} differs
// for each copy that the code generator makes, and $$ is a dollar sign. A probe
// has side effects, which keeps its place among loads, stores and calls, so it
// needs no memory clobber.
const (
	coldStart = "\njne .Lfgo_c${:uid}\n.Lfgo_h${:uid}:\n.subsection 1\n.Lfgo_c${:uid}:\n"
	coldEnd   = "\njmp .Lfgo_h${:uid}\n.previous"
	clobbers  = "~{r11},~{flags}"
)

// argument is a word that a guarded call pushes: an operand, or else a constant.
// The bits above a narrow operand are undefined.
type argument struct {
	operand  *project.Operand
	indirect bool // push the word that the operand points to
	constant int64
}

// operandsOf returns some operands of a projected instruction, numbered as in
// llir's Operands, or false if one does not fit a general register.
func operandsOf(in *model.Inst, numbers ...int) ([]argument, bool) {
	values, args := in.IR.Operands(), make([]argument, len(numbers))
	for i, n := range numbers {
		operand, ok := in.Operand(n)
		if !ok {
			return nil, false
		}
		if c, isConstant := (*values[n]).(*constant.Int); isConstant {
			args[i].constant = c.X.Int64()
		} else {
			args[i].operand = &operand
		}
	}
	return args, true
}

// insertGuardedCall puts a probe before an instruction. If the guard of the
// instruction's block has the bit action, the probe pushes args in order, calls
// the runtime's entry point with the guard's address in %r11, and pops them.
func (u *unit) insertGuardedCall(f *function, in *model.Inst, action int, entry string, args ...argument) {
	guard := summary.GuardLabel(f.index) + "+" + strconv.Itoa(int(f.blockOf[in.Index])) + "(%rip)"
	var pushes string
	var inputs []project.Operand
	for _, arg := range args {
		switch {
		case arg.operand != nil:
			register := "${" + strconv.Itoa(len(inputs)) + ":q}"
			if arg.indirect {
				register = "(" + register + ")"
			}
			pushes += "pushq " + register + "\n"
			inputs = append(inputs, *arg.operand)
		case arg.constant == int64(int32(arg.constant)):
			pushes += "pushq $$" + strconv.FormatInt(arg.constant, 10) + "\n"
		default:
			pushes += "movabsq $$" + strconv.FormatInt(arg.constant, 10) + ",%r11\npushq %r11\n"
		}
	}
	u.editor.InsertBefore(in.Origin, project.Asm{
		Template: "testb $$" + strconv.Itoa(action) + "," + guard + coldStart + pushes +
			"leaq " + guard + ",%r11\ncall " + entry + "\naddq $$" + strconv.Itoa(8*len(args)) + ",%rsp" + coldEnd,
		Constraints: strings.Repeat("r,", len(inputs)) + clobbers,
		Inputs:      inputs,
	})
}

// appendSummary adds the counters, the guards and the summary as module-level assembly.
func appendSummary(u *unit) {
	u.summary.Files, u.summary.Scopes = u.debug.Files, u.debug.Scopes
	u.editor.AppendModuleAsm(summary.Assembly(u.summary))
}
