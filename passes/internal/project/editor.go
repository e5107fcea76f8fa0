package project

import (
	"strings"

	"fgo/passes/internal/scan"
	"fgo/passes/internal/splice"
)

// Editor splices code into clang's text, at positions from the source map.
// Insertions at one position keep their order.
type Editor struct {
	edits *splice.Editor
	end   int
}

// Operand is an instruction's operand as clang spells it.
type Operand struct{ typ, text string }

// Operand returns operand n of the instruction, or false if it does not fit a
// general register as it is. The callee is operand 0 of a call, and the value
// operand 0 of a store or a switch.
func (o Origin) Operand(n int) (Operand, bool) {
	v := o.inst.Args[n]
	switch t := v.Type; {
	case t.Kind == scan.PointerType && t.Name != "", // one into another address space has no name
		t.Kind == scan.IntType && (t.Len == 8 || t.Len == 16 || t.Len == 32 || t.Len == 64):
		return Operand{t.Name, v.Text}, true
	}
	return Operand{}, false
}

// Asm is a call to inline assembly that has side effects and no result.
type Asm struct {
	Template    string
	Constraints string
	Inputs      []Operand
}

// InsertBefore puts inline assembly before an instruction.
func (e *Editor) InsertBefore(o Origin, asm Asm) {
	inputs := make([]string, len(asm.Inputs))
	for i, input := range asm.Inputs {
		inputs[i] = input.typ + " " + input.text
	}
	e.edits.Insert(o.inst.Start, `  call void asm sideeffect "`+scan.Escape(asm.Template)+`", "`+asm.Constraints+`"(`+
		strings.Join(inputs, ", ")+")\n")
}

// AddAttribute gives a function an attribute.
func (e *Editor) AddAttribute(f *Func, attribute string) { e.edits.Insert(f.attrsAt, " "+attribute) }

// AppendModuleAsm adds module-level assembly.
func (e *Editor) AppendModuleAsm(assembly string) {
	e.edits.Insert(e.end, "\nmodule asm \""+scan.Escape(strings.TrimSuffix(assembly, "\n"))+"\"\n")
}

// Bytes returns clang's text with all edits made.
func (e *Editor) Bytes() ([]byte, error) { return e.edits.Bytes() }
