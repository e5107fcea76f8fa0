package channel

import (
	"os/exec"
	"slices"
	"strings"

	"fgo/fuzz/internal/launch"
	"fgo/internal/shell"
)

// placeholder stands for the input's path in an argument.
const placeholder = "@@"

// fileArgument is the channel of a program whose arguments name the input's file.
type fileArgument struct {
	spec launch.Spec
	file *File
}

func newFileArgument(spec launch.Spec, file *File) (Channel, error) {
	return fileArgument{spec, file}, nil
}

func hasPlaceholder(spec launch.Spec) bool {
	return slices.ContainsFunc(spec.Args, func(arg string) bool { return strings.Contains(arg, placeholder) })
}

func (c fileArgument) argv(path string) []string {
	argv := []string{c.spec.Path}
	for _, arg := range c.spec.Args {
		argv = append(argv, strings.ReplaceAll(arg, placeholder, path))
	}
	return argv
}

func (c fileArgument) Attach(command *exec.Cmd) { command.Args = c.argv(c.file.Path()) }

func (c fileArgument) Reproduce(path string) string { return shell.Join(c.argv(path)...) }
