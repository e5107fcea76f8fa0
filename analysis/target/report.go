package target

import (
	"cmp"
	"slices"
	"strings"

	"fgo/internal/crashlog"
)

// The reasons for dropping a frame, besides the causes.
const (
	droppedRuntime   = "runtime or system library"
	droppedNoSymbols = "no symbols"
)

// history lists the roles of stacks in the order in which they happen.
var history = []crashlog.Role{crashlog.Origin, crashlog.Allocation, crashlog.Free, crashlog.Use}

// report returns the top frame in the program's own code as the goal, and the
// other such frames as waypoints.
func (r *resolver) report(e *Entry) (goal Target, waypoints []Target) {
	report := e.Report
	drifts := r.drifts(report)
	var dropped []Dropped
	var above *Dropped
	for _, role := range history {
		placed, lost, top := r.stack(report, role, drifts)
		if role == report.PrimaryRole() {
			if above = top; len(placed) > 0 {
				goal, placed = placed[0], placed[1:]
			}
		}
		slices.Reverse(placed)
		waypoints, dropped = append(waypoints, placed...), append(dropped, lost...)
	}
	// Every program has one of these, and every input reaches it.
	isEntry := goal.Function == "main" || goal.Function == "LLVMFuzzerTestOneInput"
	if goal.Resolution == "" || above != nil && isEntry {
		goal, waypoints = r.withoutGoal(e, above), nil
	} else if above != nil {
		goal.note("the report's top frame, %s, cannot be the goal (%s), so its caller is", above.Frame, above.Reason)
	}
	goal.Dropped = dropped
	return goal, waypoints
}

// stack places the frames of one stack. top is the first dropped frame above
// them all that may be somebody's own code.
func (r *resolver) stack(report *crashlog.Report, role crashlog.Role, drifts map[*file]drift) (placed []Target, dropped []Dropped, top *Dropped) {
	for _, c := range calls(report.Stack(role)) {
		t, why := r.frame(c, drifts)
		if why == "" {
			t.Spec, t.Role, t.Report, t.Stack, t.form = r.shortSpec(c.Frame), Goal, report, role, formReport
			placed = append(placed, t)
			continue
		}
		// valgrind and gdb may give libc's files without the folders that mark them.
		if nameOnly := (crashlog.Frame{Function: c.Function}); strings.HasPrefix(c.Function, "__") || nameOnly.IsRuntime() {
			why = droppedRuntime
		}
		dropped = append(dropped, Dropped{c.Frame, role, why})
		isNowhere := c.Function == "" && c.File == "" && c.Module == "" // as after a call through a bad pointer
		if top == nil && len(placed) == 0 && why != droppedRuntime && !isNowhere {
			top = &Dropped{c.Frame, role, why}
		}
	}
	return placed, dropped, top
}

// shortSpec leaves out the folders that do not help to tell a frame's file.
func (r *resolver) shortSpec(f crashlog.Frame) string {
	if parts := splitPath(r.unescaped(f.File)); len(parts) > 0 {
		if f.File = parts[len(parts)-1]; len(r.byBase[f.File]) > 1 {
			f.File = strings.Join(parts, "/")
		}
	}
	return frameSpec(f)
}

// call is a frame with the unqualified name of the function that it called, if known.
type call struct {
	crashlog.Frame
	callee string
}

// calls returns a stack's frames without the repeats that recursion makes.
func calls(stack []crashlog.Frame) []call {
	var list []call
	seen := map[string]bool{}
	for i, f := range stack[:min(len(stack), maxFrames)] {
		if c := (call{Frame: f}); !seen[f.String()] {
			if i > 0 {
				c.callee = lastName(crashlog.BareName(stack[i-1].Function))
			}
			seen[f.String()] = true
			list = append(list, c)
		}
	}
	return list
}

// maxFrames is how much of a stack is used. Only a runaway recursion is deeper.
const maxFrames = 1000

func frameSpec(f crashlog.Frame) string {
	if f.Line > 0 {
		return placeSpec(f.File, f.Line, 0)
	}
	return cmp.Or(crashlog.BareName(f.Function), f.String())
}

func (r *resolver) withoutGoal(e *Entry, top *Dropped) Target {
	var t Target
	switch {
	case len(e.Report.Primary()) == 0:
		t = unresolved(e, NoFrame, "the report has no stack; include the lines that follow its heading, or gdb's backtrace")
	case top == nil && slices.ContainsFunc(e.Report.Primary(), func(f crashlog.Frame) bool { return f.Function != "" }):
		t = unresolved(e, NoFrame, "all frames with a name are in runtime or system libraries")
	case top == nil || top.Reason == droppedNoSymbols:
		t = unresolved(e, NoFrame, "the trace has no symbols; make it again from a build with -g and with llvm-symbolizer in PATH")
	default:
		f := top.Frame
		frame := Entry{Spec: frameSpec(f), File: f.File, Line: f.Line, Function: crashlog.BareName(f.Function), form: formReport}
		if t = unresolved(&frame, NoFunction, ""); top.Reason == string(NotInProgram) {
			t = r.missingFile(&frame)
		} else if top.Reason == string(NoCode) {
			t = unresolved(&frame, NoCode, "")
		} else {
			t.Suggestions = r.similarFunctions(f.Function)
		}
		t.note("the report may be about another program, or about code that was optimised away or not built with fgo-cc")
	}
	t.Report = e.Report
	return t
}

// frame places a frame, or says why it cannot.
func (r *resolver) frame(c call, drifts map[*file]drift) (t Target, dropped string) {
	f := c.Frame
	m := r.match(f.File)
	spans := r.spansOf(f)
	switch {
	case f.IsRuntime():
		return t, droppedRuntime
	case f.Function == "" && f.Line == 0:
		return t, droppedNoSymbols
	case len(spans) > 0 && f.Line > 0:
		return r.frameIn(c, spans, drifts), ""
	case f.Line == 0 || len(m.files) == 0:
		return r.frameByName(f)
	}
	// The function is unknown: it has no name here, or had another one then.
	files := keep(m.files, func(in *file) bool { return f.Function == "" || len(r.sites(in, f.Line, f.Line)) > 0 })
	if f.Function != "" && (len(files) == 0 || m.shared == 1) {
		return t, string(NoFunction)
	}
	if t = r.lines(&Entry{Line: f.Line, Column: f.Column}, files); t.Resolution == Unresolved {
		return t, string(NoCode)
	}
	if f.Function != "" {
		t.note("the report has %s on this line, but this build has %s", crashlog.BareName(f.Function), t.Function)
	}
	return t, ""
}

// frameByName places a frame whose line the report or the program lacks.
func (r *resolver) frameByName(f crashlog.Frame) (t Target, dropped string) {
	files := r.match(f.File).files
	functions := r.named(f.Function, func(fn *function) bool {
		// A file name without a line is often only the unit's, from the symbol table.
		return f.Line == 0 || fn.file == nil
	})
	functions = prefer(functions, func(fn *function) bool { return slices.Contains(files, fn.file) })
	functions = keep(functions, func(fn *function) bool { return len(r.starts(fn)) > 0 })
	switch {
	case len(functions) == 0 && f.Line > 0:
		return t, string(NotInProgram)
	case len(functions) == 0:
		return t, string(NoFunction)
	}
	var found []Target
	for _, fn := range functions {
		t := r.start(fn)
		t.Resolution = Moved
		t.note("no line is known for this frame, so it is placed at the start of %s", fn.name)
		found = append(found, t)
	}
	return merge(found, "functions fit this frame", func(i int) string { return functions[i].spec() }), ""
}

// spansOf returns the functions that fit a frame's file and name. Tools spell
// the scope of lambdas and local classes in many ways, so the last part of the
// name is enough.
func (r *resolver) spansOf(f crashlog.Frame) []*span {
	bare := crashlog.BareName(f.Function)
	parts := splitPath(r.unescaped(f.File))
	if bare == "" || len(parts) == 0 {
		return nil
	}
	var spans []*span
	for _, in := range r.byBase[parts[len(parts)-1]] {
		r.prepare(in)
		spans = append(spans, keep(in.spans, func(s *span) bool { return lastName(s.function.name) == lastName(bare) })...)
	}
	files := r.match(f.File).files
	spans = prefer(spans, func(s *span) bool { return slices.Contains(files, s.file) })
	if strings.Contains(bare, "::") {
		spans = prefer(spans, func(s *span) bool { return s.function.name == bare })
	}
	if want := parameters(f.Function); want != "" && len(spans) > 1 {
		spans = prefer(spans, func(s *span) bool { return takes(want)(s.function) })
	}
	return prefer(spans, func(s *span) bool { return s.start <= f.Line && f.Line <= s.end })
}
