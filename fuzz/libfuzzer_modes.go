package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/merge"
	"fgo/fuzz/internal/triage"
	"fgo/fuzz/internal/words"
	"fgo/internal/crashlog"
)

// merge is -merge=1. Like libFuzzer, it saves an input that crashes or hangs as an artifact, and goes on.
func (s *standIn) merge() error {
	if len(s.paths) < 2 {
		return errors.New("-merge=1 takes the folder to add to, and then those to take inputs from")
	}
	config := merge.Config{Launch: s.launch, Timeout: timeoutOf(s.flags), MaxInput: maxLenOf(s.flags)}
	if err := s.endFlags(); err != nil {
		return err
	}
	result, err := mergeInto(s.ctx, s.paths[0], s.paths[1:], s.log, config)
	if err != nil {
		return err
	}
	for _, l := range result.LeftOut {
		switch l.Reason {
		case merge.Unreadable:
			err = errors.Join(err, fmt.Errorf("the merge lacks %q", l.Path))
		case merge.Crashes:
			err = errors.Join(err, s.artifacts.Write(s.log, "crash", l.Data, l.Data))
		case merge.Hangs:
			err = errors.Join(err, s.artifacts.Write(s.log, "timeout", l.Data, l.Data))
		}
	}
	return err
}

// minimize is -minimize_crash=1.
func (s *standIn) minimize() error {
	const usualRuns, usualTime = 1 << 30, 600
	if len(s.paths) != 1 {
		return errors.New("-minimize_crash=1 takes one file")
	}
	config := triage.Config{Launch: s.launch, Timeout: timeoutOf(s.flags)}
	if s.seeksLeaks() {
		config.Checks = launch.Leaks
	}
	runs, seconds := s.flags.Int("runs", 0), s.flags.Int("max_total_time", 0)
	if runs <= 0 {
		runs = usualRuns
	}
	if seconds <= 0 {
		seconds = usualTime
	}
	input, err := os.ReadFile(s.paths[0])
	if err := errors.Join(err, s.endFlags()); err != nil {
		return err
	}
	runner, err := triage.New(config)
	if err != nil {
		return err
	}
	defer runner.Close() //nolint:errcheck // only its scratch folder goes
	outcome, err := runner.Confirm(s.ctx, input)
	if err != nil {
		return err
	} else if outcome.Status == triage.Clean {
		return fmt.Errorf("the input %q did not crash", s.paths[0])
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	bug := cmp.Or(outcome.Crash, outcome.Hang)
	small, _ := triage.Minimize(ctx, input, runs, func(candidate []byte) bool {
		again, runErr := runner.Run(s.ctx, candidate)
		if err = runErr; err != nil {
			cancel()
		}
		got := cmp.Or(again.Crash, again.Hang)
		return bug.Equal(got) || got != nil && bug.Kind == crashlog.OutOfMemory && got.Kind == bug.Kind // a limit is met anywhere
	})
	if err != nil && s.ctx.Err() == nil {
		return err
	}
	s.say("CRASH_MIN: %s, from %d; %s", words.Count(len(small), "byte"), len(input), bug)
	return s.artifacts.Write(s.log, "minimized-from", input, small)
}
