package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// server ends with status 42 if its client sends its two lines one by one. It binds nothing.
const server = `#include <sys/socket.h>
int main(void) {
	char text[16];
	int door = socket(AF_UNIX, SOCK_STREAM, 0), client = listen(door, 1) ? -1 : accept(door, 0, 0);
	return recv(client, text, sizeof text, 0) == 2 && recv(client, text, sizeof text, 0) == 3 ? 42 : 1;
}
`

func (b *bench) checkSocket() finding {
	err := errors.Join(b.compile("fgo-cc", "server.c", server, "server"), os.WriteFile(filepath.Join(b.dir, "lines"), []byte("a\nbc\n"), 0o666))
	var output string
	if err == nil {
		output, err = b.run("fgo", "replay", "--socket", "--no-confine", "-i", "lines", "--", "./server")
	}
	if err == nil && !strings.Contains(output, "exit status 42") {
		err = errors.New("a server does not get its client's messages")
	}
	if err != nil {
		return finding{warning, err.Error(), "for --socket, build against a shared glibc, where programs may make its code writable"}
	}
	if _, err := os.ReadFile("/proc/thread-self/children"); err != nil {
		return finding{warning, "the runs of a server that forks may end too soon: " + err.Error(), "use a kernel with CONFIG_PROC_CHILDREN"}
	}
	return finding{level: passed, detail: "a server gets its client's messages"}
}
