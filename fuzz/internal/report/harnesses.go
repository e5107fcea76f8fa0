package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

// Combine makes one result of those of the harnesses, whose folders lie in dir. A harness
// without a campaign has a result too, for its targets. The caller sets the state and the gate.
func Combine(dir string, harnesses []status.Harness, results []*status.Result) status.Result {
	var instances []instance
	var untested, warnings notes
	edges, total, queue, ran := 0, 0, 0, 0
	for i, h := range harnesses {
		r := results[i]
		instances = append(instances, instance{name: h.Folder, result: r, insight: &explain.Insight{}})
		edges, total, queue = edges+r.EdgesCovered, total+r.EdgesTotal, queue+r.QueueSize
		untested.add(h.Name, r.Untested...)
		for _, w := range words.Warnings(r) {
			warnings.add(h.Name, w.Text)
		}
		if h.Folder != "" {
			ran++
		}
	}
	all := merge(dir, instances).result
	// A bug is new if it is so for any harness, as it is for one that the baseline lacks.
	for _, r := range results {
		for _, bug := range r.Crashes {
			if i := slices.IndexFunc(all.Crashes, func(c status.Crash) bool { return c.ID == bug.ID }); bug.New && !bug.Gone && !all.Crashes[i].New {
				all.Crashes[i] = bug
			}
		}
	}
	return status.Result{Harnesses: harnesses, Targets: all.Targets, Crashes: all.Crashes, HangSites: all.HangSites, Hangs: all.Hangs,
		Execs: all.Execs, CutExecs: all.CutExecs, RestoredExecs: all.RestoredExecs, EdgesCovered: edges, EdgesTotal: total, QueueSize: queue,
		Untested: untested.sentences(ran), Warnings: warnings.sentences(ran)}
}

// notes are sentences, each with the harnesses that it holds for.
type notes struct {
	texts []string
	names map[string][]string
}

func (n *notes) add(name string, texts ...string) {
	for _, text := range texts {
		if n.names == nil {
			n.names = map[string][]string{}
		}
		if n.names[text] = append(n.names[text], name); len(n.names[text]) == 1 {
			n.texts = append(n.texts, text)
		}
	}
}

// sentences names the harnesses of each sentence, unless it holds for all of several that ran.
func (n *notes) sentences(ran int) (sentences []string) {
	for _, text := range n.texts {
		if names := n.names[text]; len(names) != ran || ran == 1 {
			if len(names) > 3 {
				names = []string{names[0], fmt.Sprintf("%s and %d more", names[1], len(names)-2)}
			}
			text = strings.Join(names, ", ") + ": " + text
		}
		sentences = append(sentences, text)
	}
	return sentences
}

// loadHarnesses adds to the result of fgo ci the routes, source and histories of its campaigns.
func loadHarnesses(dir string, r *status.Result) *Campaign {
	c := &Campaign{dir: dir}
	var instances []instance
	var tracks []track
	for _, h := range r.Harnesses {
		if !filepath.IsLocal(h.Folder) {
			continue
		}
		if in, err := loadInstance(dir, filepath.Join(dir, h.Folder)); err != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the routes and source of %s are missing: %v", h.Name, err))
		} else {
			instances, tracks = append(instances, in), append(tracks, track{h.Name, in.result.History})
		}
	}
	if instances != nil {
		c = merge(dir, instances)
	}
	c.result, c.tracks = *r, tracks
	return c
}

// comment writes the result of fgo ci so that it fits on a screen.
func (c *Campaign) comment() string {
	const mostBugs, mostPlaces, mostCaveats = 3, 4, 4
	r := &c.result
	var b strings.Builder
	fmt.Fprintf(&b, "## fgo: %s\n\n%s\n", prose(title(r)), prose(extent(r)))
	caveats := words.Caveats(r)
	if r.Error != nil {
		caveats = append([]string{*r.Error}, caveats...)
	}
	few(&b, "", caveats, mostCaveats, func(text string) string { return prose(textfile.Clip(text, 3*maxCellBytes)) })
	bugs := words.Present(r)
	for _, h := range r.HangSites {
		bugs = append(bugs, h.AsCrash())
	}
	few(&b, "New bugs", slices.DeleteFunc(bugs, func(bug status.Crash) bool { return !bug.New }), mostBugs, func(bug status.Crash) string {
		return fmt.Sprintf("**%s** at %s\n%s", prose(bug.Kind), code(words.Where(bug)),
			strings.TrimSuffix(fence("sh", textfile.Clip(bug.Reproduce, maxTextBytes)), "\n"))
	})
	place := func(t status.Target) string { return code(textfile.Clip(words.Target(t), maxCellBytes)) }
	few(&b, "Untested: no harness can reach", words.OutOfReach(r), mostPlaces, func(t status.Target) string {
		if t.IsGoal() && t.Blocker.Needs != "" {
			return place(t) + ": it needs " + prose(textfile.Clip(t.Blocker.Needs, 2*maxCellBytes))
		} else if t.IsGoal() {
			return place(t)
		}
		return place(t) + ": " + prose(textfile.Clip(t.Reason, maxCellBytes))
	})
	missed := slices.DeleteFunc(words.Goals(r), func(t status.Target) bool { return t.Reached() || words.HasNoRoute(t) })
	few(&b, "Untested: no input reached", missed, mostPlaces, func(t status.Target) string {
		if t.Blocker == nil || t.Blocker.At == nil {
			return place(t)
		}
		return place(t) + ": runs stop at " + code(words.Position(t.Blocker.At.File, t.Blocker.At.Line))
	})
	return b.String()
}

// title gives the gate's answer. A pass says if it left a target untested.
func title(r *status.Result) string {
	n := status.Count(r.Targets)
	switch {
	case r.Gate == nil:
		return words.Verdict(r.Verdict)
	case r.Gate.Outcome != status.GatePassed:
		return string(r.Gate.Outcome)
	case n.Reached == n.Goals && len(words.OutOfReach(r)) == 0:
		return "passed"
	case n.Reached == 0:
		return "passed, but untested"
	}
	return "passed, but partly untested"
}

// extent says how much ran.
func extent(r *status.Result) string {
	ran := slices.DeleteFunc(slices.Clone(r.Harnesses), func(h status.Harness) bool { return h.Folder == "" })
	text := fmt.Sprintf("Fuzzed %d of %d harnesses, with %s in %s.", len(ran), len(r.Harnesses), words.Count(r.Execs, "run"), words.Duration(r.ElapsedS))
	if n := status.Count(r.Targets); n.Goals > 0 {
		text += fmt.Sprintf(" Ran %s of %s (%s).", words.Number(n.Reached), words.Count(n.Goals, "goal"), words.Percent(float64(n.Reached)/float64(n.Goals)))
	}
	return text
}

// few writes a list of the first items, and counts the rest.
func few[T any](b *strings.Builder, title string, items []T, most int, write func(T) string) {
	if len(items) == 0 {
		return
	}
	if b.WriteString("\n"); title != "" {
		fmt.Fprintf(b, "**%s**\n", title)
	}
	for _, item := range items[:min(len(items), most)] {
		fmt.Fprintf(b, "- %s\n", write(item))
	}
	if len(items) > most {
		fmt.Fprintf(b, "- and %s more in %s\n", words.Number(len(items)-most), code(status.ResultFile))
	}
}
