package fuzz

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/internal/textfile"
)

const (
	// longestTimeout is AFL's limit on the automatic time-out, and the time after
	// which a run is a hang.
	longestTimeout = time.Second
	// patientTimeout is for a program that is slower than that on every seed.
	patientTimeout = 15 * time.Second
)

// ownSeeds are tried, in turn, when no seed is usable.
func (c *Config) ownSeeds() (seeds []outdir.Seed) {
	for i, data := range [][]byte{[]byte("fgo 0123456789\n\x00"), make([]byte, 64), {'\n'}} {
		seeds = append(seeds, outdir.Seed{Name: fmt.Sprintf("fgo-default-%d", i), Data: c.fitted(data)})
	}
	return seeds
}

// load fills the queue, from the seeds or from the folder, and settles the
// executor's mode and the time-out.
func (w *worker) load(seeds []outdir.Seed) (err error) {
	c := w.campaign
	w.hangAfter = cmp.Or(c.config.Timeout, longestTimeout)
	saved := c.before.saved
	c.seeding.Store(saved == nil)
	defer c.seeding.Store(false)
	if saved == nil {
		c.mu.Lock()
		c.loaded = true
		c.mu.Unlock()
	} else if seeds, err = w.pendingSeeds(saved); err != nil {
		return err
	}
	if err := c.saveAim(); err != nil {
		return err
	}

	samples := c.config.sampleInputs(seeds, saved)
	w.rehearsing = true
	w.choosePatience(samples)
	w.chooseMode(samples)
	w.rehearsing = false
	c.mu.Lock()
	c.timeout, c.tally.hangAfter, c.tally.startup = w.hangAfter, w.hangAfter, w.exec.Startup()
	c.mu.Unlock()
	if saved != nil {
		if err := w.reload(saved); err != nil {
			return err
		}
	}
	for i, seed := range seeds {
		if c.stopped.Load() {
			if c.stateNow() == status.Budget {
				c.warn(fmt.Sprintf("the budget ran out after %d of %d seeds; raise -E or -V, or resume with -i -", i, len(seeds)))
			}
			return w.err
		}
		w.offerSeed(seed)
	}
	if c.queue.Len() == 0 && !c.stopped.Load() {
		c.screen.Event("no usable seed: starting from a small one of fgo's own")
	}
	for _, seed := range c.config.ownSeeds() {
		if c.queue.Len() == 0 && !c.stopped.Load() {
			w.offerSeed(seed)
		}
	}
	if w.err != nil || c.stopped.Load() {
		return w.err
	}
	if c.queue.Len() == 0 {
		return w.explainNoSeed(samples[0])
	}
	c.mu.Lock()
	c.timeout = cmp.Or(c.config.Timeout, w.automaticTimeout())
	c.mu.Unlock()
	return c.dir.SeedsDone()
}

// pendingSeeds returns the seeds that a campaign had not tried when it was killed.
func (w *worker) pendingSeeds(saved *outdir.Saved) ([]outdir.Seed, error) {
	if saved.PendingSeeds == "" {
		return nil, nil
	}
	seeds, _, err := outdir.ReadSeeds(saved.PendingSeeds, w.campaign.config.MaxInput)
	if err != nil {
		w.campaign.warn(fmt.Sprintf("some seeds were never tried, and cannot be now: %v", err))
	}
	return slices.DeleteFunc(seeds, func(seed outdir.Seed) bool {
		return slices.ContainsFunc(saved.Queue, func(e outdir.Entry) bool { return bytes.Equal(e.Data, seed.Data) })
	}), nil
}

// sampleInputs returns a few inputs, and at least one, to try the program on.
func (c *Config) sampleInputs(seeds []outdir.Seed, saved *outdir.Saved) (samples [][]byte) {
	const most = 16
	var all [][]byte
	for _, seed := range seeds {
		all = append(all, seed.Data)
	}
	if saved != nil {
		for _, entry := range saved.Queue {
			all = append(all, c.fitted(entry.Data))
		}
	}
	if len(all) == 0 {
		return [][]byte{c.ownSeeds()[0].Data}
	}
	for i := range min(len(all), most) {
		samples = append(samples, all[i*len(all)/min(len(all), most)])
	}
	return samples
}

// choosePatience raises the limit for a hang if the program is always slower.
func (w *worker) choosePatience(samples [][]byte) {
	const tried = 3
	if w.campaign.config.Timeout != 0 {
		return
	}
	for _, sample := range samples[:min(len(samples), tried)] {
		if w.run(sample, executor.Options{Timeout: longestTimeout}).Status != executor.TimedOut || w.campaign.stopped.Load() {
			return
		}
	}
	if own := w.campaign.config.ownSeeds()[0].Data; w.run(own, executor.Options{Timeout: longestTimeout}).Status != executor.TimedOut {
		return
	}
	if r := w.run(samples[0], executor.Options{Timeout: patientTimeout}); r.Status != executor.TimedOut {
		w.hangAfter = max(2*r.Time, longestTimeout).Round(time.Second)
	}
}

func (w *worker) offerSeed(seed outdir.Seed) {
	c := w.campaign
	name := textfile.Printable(cmp.Or(seed.Path, seed.Name))
	switch r := w.offer(seed.Data, step{origin: outdir.Origin{Seed: seed.Name}, queued: true}); {
	case c.ctx.Err() != nil || w.err != nil:
	case r.Status == executor.Lost && w.hurried():
		c.warn(fmt.Sprintf("the time ran out while the seed %s was running; raise -V, or lower -t", name))
	case r.Status == executor.Crashed:
		w.warnOfSeed(fmt.Sprintf("the seed %s crashes the program, so it is not mutated", name))
	case r.Status == executor.TimedOut:
		w.warnOfSeed(fmt.Sprintf("the seed %s runs longer than %v, so it is left out; -t sets the limit", name, w.hangAfter))
	case r.Rejected:
		w.warnOfSeed(fmt.Sprintf("the harness returns -1 for the seed %s, so it is left out", name))
	case r.Status == executor.Lost:
		w.warnOfSeed(fmt.Sprintf("the seed %s wrecks the fork server or its counters, so it is left out", name))
	}
}

// warnOfSeed reports a seed that is left out. Only the first few go into the
// result, which must have room for other warnings.
func (w *worker) warnOfSeed(line string) {
	const most = 10
	if w.badSeeds++; w.badSeeds <= most {
		w.campaign.warn(line)
		return
	}
	w.campaign.warn(fmt.Sprintf("more than %d seeds are left out; the log names the others", most))
	w.campaign.screen.Event(line)
}

// automaticTimeout is AFL's: a multiple of the seeds' mean time.
func (w *worker) automaticTimeout() time.Duration {
	const grain = 20 * time.Millisecond
	var sum, slowest time.Duration
	seeds := w.campaign.queue.Seeds()
	for _, seed := range seeds {
		sum, slowest = sum+seed.RunTime, max(slowest, seed.RunTime)
	}
	mean, factor := sum/time.Duration(len(seeds)), time.Duration(5)
	if mean > 50*time.Millisecond {
		factor = 2
	} else if mean > 10*time.Millisecond {
		factor = 3
	}
	return min(max(factor*mean, slowest).Truncate(grain)+grain, w.hangAfter)
}

func (w *worker) explainNoSeed(sample []byte) error {
	message := "the program crashes, hangs or rejects the input on every seed, and on fgo's own; " +
		"check its arguments, or give a seed that it gets through"
	if output := w.outputOn(sample); output != "" {
		message += ". It printed:\n" + output
	}
	return errors.New(message)
}

// outputOn returns the last lines that the program prints to standard error.
func (w *worker) outputOn(input []byte) string {
	const shown = 12
	outcome, err := w.judge.plain.Run(w.campaign.ctx, input)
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
