// Package cluster shares a campaign between machines through NATS JetStream.
//
// A node is one driver. It sends messages: the inputs that it queues, and its
// findings, which are bugs, goal states and the call to stop. A campaign's
// messages lie in one stream, each under a subject made from its hash, so the
// server stores nothing twice. Every node reads the stream from its start. A
// key-value bucket holds each node's latest status.
//
// A node's methods never wait for the network, except Join and Close. While the
// server is away, messages wait in a backlog of bounded size.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	defaultMaxInput = 1 << 20
	// defaultBacklog holds days of finds, which come at some kilobytes a minute
	// after a campaign's first hour.
	defaultBacklog = 64 << 20
	// closeWait outlasts the election that follows the loss of a server: 4 to 9 s.
	closeWait = 15 * time.Second
	// closeWaitAway is for a node that has no connection at all.
	closeWaitAway = time.Second
	// maxNotices bounds the distinct notices that other nodes can cause.
	maxNotices = 100
)

// Options are a node's settings. The zero value is usable.
type Options struct {
	MaxInput int          // longer inputs from other nodes are refused; 1 MiB if 0
	Backlog  int          // bytes of inputs, and as many of findings, that may wait; 64 MiB if 0
	Notify   func(string) // gets lines for the user, from any goroutine

	Patience time.Duration // how long the server may refuse something; 30 s if 0
	Fail     func(error)   // is told when it has, from any goroutine
}

// Node is a member of a campaign. Its methods may be called from several goroutines.
type Node struct {
	address     address
	dialOptions []nats.Option
	name, build string
	options     Options

	outgoing map[lane]*backlog
	incoming map[lane]chan Message
	sent     *backlog // findings, for a server that has lost its data

	status     atomic.Pointer[NodeStatus] // nil once it is stored
	statusWake chan struct{}
	link       atomic.Pointer[link] // nil until the first connection

	refusals refusals
	cancel   context.CancelFunc
	ended    chan struct{}

	mu      sync.Mutex
	known   map[key]bool // what this node has sent or received; true once the server is known to have it
	noticed map[string]bool
}

// NodeName returns a name for the node that works in a campaign folder. It is
// the same after a resume.
func NodeName(folder string) string {
	host, _ := os.Hostname()
	return cmp.Or(host[:min(len(host), 24)], "node") + "-" + digest([]byte(folder))[:6]
}

// CheckURL reports what is wrong with a cluster URL, without connecting.
func CheckURL(url string) error {
	_, err := parseAddress(url)
	return err
}

// Join makes a node of the campaign at url. It fails on a wrong URL, refused
// credentials and the like. If the server is merely away, the node keeps trying.
func Join(url, build, name string, o Options) (*Node, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	o.MaxInput, o.Backlog = cmp.Or(o.MaxInput, defaultMaxInput), cmp.Or(o.Backlog, defaultBacklog)
	o.Patience = cmp.Or(o.Patience, defaultPatience)
	self := Message{Node: name, Build: build}.shortened()
	n := &Node{
		address: a, name: self.Node, build: self.Build, options: o,
		outgoing:   map[lane]*backlog{inputs: newBacklog(o.Backlog), findings: newBacklog(o.Backlog)},
		incoming:   map[lane]chan Message{inputs: make(chan Message, 4*fetchBatch), findings: make(chan Message, fetchBatch)},
		sent:       newBacklog(o.Backlog),
		statusWake: make(chan struct{}, 1),
		ended:      make(chan struct{}),
		refusals:   refusals{standing: map[string]standing{}},
		known:      map[key]bool{},
		noticed:    map[string]bool{},
	}
	if n.dialOptions, err = a.options(n.name); err != nil {
		return nil, err
	}
	n.dialOptions = append(n.dialOptions, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		n.noticeOnce("server error", "the server reports: %q", err.Error())
	}))
	ctx, cancel := context.WithCancel(context.Background())
	n.cancel = cancel
	w := &worker{Node: n, read: map[lane]*uint64{inputs: new(uint64), findings: new(uint64)}}
	first, err := w.begin(ctx)
	if err != nil {
		if refusal := a.refusal(n.link.Load().cause(err)); refusal != nil {
			cancel()
			n.hangUp()
			return nil, refusal
		}
		w.noteAway(err)
	}
	n.publish(Message{Kind: hello})
	go w.run(ctx, first)
	return n, nil
}

// PublishInput shares an input that went into the queue. Like the other Publish
// methods, it copies data, and does nothing for what was already sent or received.
func (n *Node) PublishInput(data []byte) { n.publish(Message{Kind: Input, Data: data}) }

// PublishBug shares a bug's input. The description is one line for fgo status.
func (n *Node) PublishBug(id, description string, data []byte) {
	n.publish(Message{Kind: Bug, Name: id, Detail: description, Data: data})
}

// PublishGoal shares the input that brought a goal to a state: "reached" or "crashed".
func (n *Node) PublishGoal(spec, state string, data []byte) {
	n.publish(Message{Kind: Goal, Name: spec, Detail: state, Data: data})
}

// PublishStop asks the nodes that are running to stop. They get it after every
// finding that was published before it. Nodes that join later do not get it:
// they may have other goals, and the findings tell them whether theirs are met.
func (n *Node) PublishStop(reason string) {
	n.publish(Message{Kind: Stop, Name: rand.Text(), Detail: reason})
}

func (n *Node) publish(m Message) {
	m.Node, m.Build = n.name, n.build
	p := &pending{Message: m.shortened()}
	if p.id = p.key(); !n.learn(p.id, false) {
		return
	}
	p.Data = slices.Clone(p.Data)
	n.enqueue(p)
}

func (n *Node) enqueue(p *pending) {
	of := laneOf(p.Kind)
	dropped := n.outgoing[of].add(p)
	if len(dropped) == 0 {
		return
	}
	n.mu.Lock()
	for _, old := range dropped {
		if !n.known[old.id] {
			delete(n.known, old.id)
		}
	}
	n.mu.Unlock()
	n.noticeOnce("backlog "+string(of), "more than %d bytes of %ss wait for the server; the oldest stay in the output folder, and are sent after a resume", n.options.Backlog, of)
}

// learn records a message's key and reports whether it is new to this node.
func (n *Node) learn(k key, onServer bool) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	stored, known := n.known[k]
	n.known[k] = stored || onServer
	return !known
}

func (n *Node) onServer(k key) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.known[k]
}

// Next returns a message from another node if one has arrived, findings first.
// Its input is within MaxInput, but counts only once it has been run here.
func (n *Node) Next() (Message, bool) {
	for _, of := range []lane{findings, inputs} {
		select {
		case m := <-n.incoming[of]:
			return m, true
		default:
		}
	}
	return Message{}, false
}

func (n *Node) notice(format string, args ...any) {
	if n.options.Notify != nil {
		n.options.Notify("cluster: " + fmt.Sprintf(format, args...))
	}
}

func (n *Node) noticeOnce(topic, format string, args ...any) {
	n.mu.Lock()
	fresh := !n.noticed[topic] && len(n.noticed) < maxNotices
	if fresh {
		n.noticed[topic] = true
	}
	n.mu.Unlock()
	if fresh {
		n.notice(format, args...)
	}
}

// Close sends the backlog and the last status, and leaves the campaign. If the
// server does not take them within some seconds, the error says what is left, or
// is ErrRefused.
func (n *Node) Close() error {
	unsent := func() int { return n.outgoing[inputs].len() + n.outgoing[findings].len() }
	const poll = 5 * time.Millisecond
	progress, connected, left := time.Now(), time.Now(), unsent()
	for (left > 0 || n.status.Load() != nil) && time.Since(progress) < closeWait && time.Since(connected) < closeWaitAway {
		select {
		case n.statusWake <- struct{}{}:
		default:
		}
		time.Sleep(poll)
		if l := n.link.Load(); l != nil && l.conn.IsConnected() {
			connected = time.Now()
		}
		if n.refusals.oldest() != nil && time.Since(progress) > closeWaitAway {
			break
		}
		if now := unsent(); now != left {
			progress, left = time.Now(), now
		}
	}
	n.cancel()
	<-n.ended
	n.hangUp()
	if err := n.refusals.oldest(); err != nil {
		return err
	}
	if left = unsent(); left > 0 {
		return fmt.Errorf("%v did not get %d of this node's messages; they are sent when the campaign is continued with -i -", n.address, left)
	}
	return nil
}

func (n *Node) hangUp() {
	if l := n.link.Load(); l != nil {
		l.conn.Close()
	}
}
