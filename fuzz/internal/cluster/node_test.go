package cluster

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"fgo/fuzz/internal/status"
)

// shareEverything takes two nodes, and then a late one, through every kind of message.
func shareEverything(t *testing.T, url string) {
	large := noise(1, 3<<20)
	o := Options{MaxInput: len(large)}
	a, b := joinWith(t, url, "build", "a", o), joinWith(t, url, "build", "b", o)
	b.flush()
	reused := []byte("one")
	a.PublishInput(reused)
	copy(reused, "two")
	a.PublishInput(reused)
	a.PublishInput(reused)
	a.PublishInput(nil)
	a.PublishBug("bug1", "overflow in f", large)
	a.PublishGoal("f.c:1", "crashed", []byte("goal"))
	a.PublishStop("a goal crashed")
	a.PublishStatus(status.Result{State: status.GoalMet, Execs: 7})
	check(t, a.Close())

	b.await(Stop, 1)
	if bugs := b.got(Bug); len(bugs) != 1 || !bytes.Equal(bugs[0].Data, large) || bugs[0].Name != "bug1" || bugs[0].Node != "a" {
		t.Errorf("the bug did not come whole before the stop: %d bugs", len(bugs))
	}
	if goals := b.got(Goal); len(goals) != 1 || goals[0].Name != "f.c:1" || goals[0].Detail != "crashed" || string(goals[0].Data) != "goal" {
		t.Errorf("goals before the stop: %+v", goals)
	}
	if got := contents(b.await(Input, 3)); got != " one two" {
		t.Errorf("inputs: %q", got)
	}
	if _, echoed := a.Next(); echoed {
		t.Error("a node got its own message")
	}

	late := joinWith(t, url, "build", "a", o)
	late.await(Input, 3)
	b.PublishBug("bug2", "later", []byte("last"))
	if late.await(Bug, 2); len(late.got(Goal)) != 1 || len(late.got(Stop)) != 0 {
		t.Errorf("a late node needs the goal and not the old stop; it got %d and %d", len(late.got(Goal)), len(late.got(Stop)))
	}

	overview := must[*Overview](t)(Inspect(t.Context(), url))
	if overview.Inputs != 3 || len(overview.Findings) != 3 || overview.Unread != 0 ||
		len(overview.Nodes) != 1 || overview.Nodes[0].Execs != 7 || overview.Nodes[0].State != status.GoalMet {
		t.Errorf("overview: %+v", overview)
	}
}

func TestShare(t *testing.T) {
	t.Parallel()
	shareEverything(t, newServer(t, nil).start().url())
}

func TestShareThroughSmallPayloads(t *testing.T) {
	t.Parallel()
	shareEverything(t, newServer(t, func(o *server.Options) { o.MaxPayload = 16 << 10 }).start().url())
}

func TestShareThroughDebiansServer(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("nats-server")
	if err != nil {
		program = "/usr/sbin/nats-server" // not on an ordinary user's PATH
	}
	port := fmt.Sprint(freePort(t))
	cmd := exec.Command(program, "-js", "-a", "127.0.0.1", "-p", port, "-sd", t.TempDir())
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; install the package nats-server", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	url := "nats://127.0.0.1:" + port + "/test"
	join(t, url, "first").flush()
	shareEverything(t, url)
}

func TestServerStoresAnInputOnce(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil)
	// While the server is away, neither can learn that the other has the same inputs.
	nodes := []*testNode{join(t, s.url(), "a"), join(t, s.url(), "b")}
	for _, n := range nodes {
		for i := range 100 {
			n.PublishInput(fmt.Append(nil, i))
		}
	}
	s.start()
	for _, n := range nodes {
		n.flush()
	}
	// A node that was never told of them publishes them blindly.
	l := nodes[0].link.Load()
	again := Message{Kind: Input, Node: "c", Data: []byte("5")}
	check(t, l.store(t.Context(), again, again.key()))
	if o := must[*Overview](t)(Inspect(t.Context(), s.url())); o.Inputs != 100 {
		t.Errorf("the server has %d inputs", o.Inputs)
	}
}

func TestServerAway(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil)
	a, b := join(t, s.url(), "a"), join(t, s.url(), "b")
	if a.told("is away") != 1 {
		t.Error("no notice that the server is away at the start")
	}
	a.PublishInput([]byte("before"))
	s.start()
	b.await(Input, 1)
	a.awaitNotice("is back")
	a.flush()

	s.stop()
	eventually(t, "a is told again", func() bool { return a.told("is away") == 2 })
	a.PublishInput([]byte("meanwhile"))
	a.PublishBug("bug", "", []byte("crash"))
	s.start()
	if got := contents(b.await(Input, 2)) + " " + contents(b.await(Bug, 1)); got != "before meanwhile crash" {
		t.Errorf("b got %q", got)
	}
}

func TestServerLosesItsData(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	a, b := join(t, s.url(), "a"), join(t, s.url(), "b")
	for i := range 20 {
		a.PublishInput(fmt.Append(nil, i))
	}
	a.PublishBug("bug", "", []byte("crash"))
	b.await(Input, 20)
	a.flush()
	s.stop()
	s.options.StoreDir = t.TempDir()
	s.start()
	a.PublishInput([]byte("new"))
	b.await(Input, 21)
	join(t, s.url(), "late").await(Bug, 1)
}

func TestBacklogIsBounded(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil)
	a := joinWith(t, s.url(), "build", "a", Options{Backlog: 10_000})
	a.PublishBug("bug", "", []byte("crash"))
	for i := range 100 {
		a.PublishInput(noise(byte(i), 800))
	}
	if size := a.outgoing[inputs].len(); size != 10 || a.told("wait for the server") != 1 {
		t.Fatalf("%d inputs wait", size)
	}
	s.start()
	b := join(t, s.url(), "b")
	b.await(Bug, 1)
	if !slices.ContainsFunc(b.await(Input, 10), func(m Message) bool { return bytes.Equal(m.Data, noise(99, 800)) }) {
		t.Error("the newest input was dropped")
	}
	a.PublishInput(noise(0, 800))
	b.await(Input, 11)
}

func TestCloseSaysWhatIsLeft(t *testing.T) {
	t.Parallel()
	a := join(t, newServer(t, nil).url(), "a")
	a.PublishInput([]byte("x"))
	if err := a.Close(); err == nil || !strings.Contains(err.Error(), "did not get") {
		t.Errorf("Close: %v", err)
	}
}

func TestSlowReaderLosesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	a, b := join(t, s.url(), "a"), join(t, s.url(), "b")
	const count = 1000
	for i := range count {
		a.PublishInput(fmt.Append(nil, i))
	}
	a.flush()
	eventually(t, "b can take no more", func() bool { return len(b.incoming[inputs]) == cap(b.incoming[inputs]) })
	a.PublishBug("bug", "", nil)
	eventually(t, "the bug passes the inputs", func() bool { return len(b.incoming[findings]) == 1 })
	s.stop()
	b.awaitNotice("is away")
	s.start()
	if got := strings.Fields(contents(b.await(Input, count))); len(slices.Compact(got)) != count {
		t.Error("some inputs came twice")
	}
}

func TestAnotherBuildIsTold(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	a, b := joinWith(t, s.url(), "old", "a", Options{}), joinWith(t, s.url(), "new", "b\x1b[2J", Options{})
	a.awaitNotice(`node "b\x1b[2J" has another build`)
	b.awaitNotice(`node "a" has another build`)
	a.PublishInput([]byte("x"))
	if b.await(Input, 1); b.told("another build") != 1 {
		t.Error("the notice was repeated")
	}
}

func TestBadMessagesAreLeftOut(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	a, b := join(t, s.url(), "a"), joinWith(t, s.url(), "build", "b", Options{MaxInput: 100})
	a.PublishInput(noise(1, 101))
	a.PublishInput(noise(2, 1<<20))
	a.flush()
	l := a.link.Load()
	for i, stored := range [][]byte{
		[]byte("hello"),
		[]byte(`{"format":2,"kind":7}` + "\n"),
		append(encode(Message{Kind: Input}), 'x'),
		header{Format: 1, Message: Message{Kind: split}, Size: 1000, Hash: digest(nil), PartSize: 500}.line(),
		header{Format: 1, Message: Message{Kind: split}, Size: 1 << 50, Hash: digest(nil), PartSize: 500}.line(),
	} {
		check(t, l.storeOnce(t.Context(), l.subject(inputs, fmt.Sprint(i)), stored))
	}
	a.PublishInput(bytes.Repeat([]byte("x"), 100))
	if got := b.await(Input, 1); len(got) != 1 || len(got[0].Data) != 100 {
		t.Errorf("b got %d inputs", len(got))
	}
	for _, text := range []string{"limit of 100 bytes", "no header", "newer fgo", "size and hash", "part of it is missing"} {
		if b.told(text) != 1 {
			t.Errorf("b was told %d times: %s", b.told(text), text)
		}
	}
}

func TestFullServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	a, b := join(t, s.url(), "a"), join(t, s.url(), "b")
	l := a.link.Load()
	resize := func(size int64) {
		config := must[jetstream.Stream](t)(l.findStream(t.Context())).CachedInfo().Config
		config.MaxBytes, config.Discard = size, jetstream.DiscardNew
		must[jetstream.Stream](t)(l.js.UpdateStream(t.Context(), config))
	}
	resize(5000)
	a.PublishInput(noise(1, 10_000))
	a.awaitNotice("maximum bytes exceeded")
	b.PublishInput([]byte("small"))
	a.await(Input, 1)
	resize(-1)
	b.await(Input, 1)
	check(t, a.Close())
}

func TestThreeServersLoseOne(t *testing.T) {
	t.Parallel()
	servers := threeServers(t)
	var nodes []*testNode
	for i, s := range servers {
		nodes = append(nodes, join(t, s.url(), fmt.Sprint("node", i)))
	}
	round := func(name string) {
		for _, n := range nodes {
			n.PublishBug(name+n.name, "", []byte(name+n.name))
			n.PublishInput(append(noise(1, 300<<10), name+n.name...))
		}
	}
	round("first")
	for _, n := range nodes {
		n.flush()
	}
	if o := must[*Overview](t)(Inspect(t.Context(), servers[0].url())); o.Replicas != 3 {
		t.Fatalf("%d replicas", o.Replicas)
	}
	nodes[2].kill()
	nodes = nodes[:2]
	leader := -1
	eventually(t, "the stream has a leader", func() bool {
		leader = slices.IndexFunc(servers, func(s *testServer) bool { return s.running.JetStreamIsStreamLeader("$G", "FGO_test") })
		return leader >= 0
	})
	round("second")
	servers[leader].stop()
	round("third")
	again := join(t, "nats://"+servers[0].host()+","+servers[1].host()+","+servers[2].host()+"/test", "node2")

	const all = 3 + 2 + 2
	for n, count := range map[*testNode]int{nodes[0]: all - 3, nodes[1]: all - 3, again: all} {
		if bugs, inputs := n.await(Bug, count), n.await(Input, count); len(bugs) != count || len(inputs) != count {
			t.Errorf("%s has %d bugs and %d inputs, not %d", n.name, len(bugs), len(inputs), count)
		}
	}
}

func TestCampaignBeginsWhileAServerIsDown(t *testing.T) {
	t.Parallel()
	servers := threeServers(t)
	servers[2].stop()
	a := join(t, servers[0].url(), "a")
	a.PublishBug("bug", "", []byte("crash"))
	a.flush()
	servers[2].start()
	eventually(t, "the campaign has three replicas", func() bool {
		time.Sleep(retryPause)
		o, err := Inspect(t.Context(), servers[0].url())
		return err == nil && o.Replicas == 3
	})
	join(t, servers[2].url(), "b").await(Bug, 1)
}

func TestInspectErrors(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil)
	if _, err := Inspect(t.Context(), s.url()); err == nil || !strings.Contains(err.Error(), "cannot reach") {
		t.Errorf("without a server: %v", err)
	}
	if _, err := Inspect(t.Context(), s.start().url()); err == nil || !strings.Contains(err.Error(), "no campaign") {
		t.Errorf("without a campaign: %v", err)
	}
}

func TestServerWithoutJetStream(t *testing.T) {
	t.Parallel()
	s := newServer(t, func(o *server.Options) { o.JetStream = false }).start()
	if _, err := Join(s.url(), "build", "a", Options{}); err == nil || !strings.Contains(err.Error(), "-js") {
		t.Errorf("Join: %v", err)
	}
}

func TestNodeName(t *testing.T) {
	if a, b := NodeName("/out/a"), NodeName("/out/b"); a == b || a != NodeName("/out/a") {
		t.Errorf("names %q and %q", a, b)
	}
}

func TestRunningNodeShowsUp(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	join(t, s.url(), "a").PublishStatus(status.Result{State: status.Running, UpdatedAt: time.Unix(1, 0)})
	eventually(t, "the node is listed as running, whatever its clock says", func() bool {
		o := must[*Overview](t)(Inspect(t.Context(), s.url()))
		return len(o.Nodes) == 1 && o.Nodes[0].State == status.Running
	})
}
