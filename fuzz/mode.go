package fuzz

import (
	"cmp"
	"fmt"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/launch"
)

var modeNames = [...]string{executor.Fork: "fork", executor.Restore: "restore", executor.Loop: "loop"}

// tooSlowToCompare is a run's time beyond which repeating it in each mode would
// hold up the campaign.
const tooSlowToCompare = time.Second / 2

func (c *campaign) setMode(mode executor.Mode, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mode.Store(uint32(mode))
	c.modeReason = reason
}

// fallBack goes over to fork for the rest of the campaign, and says why.
func (c *campaign) fallBack(reason string) {
	c.setMode(executor.Fork, reason)
	c.screen.Event("each input runs in a fresh fork, because " + reason)
}

// chooseMode picks the executor's mode by trying the samples in each.
func (w *worker) chooseMode(samples [][]byte) {
	c, traits := w.campaign, w.exec.Traits()
	switch {
	case c.config.Executor == "fork":
		c.setMode(executor.Fork, "--executor asks for it")
		return
	case c.aim.checks()&launch.Leaks != 0 && c.aim.sanitized == nil:
		c.fallBack("leaks show only when a process ends")
		return
	case traits.Persistent && c.config.Executor == auto:
		c.setMode(executor.Loop, "the program has a persistent loop of its own")
		return
	case c.config.Timeout == 0 && w.hangAfter > longestTimeout && c.config.Executor == auto:
		c.setMode(executor.Fork, "every run takes far longer than a fork")
		return
	}

	var forked, restored time.Duration
	var tried, kept int
	began := time.Now()
	for _, sample := range samples {
		if time.Since(began) > time.Second || c.stopped.Load() {
			break
		}
		slow, ok := w.observe(sample, executor.Fork)
		if slow.Status != executor.Exited || slow.Time > tooSlowToCompare {
			continue
		}
		fast, _ := w.observe(sample, executor.Restore)
		if ok && fast.Restored && !fast.agrees(slow) && c.config.Executor == auto {
			c.fallBack("a restored run of a seed differs from a fresh one")
			return
		}
		forked, restored, tried = forked+slow.Time, restored+fast.Time, tried+1
		if fast.Restored {
			kept++
		}
	}
	switch obstacle := w.exec.Obstacle(); {
	case c.config.Executor == "restore":
		c.setMode(executor.Restore, "--executor asks for it")
		if tried > 0 && kept == 0 {
			c.warn("runs are not restored, because " + obstacle)
		}
	case tried > 0 && kept == 0 && obstacle != "":
		c.fallBack(obstacle)
	// Timing a slow program cannot tell the two apart, and neither matters then.
	case restored > 2*forked:
		c.fallBack("restoring the program's memory takes longer than a fork")
	case tried == 0:
		c.setMode(executor.Restore, "no seed speaks against it")
	default:
		c.setMode(executor.Restore, fmt.Sprintf("it agrees with fork on the seeds, at %.1f times the speed", float64(forked)/float64(restored)))
	}
	w.lately.runs, w.lately.restored = 0, 0
}

// observation is what runs of one input in one mode showed.
type observation struct {
	executor.Result
	path uint64
}

func (o observation) agrees(other observation) bool {
	return o.Status == other.Status && o.ExitCode == other.ExitCode && o.path == other.path
}

// observe runs an input three times, since a restoring child is slow at first.
// It returns the last run with the best time, and whether all three agreed.
func (w *worker) observe(input []byte, mode executor.Mode) (last observation, steady bool) {
	steady = true
	for i := range 3 {
		r := w.run(input, executor.Options{Timeout: w.hangAfter, Mode: mode})
		now := observation{r, corpus.Hash(w.exec.Counters())}
		if i > 0 {
			steady = steady && now.agrees(last)
			now.Time = min(now.Time, last.Time)
		}
		if last = now; r.Status != executor.Exited || r.Time > tooSlowToCompare || w.campaign.stopped.Load() {
			return last, false
		}
	}
	return last, steady
}

// audit compares a restored run of a new seed with a fresh one, within a small
// share of the time. It reports false if the seed only exists through restoring.
func (w *worker) audit(seed *corpus.Seed, r executor.Result) bool {
	const part = 0.02
	c := w.campaign
	if executor.Mode(c.mode.Load()) != executor.Restore || !r.Restored || !w.within(&w.audits, part) || c.stopped.Load() {
		return true
	}
	defer w.audits.since(time.Now())
	w.auditsMade++
	fresh := w.run(seed.Data, executor.Options{Timeout: w.hangAfter})
	if fresh.Status == executor.Exited && fresh.ExitCode == r.ExitCode && corpus.Hash(w.exec.Counters()) == seed.Hash {
		return true
	}
	if fresh.Status == executor.Crashed {
		w.considerFreshCrash(seed.Data, fresh)
		return false
	}
	if again, steady := w.observe(seed.Data, executor.Fork); !steady || again.path == seed.Hash {
		return true // the program differs from itself
	}
	w.disagree()
	return false
}

// disagree counts a restored run that a fresh one did not bear out. A few are
// to be expected from inputs that read memory which they never wrote.
func (w *worker) disagree() {
	const tolerated, oneIn = 4, 5
	c := w.campaign
	w.disagreements++
	if c.config.Executor == auto && executor.Mode(c.mode.Load()) == executor.Restore &&
		w.disagreements > tolerated+w.auditsMade/oneIn {
		c.fallBack("restored runs differ from fresh ones")
	}
}

// reviewMode gives up restoring if hardly a run can be restored. One that
// cannot costs about half a fork more than a fork.
func (w *worker) reviewMode() {
	const window, leastOneIn = 2000, 4
	c := w.campaign
	if w.lately.runs < window {
		return
	}
	if c.config.Executor == auto && executor.Mode(c.mode.Load()) == executor.Restore && w.lately.restored*leastOneIn < w.lately.runs {
		c.fallBack(cmp.Or(w.exec.Obstacle(), "most runs crash or hang"))
	}
	w.lately.runs, w.lately.restored = 0, 0
}
