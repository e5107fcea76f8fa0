package fuzz

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

const (
	// longestTimeout is AFL's limit on the automatic time-out, and the time after
	// which a run is a hang.
	longestTimeout = time.Second
	// patientTimeout is for a program that is slower than that on every seed.
	patientTimeout = 15 * time.Second
)

// ownSeedPrefix starts the names of fgo's own seeds.
const ownSeedPrefix = "fgo-default-"

// ownSeeds are tried, in turn, when no seed is usable.
func (c *Config) ownSeeds() (seeds []outdir.Seed) {
	for i, data := range [][]byte{[]byte("fgo 0123456789\n\x00"), make([]byte, 64), {'\n'}} {
		seeds = append(seeds, outdir.Seed{Name: fmt.Sprintf("%s%d", ownSeedPrefix, i), Data: c.fitted(data)})
	}
	return seeds
}

// load fills the queue, from the seeds or from the folder, and settles the
// executor's mode and the time-outs.
func (w *worker) load(given *outdir.Seeds) error {
	c, queue := w.campaign, &w.campaign.engine.Corpus.Queue
	saved := c.before.saved
	if saved == nil {
		c.control.Enter(engine.Seeding)
		c.findings.Complete(&c.before.result, nil, false)
	} else {
		given = w.pendingSeeds(saved)
	}
	if err := c.saveAim(); err != nil {
		return err
	}
	c.subject.startup.Store(new(w.executor.Startup()))
	samples := c.config.sampleInputs(given.List, saved)
	if w.startLate(samples) {
		c.subject.lateSamples = samples
		c.screen.Event("each run begins where the program first needs its input")
	}
	hang := w.hangTimeout(samples)
	c.engine.Timeouts.Set(hang, hang)
	w.chooseMode(samples)
	w.checkRefused(samples)
	optionTrials{w}.learn(samples)
	if saved != nil {
		w.reload(saved)
	}
	optionTrials{w}.offerReported(given.List, samples)
	if !w.offerSeeds(given) {
		return nil
	}
	// The queue cannot stand for a seed that needed a process of its own, so a resumed gate reads the seeds again.
	if c.gate.endSeeds() && (!c.gate.failOn.SeeksBugs() || len(w.seeds.unfinished)+len(given.Partial) == 0) {
		c.control.Failed(c.dir.SeedsDone())
	}
	c.findings.CheckEnd(true)
	if queue.Len() == 0 && !w.Stopped() {
		c.screen.Event("no usable seed: starting from a small one of fgo's own")
	}
	for _, seed := range c.config.ownSeeds() {
		if queue.Len() == 0 && !w.Stopped() {
			w.offerSeed(seed)
		}
	}
	if w.Stopped() {
		return nil
	}
	if queue.Len() == 0 {
		return w.explainNoSeed(samples[0])
	}
	c.engine.Timeouts.Set(hang, cmp.Or(c.config.Timeout, min(engine.AFLTimeout(queue.Seeds()), hang)))
	return nil
}

// offerSeeds runs the user's seeds, and reports whether the campaign lasted for all. A gate
// then gives them fresh processes, first those that did not run whole.
func (w *worker) offerSeeds(seeds *outdir.Seeds) bool {
	c, ran := w.campaign, 0
	for ; ran < len(seeds.List) && !w.Stopped(); ran++ {
		w.sortSeed(seeds.List[ran], w.offerSeed(seeds.List[ran]))
	}
	if ran < len(seeds.List) {
		c.warnOfBudget(fmt.Sprintf("the budget ran out after %d of %d seeds; raise -E or -V, or resume with -i -", ran, len(seeds.List)))
	}
	if c.gate.failOn.SeeksBugs() {
		w.runWhole(slices.Concat(w.seeds.unfinished, seeds.Partial))
		if !c.habits.standIn {
			w.runFresh(slices.Concat(w.seeds.atGoal, w.seeds.exited))
		}
		if len(seeds.Unread) > 0 {
			c.gate.block("%s could not be read, such as %s.", words.Count(len(seeds.Unread), "seed"), textfile.Printable(seeds.Unread[0]))
		}
	} else if len(w.seeds.unfinished) > 0 && c.control.Hurried() {
		return false
	}
	return ran == len(seeds.List) && !c.before.unloaded.Load() && !c.control.Interrupted()
}

// warnOfBudget warns if it is the budget that has stopped the loading.
func (c *campaign) warnOfBudget(line string) {
	if state, _ := c.control.State(); state == status.Budget {
		c.control.Warn(line)
		c.gate.block("Not every seed ran: %s.", line)
	}
}

// chooseMode settles the executor's mode, by trying the samples if nothing else decides it.
func (w *worker) chooseMode(samples [][]byte) {
	c, mode := w.campaign, w.campaign.engine.Mode
	switch free := c.config.Executor == auto; {
	case c.config.Executor == "fork":
		mode.Set(executor.Fork, "--executor asks for it")
	case w.executor.LeaksNeedFork() && c.subject.sanitized == nil:
		mode.FallBack("leaks show only when a process ends")
	case free && w.executor.Traits().Persistent:
		mode.Set(executor.Loop, "the program has a persistent loop of its own")
	case free && c.config.Timeout == 0 && c.engine.Timeouts.Hang() > longestTimeout:
		mode.Set(executor.Fork, "every run takes far longer than a fork")
	default:
		w.ChooseMode(samples)
	}
}

// pendingSeeds returns the seeds that a campaign had not tried when it was killed.
func (w *worker) pendingSeeds(saved *outdir.Saved) *outdir.Seeds {
	seeds, err := unlessLate(w.Control.Context, func() (outdir.Seeds, error) {
		return outdir.ReadSeeds(saved.PendingSeeds, w.campaign.config.MaxInput)
	})
	if err != nil {
		w.Control.Warn(fmt.Sprintf("some seeds were never tried, and cannot be now: %v", err))
		seeds.Unread = saved.PendingSeeds
	}
	seeds.List = slices.DeleteFunc(seeds.List, func(seed outdir.Seed) bool {
		return slices.ContainsFunc(saved.Queue, func(e outdir.Entry) bool { return bytes.Equal(e.Data, seed.Data) })
	})
	return &seeds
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

// hangTimeout returns the limit for a hang, which is higher if the program is always slower.
func (w *worker) hangTimeout(samples [][]byte) time.Duration {
	const tried = 3
	if w.campaign.config.Timeout != 0 {
		return w.campaign.config.Timeout
	}
	for _, input := range slices.Concat(samples[:min(len(samples), tried)], [][]byte{w.campaign.config.ownSeeds()[0].Data}) {
		if w.Exec.Measure(input, executor.Options{Timeout: longestTimeout}).Status != executor.TimedOut || w.Stopped() {
			return longestTimeout
		}
	}
	if r := w.Exec.Measure(samples[0], executor.Options{Timeout: patientTimeout}); r.Status != executor.TimedOut {
		return max(2*r.Time, longestTimeout).Round(time.Second)
	}
	return longestTimeout
}

// offerSeed runs a seed, and warns if it is left out.
func (w *worker) offerSeed(seed outdir.Seed) engine.Observation {
	name := textfile.Printable(cmp.Or(seed.Path, seed.Name))
	// Seeds that cover the same code may differ in values, which is worth a few places in the
	// queue. AFL keeps all, and a resumed gate needs them. libFuzzer's stand-in is never resumed.
	const keptAnyway = 256
	c := w.campaign
	queued := c.engine.Corpus.Queue.Len() < keptAnyway || c.config.Strategy != auto || len(c.config.FailOn) > 0 && !c.habits.standIn
	r := w.offer(seed.Data, engine.Origin{Given: &outdir.Origin{Seed: seed.Name}, Queued: queued})
	switch {
	case w.Control.Interrupted() || w.Exec.Broken():
	case r.Status == executor.Lost && w.Control.Hurried():
		w.Control.Warn(fmt.Sprintf("the time ran out while the seed %s was running; raise -V, or lower -t", name))
	case r.Status == executor.Crashed:
		w.warnOfSeed(fmt.Sprintf("the seed %s crashes the program, so it is not mutated", name))
	case r.Status == executor.TimedOut:
		w.warnOfSeed(fmt.Sprintf("the seed %s runs longer than %v, so it is left out; -t sets the limit", name, r.Options.Timeout))
	case r.Rejected:
		w.warnOfSeed(fmt.Sprintf("the harness returns -1 for the seed %s, so it is left out", name))
	case r.Status == executor.Lost:
		w.warnOfSeed(fmt.Sprintf("the seed %s wrecks the fork server or its counters, so it is left out", name))
	}
	return r
}

// warnOfSeed reports a seed that is left out. Only the first few go into the
// result, which must have room for other warnings.
func (w *worker) warnOfSeed(line string) {
	const most = 10
	if w.seeds.leftOut++; w.seeds.leftOut <= most {
		w.Control.Warn(line)
		return
	}
	w.Control.Warn(fmt.Sprintf("more than %d seeds are left out; the log names the others", most))
	w.campaign.screen.Event(line)
}

func (w *worker) explainNoSeed(sample []byte) error {
	message := "the program crashes, hangs or rejects the input on every seed, and on fgo's own; " +
		"check its arguments, or give a seed that it gets through"
	if output := w.outputOn(sample); output != "" {
		message += ". It printed:\n" + output
	}
	return errors.New(message)
}
