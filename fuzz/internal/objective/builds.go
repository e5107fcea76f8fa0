package objective

import (
	"context"
	"time"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/triage"
)

// Replayer runs inputs in fresh processes of one build: a *triage.Runner, which documents
// the methods, or a simulated program.
type Replayer interface {
	Run(ctx context.Context, input []byte) (triage.Outcome, error)
	Confirm(ctx context.Context, input []byte) (triage.Outcome, error)
	Repeat(ctx context.Context, input []byte, crash *triage.Crash) error
	Has(ctx context.Context, input []byte, crash *triage.Crash) (bool, error)
	Shrink(ctx context.Context, input []byte, crash *triage.Crash, budget int, likely func([]byte) bool) ([]byte, bool, error)
	Reproduce(path string, options ...string) string
	SetTimeout(limit time.Duration) (old time.Duration)
}

// Builds are the program's builds.
type Builds struct {
	Plain     Replayer
	Sanitized Replayer // may be nil
	Reference Replayer // a build whose own crashes do not count; may be nil
	Fixed     bool     // Reference has the goals' patch, and is not an older build
}

// within calls work, during which a run of any build may take limit.
func (b Builds) within(limit time.Duration, work func()) {
	for _, build := range []Replayer{b.Plain, b.Sanitized, b.Reference} {
		if build != nil {
			defer build.SetTimeout(build.SetTimeout(limit))
		}
	}
	work()
}

// replayWork is what a replay costs a clock that counts work: about the time to start a
// sanitized program and read its report.
const replayWork = 20 * time.Millisecond

// replay runs an input in the sanitized build and then, unless that crashed, in the plain
// one. It returns the build that the outcome is from. If persistent, it looks for a flaky crash too.
func (b Builds) replay(ctx context.Context, input []byte, persistent bool, control *engine.Control) (outcome triage.Outcome, by Replayer, err error) {
	lagged := false
	for _, by = range []Replayer{b.Sanitized, b.Plain} {
		switch {
		case by == nil:
			continue
		case persistent:
			outcome, err = by.Confirm(ctx, input)
		default:
			outcome, err = by.Run(ctx, input)
		}
		if control.Clock.Spend(replayWork); err != nil || outcome.Status == triage.Crashed {
			return outcome, by, err
		}
		lagged = lagged || outcome.Status == triage.TimedOut
	}
	if lagged {
		outcome.Status = triage.TimedOut
	}
	return outcome, by, err
}
