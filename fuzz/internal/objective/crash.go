package objective

import (
	"cmp"
	"context"
	"fmt"
	"syscall"
	"time"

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
	case o.From.Queued && j.reach.FailOn.SeeksBugs(): // the queue is a resumed gate's seeds
		return true
	case j.Reference != nil && j.Builds.Sanitized == nil: // referenceSurvives picks the ones that matter
	case o.AtGoal && j.entersOpen(o.Counters):
		return e.Budget.Allows(engine.ReplayGoalCrash)
	}
	return e.Budget.Allows(engine.ReplayCrash)
}

func (j *Objective) judgeCrash(o engine.Observation, e *engine.Evaluator) {
	novel := j.Findings.Crashed.Novel(o.Counters)
	if !novel && !j.mayReplay(o, e) && (!e.Budget.Allows(engine.ReplayGoalCrash) || !j.referenceSurvives(o, e)) {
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
	return j.replay(o, novel, e) == triage.Crashed
}

// RunWhole runs an input in a fresh process for up to limit, records its crash, and reports
// whether it came to an end.
func (j *Objective) RunWhole(input []byte, from engine.Origin, limit time.Duration, e *engine.Evaluator) (ended bool) {
	j.Builds.within(limit, func() {
		ended = j.replay(engine.Observation{Input: input, From: from, Counters: make([]byte, j.reach.Slots())}, false, e) != triage.TimedOut
	})
	return ended
}

// replay returns how the input ended. An error counts as a time-out.
func (j *Objective) replay(o engine.Observation, novel bool, e *engine.Evaluator) triage.Status {
	outcome, build, err := j.Builds.replay(replayContext(o, e), o.Input, false, e.Control)
	if err == nil && outcome.Status != triage.Crashed && novel {
		if outcome, build, err = j.Builds.replay(replayContext(o, e), o.Input, true, e.Control); outcome.Crash != nil {
			outcome.Crash.Flaky = true
		}
	}
	if err == nil && outcome.Status == triage.Crashed {
		err = j.record(o, outcome.Crash, build, novel, e)
	}
	if e.Control.Failed(err) {
		return triage.TimedOut
	}
	return outcome.Status
}

// replayContext tells the replays of a run whether it crashed at once.
func replayContext(o engine.Observation, e *engine.Evaluator) context.Context {
	const atOnce = 50 * time.Millisecond
	if o.Status == executor.Crashed && o.Time < atOnce {
		return triage.ExpectQuickCrash(e.Control.Context)
	}
	return e.Control.Context
}

// record files a crash that a fresh process of a build has shown. Until its bug is known to
// be new, the reference build is asked about each input.
func (j *Objective) record(o engine.Observation, crash *triage.Crash, build Replayer, novel bool, e *engine.Evaluator) (err error) {
	stands, knownNew := j.Findings.Known(crash.ID)
	if !stands {
		err = build.Repeat(replayContext(o, e), o.Input, crash)
	}
	old := false
	if err == nil && !knownNew {
		old, err = j.Builds.referenceHas(o.Input, crash, e.Control)
	}
	if err != nil {
		return err
	}
	targets := j.reach.Targets
	found := &findings.Bug{Replayed: crash, Sanitized: build == j.Builds.Sanitized, Command: j.command(build), Crash: status.Crash{
		ID: crash.ID, Kind: crash.Kind, Frames: framesOf(crash), New: !old, Compared: j.Builds.Reference != nil,
		Flaky: crash.Flaky, Signal: int(cmp.Or(crash.Signal, o.Signal)),
	}}
	evidence, hits := e.Evidence(o.Input, o.From), crash.Goals(targets)
	var reached []int
	if !knownNew || len(hits) > 0 || j.entersUnreached(o.Counters) { // it may take another process to tell
		reached = j.reach.by(o, crash, e)
	}
	for _, i := range reached {
		found.GoalsReached = append(found.GoalsReached, targets[i].Spec)
	}
	for i := range targets {
		if relation := crash.Related(&targets[i]); relation != triage.Unrelated {
			found.GoalsRelated = append(found.GoalsRelated, status.Related{Spec: targets[i].Spec, Relation: string(relation)})
		}
	}
	switch {
	case !j.Builds.Fixed:
	case old || knownNew:
		hits, found.IncompleteFix = nil, old && nearGoal(targets, crash)
	default:
		hits = curedGoals(targets, hits, reached)
	}
	j.Findings.Reach(reached, evidence)
	j.Findings.Record(found, hits, crash.Text, novel, evidence)
	return nil
}

func framesOf(crash *triage.Crash) (frames []status.Frame) {
	for _, f := range crash.Frames {
		frames = append(frames, status.Frame{Function: f.Function, File: f.File, Line: f.Line})
	}
	return frames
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
	j.Findings.Record(found, nil, text, true, e.Evidence(o.Input, o.From))
}
