package cluster

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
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

// findStream looks the campaign's stream up.
func (l *link) findStream(ctx context.Context) (jetstream.Stream, error) {
	if !l.conn.IsConnected() {
		return nil, errors.New("the connection is lost")
	}
	stream, err := l.js.Stream(ctx, l.streamName())
	if enabled, _ := l.conn.ConnectedServerJetStream(); !enabled && errors.Is(err, nats.ErrNoResponders) {
		err = jetstream.ErrJetStreamNotEnabled
	}
	return stream, err
}

// open returns the campaign's stream and bucket, which the first node makes.
func (l *link) open(ctx context.Context) (jetstream.Stream, jetstream.KeyValue, error) {
	stream, streamErr := l.findStream(ctx)
	if streamErr != nil && !errors.Is(streamErr, jetstream.ErrStreamNotFound) {
		return nil, nil, streamErr
	}
	// The bucket comes first, as the stream may take most of the room.
	bucket, err := l.js.KeyValue(ctx, l.bucketName())
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = bounded(l, bucketBytes, func(copies int, size int64) (jetstream.KeyValue, error) {
			return l.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
				Bucket: l.bucketName(), Description: "nodes of an fgo campaign", Replicas: copies, MaxBytes: size,
			})
		})
	}
	if err == nil && streamErr != nil {
		stream, err = bounded(l, streamBytes, func(copies int, size int64) (jetstream.Stream, error) {
			return l.js.CreateStream(ctx, jetstream.StreamConfig{
				Name: l.streamName(), Description: boundedDescription, Subjects: []string{"fgo." + l.campaign + ".>"},
				Replicas: copies, MaxBytes: size, Discard: jetstream.DiscardNew,
			})
		})
	}
	return stream, bucket, err
}

func (l *link) clustered() bool { return l.conn.ConnectedClusterName() != "" }

// replicated makes a stream with all replicas if the servers can hold them, else with one.
func replicated[T any](l *link, create func(copies int) (T, error)) (T, error) {
	if l.clustered() {
		made, err := create(replicas)
		if refused, ok := errors.AsType[*jetstream.APIError](err); !ok || refused.ErrorCode != noPeers && refused.ErrorCode != notClustered && refused.ErrorCode != noResources {
			return made, err
		}
	}
	return create(1)
}

// replicate adds the replicas that could not be had when the campaign was made,
// and reports whether it has them now.
func (l *link) replicate(ctx context.Context) bool {
	for _, name := range []string{l.streamName(), "KV_" + l.bucketName()} {
		stream, err := l.js.Stream(ctx, name)
		if err != nil {
			return false
		}
		if config := stream.CachedInfo().Config; config.Replicas < replicas {
			config.Replicas = replicas
			if _, err := l.js.UpdateStream(ctx, config); err != nil {
				return false
			}
		}
	}
	return true
}
