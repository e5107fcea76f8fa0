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
	doNothing       = "llvm.donothing"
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
	invoked := false
	for _, g := range u.Source.Globals {
		switch {
		case isMarkData(g), g.Name == "__start_"+markSection, g.Name == "__stop_"+markSection:
			u.edits.Delete(g.Start, g.End)
		case g.Linkage == "appending":
			u.removeFromList(g)
		case g.Func != nil:
			invoked = u.removeFromFunc(g.Func) || invoked
		}
	}
	if invoked && u.Source.Lookup(doNothing) == nil {
		u.edits.Insert(len(u.Source.Text), "\ndeclare void @"+doNothing+"()\n")
	}
}

// removeFromFunc reports whether it put in an invoke of doNothing. TSan turns
// marks into invokes, whose edges must stay because phis name them.
func (u *unit) removeFromFunc(f *scan.Func) (invoked bool) {
	for i := range f.Insts {
		switch in := &f.Insts[i]; {
		case !u.isMark(in):
		case in.Op == scan.Invoke:
			firstLine, _, _ := strings.Cut(u.Source.Text[in.Start:in.End], "\n")
			u.edits.Replace(in.Start, in.Start+len(firstLine), "  invoke void @"+doNothing+"()")
			invoked = true
		default:
			u.edits.Delete(in.Start, in.End)
		}
	}
	if f.ComdatKind == "nodeduplicate" { // it only tied the function to its guard array
		u.edits.Delete(f.ComdatSpan.Start, f.ComdatSpan.End)
	}
	return invoked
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
