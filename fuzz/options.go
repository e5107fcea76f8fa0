package fuzz

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/options"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
	"fgo/rt"
)

// leastWithOptions is room in an input for the options of a trial.
const leastWithOptions = 128

// optionTrials is a worker that runs the program with options before the search.
type optionTrials struct{ *worker }

// learn tries the program's options out on the sample that gets furthest.
func (w optionTrials) learn(samples [][]byte) {
	const patience, slowdown, leastTimeout, mostLogged, shown = 5 * time.Second, 10, 50 * time.Millisecond, 1024, 12
	c := w.campaign
	if !c.config.VaryOptions {
		return
	}
	var file []byte
	most, o := -1, w.Exec.Patient()
	for _, sample := range samples {
		sample, _ = parts.Split(sample)
		r := w.Exec.Measure(sample, w.Exec.Patient())
		if n := corpus.TraceOf(w.executor.Counters()).Len(); r.Status == executor.Exited && n > most {
			file, most, o.Timeout = sample, n, min(leastTimeout+slowdown*r.Time, c.engine.Timeouts.Hang())
		}
	}
	file = file[:min(len(file), c.config.MaxInput-leastWithOptions)]
	declared, err := w.executor.Getopt(file, c.engine.Timeouts.Hang())
	if w.Control.Failed(err) {
		return
	}
	began := w.Now()
	c.subject.Options.Learn(options.Subject{Program: c.subject.Program, Getopt: declared,
		Late: func() bool { return w.Now()-began > patience },
		Run: func(list []string, watched []analysis.BlockID) (ran []analysis.BlockID, _ []rt.Comparison) {
			if w.Stopped() {
				return nil, nil
			}
			w.executor.Watch(&executor.Watch{Blocks: watched, Limit: mostLogged})
			w.Exec.Measure(c.config.fitted(parts.Join(nil, file, parts.Text(nil, list))), o)
			for b := range corpus.TraceOf(w.executor.Counters()).All() {
				ran = append(ran, b)
			}
			return ran, w.executor.Comparisons()
		}})
	w.executor.Watch(nil)
	if names := c.subject.Options.Names(); len(names) > shown {
		c.screen.Event(fmt.Sprintf("the program has %s: %s and more", words.Count(len(names), "option"), strings.Join(names[:shown], " ")))
	} else if len(names) > 0 {
		c.screen.Event(fmt.Sprintf("the program has %s: %s", words.Count(len(names), "option"), strings.Join(names, " ")))
	} else if !w.Stopped() {
		w.Control.Warn("--vary-options found no option in the program; if it has some, give a seed that holds one")
	}
}

// offerReported runs the seeds with the options of each report's command line.
func (w optionTrials) offerReported(seeds []outdir.Seed, samples [][]byte) {
	const mostSeeds, keptAnyway = 1000, 64
	c := w.campaign
	if !c.config.VaryOptions {
		return
	}
	var lists [][]string
	for _, t := range c.subject.Targets {
		if t.IsGoal() && t.Report != nil && len(t.Report.Command) > 0 {
			for _, list := range c.subject.Options.FromReport(t.Report.Command[1:], c.config.Args) {
				if !slices.ContainsFunc(lists, func(other []string) bool { return slices.Equal(list, other) }) {
					lists = append(lists, list)
				}
			}
		}
	}
	if len(seeds) == 0 {
		for _, sample := range samples {
			seeds = append(seeds, outdir.Seed{Name: "report", Data: sample})
		}
	}
	for _, list := range lists {
		c.screen.Event("trying the report's options first: " + textfile.Printable(strings.Join(list, " ")))
		for _, seed := range seeds[:min(len(seeds), mostSeeds)] {
			if file, _ := parts.Split(seed.Data); !w.Stopped() {
				w.offer(parts.Join(nil, file, parts.Text(nil, list)), engine.Origin{Given: &outdir.Origin{Seed: seed.Name},
					Queued: c.before.saved == nil && c.engine.Corpus.Queue.Len() < keptAnyway})
			}
		}
	}
}

// warnOfOptions says if an input's options would be taken for a part of its file.
func (c *campaign) warnOfOptions(input []byte) {
	if _, text := parts.Split(input); len(text) > 0 && !c.config.VaryOptions {
		c.control.Warn("some inputs hold options for the program, which it does not get; add --vary-options")
		c.gate.block("Some inputs ran without the options that they hold; add --vary-options.")
	}
}
