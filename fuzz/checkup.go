package fuzz

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/parts"
	"fgo/internal/textfile"
)

// checkup is a job that warns of what makes a campaign pointless.
type checkup struct {
	*worker
	libraries int  // unknown ones that it has warned of
	reviewed  bool // it has checked that inputs make a difference, or need not
	nextLook  time.Duration
}

func (j *checkup) Run(e *engine.Evaluator) {
	const enoughRuns = 20_000 // havoc finds a second path within hundreds, if there is one
	c := j.campaign
	if unknown := j.executor.UnknownLibraries(); len(unknown) > j.libraries {
		j.libraries = len(unknown)
		e.Control.Failed(c.saveAim(unknown...))
		e.Control.Warn(fmt.Sprintf("the program has opened %s, which no seed made it do, so its coverage is not seen; resume with -i - to add it",
			unknown[len(unknown)-1]))
	}
	if e.Now() >= j.nextLook {
		j.nextLook = e.Now() + time.Second
		j.warnOfUnseen()
	}
	if j.reviewed || e.Control.Counts().Runs-e.Control.Before.Runs < enoughRuns {
		return
	}
	j.reviewed = true
	seeds := c.engine.Corpus.Queue.Seeds()
	if slices.ContainsFunc(seeds, func(seed *corpus.Seed) bool { return seed.Hash != seeds[0].Hash }) ||
		c.dir.Counts().Hangs > 0 || len(c.findings.Bugs()) > 0 {
		return
	}
	if output := j.outputOn(seeds[0].Bytes()); output != "" {
		c.screen.Event("the program printed:")
		for line := range strings.Lines(output) {
			c.screen.Event(strings.TrimRight(line, "\n"))
		}
	}
	e.Control.Warn("every input takes the same path; check that the program reads its input (@@ for a file, else standard input)")
	if len(c.gate.failOn) > 0 {
		c.gate.note("Every input took the same path, so the program may not have read any.")
	}
}

// outputOn returns the last lines that the program prints to standard error.
func (w *worker) outputOn(input []byte) string {
	const shown = 12
	outcome, err := w.objective.Builds.Plain.Run(w.Control.Context, input)
	if err != nil {
		return ""
	}
	// The program's own words come before the report of a crash, which the summary has.
	text := outcome.Output
	if report := reportStart.FindStringIndex(text); report != nil {
		text = text[:report[0]]
	}
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, "    "+textfile.Printable(strings.TrimRight(line, "\r\n")))
	}
	return strings.Join(lines[max(0, len(lines)-shown):], "\n")
}

var reportStart = regexp.MustCompile(`(?m)^(==\d+==|={20}|\w+Sanitizer:)`)

// warnOfUnseen says where the campaign may have missed a crash, or judged another build.
func (w *worker) warnOfUnseen() {
	for _, warning := range w.executor.Unseen() {
		w.Control.Warn(warning)
	}
	if w.campaign.subject.plain.launch.Rebuilt() {
		w.Control.Warn("the program was rebuilt during the campaign, whose verdicts and lines are those of the earlier build; resume with -i - to fuzz the new one")
	}
}

// checkRefused says if confinement seems to stop the program on each of the first samples.
// The kernel does not tell of a refusal, so this goes by the program's own words.
func (w *worker) checkRefused(samples [][]byte) {
	const mostTried, longestLine = 3, 200
	c, said := w.campaign, ""
	if !c.config.Confine || len(samples) == 0 {
		return
	}
	for _, sample := range samples[:min(len(samples), mostTried)] {
		if c.config.VaryOptions {
			sample, _ = parts.Split(sample) // an option may well ask for what is forbidden
		}
		outcome, err := w.objective.Builds.Plain.Run(w.Control.Context, sample)
		before, _, refused := strings.Cut(outcome.Output, "Permission denied")
		if err != nil || outcome.ExitCode == 0 || !refused {
			return
		}
		said = textfile.Printable(textfile.Clip(before[strings.LastIndexByte(before, '\n')+1:], longestLine)) + "Permission denied"
	}
	w.Control.Warn(fmt.Sprintf("the confined program fails, and says \"%s\"; give --writable what it must write, or add --no-confine", said))
	c.gate.block("Confinement stopped the program on its seeds; give --writable what it must write.")
}
