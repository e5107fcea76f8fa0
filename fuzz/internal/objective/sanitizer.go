package objective

import (
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/triage"
)

// sanitizer remembers what the sanitized build has seen.
type sanitizer struct {
	paths   []uint64     // hashes of the plain build's paths; a collision evicts
	crashed *corpus.Seen // its own edges, of the runs that crashed in it

	unfinished bool // it did not get to the end of its last input
}

func newSanitizer(runner engine.Runner) *sanitizer {
	s := &sanitizer{paths: make([]uint64, 1<<16)}
	if runner != nil {
		s.crashed = corpus.NewSeen(len(runner.Counters()))
	}
	return s
}

// SanitizerLagged reports, once, that the sanitized build did not finish its last input.
func (j *Objective) SanitizerLagged() (lagged bool) {
	if j.sanitizer != nil {
		lagged, j.sanitizer.unfinished = j.sanitizer.unfinished, false
	}
	return lagged
}

// worthSanitizing reports whether a run that is not kept is worth the sanitizer's time.
func (j *Objective) worthSanitizing(o engine.Observation, e *engine.Evaluator) bool {
	anyPath, newPath := engine.SanitizeAny, engine.SanitizeNewPath
	if o.AtGoal {
		anyPath, newPath = engine.SanitizeAtGoal, engine.SanitizeNewPathAtGoal
	} else if !j.reach.Anywhere() {
		return false
	}
	if !e.Budget.Allows(newPath) {
		return false
	}
	path := corpus.Hash(o.Counters)
	slot := &j.sanitizer.paths[path%uint64(len(j.sanitizer.paths))]
	known := *slot == path
	*slot = path
	return !known || e.Budget.Allows(anyPath)
}

// sanitize runs an observation's input in the sanitized build, and records a crash. An
// input that is only a sample need not have a fresh process.
func (j *Objective) sanitize(o engine.Observation, sample bool, e *engine.Evaluator) {
	const slowdown = 5 // of a sanitizer, at most
	defer e.Budget.Charge(engine.SanitizeAny, e.Now())
	if j.Sanitized == nil {
		j.sanitizer.unfinished = j.replay(o, false, e) == triage.TimedOut
		return
	}
	options := executor.Options{Timeout: slowdown * j.Engine.Timeouts.Hang()}
	if sample && o.Options.Mode != executor.Fork {
		options.Mode = j.SampleMode
	}
	r, err := j.Sanitized.Run(o.Input, options)
	if e.Control.Clock.Spend(r.Time); e.Control.Failed(err) || r.Status != executor.Crashed {
		j.sanitizer.unfinished = r.Status != executor.Exited
		return
	}
	if novel := j.sanitizer.crashed.Add(j.Sanitized.Counters()) == corpus.NewEdge; novel || j.mayReplay(o, e) {
		defer e.Budget.Charge(engine.ReplayCrash, e.Now())
		o.Signal = r.Signal
		j.Replay(o, novel, e)
	}
}
