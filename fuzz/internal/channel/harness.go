package channel

import (
	"os/exec"
	"slices"
	"strings"

	"fgo/fuzz/internal/launch"
	"fgo/internal/shell"
)

// harness is the channel of a libFuzzer-style program. Under the executor it takes
// its input from shared memory. On its own it runs the files that it is given, so
// the input's path is added to the arguments of the channel that it would have had.
type harness struct {
	Channel
	file *File
}

func newHarness(spec launch.Spec, file *File) (Channel, error) {
	plain, err := choose(spec, launch.Traits{}, file)
	return harness{plain, file}, err
}

func (c harness) Attach(command *exec.Cmd) {
	if c.Channel.Attach(command); !slices.Contains(command.Args, c.file.Path()) {
		command.Args = append(command.Args, c.file.Path())
	}
}

// Reproduce leaves the input on standard input, unless it has a fixed path that no argument names,
// or there is a flag: a harness that gets flags and no file fuzzes.
func (c harness) Reproduce(path string) string {
	if in, ok := c.Channel.(stdin); ok && slices.ContainsFunc(in.spec.Args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return shell.Join(slices.Insert(in.argv(), 1, path)...)
	}
	if fixed, ok := c.Channel.(fixedFile); ok && !slices.Contains(fixed.argv(fixed.spec.InputFile), fixed.spec.InputFile) {
		return fixed.Reproduce(path) + " " + shell.Quote(fixed.spec.InputFile)
	}
	return c.Channel.Reproduce(path)
}
