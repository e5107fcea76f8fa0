package target

import (
	"regexp"
	"slices"

	"fgo/analysis"
	"fgo/internal/crashlog"
)

// maxStack is the longest list that may be a stack; sanitizers print no more frames.
const maxStack = 256

// startupFile matches the bottom of a stack, which lists often give without a folder.
var startupFile = regexp.MustCompile(`(?:^|/)(?:libc-start\.c|libc_start_call_main\.h|start\.S|pthread_create\.c|clone3?\.S)$`)

// addList resolves a list. One that was copied from a stack gives one goal,
// since its outer frames are reached by every input.
func (r *resolver) addList(entries []Entry) {
	var all, own []Target
	var dropped []Dropped
	for i := range entries {
		e := &entries[i]
		t := r.place(e)
		all = append(all, t)
		f := crashlog.Frame{File: e.File, Line: e.Line}
		switch {
		case t.Resolution != Unresolved:
			own = append(own, t)
		case t.Cause == NotInProgram && (f.IsRuntime() || startupFile.MatchString(f.File)):
			dropped = append(dropped, Dropped{f, crashlog.Use, droppedRuntime})
		}
	}
	onlyLines := !slices.ContainsFunc(entries, func(e Entry) bool { return e.Line == 0 || e.EndLine > 0 })
	if onlyLines && len(own) >= 2 && len(all) <= maxStack && len(own)+len(dropped) == len(all) {
		for range 2 { // innermost frame first, or last
			// Two lines of which one calls the other may well be two goals.
			if r.isCallChain(own) && (len(all) > 2 || own[1].Function == "main") {
				r.addStack(own, dropped)
				return
			}
			slices.Reverse(own)
		}
	}
	for _, t := range all {
		r.add(t, nil)
	}
}

func (r *resolver) addStack(frames []Target, dropped []Dropped) {
	for i := range frames {
		frames[i].Stack = crashlog.Use
	}
	goal, callers := frames[0], frames[1:]
	goal.Dropped = dropped
	goal.note("the list is a call stack, so its other lines are waypoints; give each with --target to make it a goal")
	slices.Reverse(callers)
	r.add(goal, callers)
}

// isCallChain reports whether every line after the first calls the function
// of an earlier one. Any earlier one will do, as lists leave out recursion.
func (r *resolver) isCallChain(frames []Target) bool {
	inner := map[string]bool{}
	callsInner := func(b analysis.BlockID) bool {
		return r.blockCalls(b, func(fn *function) bool { return inner[fn.name] })
	}
	for i := range frames {
		if i > 0 && !slices.ContainsFunc(frames[i].Blocks, callsInner) {
			return false
		}
		inner[frames[i].Function] = true
	}
	return len(inner) == len(frames) || len(inner) > 1 && frames[len(frames)-1].Function == "main"
}

// blockCalls reports whether a block calls a wanted function, or holds it inlined.
func (x *index) blockCalls(id analysis.BlockID, wanted func(*function) bool) bool {
	p := x.program
	block := &p.Blocks[id]
	for callee := range block.Callees() {
		if scope := p.Funcs[callee].Scope; scope >= 0 && wanted(x.functions[scope]) {
			return true
		}
	}
	return slices.ContainsFunc(block.Lines, func(l analysis.Line) bool {
		return l.Scope != p.Funcs[block.Func].Scope && wanted(x.functions[l.Scope])
	})
}
