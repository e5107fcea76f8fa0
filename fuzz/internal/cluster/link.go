package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// requestTimeout allows for a part of maxPartSize on a link of 1 Mbit/s.
	requestTimeout = 4 * time.Second
	retryPause     = 250 * time.Millisecond
	maxPartSize    = 256 << 10
	// replicas is the fewest copies of a stream that outlast the loss of a server.
	replicas = 3
)

// lane is the part of a stream that one reader follows. Findings have their
// own, so that they need not wait behind a long history of inputs.
type lane string

const (
	inputs   lane = "input"
	findings lane = "finding"
)

func laneOf(kind Kind) lane {
	if kind == Input {
		return inputs
	}
	return findings
}

func (a address) streamName() string { return "FGO_" + a.campaign }
func (a address) bucketName() string { return "FGO_" + a.campaign + "_nodes" }

func (a address) subject(l lane, last string) string {
	return "fgo." + a.campaign + "." + string(l) + "." + last
}

func (a address) partSubject(h header, offset int) string {
	return a.subject("part", fmt.Sprintf("%s-%d-%d", h.Hash[:32], h.PartSize, offset))
}

// link is a connection to a campaign's servers. It reconnects by itself.
type link struct {
	address
	conn *nats.Conn
	js   jetstream.JetStream
}

func dial(a address, options []nats.Option) (*link, error) {
	conn, err := nats.Connect(strings.Join(a.servers, ","), options...)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &link{address: a, conn: conn, js: js}, nil
}

// store publishes a message, in parts if the server would not take it whole.
func (l *link) store(ctx context.Context, m Message, k key) error {
	stored := encode(m)
	// Half of the limit, because a part is read back in base64.
	partSize := max(min(int(l.conn.MaxPayload())/2, maxPartSize), minPartSize)
	if len(stored) > partSize {
		h := header{Format: Format, Message: Message{Kind: split}, Size: len(stored), Hash: digest(stored), PartSize: partSize}
		for offset := 0; offset < len(stored); offset += partSize {
			if err := l.storeOnce(ctx, l.partSubject(h, offset), stored[offset:min(offset+partSize, len(stored))]); err != nil {
				return err
			}
		}
		stored = h.line()
	}
	return l.storeOnce(ctx, l.subject(laneOf(m.Kind), k.String()), stored)
}

// storeOnce publishes unless the subject already has a message. Unlike
// JetStream's message ids, this has no time window.
func (l *link) storeOnce(ctx context.Context, subject string, data []byte) error {
	_, err := l.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0))
	if refused, ok := errors.AsType[*jetstream.APIError](err); ok && refused.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		return nil
	}
	return err
}

// badMessage is a fault of one message, as opposed to one of the connection.
type badMessage struct{ error }

// load decodes a stored message, fetching its parts if it has any. The error is
// a badMessage if trying again cannot help.
func (l *link) load(ctx context.Context, stream jetstream.Stream, stored []byte, maxInput int) (Message, error) {
	tooLarge := badMessage{fmt.Errorf("its input is longer than this node's limit of %d bytes, which -G sets", maxInput)}
	h, err := decode(stored)
	if err == nil && h.Kind == split {
		if h.Size > maxInput+maxHeader {
			return Message{}, tooLarge
		}
		if stored, err = l.loadParts(ctx, stream, h); err != nil {
			return Message{}, err
		}
		if h, err = decode(stored); err == nil && h.Kind == split {
			err = errors.New("its parts are split again")
		}
	}
	switch {
	case err != nil:
		return Message{}, badMessage{err}
	case len(h.Data) > maxInput:
		return Message{}, tooLarge
	}
	return h.Message, nil
}

func (l *link) loadParts(ctx context.Context, stream jetstream.Stream, h header) ([]byte, error) {
	whole := make([]byte, 0, h.Size)
	for len(whole) < h.Size {
		part, err := stream.GetLastMsgForSubject(ctx, l.partSubject(h, len(whole)))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && len(part.Data) != min(h.PartSize, h.Size-len(whole)) {
			return nil, badMessage{errors.New("a part of it is missing")}
		} else if err != nil {
			return nil, err
		}
		whole = append(whole, part.Data...)
	}
	if digest(whole) != h.Hash {
		return nil, badMessage{errors.New("its parts do not match their hash")}
	}
	return whole, nil
}
