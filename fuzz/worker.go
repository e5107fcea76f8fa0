package fuzz

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/steer"
)

// worker runs inputs, one at a time, and hands what is new to the campaign.
type worker struct {
	campaign *campaign
	id       int
	exec     *executor.Executor
	judge    *judge
	checker  *checker // nil without a sanitized build
	rand     *rng.Rand
	mutator  *mutate.Mutator
	err      error // the first error of any run; it stops the campaign

	step      step
	timeout   time.Duration // of the current turn's runs
	hangAfter time.Duration
	cutter    cutter
	closeness closeness
	rescuer   rescuer
	together  together
	standIn   standIn
	solver    solver
	cutSeen   *corpus.Seen // what cut runs have shown, and was run again uncut
	pending   []analysis.BlockID
	pendingAt uint64 // the findings' version that pending was made from
	found     int    // seeds that it has added
	fuzzing   bool   // it is past the seeds, and not yet minimising
	cold      bool   // the last run's process is gone
	reviewed  bool   // it has checked that inputs make a difference
	badSeeds  int    // that it has left out
	strangers int    // unknown libraries that it has warned of

	rehearsing bool // its runs only choose the settings, so they spend no budget

	began, synced                               time.Time
	crashes, hangs, suspected, audits, profiles share
	suspects                                    []suspect
	disagreements, auditsMade                   int
	lately                                      struct{ runs, restored int }

	counters []byte // a run's counters, kept across other runs
	profile  executor.Profile
	custom   []byte // what the harness's own mutator made
}

// step says where the current input comes from.
type step struct {
	parent   *corpus.Seed
	op       string        // the stage; empty if the mutator describes it
	origin   outdir.Origin // of a seed or an import
	saved    *outdir.Entry // the input is already in the folder
	queued   bool          // it goes into the queue even if it shows nothing new
	imported bool
	forked   bool // its run was in a fresh fork, whatever the mode
}

// share limits a side job to a part of a worker's time.
type share struct{ spent time.Duration }

func (w *worker) within(s *share, part float64) bool {
	return float64(s.spent) <= part*float64(time.Since(w.began))
}

func (s *share) since(began time.Time) { s.spent += time.Since(began) }

// withWorker runs job with a new worker, on a thread and a core of its own.
func (c *campaign) withWorker(id int, job func(*worker) error) (err error) {
	runtime.LockOSThread() // never unlocked, so the bound thread ends with the goroutine
	var cpu *executor.CPU
	if os.Getenv("AFL_NO_AFFINITY") == "" {
		cpu = executor.ClaimCPU()
		defer cpu.Release()
		cpu.Bind()
	}
	dir := filepath.Join(c.dir.WorkDir(), strconv.Itoa(id))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	w := &worker{campaign: c, id: id, began: time.Now(), rand: rng.New(c.seed + uint64(id) + 1), hangAfter: c.tally.hangAfter}
	config := executor.Config{Launch: c.aim.launch, Program: c.aim.program, Dir: dir,
		MaxInput: c.config.MaxInput, Checks: c.aim.checks(), CPU: cpu, Cancel: c.ctx.Done(), Hurry: w.hurried}
	if w.exec, err = executor.Start(config); err != nil {
		return err
	}
	defer w.exec.Close()
	if w.judge, err = c.newJudge(c.aim, dir); err != nil {
		return err
	}
	defer w.judge.close()
	if w.checker, err = newChecker(c.aim.sanitized, config); err != nil {
		return fmt.Errorf("--sanitized: %w", err)
	}
	defer w.checker.close()

	w.mutator = mutate.New(w.rand, mutate.Config{MaxLen: c.config.MaxInput, User: c.dictionary, Auto: c.tokens, Donors: &c.queue})
	w.cutSeen = corpus.NewSeen(len(w.exec.Counters()))
	w.arm()
	return job(w)
}

// fuzz takes turns until the campaign stops.
func (w *worker) fuzz() error {
	c := w.campaign
	w.fuzzing = true
	defer func() { w.fuzzing = false }()
	for !c.stopped.Load() {
		w.takeImports()
		if c.steering != nil {
			w.steeredTurn()
			w.rescue()
		} else {
			w.scheduledTurn()
		}
		w.trySuspect()
		w.reviewMode()
		w.reviewProgram()
	}
	return w.err
}

// hurried reports whether the campaign no longer waits for a slow run.
func (w *worker) hurried() bool {
	c := w.campaign
	return w.fuzzing && c.stopped.Load() || c.seeding.Load() && c.timeUp.Load() || c.ctx.Err() != nil
}

// uncut returns the options of a run whose result is to be trusted.
func (w *worker) uncut(timeout time.Duration) executor.Options {
	return executor.Options{Timeout: timeout, Mode: executor.Mode(w.campaign.mode.Load())}
}

// run runs an input and counts it. After an error every run is Lost.
func (w *worker) run(input []byte, o executor.Options) executor.Result {
	if w.err != nil {
		return executor.Result{Status: executor.Lost}
	}
	const freshChild = 10 * time.Millisecond // its fork and its first page faults, with a sanitizer
	if w.cold && o.Mode != executor.Fork {
		o.Timeout += freshChild
	}
	return w.count(w.exec.Run(input, o))
}

func (w *worker) count(r executor.Result, err error) executor.Result {
	c := w.campaign
	if w.failed(err) || r.Status == executor.TimedOut && w.hurried() {
		return executor.Result{Status: executor.Lost}
	}
	if w.rehearsing {
		return r
	}
	if c.runs.Add(1) == c.config.MaxRuns {
		c.stop(status.Budget)
	}
	w.cold = !r.Restored
	w.lately.runs++
	if r.Status == executor.Cut {
		c.cut.Add(1)
	}
	if r.Restored {
		c.restored.Add(1)
		w.lately.restored++
	}
	return r
}

// failed stops the campaign if err is an error, and reports whether it is.
func (w *worker) failed(err error) bool {
	if err != nil && w.err == nil {
		w.err = err
		w.campaign.fail(err)
	}
	return err != nil
}

// try runs a candidate of the current turn, keeps it if it is of any use, and
// reports whether the campaign goes on. It is the run loop: for a candidate
// that shows nothing new, it neither allocates nor locks.
func (w *worker) try(input []byte) bool {
	o := w.uncut(w.timeout)
	w.cutter.limit(&o, w.rand)
	r := w.run(input, o)
	if r.Time > w.cutter.slow {
		w.armHotSpots()
	}
	w.consider(input, r)
	if w.cutter.probability > 0 {
		w.sampleCutModel(input, r)
	}
	return !w.campaign.stopped.Load()
}

// offer runs an input that comes from outside, uncut and patiently.
func (w *worker) offer(input []byte, from step) executor.Result {
	w.step, w.timeout = from, w.hangAfter
	input = w.campaign.config.fitted(input)
	o := w.uncut(w.hangAfter)
	if o.Mode == executor.Loop { // a goal may lie before or after the loop
		if r := w.run(input, executor.Options{Timeout: w.hangAfter}); r.Status == executor.Exited && r.AtGoal {
			w.noteReach(input, nil, w.exec.Counters())
		}
	}
	w.noteReach(input, nil, w.exec.Startup())
	r := w.run(input, o)
	w.consider(input, r)
	return r
}

// consider judges the run that has just ended.
func (w *worker) consider(input []byte, r executor.Result) {
	switch counters := w.exec.Counters(); r.Status {
	case executor.Exited:
		w.considerWhole(input, r)
	case executor.Cut:
		// A part of a run has counts that no whole run has. They are news only once.
		closer := w.closeness.peek(w.exec) || r.Time <= w.cutter.slow && w.together.news(counters) != steer.NoFront
		if closer || w.isNews(counters, r) && w.cutSeen.Add(counters) != corpus.NoNews {
			w.consider(input, w.run(input, w.uncut(w.timeout)))
		}
	case executor.Crashed:
		w.adopt(input, true)
		w.considerCrash(input, r)
	case executor.TimedOut:
		w.adopt(input, false)
		w.considerSlow(input, r)
	case executor.Lost:
		if !w.hurried() {
			w.considerLost(input)
		}
	}
}

// isNews reports whether a run's coverage is worth a seed. For auto, a run that
// is far slower than its seed must have more to show than higher counts.
func (w *worker) isNews(counters []byte, r executor.Result) bool {
	news := w.campaign.seen.Novel(counters)
	return news == corpus.NewEdge || news == corpus.NewBucket && (r.Time <= max(w.cutter.slow, leastPatience/4) || w.step.parent == nil)
}

func (w *worker) considerWhole(input []byte, r executor.Result) {
	c, counters := w.campaign, w.exec.Counters()
	why := steer.Reason{CloserAt: w.closeness.take(w.exec), Together: w.together.news(counters), Faster: w.standIn.fits(r, counters)}
	wanted := w.step.queued || why != steer.Coverage || w.isNews(counters, r)
	varied := r.AtGoal && c.findings.varied(counters)
	wanted = (wanted || varied) && !r.Rejected && (w.step.saved == nil || w.step.queued)
	sanitize := w.checker != nil && (wanted || w.checker.wants(w, r))
	reaches := r.AtGoal && w.runsPending(counters)
	if !wanted && !sanitize && !reaches {
		return
	}

	w.counters = append(w.counters[:0], counters...)
	if sanitize {
		w.checkSanitized(input, r.AtGoal) // the plain build gets through it, so it may be a seed all the same
	}
	if reaches {
		w.confirmReach(input)
	}
	if wanted {
		w.keep(input, r, why)
	}
}

// reviewProgram warns of what makes a campaign pointless.
func (w *worker) reviewProgram() {
	const deafAfter = 20_000 // runs; havoc finds a second path within hundreds, if there is one
	c := w.campaign
	if strangers := w.exec.Strangers(); len(strangers) > w.strangers {
		w.strangers = len(strangers)
		w.failed(c.saveAim(strangers...))
		c.warn(fmt.Sprintf("the program has opened %s, which no seed made it do, so its coverage is not seen; resume with -i - to add it",
			strangers[len(strangers)-1]))
	}
	if w.id != 0 || w.reviewed || c.runs.Load() < deafAfter {
		return
	}
	seeds := c.queue.Seeds()
	w.reviewed = true
	for _, seed := range seeds {
		if seed.Hash != seeds[0].Hash {
			return
		}
	}
	c.mu.Lock()
	endsDiffer := c.tally.hangs > 0 || len(c.findings.bugs) > 0
	c.mu.Unlock()
	if endsDiffer {
		return
	}
	message := "every input takes the same path; check that the program reads its input (@@ for a file, else standard input)"
	if output := w.outputOn(seeds[0].Data); output != "" {
		c.screen.Event("the program printed:")
		for line := range strings.Lines(output) {
			c.screen.Event(strings.TrimRight(line, "\n"))
		}
	}
	c.warn(message)
}
