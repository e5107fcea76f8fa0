package target

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"fgo/internal/crashlog"
)

const (
	maxSuggestions = 3
	// maxSearches bounds the searches for near misses. Each reads every name
	// in the program, and nobody reads more suggestions than this.
	maxSearches = 20
)

// nearMisses returns the names closest to a misspelt one.
func (r *resolver) nearMisses(wrong string, names iter.Seq[string], related func(name string) bool) []string {
	if r.searches++; r.searches > maxSearches {
		return nil
	}
	wrong = strings.ToLower(wrong)
	allowed := min(1+len(wrong)/5, 3) // one slip, and one more for every five letters
	cost := map[string]int{}
	for name := range names {
		if len(name) <= len(wrong)+allowed && len(wrong) <= len(name)+allowed {
			if edits := smetrics.WagnerFischer(wrong, strings.ToLower(name), 1, 1, 1); edits <= allowed {
				cost[name] = edits
				continue
			}
		}
		if related(name) {
			cost[name] = allowed + len(name)
		}
	}
	return few(slices.SortedFunc(maps.Keys(cost), func(a, b string) int { return cmp.Or(cost[a]-cost[b], cmp.Compare(a, b)) }))
}

func few(list []string) []string { return list[:min(len(list), maxSuggestions)] }

func (r *resolver) similarFiles(e *Entry) []string {
	parts := splitPath(e.File)
	if len(parts) == 0 || e.form == formDiff || e.form == formWarning {
		return nil // tools do not misspell
	}
	base := parts[len(parts)-1]
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	var specs []string
	for _, name := range r.nearMisses(base, maps.Keys(r.byBase), func(name string) bool { return strings.EqualFold(stem(name), stem(base)) }) {
		for _, f := range r.byBase[name] {
			if e.Line > 0 {
				specs = append(specs, placeSpec(f.path, e.Line, e.EndLine))
			} else {
				specs = append(specs, f.path+":"+e.Function)
			}
		}
	}
	return few(specs)
}

func (r *resolver) similarFunctions(wrong string) []string {
	wrong = lastName(crashlog.BareName(wrong))
	const shortestPart = 4 // shorter words are part of too many names
	var specs []string
	for _, name := range r.nearMisses(wrong, maps.Keys(r.byName), func(name string) bool { return len(wrong) >= shortestPart && strings.Contains(name, wrong) }) {
		for _, fn := range r.byName[name] {
			if !slices.Contains(specs, fn.name) && len(specs) < maxSuggestions && len(r.starts(fn)) > 0 {
				specs = append(specs, fn.name)
			}
		}
	}
	return specs
}

// nearestCode returns the lines with code just before and just after a line.
func (r *resolver) nearestCode(f *file, line int) []string {
	var specs []string
	if before := r.sites(f, 1, line-1); len(before) > 0 {
		specs = append(specs, placeSpec(f.path, int(before[len(before)-1].line), 0))
	}
	if after := r.sites(f, line+1, int(f.sites[len(f.sites)-1].line)); len(after) > 0 {
		specs = append(specs, placeSpec(f.path, int(after[0].line), 0))
	}
	return specs
}
