package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// sendWindow inputs are on their way at once, so that a round trip of 50 ms
// still allows hundreds a second. Findings go one by one, to keep their order.
const sendWindow = 16

// maxRetryPause keeps a fleet from flooding a server that is coming back.
const maxRetryPause = 2 * time.Second

// replicatePause is how often a node looks whether missing servers have joined.
const replicatePause = 10 * time.Second

// worker does a node's networking, as a series of sessions.
type worker struct {
	*Node
	away    bool
	created time.Time        // of the stream
	joined  uint64           // the stream's last message when this node first saw it
	read    map[lane]*uint64 // the last message handled
}

// session lasts until the first fault.
type session struct {
	*link
	stream  jetstream.Stream
	bucket  jetstream.KeyValue
	readers map[lane]*reader
	fragile bool // the campaign has fewer replicas than it should
}

// run works until ctx ends. The first session may be nil.
func (w *worker) run(ctx context.Context, s *session) {
	defer close(w.ended)
	for pause := retryPause; ; pause = min(2*pause, maxRetryPause) {
		if s != nil {
			w.serve(ctx, s)
			pause = retryPause
		}
		if sleep(ctx, pause/2+rand.N(pause/2)) != nil {
			return
		}
		var err error
		if s, err = w.begin(ctx); err != nil && ctx.Err() == nil {
			w.noteAway(err)
		} else if err == nil && w.away {
			w.judge("open", nil)
			w.away = false
			w.notice("%v is back", w.address)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

func (w *worker) noteAway(err error) {
	refused := w.judge("open", err)
	if !refused {
		w.refusals.forget()
	}
	if !refused && !w.away {
		w.notice("%v is away (%v); this node goes on alone and keeps trying", w.address, err)
	}
	w.away = true
}

func (w *worker) begin(ctx context.Context) (s *session, err error) {
	s = &session{link: w.link.Load(), readers: map[lane]*reader{}}
	if s.link == nil || s.conn.IsClosed() {
		if s.link, err = dial(w.address, w.dialOptions); err != nil {
			return nil, err
		}
		w.link.Store(s.link)
	}
	s.stream, s.bucket, err = s.open(ctx)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) || errors.Is(err, jetstream.ErrBucketExists) {
		s.stream, s.bucket, err = s.open(ctx) // another node was quicker
	}
	if err != nil {
		return nil, err
	}
	info := s.stream.CachedInfo()
	if s.fragile = s.clustered() && info.Config.Replicas < replicas && !s.replicate(ctx); s.fragile {
		w.noticeOnce("replicas", "fewer than %d servers can hold the campaign, so it does not outlast the loss of one", replicas)
	}
	w.recognize(info)
	for of, after := range w.read {
		if s.readers[of], err = newReader(ctx, s.stream, s.subject(of, "*"), *after); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// recognize starts over if the stream is not the one that this node has been reading.
func (w *worker) recognize(info *jetstream.StreamInfo) {
	last := info.State.LastSeq
	first := w.created.IsZero()
	same := w.created.Equal(info.Created) && last >= max(*w.read[inputs], *w.read[findings])
	if w.created = info.Created; same {
		return
	}
	w.joined, *w.read[inputs], *w.read[findings] = last, 0, 0
	if first {
		return
	}
	w.mu.Lock()
	for k := range w.known {
		w.known[k] = false
	}
	w.mu.Unlock()
	sent := w.sent.first(w.sent.len())
	w.sent.done(sent)
	waiting := w.outgoing[findings].first(w.outgoing[findings].len())
	for _, p := range sent {
		w.enqueue(p)
	}
	// What was waiting moves behind them, since a stop must come last.
	w.outgoing[findings].done(waiting)
	for _, p := range waiting {
		w.enqueue(p)
	}
}

// serve returns after a fault. If that lasts, the next begin reports it.
func (w *worker) serve(ctx context.Context, s *session) {
	group, ctx := errgroup.WithContext(ctx)
	for of, window := range map[lane]int{inputs: sendWindow, findings: 1} {
		group.Go(func() error { return w.send(ctx, s, of, window) })
		group.Go(func() error { return w.receive(ctx, s, of) })
	}
	group.Go(func() error { return w.sendStatus(ctx, s) })
	group.Go(func() error {
		for s.fragile && sleep(ctx, replicatePause) == nil {
			s.fragile = !s.replicate(ctx)
		}
		return nil
	})
	group.Go(func() error {
		for reconnects := s.conn.Stats().Reconnects; s.conn.IsConnected() && s.conn.Stats().Reconnects == reconnects; {
			if err := sleep(ctx, retryPause); err != nil {
				return err
			}
		}
		return nats.ErrDisconnected
	})
	_ = group.Wait()
}

func (w *worker) send(ctx context.Context, s *session, of lane, window int) error {
	for b := w.outgoing[of]; ; {
		batch := b.first(window)
		if len(batch) == 0 {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-b.wake:
				continue
			}
		}
		var group errgroup.Group
		for _, p := range batch {
			group.Go(func() error { return w.sendOne(ctx, s, p) })
		}
		if err := group.Wait(); err == nil {
			w.judge(string(of), nil)
			b.done(batch)
		} else if err := w.waitOut(ctx, string(of), err); err != nil {
			return err
		}
	}
}

func (w *worker) sendOne(ctx context.Context, s *session, p *pending) error {
	if !w.onServer(p.id) {
		err := s.store(ctx, p.Message, p.id)
		if answer, ok := errors.AsType[*jetstream.APIError](err); ok && answer.ErrorCode == storeFailed && s.makeRoom(ctx, len(p.Data)) {
			w.noticeOnce("full", "the campaign's stream is full, so its oldest inputs make room; a node that joins now will not get those")
			err = s.store(ctx, p.Message, p.id)
		}
		if err != nil {
			return err
		}
		w.learn(p.id, true)
	}
	if p.Kind != Input && p.Kind != Stop {
		w.sent.add(p)
	}
	return nil
}

// waitOut pauses after the server has refused a message, as a full one does:
// the session can still receive. It returns any other error.
func (w *worker) waitOut(ctx context.Context, step string, err error) error {
	var answer *jetstream.APIError
	if errors.As(err, &answer) && answer.ErrorCode == storedJustNow {
		return sleep(ctx, retryPause/10)
	}
	if ctx.Err() != nil || !w.link.Load().conn.IsConnected() || !w.judge(step, err) && answer == nil {
		return err
	}
	return sleep(ctx, retryPause)
}

func (w *worker) receive(ctx context.Context, s *session, of lane) error {
	handle := func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		sequence := meta.Sequence.Stream
		m, err := s.load(ctx, s.stream, msg.Data(), w.options.MaxInput)
		if bad, ok := errors.AsType[badMessage](err); ok {
			w.noticeOnce(string(of)+bad.Error(), "another node's %s is left out: %v", of, bad)
		} else if err != nil {
			return err
		} else if err := w.deliver(ctx, m, of, sequence); err != nil {
			return err
		}
		*w.read[of] = sequence
		return nil
	}
	for {
		if err := s.readers[of].fetch(ctx, fetchBatch, handle); err != nil {
			return err
		}
	}
}

func (w *worker) deliver(ctx context.Context, m Message, of lane, sequence uint64) error {
	if m.Build != w.build {
		w.noticeOnce("build "+m.Build, "node %.40q has another build of the program (%.16q, here %.16q); its inputs are tried all the same, but may not do here what they did there", m.Node, m.Build, w.build)
	}
	k := m.key()
	if !w.learn(k, true) || m.Kind == hello || m.Kind == Stop && sequence <= w.joined {
		return nil
	}
	select {
	case w.incoming[of] <- m:
		return nil
	case <-ctx.Done():
		w.mu.Lock()
		delete(w.known, k) // the next session delivers it
		w.mu.Unlock()
		return context.Cause(ctx)
	}
}
