package channel

import (
	"os"
	"os/exec"

	"fgo/fuzz/internal/launch"
	"fgo/internal/shell"
)

// stdin is the channel of a program that reads standard input.
type stdin struct {
	spec   launch.Spec
	reader *os.File
}

func newStdin(spec launch.Spec, file *File) (Channel, error) {
	reader, err := file.reader()
	return stdin{spec, reader}, err
}

func (c stdin) argv() []string { return append([]string{c.spec.Path}, c.spec.Args...) }

func (c stdin) Attach(command *exec.Cmd) { command.Args, command.Stdin = c.argv(), c.reader }

func (c stdin) Reproduce(path string) string {
	return shell.Join(c.argv()...) + " < " + shell.Quote(path)
}
