package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// fetchBatch messages of maxPartSize stay below the 64 MiB that a server
	// buffers for one client, for both lanes together.
	fetchBatch = 64
	// fetchWait is how often an idle reader asks again, and heartbeat how soon it
	// notices that the server with its consumer has gone.
	fetchWait = 10 * time.Second
	heartbeat = 2 * time.Second
	// consumerLife is how long a server keeps the consumer of a reader that has gone.
	consumerLife = 30 * time.Second
)

// reader follows one lane. The server keeps no lasting state for it: after any
// fault, a new reader goes on from the last message that this one handled.
type reader struct {
	consumer  jetstream.Consumer
	delivered uint64
}

func (l *link) newReader(ctx context.Context, stream jetstream.Stream, of lane, after uint64) (*reader, error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: l.subject(of, "*"),
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerLife,
	})
	return &reader{consumer: consumer}, err
}

// fetch waits for up to count messages and passes each to handle, with its place in the stream.
func (r *reader) fetch(ctx context.Context, count int, handle func(stored []byte, sequence uint64) error) error {
	batch, err := r.consumer.Fetch(count, jetstream.FetchMaxWait(fetchWait), jetstream.FetchHeartbeat(heartbeat))
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case msg, ok := <-batch.Messages():
			if !ok {
				return batch.Error()
			}
			meta, err := msg.Metadata()
			if err != nil {
				return err
			}
			if r.delivered++; meta.Sequence.Consumer != r.delivered {
				return errors.New("a message was lost on the way")
			}
			if err := handle(msg.Data(), meta.Sequence.Stream); err != nil {
				return err
			}
		}
	}
}
