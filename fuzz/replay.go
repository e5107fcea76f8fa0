package fuzz

import (
	"context"
	"io"

	"fgo/fuzz/internal/replay"
)

// ReplayOptions say which saved inputs to run through which program.
type ReplayOptions = replay.Options

// Replay runs each input in a fresh process, groups the crashes into bugs and
// says what became of each goal.
func Replay(ctx context.Context, o ReplayOptions) (*replay.Result, error) {
	return replay.Run(ctx, o)
}

// Minimize writes a small form of each input to output, in at most budget runs
// each, and a line about each to w. It returns how many inputs it left out
// because they neither crash nor reach a goal.
func Minimize(ctx context.Context, o ReplayOptions, output string, budget int, w io.Writer) (skipped int, err error) {
	return replay.Minimize(ctx, o, output, budget, w)
}
