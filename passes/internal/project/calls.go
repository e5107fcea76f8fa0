package project

import (
	"fgo/passes/internal/memloc"
	"fgo/passes/internal/scan"
)

// maxString bounds how much of a constant string is projected for one argument.
const maxString = 1024

// needsCast reports whether in is a call that is indirect, or has another type
// than its callee. As in LLVM 14, a bitcast then gives the callee the call's type.
func (w *writer) needsCast(in *scan.Inst) bool {
	return in.IsCall() && in.Args[0].Kind != scan.AsmValue &&
		(!w.isFunction(in.Args[0]) || !sameSignature(in.Over, w.src.Callee(in).Type))
}

func (w *writer) castCallee(in *scan.Inst) {
	w.put("bitcast i8* ")
	w.definition(in.Args[0])
	w.put(" to ")
	w.functionType(in.Over)
	w.put("*")
	w.endLine(NoOrigin)
}

// call prints a call, or an invoke without its labels.
func (w *writer) call(word string, in *scan.Inst) {
	w.put(word, typeName(in.Type), " ")
	callee, attrs := in.Args[0], in.Attrs
	switch {
	case callee.Kind == scan.AsmValue:
		w.put(`asm "",""`)
	case w.needsCast(in):
		w.number("%", int(w.castIDs[0]))
		w.castIDs = w.castIDs[1:]
	default:
		w.use(callee.Index)
		attrs &^= w.src.Callee(in).Attrs
	}
	w.put("(")
	w.arguments(in)
	w.put(")", attrs.String())
	if callee.Kind != scan.AsmValue && !w.isFunction(callee) {
		if hash := w.callTypeHash(in); hash != 0 {
			w.number(`["kcfi"(i32 `, int(hash))
			w.put(")]")
		}
	}
}

func (w *writer) arguments(in *scan.Inst) {
	args := in.Args[1:]
	switch w.detailOf(in) {
	case codeArgs:
		for len(args) > 0 && !w.mayBeCode(args[len(args)-1]) {
			args = args[:len(args)-1]
		}
		w.operands(args)
	case allArguments:
		for i, arg := range args {
			w.separate(i)
			if text, ok := w.constantString(arg); ok {
				w.number("i8* @"+stringPrefix, len(w.strings))
				w.strings = append(w.strings, text)
			} else {
				w.operand(arg)
			}
		}
	}
}

// constantString returns the rest of the constant string that v points into.
func (w *writer) constantString(v scan.Value) (string, bool) {
	base, offset, ok := memloc.Offset(w.f, v)
	if !ok || base.Kind != scan.GlobalValue || v.Type.Kind != scan.PointerType {
		return "", false
	}
	text, ok := w.src.Bytes(w.src.Globals[base.Index])
	if !ok || offset < 0 || offset > int64(len(text)) {
		return "", false
	}
	text = text[offset:]
	return text[:min(len(text), maxString)], true
}
