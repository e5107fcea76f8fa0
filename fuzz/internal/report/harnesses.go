package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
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
