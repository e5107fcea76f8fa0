// Package objective looks in a worker's runs for what the campaign is after: goals reached,
// crashes and hangs. It confirms each in a fresh process, and files it with the findings.
package objective

import (
	"path/filepath"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
)

// Config is what one worker's Objective works with.
type Config struct {
	Engine   *engine.Engine
	Findings *findings.Findings
	Builds   Builds
	Folder   string // the campaign's, as an absolute path
	// Sanitized runs Builds.Sanitized without a new process for each input. It is nil if
	// there is no such build, or fgo-cc did not make it.
	Sanitized  engine.Runner
	Reference  engine.Runner // the same for Builds.Reference
	SampleMode executor.Mode // how Sanitized runs the mutants that are not kept
	Startup    []byte        // the counters of what ran before the first input, if any
}

// Objective is an engine.Objective.
type Objective struct {
	Config
	reach     reach
	wantHangs bool // a report asks for a time-out
	sanitizer *sanitizer
	Hangs     *Hangs
}

// New returns the objective of one worker.
func New(config Config) *Objective {
	subject := config.Engine.Env().Subject
	j := &Objective{Config: config, reach: reach{Subject: subject, startup: config.Startup}, wantHangs: triage.AsksFor(subject.Targets, crashlog.Timeout)}
	j.Hangs = &Hangs{Objective: j, untried: corpus.NewSeen(subject.Slots())}
	if config.Builds.Sanitized != nil {
		j.sanitizer = newSanitizer(config.Sanitized)
	}
	return j
}

// Judge looks into a run, if it may be news.
func (j *Objective) Judge(o engine.Observation, wanted bool, e *engine.Evaluator) {
	switch o.Status {
	case executor.Exited, executor.Cut:
		if due := wanted || o.From.Given != nil && o.From.Given.Seed != ""; j.sanitizer != nil && (due || j.worthSanitizing(o, e)) {
			j.sanitize(o, !due, e) // the plain build gets through it, so it may be a seed all the same
		}
		if o.AtGoal {
			j.judgeReach(o, wanted, e)
		}
	case executor.Crashed:
		j.judgeCrash(o, e)
	case executor.TimedOut:
		j.Hangs.judgeTimeout(o, e)
	case executor.Lost:
		j.judgeLost(o, e)
	}
}

// judgeLost looks at an input that wrecked the server or the counters. A fresh process of
// the sanitized build may show a crash.
func (j *Objective) judgeLost(o engine.Observation, e *engine.Evaluator) {
	if e.Exec.Broken() || e.Control.Hurried() {
		return
	}
	e.Control.Warn("some inputs make the program kill its fork server or overwrite fgo's counters; their coverage is lost")
	if j.sanitizer != nil && e.Budget.Allows(engine.ReplayGoalCrash) {
		defer e.Budget.Charge(engine.ReplayGoalCrash, e.Now())
		j.sanitize(o, false, e)
	}
}

// command returns a function that gives the shell command for an input in the folder.
func (j *Objective) command(build Replayer) findings.Command {
	return func(file string, options []string) string {
		return build.Reproduce(filepath.Join(j.Folder, file), options...)
	}
}
