package confined

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"fgo/internal/testkit"
	"fgo/rt"
)

func messages(list ...string) string { return rt.MessageHead + strings.Join(list, rt.MessageHead) }

// The test holds the server's ports, so a server that really bound one would exit.
func TestServers(t *testing.T) {
	h := newHome(t)
	h.build("server")
	port, visited := h.listen()
	held, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	h.check(err)
	defer func() { h.check(held.Close()) }()
	h.write("crash", messages("one\n", "two\n", "BOOM\n"))
	h.write("lines", "one\ntwo\nBOOM\n")
	h.write("clean/joined", messages("one\ntwo\n", "BOOM\n"))
	h.write("clean/shuffled", messages("two\n", "one\n", "BOOM\n"))
	h.write("clean/empty", "")
	for _, kind := range []string{"tcp plain", "tcp stdio", "tcp poll", "tcp select", "tcp epoll", "tcp spin", "tcp fork", "tcp thread",
		"tcp pool", "tcp prefork", "unix plain", "unix epoll", "udp plain", "udp poll", "udp select", "udp epoll"} {
		t.Run(kind, func(t *testing.T) {
			h := home{t, h.dir}
			server := fmt.Sprintf(" -- ./server %s %d", kind, port)
			h.run(3, "./fgo replay --socket --no-confine -i crash"+server, "in take")
			h.run(0, "./fgo replay --socket --no-confine -i clean/shuffled"+server)
			output := h.run(0, "rm -rf out; ./fgo fuzz --socket --until crash -s 1 -E 30000 -i clean/shuffled -i clean/empty -o out"+server, "in take")
			if strings.Contains(output, "warning") || strings.Contains(output, "hang") {
				t.Error(output)
			}
			h.run(0, h.outcome("out").Crashes[0].Reproduce+"; test $? = 134")
		})
	}
	tcp, udp := fmt.Sprintf(" -- ./server tcp plain %d", port), fmt.Sprintf(" -- ./server udp plain %d", port)
	h.write("clean/big", "big\n")
	h.run(0, "./fgo replay --socket -i clean"+tcp)
	h.run(3, "./fgo replay --socket -i lines"+tcp)
	h.run(0, "./fgo replay --socket -i lines"+udp)
	h.run(3, fmt.Sprintf("./fgo replay --socket -i lines -- ./server tcp sleepy %d", port))
	h.run(3, fmt.Sprintf("./fgo replay --socket -i lines -- ./server tcp crowded %d", port))
	h.run(3, fmt.Sprintf("./fgo replay --socket --port tcp:%d -i lines", port)+tcp)
	h.run(2, "./fgo replay --socket --port udp -i lines"+tcp, "not at the port that was named")
	h.run(2, "./fgo fuzz --socket --port 1 -o other"+tcp, "not at the port that was named")
	h.run(2, "./fgo replay --socket -i lines -- ./server", "ended before it waited for a client", "argc == 4")
	h.run(2, "./fgo fuzz --socket -o other -- ./server", "ended before it waited for a client", "argc == 4")
	h.run(2, "./fgo replay --socket -i lines -- /bin/true", "link it with this fgo-cc")
	h.run(2, "./fgo replay --socket -i lines -- ./server @@", "leave out -f and @@")
	h.run(2, "./fgo replay --socket --port http -i lines"+tcp, "--port takes")
	h.run(1, "test -e door")
	if visited() {
		t.Error("a server connected")
	}
}

func TestAServerWithoutTheFlagIsToldOfIt(t *testing.T) {
	h := newHome(t)
	h.build("server")
	for kind, call := range map[string]string{"tcp plain": "accept", "tcp select": "select", "tcp epoll": "epoll_wait", "udp plain": "recv"} {
		h.run(2, "./fgo fuzz -E 10 -o out -- ./server "+kind+" 0", "waits in "+call, "add --socket")
	}
	h.write("seed", "one\n")
	h.run(1, "./fgo replay -t 1000 -i seed -- ./server tcp plain 0", "waited in accept", "add --socket")
	h.run(0, "./fgo fuzz -E 10 -o out -- ./server unix plain 0", "waited in accept", "add --socket") // only its first run can bind
}

func TestDaemonCrashesAtItsGoal(t *testing.T) {
	h := newHome(t)
	h.copy("daemon", testkit.Compile(t, "daemon.c", h.read("../../examples/daemon.c"), "-g", "-O0", "-fsanitize=address"))
	const crash = "stack-buffer-overflow"
	output := h.run(0, "./fgo fuzz --socket --target daemon.c:19 --until crash -s 1 -E 500000 -j 2 -o out -- ./daemon", "Verdict: crashed", crash+" at daemon.c:19")
	h.run(1, regexp.MustCompile(`reproduce +(.*)`).FindStringSubmatch(output)[1], crash)
	h.run(0, "./fgo fuzz -i - -E 1000 -o out -- ./daemon", "Verdict: crashed")

	h.write("long", messages("HELO\n", "USER somebody\n", "NOOP\n", "NAME of far too many letters\n", "QUIT\n"))
	h.run(0, "./fgo minimize --socket -i long -o short -- ./daemon")
	h.run(3, "./fgo replay --socket -i short -- ./daemon", crash)
	if short := h.read(h.path("short")); len(short) > len(messages("USER", "NAME12345678")) {
		t.Errorf("minimised to %q", short)
	}
}
