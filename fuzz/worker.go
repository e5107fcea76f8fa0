package fuzz

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"fgo/fuzz/internal/aflmutator"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/objective"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

// worker is one of the engine's workers with its processes.
type worker struct {
	*engine.Worker
	campaign  *campaign
	executor  *executor.Executor
	objective *objective.Objective
	seeds     seedRuns
}

// withWorker runs job with a new worker, on a thread and a core of its own.
func (c *campaign) withWorker(id int, job func(*worker) error) (err error) {
	runtime.LockOSThread() // never unlocked, so the bound thread ends with the goroutine
	cpu := executor.ClaimCPU()
	defer cpu.Release()
	cpu.Bind()
	dir := filepath.Join(c.dir.WorkDir(), strconv.Itoa(id))
	start := func(b *build, dir string) (*executor.Executor, error) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		return executor.Start(executor.Config{Launch: b.launch, Program: b.program, Dir: dir, MaxInput: c.config.MaxInput,
			Checks: c.subject.checks, CPU: cpu, Cancel: c.control.Context.Done(), Hurry: c.control.Hurried, CountWork: c.config.Repeatable})
	}
	w := &worker{campaign: c}
	if w.executor, err = start(c.subject.plain, dir); err != nil {
		return err
	}
	defer w.executor.Close()
	replayers, err := c.subject.newReplayers(&c.config, dir)
	if err != nil {
		return err
	}
	defer replayers.close()
	config := objective.Config{Engine: c.engine, Findings: c.findings, Builds: replayers.builds(&c.config), Folder: c.dir.Path(),
		Startup: w.executor.Startup()}
	if b := c.subject.sanitized; b != nil && b.program != nil {
		sanitized, err := start(b, filepath.Join(dir, "sanitized"))
		if err != nil {
			return fmt.Errorf("--sanitized: %w", err)
		}
		defer sanitized.Close()
		switch config.Sanitized = sanitized; {
		case sanitized.LeaksNeedFork():
		case sanitized.Traits().Persistent:
			config.SampleMode = executor.Loop
		default:
			config.SampleMode = executor.Restore
		}
	}
	if b := c.subject.reference; b != nil && b.program != nil && c.config.InputFile == "" {
		// Fresh processes judge, so a build that does not start here is only slower to ask.
		if reference, err := start(b, filepath.Join(dir, "reference")); err == nil {
			defer reference.Close()
			config.Reference = reference
		}
	}
	w.objective = objective.New(config)
	jobs := []engine.Job{w.objective.Hangs, &checkup{worker: w, reviewed: id != 0}}
	if id == 0 {
		jobs = append(jobs, &importer{worker: w}, &inbox{worker: w, folder: c.dir.Inbox()})
	}
	var runner engine.Runner = w.executor
	if libraries := aflmutator.Libraries(); libraries != "" {
		custom, err := aflmutator.Start(w.executor, libraries, dir, uint32(c.seed)+uint32(id), c.config.MaxInput)
		if err != nil {
			return err
		}
		defer custom.Stop()
		for _, warning := range custom.Warnings {
			c.control.Warn(warning)
		}
		runner = custom
	}
	w.Worker = c.engine.NewWorker(id, runner, w.objective, jobs...)
	if c.subject.Fix != nil {
		w.Exec.Fixed = config.Reference
	}
	defer w.warnOfUnseen()
	return job(w)
}

// startLate has runs skip the program's start-up, if that pays and is safe.
func (w *worker) startLate(samples [][]byte) bool {
	if os.Getenv("AFL_EARLY_FORKSERVER") != "" || samples == nil {
		return false
	}
	late, err := w.executor.StartLate(samples)
	return !w.Control.Failed(err) && late
}

func (w *worker) fuzz() error {
	w.startLate(w.campaign.subject.lateSamples)
	w.Fuzz()
	w.settleHangs()
	return nil
}

// settleHangs looks into the inputs that may hang, or says that it has not.
func (w *worker) settleHangs() {
	if state, _ := w.Control.State(); state != status.Budget && !w.campaign.gate.failOn.Has(status.OnHang) {
		return
	}
	w.Control.Enter(engine.Judging)
	switch c, left := w.campaign, w.objective.Hangs.Settle(w.Evaluator); {
	case c.gate.failOn.Has(status.OnHang) && c.control.Interrupted() && !c.findings.FailsGate():
		c.gate.block("The signal came before the search for hangs had ended.")
	case left > 0 && len(c.findings.Hangs()) == 0:
		c.gate.note("%s ran long, and there was no time to see whether that is a hang.", words.Count(left, "input"))
	}
}

// conclude does what is left once the search has stopped.
func (w *worker) conclude() error {
	w.settleHangs()
	if state, _ := w.Control.State(); state == status.Budget || state == status.Interrupted {
		ctx, cancel := context.WithTimeout(context.Background(), w.campaign.closingTime(time.Second/2))
		defer cancel()
		w.objective.ListPaths(ctx, w.Evaluator)
	}
	return w.minimize()
}

// closingTime shortens the time for a step after the search, so that the campaign ends soon after -V.
func (c *campaign) closingTime(wanted time.Duration) time.Duration {
	const grace, least = time.Second, 200 * time.Millisecond
	if c.config.MaxTime == 0 {
		return wanted
	}
	return min(wanted, max(least, c.config.MaxTime-time.Since(c.began)+grace))
}

// offer runs and judges an input that comes from outside, uncut and patiently.
func (w *worker) offer(input []byte, from engine.Origin) engine.Observation {
	input, options := w.campaign.config.fitted(input), w.Exec.Patient()
	w.campaign.warnOfOptions(input)
	// A goal may lie before or after the loop. Around a harness's, every input runs much the same code.
	const harnessSamples = 8
	if options.Mode == executor.Loop && (w.campaign.engine.Corpus.Queue.Len() < harnessSamples || !w.executor.Traits().Harness) && len(w.campaign.findings.Open().Unreached) > 0 {
		if o := w.Exec.Run(input, from, w.Exec.Fresh()); o.Status == executor.Exited && o.AtGoal {
			w.objective.Reach(o, nil, w.Evaluator)
		}
	}
	w.objective.Reach(engine.Observation{Input: input, From: from, Counters: w.executor.Startup()}, nil, w.Evaluator)
	o := w.Exec.Run(input, from, options)
	w.Judge(o)
	return o
}

// minimize shrinks the inputs that answer the campaign's question. It must not keep the
// user waiting for an answer that is already there.
func (w *worker) minimize() error {
	const longest = 3 * time.Second
	c := w.campaign
	if state, _ := c.control.State(); state != status.GoalMet && state != status.Budget {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.control.Context, c.closingTime(min(longest, time.Second/2+time.Since(c.began)/10)))
	defer cancel()
	if err := w.objective.MinimizeBugs(ctx, w.Evaluator); err != nil || c.config.Until != untilReached {
		return err
	}
	if err := c.dir.Flush(); err != nil {
		return err
	}
	w.objective.MinimizeReached(ctx, w.Evaluator)
	return nil
}
