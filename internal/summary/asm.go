package summary

import (
	"fmt"
	"strconv"
	"strings"

	"fgo/rt"
)

const unitLabel = ".Lfgo_unit"

// CounterLabel names the first counter of the unit's function i.
func CounterLabel(i int) string { return ".Lfgo_cnt" + strconv.Itoa(i) }

// GuardLabel names the first guard of the unit's function i.
func GuardLabel(i int) string { return ".Lfgo_grd" + strconv.Itoa(i) }

func recordLabel(i int) string { return ".Lfgo_sum" + strconv.Itoa(i) }

// Anchor returns the assembly that makes the linker keep the record of function
// i exactly as long as its code. It belongs inside the function, before at
// least one instruction. It emits no byte and defines no label, so the code
// generator may duplicate it.
func Anchor(i int) string { return ".reloc ., R_X86_64_NONE, " + recordLabel(i) }

// Assembly returns module-level assembly that defines the counters, guards and
// records of u. It leaves the assembler in the section where it found it.
//
// Each function's three parts have sections of their own, in the function's
// COMDAT group if it has one, so the linker keeps or drops them with the code.
// Only a group that the linker deduplicates may be named in Func.Comdat.
func Assembly(u *Unit) string {
	var w strings.Builder
	unit, funcs := encode(u)

	// No code refers to the record of a unit that only holds tables or aliases,
	// so a record with such facts is retained against --gc-sections.
	flags := "a"
	if len(u.Aliases)+len(u.Ctors)+len(u.Dtors)+len(u.Taken)+len(u.Flows) > 0 {
		flags = "aR"
	}
	fmt.Fprintf(&w, ".pushsection %s,\"%s\",@progbits,unique,0\n%s:\n", rt.SummarySection, flags, unitLabel)
	writeBytes(&w, append(header(unitRecord, len(unit)), unit...))
	w.WriteString(".popsection\n")

	for i := range u.Funcs {
		writeFunc(&w, i, &u.Funcs[i], funcs[i])
	}
	if len(u.Funcs) > 0 {
		writeStub(&w, rt.ActSymbol)
		writeStub(&w, rt.CompareSymbol)
	}
	return w.String()
}

func writeFunc(w *strings.Builder, i int, f *Func, body []byte) {
	// Assemblers disagree on escapes in a quoted name. Outside its group, a
	// dropped copy's record stays and is read as an overridden weak definition.
	groupFlag, group := "", ""
	if f.Comdat != "" && !strings.ContainsAny(f.Comdat, "\"\\\n\r\x00") {
		groupFlag, group = "G", `,"`+f.Comdat+`",comdat`
	}
	open := func(section, flags, kind, label string) {
		fmt.Fprintf(w, ".pushsection %s,\"%s%s\",@%s%s,unique,%d\n%s:\n", section, flags, groupFlag, kind, group, i+1, label)
	}
	open(rt.CounterSection, "aw", "nobits", CounterLabel(i))
	fmt.Fprintf(w, ".zero %d\n.popsection\n", len(f.Blocks))
	open(rt.GuardSection, "aw", "nobits", GuardLabel(i))
	fmt.Fprintf(w, ".zero %d\n.popsection\n", len(f.Blocks))
	open(rt.SummarySection, "a", "progbits", recordLabel(i))
	writeBytes(w, header(funcRecord, linkBytes+len(body)))
	fmt.Fprintf(w, ".long %s-.\n.long %s-.\n.long %s-.\n", CounterLabel(i), GuardLabel(i), unitLabel)
	writeBytes(w, body)
	w.WriteString(".popsection\n")
}

// writeStub defines a runtime entry point that only returns, for links without
// the runtime. The instruction is a byte so that it reads alike in every syntax.
func writeStub(w *strings.Builder, name string) {
	fmt.Fprintf(w, `.pushsection .text.%[1]s,"axG",@progbits,%[1]s,comdat
.weak %[1]s
.hidden %[1]s
.type %[1]s,@function
%[1]s:
.byte 0xc3
.size %[1]s,1
.popsection
`, name)
}

// writeBytes emits data as one string, with the shortest escapes that are safe.
func writeBytes(w *strings.Builder, data []byte) {
	w.WriteString(`.ascii "`)
	for i, c := range data {
		if c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			w.WriteByte(c)
			continue
		}
		digitNext := i+1 < len(data) && data[i+1] >= '0' && data[i+1] <= '9'
		w.WriteByte('\\')
		if c >= 0o100 || digitNext {
			w.WriteByte('0' + c>>6)
		}
		if c >= 0o10 || digitNext {
			w.WriteByte('0' + c>>3&7)
		}
		w.WriteByte('0' + c&7)
	}
	w.WriteString("\"\n")
}
