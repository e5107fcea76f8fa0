package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"fgo/fuzz/internal/launch"
	"fgo/fuzz/internal/status"
)

// Overview is what the servers know of a campaign.
type Overview struct {
	Campaign string // its URL, without credentials
	Replicas int
	Inputs   uint64
	Nodes    []NodeStatus // by name
	Findings []Message    // bugs and goal states in the order of their arrival, without Data
	Unread   int          // findings and statuses that are damaged or of a newer format
}

// Inspect reads the state of the campaign at url. It changes nothing in it.
func Inspect(ctx context.Context, url string) (*Overview, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	options, err := a.options("status")
	if err != nil {
		return nil, err
	}
	l, err := dial(a, options)
	if err != nil {
		return nil, cmp.Or(a.refusal(err), fmt.Errorf("cannot reach %v: %w; is the server running?", a, err))
	}
	defer l.conn.Close()
	// After the loss of a server, some requests still go to it.
	const tries = 3
	for range tries {
		var o *Overview
		switch o, err = l.overview(ctx); {
		case err == nil:
			return o, nil
		case errors.Is(err, jetstream.ErrStreamNotFound):
			return nil, fmt.Errorf("there is no campaign %v; it begins when fgo fuzz is given this URL with --cluster", a)
		case a.refusal(err) != nil:
			return nil, a.refusal(err)
		case sleep(ctx, retryPause) != nil:
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("cannot read %v: %w", a, err)
}

func (l *link) overview(ctx context.Context) (*Overview, error) {
	stream, err := l.findStream(ctx)
	if err != nil {
		return nil, err
	}
	o := &Overview{Campaign: l.String(), Replicas: stream.CachedInfo().Config.Replicas}
	counter, err := newReader(ctx, stream, l.subject(inputs, "*"), 0)
	if err != nil {
		return nil, err
	}
	o.Inputs = counter.consumer.CachedInfo().NumPending
	if err := l.readFindings(ctx, stream, o); err != nil {
		return nil, err
	}
	return o, l.readNodes(ctx, o)
}

func (l *link) readFindings(ctx context.Context, stream jetstream.Stream, o *Overview) error {
	return readAll(ctx, stream, l.subject(findings, "*"), func(msg jetstream.Msg, _ *jetstream.MsgMetadata) error {
		m, err := l.load(ctx, stream, msg.Data(), launch.MaxInput)
		if errors.As(err, &badMessage{}) {
			o.Unread++
			return nil
		}
		if m.Data = nil; m.Kind == Bug || m.Kind == Goal {
			o.Findings = append(o.Findings, m)
		}
		return err
	})
}

// readNodes goes by the bucket's keys rather than a watcher, which would need a consumer.
func (l *link) readNodes(ctx context.Context, o *Overview) error {
	stream, err := l.js.Stream(ctx, "KV_"+l.bucketName())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil // the first node is about to make it
	} else if err != nil {
		return err
	}
	keys, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return err
	}
	for subject := range keys.State.Subjects {
		entry, err := stream.GetLastMsgForSubject(ctx, subject)
		if err != nil {
			return err
		}
		var s NodeStatus
		switch {
		case len(entry.Data) == 0: // someone has deleted the key
		case json.Unmarshal(entry.Data, &s) != nil || s.Format != Format:
			o.Unread++
		default:
			if s.UpdatedAt = entry.Time.UTC(); s.State == status.Running && time.Since(s.UpdatedAt) > silentAfter {
				s.State = Silent
			}
			o.Nodes = append(o.Nodes, s)
		}
	}
	slices.SortFunc(o.Nodes, func(a, b NodeStatus) int { return cmp.Compare(a.Node, b.Node) })
	return nil
}
