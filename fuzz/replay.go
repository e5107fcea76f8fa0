package fuzz

import (
	"context"

	"fgo/fuzz/internal/replay"
)

// ReplayOptions say which saved inputs to run through which program.
type ReplayOptions = replay.Options

// Replay runs each input in a fresh process, groups the crashes into bugs and
// says what became of each goal.
func Replay(ctx context.Context, o ReplayOptions) (*replay.Result, error) {
	return replay.Run(ctx, o)
}
