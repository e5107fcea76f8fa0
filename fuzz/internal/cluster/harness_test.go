package cluster

import (
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(serverVariable); dir != "" {
		if err := serveUntilEOF(dir); err != nil {
			log.Fatal(err)
		}
		return
	}
	// The tests must not use the credentials of whoever runs them.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NATS_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a condition; the limit only ends a test that has failed.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// freePort returns a loopback port below those that the kernel hands out, so
// that it stays free while a test's server is away.
func freePort(t testing.TB) int {
	for range 100 {
		port := 20000 + rand.N(12000)
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			check(t, l.Close())
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

// testServer is a nats-server that can be stopped and started again.
type testServer struct {
	t       testing.TB
	options *server.Options
	running *server.Server
}

func newServer(t testing.TB, change func(*server.Options)) *testServer {
	s := &testServer{t: t, options: &server.Options{
		Host: "127.0.0.1", Port: freePort(t), JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
	}}
	if change != nil {
		change(s.options)
	}
	t.Cleanup(s.stop)
	return s
}

func (s *testServer) start() *testServer {
	s.running = must[*server.Server](s.t)(server.NewServer(s.options.Clone()))
	s.running.Start()
	if !s.running.ReadyForConnections(time.Minute) {
		s.t.Fatal("the server did not start")
	}
	return s
}

func (s *testServer) stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

func (s *testServer) host() string { return fmt.Sprintf("127.0.0.1:%d", s.options.Port) }
func (s *testServer) url() string  { return "nats://" + s.host() + "/test" }

// threeServers starts a JetStream cluster and waits until it has all its members.
func threeServers(t testing.TB) []*testServer {
	var routes []*url.URL
	ports := []int{freePort(t), freePort(t), freePort(t)}
	for _, port := range ports {
		routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprintf("127.0.0.1:%d", port)})
	}
	var servers []*testServer
	for i, port := range ports {
		servers = append(servers, newServer(t, func(o *server.Options) {
			o.ServerName, o.Routes = fmt.Sprint("server", i), routes
			o.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}
		}).start())
	}
	eventually(t, "the servers have a leader", func() bool {
		return slices.ContainsFunc(servers, func(s *testServer) bool { return len(s.running.JetStreamClusterPeers()) == len(servers) })
	})
	return servers
}

// testNode remembers what a node was told.
type testNode struct {
	*Node
	t        testing.TB
	received []Message
	mu       sync.Mutex
	notices  []string
}

func join(t testing.TB, url, name string) *testNode {
	return joinWith(t, url, "build", name, Options{})
}

func joinWith(t testing.TB, url, build, name string, o Options) *testNode {
	t.Helper()
	n := &testNode{t: t}
	o.Notify = func(line string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.notices = append(n.notices, line)
	}
	n.Node = must[*Node](t)(Join(url, build, name, o))
	t.Cleanup(func() {
		n.kill()
		if t.Failed() {
			t.Logf("%s got %d messages and these notices: %q", name, len(n.received), n.notices)
		}
	})
	return n
}

// kill ends the node without sending anything more.
func (n *testNode) kill() {
	n.cancel()
	<-n.ended
	n.hangUp()
}

// got returns the messages of a kind that have arrived.
func (n *testNode) got(kind Kind) []Message {
	for m, ok := n.Next(); ok; m, ok = n.Next() {
		n.received = append(n.received, m)
	}
	return slices.DeleteFunc(slices.Clone(n.received), func(m Message) bool { return m.Kind != kind })
}

func (n *testNode) await(kind Kind, count int) []Message {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("%s has %d messages of kind %s", n.name, count, kind), func() bool { return len(n.got(kind)) >= count })
	return n.got(kind)
}

func (n *testNode) told(text string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Count(strings.Join(n.notices, "\n"), text)
}

func (n *testNode) awaitNotice(text string) {
	n.t.Helper()
	eventually(n.t, n.name+" is told: "+text, func() bool { return n.told(text) > 0 })
}

func (n *testNode) flush() {
	n.t.Helper()
	eventually(n.t, n.name+" has sent everything", func() bool {
		return n.outgoing[inputs].len()+n.outgoing[findings].len() == 0
	})
}

// contents returns the messages' inputs, sorted and joined by spaces.
func contents(messages []Message) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, string(m.Data))
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}
