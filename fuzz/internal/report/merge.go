package report

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
	"fgo/internal/sorted"
)

// merge makes one campaign of several instances. Counts add up, each goal is
// told by the instance that got furthest with it, and figures that cannot be
// added are those of the instance that covered most.
func merge(dir string, instances []instance) *Campaign {
	c := &Campaign{dir: dir}
	for _, in := range instances {
		in.rebase()
		c.tracks = append(c.tracks, track{in.name, in.result.History})
	}
	slices.SortStableFunc(instances, func(a, b instance) int { return cmp.Compare(b.result.EdgesCovered, a.result.EdgesCovered) })
	c.result, c.insight = instances[0].result.Clone(), *instances[0].insight
	if len(instances) == 1 {
		return c
	}
	r := &c.result
	r.Warnings = nil
	directed := false
	for i, in := range instances {
		directed = directed || in.result.Verdict != status.Undirected
		for _, w := range in.result.Warnings {
			r.Warnings = append(r.Warnings, in.name+": "+w)
		}
		if in.result.Error != nil {
			r.Warnings = append(r.Warnings, in.name+" ended with an error: "+*in.result.Error)
		}
		if i > 0 {
			c.addFigures(in.result)
			c.addCrashes(in.result.Crashes)
			c.addTargets(in)
			c.addInsight(in.insight)
		}
	}
	r.Error, r.Verdict = nil, status.Judge(r.Targets, directed)
	return c
}

// rebase makes the instance's paths relative to the campaign's folder.
func (in instance) rebase() {
	rebase := func(paths ...*string) {
		for _, p := range paths {
			if p != nil && *p != "" {
				*p = filepath.Join(in.name, *p)
			}
		}
	}
	for _, t := range in.result.Targets {
		rebase(t.ReachedInput, t.MinimizedInput, t.CrashInput)
		if t.Blocker != nil {
			rebase(t.Blocker.Input)
		}
	}
	for i := range in.result.Crashes {
		crash := &in.result.Crashes[i]
		rebase(&crash.Input, crash.MinimizedInput, crash.Report)
	}
	for i := range in.result.HangSites {
		rebase(&in.result.HangSites[i].Input)
	}
}

func (c *Campaign) addFigures(o *status.Result) {
	r := &c.result
	precedence := []status.State{status.Running, status.GoalMet, status.Budget, status.Interrupted, status.Failed}
	if slices.Index(precedence, o.State) < slices.Index(precedence, r.State) {
		r.State = o.State
	}
	if o.UpdatedAt.After(r.UpdatedAt) {
		r.UpdatedAt = o.UpdatedAt
	}
	r.ElapsedS = max(r.ElapsedS, o.ElapsedS)
	r.Execs += o.Execs
	r.CutExecs += o.CutExecs
	r.RestoredExecs += o.RestoredExecs
	r.ExecsPerS += o.ExecsPerS
	r.Workers += o.Workers
	r.Hangs += o.Hangs
	r.HangSites, r.Untested, r.Resume = append(r.HangSites, o.HangSites...), sorted.Set(append(r.Untested, o.Untested...)), ""
	if o.Gate != nil && (r.Gate == nil || slices.Index(status.GateOutcomes, o.Gate.Outcome) > slices.Index(status.GateOutcomes, r.Gate.Outcome)) {
		r.Gate = o.Gate
	}
	r.Strategy, r.Executor = addName(r.Strategy, o.Strategy), addName(r.Executor, o.Executor)
	if orMax(o.ClosestDistance) < orMax(r.ClosestDistance) {
		r.ClosestDistance = o.ClosestDistance
	}
	if o.LastFindS != nil && (r.LastFindS == nil || *o.LastFindS > *r.LastFindS) {
		r.LastFindS = o.LastFindS
	}
}

func addName(list, name string) string {
	if slices.Contains(strings.Split(list, "+"), name) {
		return list
	}
	return list + "+" + name
}

func orMax(x *float64) float64 {
	if x == nil {
		return math.MaxFloat64
	}
	return *x
}

func (c *Campaign) addCrashes(crashes []status.Crash) {
	for _, o := range crashes {
		i := slices.IndexFunc(c.result.Crashes, func(known status.Crash) bool { return known.ID == o.ID })
		if i < 0 {
			c.result.Crashes = append(c.result.Crashes, o)
			continue
		}
		known := &c.result.Crashes[i]
		// The input that is shown must be one that crashes the goal, if any does.
		better := cmp.Or(cmp.Compare(provedNew(*known), provedNew(o)), cmp.Compare(len(known.GoalsCrashed), len(o.GoalsCrashed)), cmp.Compare(o.FirstS, known.FirstS)) < 0
		if !o.Gone && (known.Gone || better) {
			*known, o = o, *known
		}
		known.Count += o.Count
		known.New = provedNew(*known) > 0 || known.New && o.New // an instance without a baseline calls everything new
	}
}

// provedNew is 1 if another build was asked about a bug's input and lacks it, and else 0.
func provedNew(c status.Crash) int {
	if c.New && c.Compared && !c.Gone {
		return 1
	}
	return 0
}

func (c *Campaign) addTargets(in instance) {
	type key struct{ spec, role string }
	index := map[key]int{}
	for i, t := range c.result.Targets {
		index[key{t.Spec, t.Role}] = i
	}
	for _, t := range in.result.Targets {
		switch i, known := index[key{t.Spec, t.Role}]; {
		case !known:
			c.result.Targets = append(c.result.Targets, t)
		case slices.Compare(standing(t), standing(c.result.Targets[i])) < 0:
			c.result.Targets[i] = t
		default:
			continue
		}
		if t.IsGoal() {
			isIts := func(r explain.Route) bool { return r.Spec == t.Spec }
			c.insight.Routes = slices.DeleteFunc(c.insight.Routes, isIts)
			if i := slices.IndexFunc(in.insight.Routes, isIts); i >= 0 {
				c.insight.Routes = append(c.insight.Routes, in.insight.Routes[i])
			}
		}
	}
}

// standing orders what instances say of one target, the best first.
func standing(t status.Target) []float64 {
	switch {
	case t.Status == status.TargetCrashed:
		return []float64{0, orMax(t.CrashedS)}
	case t.Status == status.TargetReached:
		return []float64{1, orMax(t.ReachedS)}
	case t.Blocker != nil && t.Blocker.At != nil:
		return []float64{2, orMax(t.ClosestDistance), float64(t.Blocker.Steps)}
	case t.Blocker != nil && t.Blocker.Kind == status.NoRoute:
		return []float64{4}
	case t.Resolution != status.Unresolved:
		return []float64{3}
	}
	return []float64{5}
}

func (c *Campaign) addInsight(o *explain.Insight) {
	if len(c.insight.ByHits) == 0 {
		c.insight.ByHits = o.ByHits
	}
	if len(c.insight.ByTime) == 0 {
		c.insight.ByTime = o.ByTime
	}
	for _, listing := range o.Listings {
		i := slices.IndexFunc(c.insight.Listings, func(l explain.Listing) bool { return l.Path == listing.Path })
		if i < 0 {
			c.insight.Listings = append(c.insight.Listings, listing)
			continue
		}
		// Of the two accounts of a line, keep the one in which more of it ran.
		lines := slices.Concat(c.insight.Listings[i].Lines, listing.Lines)
		slices.SortStableFunc(lines, func(a, b explain.Line) int {
			return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(b.Ran, a.Ran))
		})
		c.insight.Listings[i].Lines = slices.CompactFunc(lines, func(a, b explain.Line) bool { return a.Number == b.Number })
	}
}
