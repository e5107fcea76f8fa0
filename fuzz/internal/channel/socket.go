package channel

import (
	"fmt"
	"os/exec"
	"slices"

	"fgo/fuzz/internal/launch"
	"fgo/internal/shell"
	"fgo/rt"
)

// socket is the channel of a server. Its runtime plays a client that sends the input.
type socket struct{ fileArgument }

func newSocket(spec launch.Spec, traits launch.Traits, file *File) (Channel, error) {
	switch {
	case !traits.PlaysClient:
		return nil, fmt.Errorf("--socket: %s has no runtime that can play its client; link it with this fgo-cc, against a shared glibc", spec.Path)
	case traits.Harness || traits.Persistent || traits.Deferred:
		return nil, fmt.Errorf("--socket is for a server, and %s is a harness or uses AFL's macros; leave out one or the other", spec.Path)
	case spec.InputFile != "" || hasPlaceholder(spec):
		return nil, fmt.Errorf("with --socket the input is what a client sends, and no file; leave out -f and %s", placeholder)
	}
	return socket{fileArgument{spec, file}}, nil
}

func (c socket) variables(path string) []string {
	if c.spec.Port == "" {
		return []string{rt.EnvSocket + "=" + path}
	}
	return []string{rt.EnvSocket + "=" + path, rt.EnvPort + "=" + c.spec.Port}
}

func (c socket) Attach(command *exec.Cmd) {
	command.Args, command.Env = c.argv(""), slices.Concat(command.Env, c.variables(c.file.Path()))
}

func (c socket) Reproduce(path string) string {
	return shell.Join(slices.Concat([]string{"env"}, c.variables(path), c.argv(""))...)
}
