package target

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"fgo/internal/csource"
	"fgo/internal/sorted"
)

// This file finds the code on which a change takes effect: its own lines, the
// uses of what it declares, or else the nearest code that stands for it.

// effect collects the code that stands for one change.
type effect struct {
	file     *patchedFile
	change   csource.Change
	line     int // where the change starts, or where what it removed was
	standIns []standIn
}

// standIn is a line with code that stands for a change.
type standIn struct {
	file *treeFile
	line int
	from int    // the changed line, if this one is near it
	use  string // or else the name that this line uses
	why  string
	// isBefore marks code that only leads to the change. A goal in the same blocks serves as well.
	isBefore bool
}

// usedName is a name, with its file if others cannot use it.
type usedName struct {
	csource.Name
	file *treeFile
}

// addEffects aims at the changed lines of all files first, so that no other goal takes their place.
func (a *patchAim) addEffects(files []*patchedFile) {
	var effects, idle []*effect
	for _, f := range files {
		for _, c := range f.majorChanges() {
			e := &effect{file: f, change: c, line: f.tokens.Line(c.From)}
			a.addOwnLines(e)
			effects = append(effects, e)
		}
	}
	for _, e := range effects {
		if !a.trace(e) {
			idle = append(idle, e)
		}
		a.addStandIns(e)
	}
	// Every use of a type is too wide an aim while the diff has a closer one.
	widen := len(a.goals) == 0
	for _, e := range idle {
		f, c := e.file, e.change
		if widen {
			var types []csource.Name
			for _, i := range f.tokens.Heads(c.From, c.To) {
				types = append(types, f.tokens.Types(i)...)
			}
			for _, i := range f.otherTokens.Heads(c.OtherFrom, c.OtherTo) {
				types = append(types, f.otherTokens.Types(i)...)
			}
			if a.followAll(e, f.treeFile, types) {
				a.addStandIns(e)
				continue
			}
		}
		if a.patched[f.treeFile] != nil { // an outsider has had its warning
			a.fail(f.series.entry(e.line), NoCode, "neither it nor a use of what it declares was compiled and linked")
			f.warn(&a.failures[len(a.failures)-1], c)
		}
	}
}

// majorChanges leaves out a brace or a declaration without a value that only
// the other side has, if its function has another change that it serves.
func (f *patchedFile) majorChanges() []csource.Change {
	isMinor := func(c csource.Change) bool {
		return f.tokens.Heads(c.From, c.To) == nil &&
			!slices.ContainsFunc(f.otherTokens.Heads(c.OtherFrom, c.OtherTo), func(i int) bool { return !f.otherTokens.IsBareDeclaration(i) })
	}
	hasMajor := map[csource.Function]bool{}
	for _, c := range f.changes {
		if fn, ok := f.tokens.FunctionAt(c.From, c.From == c.To); ok && !isMinor(c) {
			hasMajor[fn] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(f.changes), func(c csource.Change) bool {
		fn, _ := f.tokens.FunctionAt(c.From, c.From == c.To)
		return hasMajor[fn] && isMinor(c)
	})
}

// hasCode returns a test for the lines of a file that some run may execute.
func (a *patchAim) hasCode(f *treeFile) func(line int) bool {
	return func(line int) bool { return f.code != nil && a.mayRun(f.code, a.sites(f.code, line, line)) }
}

// addOwnLines aims at the changed lines that have code.
func (a *patchAim) addOwnLines(e *effect) {
	f := e.file
	var runs [][2]int
	for _, i := range f.tokens.Heads(e.change.From, e.change.To) {
		line := f.tokens.Line(i)
		switch last := len(runs) - 1; {
		case !a.hasCode(f.treeFile)(line) || a.isInlinedAway(f.treeFile, i):
		case last >= 0 && line <= runs[last][1]+1,
			last >= 0 && len(a.sites(f.code, runs[last][1]+1, line-1)) == 0:
			runs[last][1] = line
		default:
			runs = append(runs, [2]int{line, line})
		}
	}
	for _, run := range runs {
		for _, t := range a.splitByBlocks(f.code, f.name, run[0], run[1]) {
			a.addGoal(e, f.treeFile, t)
		}
	}
}

// isInlinedAway reports whether token i is in a function that only has an
// uncalled copy, though the source calls it from code that can run.
func (a *patchAim) isInlinedAway(f *treeFile, i int) bool {
	fn, ok := f.parsed().FunctionAt(i, false)
	if !ok || fn.Name == "" || f.code == nil || a.isRouted(f, fn) {
		return false
	}
	name := csource.Name{Text: fn.Name, Kind: fn.Linkage}
	for _, user := range a.users(f, name) {
		for _, use := range user.parsed().Uses(name) {
			if caller, ok := user.parsed().FunctionAt(use, false); ok && user.parsed().IsCall(use) && a.isRouted(user, caller) {
				return len(a.byName[fn.Name]) == 1
			}
		}
	}
	return false
}

func (a *patchAim) isRouted(f *treeFile, fn csource.Function) bool {
	return f.code != nil && slices.ContainsFunc(a.sites(f.code, fn.First, fn.Last), func(at site) bool { return a.program.Routed(at.block) })
}

// trace looks for the code that stands for a change, and reports whether there is any.
func (a *patchAim) trace(e *effect) bool {
	f, c := e.file, e.change
	found := false
	heads := f.tokens.Heads(c.From, c.To)
	for _, i := range heads {
		found = a.reach(e, f.treeFile, i, "") || found
	}
	if heads == nil {
		// Rows may have gone from a table or a list.
		found = a.followAll(e, f.treeFile, f.tokens.Declared(c.From, true)) || a.standIn(e, f.treeFile, c.From, true, "")
	}
	// What only the other side declares may be declared elsewhere on this one.
	for _, i := range f.otherTokens.Heads(c.OtherFrom, c.OtherTo) {
		names := slices.DeleteFunc(f.otherTokens.Declared(i, false), func(name csource.Name) bool { return name.Kind == csource.Local })
		if fn, ok := f.otherTokens.FunctionAt(i, false); ok && !found && fn.Name != "" {
			names = append(names, csource.Name{Text: fn.Name, Kind: fn.Linkage})
		}
		found = a.followAll(e, f.treeFile, names) || found
	}
	if f.included && !found {
		found = a.follow(e, f.treeFile, csource.Name{Text: path.Base(f.path), Kind: csource.Fragment})
	}
	return found
}

// reach finds the code that depends on token i, which has changed or is a use of a name.
func (a *patchAim) reach(e *effect, f *treeFile, i int, use string) bool {
	text := f.parsed()
	if from, to := text.Decided(i); from < to {
		found := a.standIn(e, f, i, true, use)
		for _, head := range text.Heads(from, to) {
			found = a.reach(e, f, head, use) || found
		}
		return found
	}
	names := text.Declared(i, false)
	if len(names) > 0 && names[0].Kind == csource.Macro {
		return a.followAll(e, f, names)
	}
	_, inFunction := text.FunctionAt(i, false)
	line := text.StatementLine(i, a.hasCode(f))
	if line > 0 && !a.isInlinedAway(f, i) {
		s := standIn{file: f, line: line, use: use}
		if use == "" {
			s.from, s.why = text.Line(i), fmt.Sprintf("line %d has no code of its own; line %d has its statement's", text.Line(i), line)
		}
		if e.standIns = append(e.standIns, s); !inFunction {
			a.followAll(e, f, names)
		}
		return true
	}
	return a.followAll(e, f, names) || a.standIn(e, f, i, false, use)
}

// standIn finds the nearest code for token i or, with gap, for the place before it.
func (a *patchAim) standIn(e *effect, f *treeFile, i int, gap bool, use string) bool {
	text := f.parsed()
	fn, ok := text.FunctionAt(i, gap)
	s := standIn{file: f, use: use}
	what := fmt.Sprintf("line %d has no code", text.Line(i))
	if use == "" {
		s.from = text.Line(i)
	}
	if gap && use == "" {
		what = map[bool]string{false: "code was deleted here", true: "the patch adds code here"}[e.file.series.oldSide]
	}
	before := len(e.standIns)
	add := func(line int, which string) {
		if line > 0 {
			s.line, s.why = line, fmt.Sprintf("%s; line %d is the %s", what, line, which)
			e.standIns = append(e.standIns, s)
			s.from = 0
		}
	}
	switch {
	case ok && f.code != nil && len(a.sites(f.code, fn.First, fn.Last)) > 0 && !a.isInlinedAway(f, i):
		next, previous := text.Neighbours(i, gap, a.hasCode(f))
		if gap || previous == 0 {
			add(next, "next code that runs there")
		}
		s.isBefore = true
		add(previous, "last code that runs before")
		for line := fn.First; line <= fn.Last && len(e.standIns) == before; line++ {
			if a.hasCode(f)(line) {
				add(line, "first code of its function")
			}
		}
	case ok && fn.Name != "":
		// If the file has a compiled function of that name, this is the one for another platform.
		isOther := func(other *function) bool {
			return other.file == f.code && (other.line < fn.First || other.line > fn.Last)
		}
		return !slices.ContainsFunc(a.byName[fn.Name], isOther) && a.follow(e, f, csource.Name{Text: fn.Name, Kind: fn.Linkage})
	case !ok && f.code != nil: // macros may hide a function's shape
		if span := a.enclosing(f.code, text.Line(i)); span != nil && span.start < text.Line(i) && span.function.file == f.code {
			add(span.next(text.Line(i)), "next code in its function")
		}
	}
	return len(e.standIns) > before
}

func (a *patchAim) followAll(e *effect, f *treeFile, names []csource.Name) (found bool) {
	for _, name := range names {
		found = a.follow(e, f, name) || found
	}
	return found
}

// follow finds the code that uses a name which f declares, directly or through other names.
func (a *patchAim) follow(e *effect, f *treeFile, name csource.Name) bool {
	key := usedName{name, f}
	found, seen := a.followed[key]
	if seen {
		return found
	}
	a.followed[key] = false
	for _, user := range a.users(f, name) {
		for _, i := range user.parsed().Uses(name) {
			found = a.reach(e, user, i, name.Text) || found
		}
	}
	a.followed[key] = found
	return found
}

// users returns the files that may use a name which f declares.
func (a *patchAim) users(f *treeFile, name csource.Name) []*treeFile {
	switch name.Kind {
	case csource.Local:
		return []*treeFile{f}
	case csource.Fragment:
		return a.tree.naming(name.Text)
	}
	var unit map[*treeFile]bool
	if name.Kind != csource.External && !f.included && unitFile.MatchString(f.path) {
		unit = f.withIncludes()
	}
	return slices.DeleteFunc(slices.Clone(a.tree.mentioning(name.Text)), func(user *treeFile) bool {
		cannotUse := name.Kind != csource.Macro && (isSystem(user.path) && !isSystem(f.path) || unit != nil && headerFile.MatchString(user.path))
		return user != f && (cannotUse || unit != nil && !unit[user])
	})
}

// maxUses is how many uses of one change get a goal each. Past it, each function
// gets one, which any of its uses reaches.
const maxUses = 32

// addStandIns makes goals of the standIns that an effect has collected.
func (a *patchAim) addStandIns(e *effect) {
	standIns := slices.DeleteFunc(e.standIns, func(s standIn) bool { return a.taken[fileLine{s.file.code.path, s.line}] })
	e.standIns = nil
	slices.SortStableFunc(standIns, func(s, t standIn) int { return cmp.Or(cmp.Compare(s.file.path, t.file.path), s.line-t.line) })
	standIns = slices.CompactFunc(standIns, func(s, t standIn) bool { return s.file == t.file && s.line == t.line })
	group := len(standIns) > maxUses
	for len(standIns) > 0 {
		s := standIns[0]
		t := a.at(s.file.code, a.sites(s.file.code, s.line, s.line))
		for standIns = standIns[1:]; group && s.use != "" && len(standIns) > 0 && standIns[0].use != "" && standIns[0].file == s.file; standIns = standIns[1:] {
			more := a.at(s.file.code, a.sites(s.file.code, standIns[0].line, standIns[0].line))
			if more.Function != t.Function {
				break
			}
			t.EndLine, t.Blocks, t.regions = more.Line, sorted.Set(append(t.Blocks, more.Blocks...)), append(t.regions, more.regions...)
		}
		if s.isBefore && slices.ContainsFunc(a.goals, func(goal Target) bool { return slices.Equal(goal.Blocks, t.Blocks) }) {
			continue
		}
		t.Resolution, t.Spec = Moved, placeSpec(a.specName(s.file), cmp.Or(s.from, t.Line), t.EndLine)
		if s.use != "" {
			t.note("the change at %s takes effect here through %s", placeSpec(e.file.name, e.line, 0), s.use)
		}
		if s.why != "" {
			t.note("%s", s.why)
		}
		a.addGoal(e, s.file, t)
	}
}

// specName returns the diff's name for a file, or else the shortest path that means only this one.
func (a *patchAim) specName(f *treeFile) string {
	if f.name != "" {
		return f.name
	}
	for parts, n := f.code.parts, 1; n < len(parts); n++ {
		if name := path.Join(parts[len(parts)-n:]...); len(a.match(name).files) == 1 {
			return name
		}
	}
	return f.path
}

// addGoal adds a goal in file f, with all that casts doubt on it.
func (a *patchAim) addGoal(e *effect, f *treeFile, t Target) {
	e.file.warn(&t, e.change)
	if p := a.patched[f]; p != nil {
		first, last := t.Line, max(t.Line, t.EndLine)
		if span := a.enclosing(f.code, t.Line); span != nil {
			first, last = span.start, span.end
		}
		if slices.ContainsFunc(p.misfits, func(line int) bool { return first <= line && line <= last }) {
			t.Resolution = Moved
			t.note("the line is unchecked, as the source does not fit the program there; rebuild it")
		}
	}
	if e.file.onOtherSide && (e.file.fitsOther || e.file.code == nil || !e.file.isC()) {
		t.Resolution = Moved
	}
	if e.file.rivals != nil && f == e.file.treeFile {
		t.Resolution, t.Candidates = Ambiguous, e.file.rivals
		t.note("the patch fits %d files of that name alike", len(t.Candidates))
	}
	a.take(t)
}

// warn says in a target's reason how its change was placed.
func (f *patchedFile) warn(t *Target, c csource.Change) {
	note := ""
	for i := c.From; i < c.To && note == ""; i++ {
		note = f.notes[f.mine.rows[f.tokens.Line(i)]]
	}
	for i := c.OtherFrom; i < c.OtherTo && note == ""; i++ {
		note = f.notes[f.theirs.rows[f.otherTokens.Line(i)]]
	}
	if note != "" {
		t.note("%s", note)
	}
	if !f.onOtherSide {
		return
	}
	t.note("%s on disk is the %s side of the patch, so the %s side was worked out from it", f.name, f.series.sideName(true), f.series.sideName(false))
	if f.fitsOther || f.code == nil || !f.isC() {
		t.note("which of the two the program was built from is unchecked")
	}
}
