package target

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"fgo/internal/csource"
)

// patchAim turns one diff into goals.
type patchAim struct {
	*resolver
	tree   *sourceTree
	linked func() linkedCode

	patched  map[*treeFile]*patchedFile
	followed map[usedName]bool // whether a name's uses gave a goal
	taken    map[fileLine]bool // the lines that are goals
	goals    []Target
	failures []Target // for the changes that gave no goal
}

type fileLine struct {
	file string
	line int
}

// patchedFile is a source file with the patch placed in it.
type patchedFile struct {
	*treeFile
	*placement
	series       *series
	mine, theirs side
	otherTokens  *csource.File
	changes      []csource.Change
	rivals       []string // the other files that the patch fits as well

	misfits   []int // the lines of the side asked for that do not fit the program
	fitsOther bool  // the other side fits the program
}

func (r *resolver) addDiff(entries []Entry) {
	a := &patchAim{
		resolver: r, linked: sync.OnceValue(r.readLinked),
		patched: map[*treeFile]*patchedFile{}, followed: map[usedName]bool{}, taken: map[fileLine]bool{},
	}
	var parts, lines []Entry
	for _, e := range entries {
		if e.patch != nil {
			parts = append(parts, e)
		} else {
			lines = append(lines, e)
		}
	}
	if parts != nil {
		a.addSeries(seriesOf(parts))
	}
	a.addUnchecked(lines, "the campaign was saved without the diff's hunks")
	slices.SortStableFunc(a.goals, func(s, t Target) int { return cmp.Or(cmp.Compare(s.File, t.File), s.Line-t.Line) })
	if len(a.goals)+len(a.failures) == 0 {
		r.add(unresolved(&Entry{Spec: entries[0].input, form: formDiff}, NoTargets, touchesNoCode), nil)
	}
	for _, t := range slices.Concat(a.goals, a.failures) {
		t.Role, t.form = Goal, formDiff
		if _, taken := r.specs[t.Spec]; taken && t.Resolution == Moved {
			t.Spec = placeSpec(t.File, t.Line, t.EndLine)
		}
		r.add(t, nil)
	}
}

func (a *patchAim) fail(e *Entry, cause Cause, format string, args ...any) {
	a.failures = append(a.failures, unresolved(e, cause, fmt.Sprintf(format, args...)))
}

func (a *patchAim) addSeries(all []*series) {
	var names []string
	for _, s := range all {
		names = append(names, s.entry(0).File)
	}
	a.tree = newSourceTree(a.index, names)
	var files []*patchedFile
	var others []*series
	for _, s := range all {
		chosen, isOurs := a.chooseFiles(s)
		if files = append(files, chosen...); !isOurs {
			others = append(others, s)
		}
	}
	if a.refuseOtherSide(files) {
		return
	}
	for _, f := range files {
		f.text, f.tokens, a.patched[f.treeFile] = f.mine.text, f.parsed(), f
	}
	for _, s := range others {
		files = append(files, a.judgeOutsider(s)...)
	}
	a.addEffects(files)
	for _, f := range files {
		a.addRemainder(f)
	}
}

// chooseFiles returns the program's files that a series patches. It settles a
// series that is about one of them and cannot be placed.
func (a *patchAim) chooseFiles(s *series) (chosen []*patchedFile, isOurs bool) {
	if s.name() == "" {
		return nil, false
	}
	candidates := a.tree.named(s.name())
	if candidates == nil {
		candidates = a.tree.named(s.otherName()) // as for diff -u parse.c /tmp/mended.c
	}
	for _, f := range candidates {
		if f.readable {
			chosen = append(chosen, &patchedFile{treeFile: f, placement: placeSeries(s, f.text), series: s})
		}
	}
	// A diff's paths start at the root of the tree, which holds all the other matches.
	better := func(f, g *patchedFile) int {
		return cmp.Or(f.compare(g.placement), len(splitPath(f.path))-len(splitPath(g.path)))
	}
	slices.SortStableFunc(chosen, better)
	if len(chosen) < len(candidates) && (chosen == nil || chosen[0].failed > 0) {
		a.addUnplaced(s, s.steps, "its source cannot be read")
		return nil, true
	}
	if chosen == nil {
		return nil, false
	}
	best := chosen[0]
	if own := a.tree.find(s.name()); own != "" && a.tree.byPath[own] == nil && (best.failed > 0 || best.onOtherSide) {
		if text, ok := readSource(own); ok && placeSeries(s, text).compare(best.placement) < 0 {
			if best.placed == 0 && best.failed > 0 {
				return nil, false
			}
			a.fail(s.entry(0), MayAffect, "the patch is in %s, but the program was built from %s, which lacks it", own, best.path)
			return nil, true
		}
	}
	chosen = slices.DeleteFunc(chosen, func(f *patchedFile) bool { return better(f, best) > 0 })
	for _, f := range chosen {
		a.compareSides(f)
		if f.name = s.name(); len(chosen) > 1 {
			f.name = f.path
			for _, rival := range chosen {
				f.rivals = append(f.rivals, rival.path)
			}
		}
	}
	return chosen, true
}

// isC reports whether the file is known to be C or C++, so that its comments are known too.
func (f *patchedFile) isC() bool {
	return f.included || unitFile.MatchString(f.path) || headerFile.MatchString(f.path)
}

func (a *patchAim) compareSides(f *patchedFile) {
	f.mine, f.theirs = sideOf(f.asked), sideOf(f.other)
	f.tokens, f.otherTokens = csource.Parse(f.mine.text), csource.Parse(f.theirs.text)
	f.changes = csource.Compare(f.tokens, f.otherTokens, f.mine.kept(f.theirs))
	if f.isC() && f.code != nil {
		a.prepare(f.code)
		f.misfits, f.fitsOther = misfits(f.code.sites, f.tokens), misfits(f.code.sites, f.otherTokens) == nil
	}
}

// refuseOtherSide fails a diff whose goals would be lines of another build.
func (a *patchAim) refuseOtherSide(files []*patchedFile) bool {
	isOther := func(f *patchedFile) bool { return f.changes != nil && f.misfits != nil && f.fitsOther }
	isAsked := func(f *patchedFile) bool { return f.code != nil && f.isC() && f.misfits == nil && !f.fitsOther }
	i := slices.IndexFunc(files, isOther)
	if i < 0 || slices.ContainsFunc(files, isAsked) {
		return false
	}
	s := files[i].series
	a.goals, a.failures = nil, nil
	a.fail(s.entry(0), OtherSide, "its lines fit the %s side, and the %s side was asked for; build the program from that, or give --diff-side %[1]s",
		s.sideName(true), s.sideName(false))
	return true
}

// judgeOutsider deals with a changed file that is not among the program's sources.
// It returns the file if the program may use what that defines.
func (a *patchAim) judgeOutsider(s *series) []*patchedFile {
	e := s.entry(0)
	isUnit := unitFile.MatchString(e.File)
	if a.tree.isDocument(e.File) && (s.otherName() == "" || a.tree.isDocument(s.otherName())) {
		return nil
	}
	if !isUnit && !headerFile.MatchString(e.File) {
		a.fail(e, MayAffect, "it is not known to be C, C++ or a document, and the build may read it")
		return nil
	}
	if len(a.byBase) == 0 {
		a.failures = append(a.failures, a.missingFile(e))
		return nil
	}
	f := &patchedFile{treeFile: &treeFile{path: e.File, name: e.File}, series: s}
	switch {
	case s.name() == "": // the diff shows all of it
		f.placement = &placement{}
		f.other = f.apply(nil, inverse(s.steps), nil)
	case s.otherName() == "":
		f.placement = &placement{}
		f.asked = f.apply(nil, s.steps, nil)
	default:
		if f.text, f.readable = readSource(a.tree.find(e.File)); !f.readable {
			a.fail(e, MayAffect, "it has no code in this binary, and cannot be read from here")
			return nil
		}
		f.placement = placeSeries(s, f.text)
	}
	a.compareSides(f)
	if f.changes == nil && f.failed == 0 && !s.isOpaque() {
		return nil
	}
	externals := slices.Concat(f.tokens.Externals(), f.otherTokens.Externals())
	switch doubt := a.doubtAbout(e.File, externals); {
	case !isUnit:
		a.fail(e, MayAffect, "no #include of it was found, but the compiler's flags or a macro may name it")
	case s.name() == "" && !slices.Contains(externals, "main"):
		a.fail(e, MayAffect, "it exists only on the %s side, where it may be part of the program", s.sideName(true))
	case doubt != "":
		a.fail(e, MayAffect, "%s", doubt)
		f.unplaced = nil
		return []*patchedFile{f}
	default:
		a.fail(e, NotInProgram, "")
	}
	return nil
}

// addRemainder accounts for what a file's tokens do not show.
func (a *patchAim) addRemainder(f *patchedFile) {
	switch e := f.series.entry(0); {
	case f.failed > 0:
		a.addUnplaced(f.series, f.unplaced, "its hunk does not fit "+f.path+" on either side of the patch")
	case f.changes != nil:
	case f.series.isOpaque():
		a.fail(e, MayAffect, "it was renamed, or the diff does not show how it changed")
	case !f.isC():
		a.fail(e, MayAffect, "it is not C or C++, so what looks like a comment or layout may matter")
	}
}

// addUnplaced aims at the lines that the hunks' headers name.
func (a *patchAim) addUnplaced(s *series, steps []fileDiff, why string) {
	lines := changedLines(steps)
	for i := range lines {
		lines[i].input = s.input
	}
	before := len(a.goals) + len(a.failures)
	if a.addUnchecked(lines, why); len(a.goals)+len(a.failures) == before {
		a.fail(s.entry(0), MayAffect, "%s", why)
	}
}

// addUnchecked aims at changed lines that were not found in the source.
func (a *patchAim) addUnchecked(lines []Entry, why string) {
	var near []Target // these give way to the changed lines themselves
	for i := range lines {
		e := &lines[i]
		if !sourceFile.MatchString(e.File) && len(a.filesOf(e).files) == 0 {
			continue
		}
		t := a.place(e)
		parts := []Target{t}
		if t.Resolution == Exact {
			files := a.filesOf(e).files
			parts = a.splitByBlocks(files[slices.IndexFunc(files, func(f *file) bool { return f.path == t.File })], e.File, e.Line, max(e.Line, e.EndLine))
		}
		switch {
		case e.change == changedText && (t.Resolution == Moved || t.Cause == NoCode):
		case t.Cause == NoDebugInfo:
			a.failures = append(a.failures, t)
		case t.Resolution == Unresolved || parts == nil:
			a.fail(e, MayAffect, "no code was found there, and %s", why)
		default:
			for _, part := range parts {
				part.Reason = t.Reason
				part.note("the line is the diff's own and is unchecked, as %s", why)
				if t.Resolution == Moved {
					near = append(near, part)
					continue
				}
				if t.Resolution == Exact {
					part.Resolution = Moved
				}
				a.take(part)
			}
		}
	}
	for _, t := range near {
		a.take(t)
	}
}

// take adds a goal, unless its first line is one already.
func (a *patchAim) take(t Target) {
	if a.taken[fileLine{t.File, t.Line}] {
		return
	}
	for line := t.Line; line <= max(t.Line, t.EndLine); line++ {
		a.taken[fileLine{t.File, line}] = true
	}
	a.goals = append(a.goals, t)
}

// splitByBlocks gives each group of lines that always run together a goal of its
// own, so that entering a new function does not count as testing all of it.
func (r *resolver) splitByBlocks(f *file, name string, first, last int) []Target {
	var parts []Target
	for sites := r.sites(f, first, last); len(sites) > 0; {
		line := int(sites[0].line)
		onLine := r.sites(f, line, line)
		sites = sites[len(onLine):]
		t := r.at(f, onLine)
		if !r.mayRun(f, onLine) {
			continue
		}
		if n := len(parts); n > 0 && slices.Equal(parts[n-1].Blocks, t.Blocks) {
			t = parts[n-1]
			t.EndLine, t.regions[0].to = line, line
			parts = parts[:n-1]
		}
		t.Spec = placeSpec(name, t.Line, t.EndLine)
		parts = append(parts, t)
	}
	return parts
}
