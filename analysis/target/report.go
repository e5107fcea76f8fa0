package target

import (
	"cmp"
	"slices"
	"strings"

	"fgo/internal/crashlog"
	"fgo/internal/textfile"
)

// The reasons for dropping a frame, besides the causes.
const (
	droppedRuntime   = "runtime or system library"
	droppedNoSymbols = "no symbols"
	droppedHelper    = "abort helper"
)

// history lists the roles of stacks in the order in which they happen.
var history = []crashlog.Role{crashlog.Origin, crashlog.Allocation, crashlog.Free, crashlog.Use}

// report returns the top frame in the program's own code that is no abort helper
// as the goal, and the other such frames as waypoints.
func (r *resolver) report(e *Entry) (goal Target, waypoints []Target) {
	report := e.Report
	stacks := map[crashlog.Role][]call{}
	for _, role := range history {
		stacks[role] = r.callsOf(report, role)
	}
	drifts := r.drifts(stacks)
	var dropped []Dropped
	var top *Dropped
	for _, role := range history {
		frames, at := r.stack(report, role, stacks[role], drifts), -1
		if role == report.PrimaryRole() {
			goal, at = r.nearest(report, frames)
			top = lostTop(frames, role)
		}
		var passed []Target
		for i, f := range frames {
			switch {
			case !f.isPlaced():
				dropped = append(dropped, Dropped{f.Frame, role, f.dropped})
			case i < at:
				dropped = append(dropped, Dropped{f.Frame, role, droppedHelper})
			case i > at:
				passed = append(passed, f.target)
			}
		}
		slices.Reverse(passed)
		waypoints = append(waypoints, passed...)
	}
	if goal.Resolution == "" || top != nil && isEntry(goal.Function) {
		goal, waypoints = r.withoutGoal(e, top), nil
	} else if top != nil {
		goal.note("the report's top frame, %s, cannot be the goal (%s), so its caller is", top.Frame, top.Reason)
	}
	if goal.Dropped, goal.Kind = dropped, report.Kind; report.Tool == crashlog.ToolAdvisory {
		goal.Message = textfile.Clip(report.Message, maxMessage)
	}
	return goal, waypoints
}

// placed is a frame of a report with its target, or with the reason why it has none.
type placed struct {
	call
	target  Target
	dropped string
}

func (f placed) isPlaced() bool { return f.dropped == "" }

// isNowhere reports whether a frame lies in no module, as after a call through a bad pointer.
func (f placed) isNowhere() bool { return f.Function == "" && f.File == "" && f.Module == "" }

// stack places the frames of one stack.
func (r *resolver) stack(report *crashlog.Report, role crashlog.Role, calls []call, drifts map[edited]drift) []placed {
	frames := make([]placed, len(calls))
	for i, c := range calls {
		t, why := r.frame(c, drifts)
		if nameOnly := (crashlog.Frame{Function: c.Function}); why == "" {
			t.Spec, t.Role, t.Report, t.Stack, t.form = r.shortSpec(c.Frame), Goal, report, role, formReport
		} else if strings.HasPrefix(c.Function, "__") || nameOnly.IsRuntime() {
			why = droppedRuntime // valgrind and gdb may give libc's files without the folders that mark them
		}
		frames[i] = placed{c, t, why}
	}
	return frames
}

// lostTop returns the first frame above all placed ones that may be somebody's own code, or nil.
func lostTop(frames []placed, role crashlog.Role) *Dropped {
	for _, f := range frames {
		if f.isPlaced() {
			break
		}
		if f.dropped != droppedRuntime && !f.isNowhere() {
			return &Dropped{f.Frame, role, f.dropped}
		}
	}
	return nil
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

// call is a frame of a report.
type call struct {
	crashlog.Frame
	callee string  // the unqualified name of the function that it called, if known
	spans  []*span // the functions that it may be in
	apart  bool    // the program has these in another file than the frame names
	text   string  // of its line, if a debugger listed it
}

// nameOf returns the unqualified name of a frame's function.
func nameOf(f crashlog.Frame) string { return lastName(crashlog.BareName(f.Function)) }

// callsOf returns a stack's frames without the repeats that recursion makes.
func (r *resolver) callsOf(report *crashlog.Report, role crashlog.Role) (list []call) {
	stack := report.Stack(role)
	stack = r.unfolded(stack[:min(len(stack), maxFrames)])
	seen := map[string]bool{}
	for i, f := range stack {
		if seen[f.String()] {
			continue
		}
		seen[f.String()] = true
		c := call{Frame: f, spans: r.spansOf(f), text: report.Listing(f)}
		if i > 0 {
			c.callee = nameOf(stack[i-1])
		}
		if len(c.spans) == 0 && f.Line > 0 && !f.IsRuntime() && r.isVouchedFor(stack, i) {
			for _, fn := range r.named(f.Function, func(fn *function) bool { return r.spanOf(fn, fn.file) != nil }) {
				c.spans, c.apart = append(c.spans, r.spanOf(fn, fn.file)), true
			}
		}
		list = append(list, c)
	}
	return list
}

// isVouchedFor reports whether a frame's function is the program's own of that
// name, though in another file, as it is when one side was built from amalgamated
// source. The program must make a call that the stack has to it or from it.
func (r *resolver) isVouchedFor(stack []crashlog.Frame, i int) bool {
	name := nameOf(stack[i])
	if len(r.byName[name]) == 0 || isEntry(name) {
		return false
	}
	if len(keep(stack, func(f crashlog.Frame) bool { return !f.IsRuntime() })) == 1 {
		return true
	}
	if i > 0 && r.calls(name, nameOf(stack[i-1])) {
		return true
	}
	return i+1 < len(stack) && (!isEntry(nameOf(stack[i+1])) || len(r.spansOf(stack[i+1])) > 0) && r.calls(nameOf(stack[i+1]), name)
}

// unfolded gives an inlined function its own frame where the report has its line
// under the name of the function that it was inlined into, as atos on macOS prints it.
func (r *resolver) unfolded(stack []crashlog.Frame) (frames []crashlog.Frame) {
	inside := func(f crashlog.Frame) bool {
		return slices.ContainsFunc(r.spansOf(f), func(s *span) bool { return s.start <= f.Line && f.Line <= s.end })
	}
	// Lines that an edit has shifted look the same, but then no call of that file is in its place.
	inPlace := func(in *file) bool {
		for i, f := range stack[1:] {
			if s := r.spansOf(f); len(s) == 1 && s[0].file == in && slices.Contains(r.linesCalling(s[0], nameOf(stack[i])), f.Line) {
				return true
			}
		}
		return false
	}
	for _, f := range stack {
		if files := r.match(f.File).files; f.Line > 0 && f.Column == 0 && len(files) == 1 && len(r.byName[nameOf(f)]) > 0 && !inside(f) {
			s := r.enclosing(files[0], f.Line)
			if s != nil && len(r.sitesOf(s, f.Line, f.Line)) > 0 && r.calls(nameOf(f), lastName(s.function.name)) &&
				(len(r.spansOf(f)) == 0 || inPlace(s.file)) {
				inlined := f
				inlined.Function, f.File, f.Line = s.function.name, "", 0
				frames = append(frames, inlined)
			}
		}
		frames = append(frames, f)
	}
	return frames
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
	case len(e.Report.Primary()) == 0 && e.Report.Tool == crashlog.ToolClusterFuzz:
		t = unresolved(e, NoFrame, "the crash state names no function; give the stack trace from the detailed report")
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
func (r *resolver) frame(c call, drifts map[edited]drift) (t Target, dropped string) {
	f := c.Frame
	m := r.match(f.File)
	switch {
	case f.IsRuntime():
		return t, droppedRuntime
	case f.Function == "" && f.Line == 0:
		return t, droppedNoSymbols
	case len(c.spans) > 0 && f.Line > 0:
		return r.frameIn(c, drifts), ""
	case f.Line == 0 || len(m.files) == 0:
		return r.frameByName(f)
	}
	// The function is unknown: it has no name here, or had another one then.
	files := keep(m.files, func(in *file) bool { return f.Function == "" || len(r.sites(in, f.Line, f.Line)) > 0 })
	if f.Function != "" && (len(files) == 0 || m.shared == 1) {
		return t, string(NoFunction)
	}
	if t = r.lines(&Entry{Line: f.Line, Column: f.Column, form: formReport}, files); t.Resolution == Unresolved {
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
		if f.Address == 0 && f.File != "" && fn.file != nil && !slices.Contains(files, fn.file) {
			t.note("the report has that function in %s", f.File)
		}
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
