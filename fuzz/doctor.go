package fuzz

import (
	"context"
	"errors"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/triage"
	"fgo/internal/doctor"
)

// CrashSite runs a program once, as a campaign confirms a crash, with input on
// its standard input. It returns nil if the program does not crash.
func CrashSite(ctx context.Context, program string, input []byte) (site *doctor.Site, err error) {
	runner, err := triage.New(triage.Config{Launch: launch.Spec{Path: program}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, runner.Close()) }()
	outcome, err := runner.Run(ctx, input)
	switch {
	case err != nil || outcome.Crash == nil:
		return nil, err
	case len(outcome.Crash.Frames) == 0:
		return &doctor.Site{}, nil
	}
	return &doctor.Site{File: outcome.Crash.Frames[0].File, Line: outcome.Crash.Frames[0].Line}, nil
}
