package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"fgo/fuzz/internal/triage"
)

// judge replays inputs in fresh processes of each build.
type judge struct {
	plain, sanitized, baseline *triage.Runner // the last two may be nil
}

func (c *campaign) newJudge(a *aim, dir string) (*judge, error) {
	j := &judge{}
	var problems []error
	runner := func(b *build) *triage.Runner {
		if b == nil {
			return nil
		}
		config := triage.Config{Launch: b.launch, Program: b.program, Targets: a.targets, Dir: dir}
		if c.config.Timeout > triage.DefaultTimeout/2 {
			config.Timeout = 2 * c.config.Timeout
		}
		r, err := triage.New(config)
		problems = append(problems, err)
		return r
	}
	j.plain, j.sanitized, j.baseline = runner(&build{a.program, a.launch}), runner(a.sanitized), runner(a.baseline)
	if err := errors.Join(problems...); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *judge) close() {
	for _, r := range []*triage.Runner{j.plain, j.sanitized, j.baseline} {
		if r != nil {
			_ = r.Close()
		}
	}
}

// best returns the runner that sees most.
func (j *judge) best() *triage.Runner { return cmp.Or(j.sanitized, j.plain) }

// check refuses builds that cannot give the verdicts asked for. Without line
// tables a crash cannot be placed, which is an error only if one must be.
func (j *judge) check(mustPlace bool) (warning string, err error) {
	if err := j.best().CheckSanitizers(); err != nil {
		return "", err
	}
	if j.baseline != nil {
		if err := j.best().CheckBaseline(j.baseline); err != nil {
			return "", fmt.Errorf("--baseline: %w", err)
		}
	}
	if err = j.best().CheckLines(); err != nil && !mustPlace {
		return err.Error(), nil
	}
	return "", err
}

// replay runs an input in the sanitized build and then, unless that crashed, in
// the plain one. It returns the runner that the outcome is from.
func (j *judge) replay(ctx context.Context, input []byte, repeat bool) (outcome triage.Outcome, by *triage.Runner, err error) {
	for _, by = range []*triage.Runner{j.sanitized, j.plain} {
		switch {
		case by == nil:
			continue
		case repeat:
			outcome, err = by.Confirm(ctx, input)
		default:
			outcome, err = by.Run(ctx, input)
		}
		if err != nil || outcome.Status == triage.Crashed {
			break
		}
	}
	return outcome, by, err
}
