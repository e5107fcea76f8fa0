package survival

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// freeAddress returns a loopback address whose port is below those that the kernel hands out.
func freeAddress(t *testing.T) string {
	for range 100 {
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 20000+rand.N(12000))); err == nil {
			check(t, l.Close())
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

// threeServers starts a JetStream cluster of Debian's nats-server.
func threeServers(t *testing.T) (hosts []string, servers []*exec.Cmd) {
	program, err := exec.LookPath("nats-server")
	if err != nil {
		program = "/usr/sbin/nats-server" // not on an ordinary user's PATH
	}
	routes := []string{"nats://" + freeAddress(t), "nats://" + freeAddress(t), "nats://" + freeAddress(t)}
	dir := t.TempDir()
	for i, route := range routes {
		host := freeAddress(t)
		name := fmt.Sprint("server", i)
		cmd := exec.Command(program, "-js", "-sd", dir+"/"+name, "-n", name, "-a", "127.0.0.1", "-p", strings.Split(host, ":")[1],
			"--cluster_name", "test", "--cluster", route, "--routes", strings.Join(routes, ","))
		if err := cmd.Start(); err != nil {
			t.Fatalf("%v; install the package nats-server", err)
		}
		t.Cleanup(func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		})
		hosts, servers = append(hosts, host), append(servers, cmd)
	}
	eventually(t, "the servers can hold three replicas", func() bool {
		time.Sleep(100 * time.Millisecond)
		conn, err := nats.Connect(hosts[0])
		if err != nil {
			return false
		}
		defer conn.Close()
		js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Second))
		check(t, err)
		_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "probe", Replicas: 3})
		return err == nil
	})
	return hosts, servers
}

// node is a driver on secrets.c, with a folder of its own.
type node struct {
	*driver
	w        *workspace
	name     string
	whispers int
}

func (w *workspace) startNode(name, url, seeds, flags string) *node {
	w.share(name)
	line := fmt.Sprintf("fuzz -i %s -o %s -S node -t 5000 --target final --cluster %s %s -- ./program", seeds, name, url, flags)
	return &node{driver: w.start(line), w: w, name: name}
}

// whisper lets only this node learn a secret, from a peer in its folder.
func (n *node) whisper(word string) {
	n.w.write(fmt.Sprintf("%s/peer/queue/id:%06d", n.name, n.whispers), word+" secret")
	n.whispers++
}

func (n *node) result() result { return n.w.result(n.name + "/node") }

func (n *node) awaitBugs(bugs string) {
	n.t.Helper()
	n.await(n.name+" has the bugs "+bugs, func() bool { return n.result().bugs() == bugs })
}

func TestEveryNodeGetsEveryBug(t *testing.T) {
	t.Parallel()
	hosts, servers := threeServers(t)
	w := newWorkspace(t, compile(t, "secrets.c", "-O0"))
	url := func(first int) string { return "nats://" + hosts[first] + "/secrets" }
	var nodes []*node
	for i, name := range []string{"alpha", "bravo", "charlie"} {
		w.write(name+"-seeds/plain", "x")
		w.write(name+"-seeds/secret", name+" secret")
		nodes = append(nodes, w.startNode(name, url(i), name+"-seeds", "--until crash"))
	}
	for _, n := range nodes {
		n.awaitBugs("alpha bravo charlie")
	}

	check(t, servers[0].Process.Kill())
	nodes[2].kill()
	nodes[0].whisper("delta")
	nodes[1].whisper("echo")
	nodes[1].whisper("harmless")
	const five = "alpha bravo charlie delta echo"
	nodes[0].awaitBugs(five)
	nodes[1].awaitBugs(five)

	nodes[2] = w.startNode("charlie", url(2), "-", "")
	nodes[2].awaitBugs(five)
	nodes[2].await("the harmless input is imported", func() bool {
		imports, _ := filepath.Glob(w.path("charlie/node/queue/*sync:*"))
		return slices.ContainsFunc(imports, func(path string) bool {
			data, _ := os.ReadFile(path)
			return string(data) == "harmless secret"
		})
	})

	// The resumed node has no --until, so only the call to stop ends it.
	nodes[0].whisper("final")
	for _, n := range nodes {
		n.wait(0)
		if r := n.result(); r.bugs() != five+" final" || r.State != "goal-met" || r.Verdict != "crashed" {
			t.Errorf("%s ends with %+v", n.name, r)
		}
	}
	var overview struct{ Nodes, Bugs []any }
	check(t, json.Unmarshal([]byte(w.run(0, "status --json "+url(1))), &overview))
	if len(overview.Nodes) != 3 || len(overview.Bugs) != 6 {
		t.Errorf("fgo status shows %+v", overview)
	}
}

func TestServeWithAToken(t *testing.T) {
	t.Parallel()
	const token = "s3cret-token"
	w := newWorkspace(t, compile(t, "secrets.c", "-O0"))
	w.write("token", "\xef\xbb\xbf"+token+"\r\n")
	w.write("seeds/plain", "x")
	address := freeAddress(t)
	url := "nats://" + token + "@" + address + "/secrets"

	// This node starts before the server, and sends its backlog later.
	early := w.startNode("early", url, "seeds", "")
	early.whisper("alpha")
	early.awaitBugs("alpha")
	server := w.start("serve --token-file token --listen " + address)
	early.await("the server is back", func() bool { return regexp.MustCompile(`(?s)is away.*is back`).MatchString(early.output()) })

	wrong := w.startNode("wrong", "nats://not-"+token+"@"+address+"/secrets", "seeds", "")
	wrong.wait(2)
	requireText(t, wrong.output(), "refused the credentials")

	late := w.startNode("late", url, "seeds", "--until crash")
	late.awaitBugs("alpha")
	late.whisper("final")
	late.wait(0)
	early.wait(0)
	status := w.start("status " + url)
	status.wait(0)
	requireText(t, status.output(), "goal-met", "in alpha", "in final")
	check(t, server.cmd.Process.Signal(syscall.SIGTERM))
	server.wait(128 + int(syscall.SIGTERM))

	for name, text := range w.files(".") {
		if strings.Contains(text, token) && name != "token" {
			t.Errorf("%s holds the token", name)
		}
	}
}
