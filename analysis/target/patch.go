package target

import "slices"

// addDiff gives each group of changed lines that always run together a goal of
// its own, so that entering a new function does not count as testing all of it.
func (r *resolver) addDiff(entries []Entry) {
	var goals []Target
	type place struct {
		file string
		line int
	}
	taken := map[place]bool{}
	for i := range entries {
		e := &entries[i]
		if !sourceFile.MatchString(e.File) && len(r.filesOf(e).files) == 0 {
			continue
		}
		t := r.place(e)
		if e.change == changedText && (t.Resolution == Moved || t.Cause == NoCode) {
			continue
		}
		if t.Resolution != Exact {
			goals = append(goals, t)
			continue
		}
		parts := r.splitByBlocks(e, t)
		if len(parts) == 0 {
			goals = append(goals, unresolved(e, NoCode, "it was optimised away wherever "+t.Function+" is used"))
		}
		for _, part := range parts {
			for line := part.Line; line <= max(part.Line, part.EndLine); line++ {
				taken[place{part.File, line}] = true
			}
			goals = append(goals, part)
		}
	}
	if len(goals) == 0 {
		goals = append(goals, unresolved(&Entry{Spec: entries[0].input}, NoTargets, touchesNoCode))
	}
	for _, t := range goals {
		if key := (place{t.File, t.Line}); t.Resolution == Moved {
			if taken[key] {
				continue
			}
			taken[key] = true
		}
		r.add(t, nil)
	}
}

func (r *resolver) splitByBlocks(e *Entry, whole Target) []Target {
	files := r.filesOf(e).files
	f := files[slices.IndexFunc(files, func(f *file) bool { return f.path == whole.File })]
	var parts []Target
	for sites := r.sites(f, e.Line, max(e.Line, e.EndLine)); len(sites) > 0; {
		line := int(sites[0].line)
		onLine := r.sites(f, line, line)
		sites = sites[len(onLine):]
		t := r.at(f, onLine)
		if r.isLeftover(f, onLine) {
			continue
		}
		if n := len(parts); n > 0 && slices.Equal(parts[n-1].Blocks, t.Blocks) {
			t = parts[n-1]
			t.EndLine, t.regions[0].to = line, line
			parts = parts[:n-1]
		}
		t.Spec, t.Role, t.Reason, t.form = placeSpec(e.File, t.Line, t.EndLine), Goal, whole.Reason, formDiff
		parts = append(parts, t)
	}
	return parts
}

// isLeftover reports whether a line has code only in the uncalled copy of a
// function that runs inlined elsewhere. No run can reach such a line.
func (r *resolver) isLeftover(f *file, sites []site) bool {
	p := r.program
	if slices.ContainsFunc(sites, func(at site) bool { return p.Routed(at.block) || r.opens(at) }) {
		return false
	}
	s := r.spanOf(r.functions[sites[0].scope], f)
	return slices.ContainsFunc(r.sitesOf(s, s.start, s.end), func(at site) bool {
		return p.Routed(at.block) && p.Blocks[at.block].Func != p.Blocks[sites[0].block].Func
	})
}
