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

// reader follows one subject. The server keeps no lasting state for it: after any
// fault, a new reader goes on from the last message that this one handled.
type reader struct {
	consumer  jetstream.Consumer
	delivered uint64
}

// newReader reads the messages on a subject that follow the one at a place in the stream.
func newReader(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (r *reader, err error) {
	config := jetstream.ConsumerConfig{
		FilterSubject: subject,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerLife,
	}
	// A cluster picks the consumer's server by chance, and for minutes may pick one
	// that has died. Nothing answers then, so it pays to ask again soon.
	const tries, step = 10, 250 * time.Millisecond
	r = &reader{}
	for try := range time.Duration(tries) {
		attempt, cancel := context.WithTimeout(ctx, (try+2)*step)
		r.consumer, err = stream.CreateConsumer(attempt, config)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return r, err
}

// handler takes a stored message, with its place in the stream and its time.
type handler func(jetstream.Msg, *jetstream.MsgMetadata) error

// readAll passes each message that a subject has now to handle.
func readAll(ctx context.Context, stream jetstream.Stream, subject string, handle handler) error {
	r, err := newReader(ctx, stream, subject, 0)
	if err != nil {
		return err
	}
	for total := r.consumer.CachedInfo().NumPending; r.delivered < total; {
		before := r.delivered
		if err := r.fetch(ctx, int(min(total-before, fetchBatch)), handle); err != nil {
			return err
		}
		if r.delivered == before {
			return errors.New("the messages did not arrive")
		}
	}
	return nil
}

// fetch waits for up to count messages and passes each to handle.
func (r *reader) fetch(ctx context.Context, count int, handle handler) error {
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
			if err := handle(msg, meta); err != nil {
				return err
			}
		}
	}
}
