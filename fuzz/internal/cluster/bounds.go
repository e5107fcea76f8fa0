package cluster

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// A server sets these bytes aside. The stream holds some 800,000 inputs of 1 KiB, and
// the bucket the statuses of thousands of nodes.
const streamBytes, bucketBytes, leastBytes = 1 << 30, 4 << 20, 256 << 10

// boundedDescription marks a stream whose oldest inputs may go. One without it is left as it is.
const boundedDescription = "inputs and findings of an fgo campaign; when it is full, nodes remove the oldest inputs"

// bounded makes a stream of the largest size, up to most, that the servers allow.
func bounded[T any](l *link, most int64, create func(copies int, size int64) (T, error)) (T, error) {
	for size := most; ; size /= 2 {
		made, err := replicated(l, func(copies int) (T, error) { return create(copies, size) })
		if answer, ok := errors.AsType[*jetstream.APIError](err); size <= leastBytes || !ok || !lacksRoom(answer) {
			return made, err
		}
	}
}

// makeRoom removes the older quarter of the inputs from a stream that is too full for a
// message of some size. It reports whether storing that is worth another try.
func (l *link) makeRoom(ctx context.Context, size int) bool {
	const overhead = 2 * maxHeader
	stream, err := l.findStream(ctx)
	if err != nil {
		return false
	}
	info := stream.CachedInfo()
	limit := info.Config.MaxBytes
	if info.Config.Description != boundedDescription || int64(size+overhead) > limit/2 {
		return false
	}
	if int64(info.State.Bytes)+int64(size+overhead) < limit {
		return true // another node has made it
	}
	oldest, err := stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(l.subject(inputs, "*")))
	if err != nil {
		return false
	}
	end := jetstream.WithPurgeSequence(oldest.Sequence + (info.State.LastSeq-min(oldest.Sequence, info.State.LastSeq))/4 + 1)
	return stream.Purge(ctx, jetstream.WithPurgeSubject(l.subject(inputs, "*")), end) == nil &&
		stream.Purge(ctx, jetstream.WithPurgeSubject(l.subject("part", "*")), end) == nil
}
