package passes

import (
	"fmt"
	"strings"

	"fgo/passes/internal/scan"
)

const (
	markCallee      = "__sanitizer_cov_trace_pc_guard"
	markConstructor = "sancov.module_ctor_trace_pc_guard"
	markSection     = "__sancov_guards"
)

func isMarkData(g *scan.Global) bool { return g.Section == markSection || g.Name == markConstructor }

// mentionsMarkData reports whether v refers to clang's guard arrays or their constructor.
func (u *unit) mentionsMarkData(v scan.Value) (found bool) {
	v.EachGlobal(func(i int32) { found = found || isMarkData(u.Source.Globals[i]) })
	return found
}

func (u *unit) isMark(in *scan.Inst) bool {
	g := u.callee(in)
	return g != nil && g.Name == markCallee && len(in.Args) == 2 && u.mentionsMarkData(in.Args[1])
}

// removeMarks takes out all that clang's coverage instrumentation added, but
// for the basic blocks that it put on critical edges.
func removeMarks(u *unit) {
	if u.Source.Lookup(markConstructor) == nil {
		return
	}
	for _, g := range u.Source.Globals {
		switch {
		case isMarkData(g), g.Name == "__start_"+markSection, g.Name == "__stop_"+markSection:
			u.edits.Delete(g.Start, g.End)
		case g.Linkage == "appending":
			u.removeFromList(g)
		case g.Func != nil:
			u.removeFromFunc(g.Func)
		}
	}
}

func (u *unit) removeFromFunc(f *scan.Func) {
	for i := range f.Insts {
		if in := &f.Insts[i]; u.isMark(in) {
			u.edits.Delete(in.Start, in.End)
		}
	}
	if f.ComdatKind == "nodeduplicate" { // it only tied the function to its guard array
		u.edits.Delete(f.ComdatSpan.Start, f.ComdatSpan.End)
	}
}

// removeFromList rewrites an array such as llvm.used or llvm.global_ctors.
func (u *unit) removeFromList(g *scan.Global) {
	if g.Init.Kind != scan.Aggregate || !u.mentionsMarkData(g.Init) {
		return
	}
	line := u.Source.Text[g.Start:g.End]
	head, tail, _ := strings.Cut(line, "] "+g.Init.Text)
	head, arrayType, _ := strings.Cut(head, "[")
	_, elemType, _ := strings.Cut(arrayType, " x ")
	var kept []string
	for _, elem := range g.Init.Elems {
		if !u.mentionsMarkData(elem) {
			kept = append(kept, elemType+" "+elem.Text)
		}
	}
	if line = ""; len(kept) > 0 {
		line = fmt.Sprintf("%s[%d x %s] [%s]%s", head, len(kept), elemType, strings.Join(kept, ", "), tail)
	}
	u.edits.Replace(g.Start, g.End, line)
}
