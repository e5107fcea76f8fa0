package passes

import (
	"strconv"
	"strings"

	"fgo/internal/summary"
	"fgo/passes/internal/scan"
	"fgo/rt"
)

// The parts of a probe, as IR spells them: \0A ends a line and $$ is a dollar.
//
// The cold path goes to subsection 1, behind all the code of the function's own
// section, so it shares the function's fate in the linker. ${:uid} differs for
// each copy that the code generator makes. With "sideeffect" a probe keeps its
// place among loads, stores and calls, and so needs no memory clobber.
const (
	asmOpen  = `  call void asm sideeffect "`
	coldOpen = `(%rip)\0Ajne .Lfgo_c${:uid}\0A.Lfgo_h${:uid}:\0A.subsection 1\0A.Lfgo_c${:uid}:\0A`
	coldEnd  = `jmp .Lfgo_h${:uid}\0A.previous", "`
	clobbers = `~{r11},~{flags}"(`
)

// insertProbes puts a probe at the head of each block, and ties the function's
// record in the summary to its code.
func insertProbes(u *unit, f *function) {
	anchor := summary.Anchor(f.index)
	if f.summary.NoProbes {
		u.edits.Insert(f.Source.Insts[f.heads[0]].Start, asmOpen+anchor+`", ""()`+"\n")
		return
	}
	// A cold path pushes, and the code generator does not know.
	u.edits.Insert(f.Source.AttrsAt, " noredzone")

	counters, guards := summary.CounterLabel(f.index), summary.GuardLabel(f.index)
	for block, head := range f.heads {
		slot, first := "+"+strconv.Itoa(block), ""
		if block == 0 {
			first = anchor + `\0A`
		}
		u.edits.Insert(f.Source.Insts[head].Start, asmOpen+first+
			`cmpb $$255,`+counters+slot+`(%rip)\0Aadcb $$0,`+counters+slot+`(%rip)\0A`+
			`testb $$`+strconv.Itoa(rt.BlockActions)+`,`+guards+slot+coldOpen+
			`leaq `+guards+slot+`(%rip),%r11\0Acall `+rt.ActSymbol+`\0A`+coldEnd+clobbers+")\n")
	}
	for _, s := range f.sites {
		u.edits.Insert(f.Source.Insts[s.inst].Start, f.compareProbe(s))
	}
}

// compareProbe returns the probe for a comparison. It goes before the
// comparison, so that it does not part that from its branch.
func (f *function) compareProbe(s site) string {
	block := f.blockOf[s.inst]
	compare := &f.summary.Blocks[block].Compares[s.number]
	guard := summary.GuardLabel(f.index) + "+" + strconv.Itoa(int(block))

	var pushes string
	var inputs []string
	for i, v := range s.operands {
		register := "${" + strconv.Itoa(len(inputs)) + ":q}"
		switch n := v.Int(); {
		case v.Kind == scan.IntValue && n == int64(int32(n)):
			pushes += `pushq $$` + v.Text + `\0A`
			continue
		case v.Kind == scan.IntValue:
			pushes += `movabsq $$` + v.Text + `,%r11\0Apushq %r11\0A`
			continue
		case s.object && i == 0:
			register = "(" + register + ")"
		}
		pushes += `pushq ` + register + `\0A`
		inputs = append(inputs, v.Type.Name+" "+v.Text)
	}
	info := rt.CompareInfo(compare.Kind, compare.Size, s.number)
	return asmOpen + `testb $$` + strconv.Itoa(rt.ActCompare) + `,` + guard + coldOpen +
		pushes + `pushq $$` + strconv.Itoa(int(info)) + `\0Aleaq ` + guard + `(%rip),%r11\0Acall ` + rt.CompareSymbol +
		`\0Aaddq $$` + strconv.Itoa(8*(len(s.operands)+1)) + `,%rsp\0A` + coldEnd +
		strings.Repeat("r,", len(inputs)) + clobbers + strings.Join(inputs, ", ") + ")\n"
}

// appendSummary adds the counters, the guards and the summary as module-level assembly.
func appendSummary(u *unit) {
	assembly := strings.TrimSuffix(summary.Assembly(u.summary), "\n")
	u.edits.Insert(len(u.Source.Text), "\nmodule asm "+scan.Quote(assembly)+"\n")
}
