// Package normalise edits clang's text in ways that need no model of the
// program. Most undo what fgo asked the front end to add.
package normalise

import (
	"fmt"
	"strings"

	"fgo/passes/internal/scan"
	"fgo/passes/internal/splice"
)

// CoverageCallback is what SanitizerCoverage calls at the start of a basic block.
const CoverageCallback = "__sanitizer_cov_trace_pc_guard"

const (
	coverageConstructor = "sancov.module_ctor_trace_pc_guard"
	coverageSection     = "__sancov_guards"
	doNothing           = "llvm.donothing"
)

// isCoverageGlobal reports whether g is one of SanitizerCoverage's guard arrays, or their constructor.
func isCoverageGlobal(g *scan.Global) bool {
	return g.Section == coverageSection || g.Name == coverageConstructor
}

func mentionsCoverage(m *scan.Module, v scan.Value) (found bool) {
	v.EachGlobal(func(i int32) { found = found || isCoverageGlobal(m.Globals[i]) })
	return found
}

// IsCoverageCall reports whether SanitizerCoverage inserted in.
func IsCoverageCall(m *scan.Module, in *scan.Inst) bool {
	g := m.Callee(in)
	return g != nil && g.Name == CoverageCallback && len(in.Args) == 2 && mentionsCoverage(m, in.Args[1])
}

// RemoveCoverage takes out all that SanitizerCoverage added, except for the
// basic blocks with which it split critical edges.
func RemoveCoverage(m *scan.Module, edits *splice.Editor) {
	if m.Lookup(coverageConstructor) == nil {
		return
	}
	invoked := false
	for _, g := range m.Globals {
		switch {
		case isCoverageGlobal(g), g.Name == "__start_"+coverageSection, g.Name == "__stop_"+coverageSection:
			edits.Delete(g.Start, g.End)
		case g.Linkage == "appending":
			removeFromList(m, edits, g)
		case g.Func != nil:
			invoked = removeFromFunc(m, edits, g.Func) || invoked
		}
	}
	if invoked && m.Lookup(doNothing) == nil {
		edits.Insert(len(m.Text), "\ndeclare void @"+doNothing+"()\n")
	}
}

// removeFromFunc reports whether it put in an invoke of doNothing. TSan turns
// coverage calls into invokes, whose edges must stay because phis name them.
func removeFromFunc(m *scan.Module, edits *splice.Editor, f *scan.Func) (invoked bool) {
	for i := range f.Insts {
		switch in := &f.Insts[i]; {
		case !IsCoverageCall(m, in):
		case in.Op == scan.Invoke:
			firstLine, _, _ := strings.Cut(m.Text[in.Start:in.End], "\n")
			edits.Replace(in.Start, in.Start+len(firstLine), "  invoke void @"+doNothing+"()")
			invoked = true
		default:
			edits.Delete(in.Start, in.End)
		}
	}
	if HasCoverageComdat(f) {
		edits.Delete(f.ComdatSpan.Start, f.ComdatSpan.End)
	}
	return invoked
}

// HasCoverageComdat reports whether a function's COMDAT group only ties it to its guard array.
func HasCoverageComdat(f *scan.Func) bool { return f.ComdatKind == "nodeduplicate" }

// removeFromList rewrites an array such as llvm.used or llvm.global_ctors.
func removeFromList(m *scan.Module, edits *splice.Editor, g *scan.Global) {
	if g.Init.Kind != scan.Aggregate || !mentionsCoverage(m, g.Init) {
		return
	}
	line := m.Text[g.Start:g.End]
	head, tail, _ := strings.Cut(line, "] "+g.Init.Text)
	head, arrayType, _ := strings.Cut(head, "[")
	_, elemType, _ := strings.Cut(arrayType, " x ")
	var kept []string
	for _, elem := range g.Init.Elems {
		if !mentionsCoverage(m, elem) {
			kept = append(kept, elemType+" "+elem.Text)
		}
	}
	if line = ""; len(kept) > 0 {
		line = fmt.Sprintf("%s[%d x %s] [%s]%s", head, len(kept), elemType, strings.Join(kept, ", "), tail)
	}
	edits.Replace(g.Start, g.End, line)
}
