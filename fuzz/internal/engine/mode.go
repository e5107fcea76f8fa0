package engine

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
)

// Mode is the executor's mode that all workers use, and the reason for it.
type Mode struct {
	forced  bool
	control *Control
	current atomic.Pointer[choice]
	pauses  atomic.Int32 // how often restoring has been given up for a while
}

type choice struct {
	mode   executor.Mode
	reason string
	retry  time.Duration // when to try restoring again, or 0 for never
}

// Get returns the mode, which is Fork until one is set.
func (m *Mode) Get() executor.Mode {
	mode, _ := m.Explain()
	return mode
}

// Explain returns the mode and the reason for it.
func (m *Mode) Explain() (executor.Mode, string) {
	if c := m.current.Load(); c != nil {
		return c.mode, c.reason
	}
	return executor.Fork, ""
}

// Set sets the mode.
func (m *Mode) Set(mode executor.Mode, reason string) {
	m.current.Store(&choice{mode: mode, reason: reason})
}

// FallBack goes over to fork for the rest of the campaign, and says why.
func (m *Mode) FallBack(reason string) {
	m.Set(executor.Fork, reason)
	m.control.Event("each input runs in a fresh fork, because " + reason)
}

// pause is FallBack for a reason that may pass, such as the machine's load or the seeds
// of the moment. Each pause is twice as long as the one before.
func (m *Mode) pause(reason string, now time.Duration) {
	const first, mostDoublings = 5 * time.Second, 10
	if was, why := m.Explain(); was != executor.Fork || why == "" {
		m.FallBack(reason)
	}
	m.current.Store(&choice{executor.Fork, reason, now + first<<min(m.pauses.Add(1)-1, mostDoublings)})
}

// takeRetry reports, to one caller, that a pause is over.
func (m *Mode) takeRetry(now time.Duration) bool {
	c := m.current.Load()
	return c != nil && c.retry != 0 && now >= c.retry && m.current.CompareAndSwap(c, &choice{mode: c.mode, reason: c.reason})
}

func (m *Mode) mayFallBack() bool { return !m.forced && m.Get() == executor.Restore }

// tooSlowToCompare is a run's time beyond which repeating it in each mode would
// hold up the campaign.
const tooSlowToCompare = time.Second / 2

// ChooseMode picks restore or fork by trying the samples in each. If the mode is
// forced, it is restore.
func (w *Worker) ChooseMode(samples [][]byte) {
	mode := w.engine.Mode
	var forked, restored time.Duration
	var tried, kept int
	for began := w.Now(); len(samples) > 0 && w.Now()-began <= time.Second && !w.Stopped(); samples = samples[1:] {
		slow, steady := w.sample(samples[0], executor.Fork)
		if slow.Status != executor.Exited || slow.Time > tooSlowToCompare {
			continue
		}
		fast, _ := w.sample(samples[0], executor.Restore)
		if steady && fast.Restored && !fast.agrees(slow) && !mode.forced {
			mode.FallBack("a restored run of a seed differs from a fresh one")
			return
		}
		forked, restored, tried = forked+slow.Time, restored+fast.Time, tried+1
		if fast.Restored {
			kept++
		}
	}
	was, why := mode.Explain()
	again := was == executor.Fork && why != ""
	switch obstacle := w.Exec.Runner.Obstacle(); {
	case mode.forced:
		mode.Set(executor.Restore, "--executor asks for it")
		if tried > 0 && kept == 0 {
			w.Control.Warn("runs are not restored, because " + obstacle)
		}
	case tried > 0 && kept == 0 && obstacle != "":
		mode.pause(obstacle, w.Now())
	case again && 2*kept <= tried:
		mode.pause(why, w.Now())
	// Timing a slow program cannot tell the two apart, and neither matters then.
	case restored > 2*forked:
		mode.pause("restoring the program's memory takes longer than a fork", w.Now())
	case tried == 0:
		mode.Set(executor.Restore, "no seed speaks against it")
	default:
		mode.Set(executor.Restore, fmt.Sprintf("it agrees with fork on the seeds, at %.1f times the speed", float64(forked)/float64(restored)))
		if again {
			w.Control.Event("runs are restored again")
		}
	}
}

// sample is what runs of one input in one mode showed.
type sample struct {
	executor.Result
	path uint64
}

func (s sample) agrees(other sample) bool {
	return s.Status == other.Status && s.ExitCode == other.ExitCode && s.path == other.path
}

// sample runs an input three times, since a restoring child is slow at first.
// It returns the last run with the best time, and whether all three agreed.
func (e *Evaluator) sample(input []byte, mode executor.Mode) (last sample, steady bool) {
	steady = true
	for i := range 3 {
		r := e.Exec.Measure(input, executor.Options{Timeout: e.engine.Timeouts.Hang(), Mode: mode})
		now := sample{r, corpus.Hash(e.Exec.Runner.Counters())}
		if i > 0 {
			steady = steady && now.agrees(last)
			now.Time = min(now.Time, last.Time)
		}
		if last = now; r.Status != executor.Exited || r.Time > tooSlowToCompare || e.Stopped() {
			return last, false
		}
	}
	return last, steady
}

// audit counts a worker's comparisons of restored runs with fresh ones.
type audit struct{ made, failed int }

// audit compares a restored run of a new seed with a fresh one, within a small share
// of the time. It reports false if the seed only exists through restoring.
func (e *Evaluator) audit(o Observation, path uint64) bool {
	if e.engine.Mode.Get() != executor.Restore || !o.Restored || !e.Budget.Allows(AuditRestore) || e.Stopped() {
		return true
	}
	defer e.Budget.Charge(AuditRestore, e.Now())
	e.audits.made++
	fresh := e.Exec.Run(o.Input, o.From, e.Exec.Fresh())
	if fresh.Status == executor.Exited && fresh.ExitCode == o.ExitCode && corpus.Hash(fresh.Counters) == path {
		return true
	}
	if fresh.Status == executor.Crashed {
		e.Judge(fresh)
		return false
	}
	if again, steady := e.sample(o.Input, executor.Fork); !steady || again.path == path {
		return true // the program differs from itself
	}
	e.Disagree()
	return false
}

// Disagree counts a restored run that a fresh one did not bear out. A few are
// to be expected from inputs that read memory which they never wrote.
func (e *Evaluator) Disagree() {
	const tolerated, oneIn = 4, 5
	if e.audits.failed++; e.engine.Mode.mayFallBack() && e.audits.failed > tolerated+e.audits.made/oneIn {
		e.engine.Mode.FallBack("restored runs differ from fresh ones")
	}
}

// reviewMode gives up restoring if hardly a run can be restored. One that
// cannot costs about half a fork more than a fork. After a pause it tries the latest seeds.
func (w *Worker) reviewMode() {
	const window, leastOneIn = 2000, 4
	if w.engine.Mode.takeRetry(w.Now()) && !w.Stopped() {
		w.retryRestoring()
	}
	lately := &w.Exec.lately
	if lately.runs < window {
		return
	}
	if w.engine.Mode.mayFallBack() && lately.restored*leastOneIn < lately.runs {
		w.engine.Mode.pause(cmp.Or(w.Exec.Runner.Obstacle(), "most runs crash or hang"), w.Now())
	}
	lately.runs, lately.restored = 0, 0
}

func (w *Worker) retryRestoring() {
	const most = 4
	seeds := w.engine.Corpus.Queue.Seeds()
	var samples [][]byte
	for _, seed := range seeds[max(0, len(seeds)-most):] {
		samples = append(samples, seed.Bytes())
	}
	w.ChooseMode(samples)
}
