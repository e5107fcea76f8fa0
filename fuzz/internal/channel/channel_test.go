package channel

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fgo/fuzz/internal/launch"
)

// Each program prints its input. A delivered input and a saved one must both reach it.
func TestDeliverAndReproduce(t *testing.T) {
	dir := t.TempDir()
	fixed, saved := filepath.Join(dir, "it's fixed"), filepath.Join(dir, "a b")
	for name, c := range map[string]struct {
		spec    launch.Spec
		harness bool
	}{
		"standard input":       {spec: launch.Spec{Path: "/bin/cat"}},
		"an argument":          {spec: launch.Spec{Path: "/bin/dd", Args: []string{"status=none", "if=@@"}}},
		"a fixed file":         {spec: launch.Spec{Path: "/bin/cat", Args: []string{fixed}, InputFile: fixed}},
		"a fixed file with @@": {spec: launch.Spec{Path: "/bin/cat", Args: []string{"@@"}, InputFile: fixed}},
		"a harness":            {launch.Spec{Path: "/bin/cat"}, true},
		"a harness with -f":    {launch.Spec{Path: "/bin/cat", InputFile: fixed}, true},
		"a harness with @@":    {launch.Spec{Path: "/bin/cat", Args: []string{"@@"}}, true},
	} {
		channel, err := Open(c.spec, launch.Traits{Harness: c.harness}, dir)
		if err != nil {
			t.Fatal(err)
		}
		for _, input := range []string{"a long input", "short"} {
			command := &exec.Cmd{Path: c.spec.Path}
			if err := channel.Deliver([]byte(input)); err != nil {
				t.Fatal(err)
			}
			channel.Attach(command)
			if got, err := command.Output(); err != nil || string(got) != input {
				t.Errorf("%s: %s printed %q, %v", name, strings.Join(command.Args, " "), got, err)
			}
		}
		channel.Close()
		if err := os.WriteFile(saved, []byte("saved"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := exec.Command("sh", "-c", channel.Reproduce(saved)).Output(); err != nil || string(got) != "saved" {
			t.Errorf("%s: %s printed %q, %v", name, channel.Reproduce(saved), got, err)
		}
	}
}

func TestCommandsAreQuoted(t *testing.T) {
	command := func(path, input string, args ...string) string {
		channel, err := Open(launch.Spec{Path: path, Args: args}, launch.Traits{}, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer channel.Close()
		return channel.Reproduce(input)
	}
	for want, got := range map[string]string{
		"./p -v < 'my in'":  command("./p", "my in", "-v"),
		"./p '--in=my in'":  command("./p", "my in", "--in=@@"),
		"'a=b/p' id:0,op:x": command("a=b/p", "id:0,op:x", "@@"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
