package objective

import (
	"cmp"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
)

// mayReplay reports whether there is time to replay a crash that took no new edge.
func (j *Objective) mayReplay(o engine.Observation, e *engine.Evaluator) bool {
	switch {
	case o.From.Given != nil: // a seed or an import
		return true
	case o.AtGoal && j.Findings.Open().Uncrashed:
		return e.Budget.Allows(engine.ReplayGoalCrash)
	}
	return e.Budget.Allows(engine.ReplayCrash)
}

func (j *Objective) judgeCrash(o engine.Observation, e *engine.Evaluator) {
	novel := j.Findings.Crashed.Novel(o.Counters)
	if !novel && !j.mayReplay(o, e) {
		return
	}
	defer e.Budget.Charge(engine.ReplayCrash, e.Now())
	j.Findings.Crashed.Add(o.Counters)
	if j.Replay(o, novel, e) || !novel || e.Control.Interrupted() {
		return
	}

	// No fresh process shows it. Either the executor's mode caused it, or the program is unsteady.
	switch again := e.Exec.Run(o.Input, o.From, e.Exec.Fresh()); {
	case again.Status != executor.Crashed && o.Options.Mode == executor.Restore:
		e.Disagree()
		e.Judge(again)
	case o.Signal != syscall.SIGKILL: // that one comes from outside
		j.recordIrreproducible(o, e)
	}
}

// Replay runs an observation's input in a fresh process, records its crash, and reports
// whether it had one. A novel one gets several tries, and is saved even if its bug is known.
func (j *Objective) Replay(o engine.Observation, novel bool, e *engine.Evaluator) bool {
	outcome, build, err := j.Builds.replay(o.Input, false, e.Control)
	if err == nil && outcome.Status != triage.Crashed && novel {
		if outcome, build, err = j.Builds.replay(o.Input, true, e.Control); outcome.Crash != nil {
			outcome.Crash.Flaky = true
		}
	}
	if e.Control.Failed(err) || outcome.Status != triage.Crashed {
		return false
	}
	crash, old := outcome.Crash, false
	if !j.Findings.Stands(crash.ID) {
		if err = build.Repeat(e.Control.Context, o.Input, crash); err == nil && j.Builds.Baseline != nil {
			old, err = j.Builds.Baseline.Has(e.Control.Context, o.Input, crash)
		}
		if e.Control.Failed(err) {
			return false
		}
	}
	found := &findings.Bug{Replayed: crash, Sanitized: build == j.Builds.Sanitized, Command: j.command(build), Crash: status.Crash{
		ID: crash.ID, Kind: crash.Kind, New: !old, Flaky: crash.Flaky, Signal: int(cmp.Or(crash.Signal, o.Signal)),
	}}
	for _, f := range crash.Frames {
		found.Frames = append(found.Frames, status.Frame{Function: f.Function, File: f.File, Line: f.Line})
	}
	evidence, reached := e.Evidence(o.Input, o.From), j.reachedBy(o.Counters, crash)
	for _, i := range reached {
		found.GoalsReached = append(found.GoalsReached, j.subject.Targets[i].Spec)
	}
	j.Findings.Reach(reached, evidence)
	j.Findings.Record(found, crash.Text, novel, evidence)
	return true
}

// recordIrreproducible records a crash that the fuzzer saw and no fresh process shows.
func (j *Objective) recordIrreproducible(o engine.Observation, e *engine.Evaluator) {
	text := "It crashed while fuzzing, and not in a fresh process.\n"
	if o.Options.Mode == executor.Loop {
		text = "It crashed in the persistent loop, and is not reproducible alone: it may need the inputs before it.\n"
	}
	e.Control.Warn("an input crashed the program while fuzzing, but is not reproducible alone")
	found := &findings.Bug{Command: j.command(j.Builds.Plain), Crash: status.Crash{
		ID: fmt.Sprintf("not-reproducible-%d", o.Signal), Kind: crashlog.SignalKind(unix.SignalName(o.Signal)), New: true, Flaky: true, Signal: int(o.Signal),
	}}
	j.Findings.Record(found, text, true, e.Evidence(o.Input, o.From))
}
