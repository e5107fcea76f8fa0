package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/internal/crashlog"
	"fgo/internal/sorted"
	"fgo/internal/textfile"
)

// Resolve finds the entries in p. Each entry gives at least one goal, resolved
// or not, unless it repeats another or is a part of a diff without code. A
// goal's waypoints follow it in the order in which a run passes them: stack by
// stack (origin, allocation, free, use), each from the outermost frame inwards.
func Resolve(p *analysis.Program, entries []Entry) []Target {
	if len(entries) == 0 {
		return nil
	}
	r := resolver{index: newIndex(p), bestShared: map[pathKey]int{}, narrowed: map[pathKey]match{}, specs: map[string][]string{}}
	for _, e := range entries {
		m := r.match(e.File)
		for _, f := range m.files {
			if key := (pathKey{e.input, f.path}); len(m.files) == 1 {
				r.bestShared[key] = max(r.bestShared[key], m.shared)
			}
		}
	}
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].input == entries[0].input && entries[n].form == entries[0].form {
			n++
		}
		r.addInput(entries[:n])
		entries = entries[n:]
	}
	return r.targets
}

type resolver struct {
	*index
	bestShared map[pathKey]int // the longest suffix with which an input names a program's file
	narrowed   map[pathKey]match
	specs      map[string][]string // what marks the bug that each goal so far asks for
	searches   int                 // for near misses so far
	targets    []Target
}

func (r *resolver) addInput(entries []Entry) {
	switch entries[0].form {
	case formDiff:
		r.addDiff(entries)
	case formList:
		r.addList(entries)
	default:
		for i := range entries {
			if e := &entries[i]; e.Report != nil {
				r.add(r.report(e))
			} else {
				r.addWarning(e, r.place(e))
			}
		}
	}
}

// add appends a goal and its waypoints, unless the goal is there already.
func (r *resolver) add(goal Target, waypoints []Target) {
	goal.Spec = textfile.Escape(goal.Spec) // JSON files and messages name a target by it
	if !r.name(&goal) {
		return
	}
	goal.Sanitizer = crashlog.SanitizerFlag(goal.Kind)
	if goal.IsGoal() && !slices.ContainsFunc(goal.Blocks, r.program.Routed) {
		goal.Unrouted = true
		called := func(b analysis.BlockID) bool {
			return r.program.Routed(r.program.Funcs[r.program.Blocks[b].Func].Entry)
		}
		if slices.ContainsFunc(goal.Blocks, called) {
			goal.note("no known path leads there within its function; it may follow a call that never returns")
		} else {
			goal.note("no known path of calls leads there from the program's entry")
		}
	}
	r.targets = append(r.targets, goal)
	for _, w := range waypoints {
		w.Spec, w.Role, w.Goal = textfile.Escape(w.Spec), Waypoint, goal.Spec
		r.targets = append(r.targets, w)
	}
}

// name gives a goal a spec that tells it from the goals of other bugs at its
// place. It reports false if there is a goal for its bug already.
func (r *resolver) name(goal *Target) bool {
	marks := []string{cmp.Or(goal.Rule, goal.Kind, clip(goal.Message), "any crash")}
	for _, c := range goal.Path {
		marks = append(marks, "from "+functionAt(c.Function, c.Line))
	}
	place := goal.Spec
	for n := 1; ; n++ {
		other, taken := r.specs[goal.Spec]
		if !taken {
			r.specs[goal.Spec] = marks
			return true
		}
		// The spec goes on as far as the first mark that differs.
		for n <= min(len(marks), len(other)) && slices.Equal(marks[:n], other[:n]) {
			n++
		}
		if n > len(marks) {
			return false
		}
		goal.Spec = place + " (" + textfile.Escape(strings.Join(marks[:n], ", ")) + ")"
	}
}

// place resolves an entry that names a line, a range or a function.
func (r *resolver) place(e *Entry) Target {
	var t Target
	m := r.filesOf(e)
	switch {
	case e.cause != "":
		t = unresolved(e, e.cause, e.problem)
	case e.File != "" && len(m.files) == 0:
		t = r.missingFile(e)
	case e.Line == 0:
		t = r.function(e, m.files)
	default:
		t = r.lines(e, m.files)
	}
	if t.Resolution != Unresolved && e.File != "" && !m.whole && m.shared == 1 {
		t.note("only the file's name matches, not its folder")
	}
	t.Spec, t.Role, t.Rule, t.form = e.Spec, Goal, e.Rule, e.form
	return t
}

func unresolved(e *Entry, cause Cause, detail string) Target {
	t := Target{
		Spec: e.Spec, Role: Goal, Resolution: Unresolved, Cause: cause, Reason: string(cause),
		File: e.File, Line: e.Line, EndLine: e.EndLine, Function: e.Function, form: e.form,
	}
	if detail != "" {
		t.Reason += ": " + detail
	}
	return t
}

// note adds a sentence to the reason.
func (t *Target) note(format string, args ...any) {
	if t.Reason != "" {
		t.Reason += "; "
	}
	t.Reason += fmt.Sprintf(format, args...)
}

func (r *resolver) missingFile(e *Entry) Target {
	bare := 0
	for _, f := range r.program.Funcs {
		if f.Scope < 0 {
			bare++
		}
	}
	if len(r.byBase) == 0 && bare > 0 {
		return unresolved(e, NoDebugInfo, "the program has no line tables; name a function, or rebuild it with fgo-cc and -g")
	}
	t := unresolved(e, NotInProgram, "")
	if bare > 0 && e.form == formSpec {
		t.note("%s no debug information", plural(bare, "function has", "functions have"))
	}
	t.Suggestions = r.similarFiles(e)
	return t
}

// lines resolves a line or a range in each of the files that its path may mean.
func (r *resolver) lines(e *Entry, files []*file) Target {
	var found []Target
	for _, f := range files {
		if t, ok := r.linesIn(e, f); ok {
			found = append(found, t)
		}
	}
	if found = prefer(found, func(t Target) bool { return t.Resolution != Unresolved }); len(found) > 0 && found[0].Resolution == Unresolved {
		return found[0]
	}
	switch {
	case len(found) == 0:
		t := unresolved(e, NoCode, "it lies outside every function that was compiled and linked")
		for _, f := range files {
			if e.form != formDiff {
				t.Suggestions = append(t.Suggestions, r.nearestCode(f, e.Line)...)
			}
		}
		return t
	case len(found) == 1 && len(files) > 1:
		found[0].note("%d files have that name, but only this one has code there", len(files))
	}
	return merge(found, "files have that name; give more of the path", func(i int) string {
		return placeSpec(found[i].File, found[i].Line, found[i].EndLine)
	})
}

func (r *resolver) linesIn(e *Entry, f *file) (Target, bool) {
	sites := r.sites(f, e.Line, max(e.Line, e.EndLine))
	if len(sites) > 0 && e.change != deletedBefore {
		t := r.at(f, r.narrow(sites, e.Column))
		if e.EndLine > 0 {
			t.Line, t.EndLine, t.regions = e.Line, e.EndLine, []region{r.region(f, e.Line, e.EndLine)}
		}
		return t, true
	}
	s := r.enclosing(f, e.Line)
	// What was deleted just before a function's first line was not in it.
	if s == nil || e.change == deletedBefore && s.start == e.Line {
		return Target{}, false
	}
	if e.change != deletedBefore {
		return r.move(e, s, e.form != formSpec && e.form != formList), true
	}
	line := s.next(e.Line)
	for line < s.end && !r.mayRun(f, r.sitesOf(s, line, line)) {
		line = s.next(line + 1)
	}
	t := r.at(f, r.sitesOf(s, line, line))
	t.Resolution = Moved
	t.note("code was deleted here; line %d is the next with code in %s", line, t.Function)
	return t, true
}

// at returns the exact target for some sites, which are in order.
func (r *resolver) at(f *file, sites []site) Target {
	first, last := int(sites[0].line), int(sites[len(sites)-1].line)
	t := Target{
		Resolution: Exact, File: f.path, Line: first, Function: r.functions[sites[0].scope].name,
		Blocks: blocksOf(sites), regions: []region{r.region(f, first, last)},
	}
	if last > first {
		t.EndLine = last
	}
	// The opening of a function has code only in the copies that were not inlined.
	if fn := r.functions[sites[0].scope]; fn.file == f && fn.line == first && slices.ContainsFunc(sites, r.opens) {
		t.Blocks = sorted.Set(append(t.Blocks, r.starts(fn)...))
	}
	return t
}

// opens reports whether a site is the first of a function's entry block.
func (x *index) opens(at site) bool {
	block := &x.program.Blocks[at.block]
	first := block.Lines[0]
	return x.program.Funcs[block.Func].Entry == at.block && first.Scope == at.scope && first.Line == at.line && first.Column == at.column
}

// merge makes one target of the things that a spec may mean.
func merge(found []Target, why string, spec func(i int) string) Target {
	if len(found) == 1 {
		return found[0]
	}
	t := Target{Resolution: Ambiguous, File: found[0].File, Line: found[0].Line, EndLine: found[0].EndLine, Function: found[0].Function}
	t.note("%d %s", len(found), why)
	for i, candidate := range found {
		t.Candidates = append(t.Candidates, spec(i))
		t.Blocks = append(t.Blocks, candidate.Blocks...)
		t.regions = append(t.regions, candidate.regions...)
	}
	t.Blocks = sorted.Set(t.Blocks)
	return t
}
