package status

import (
	"slices"
	"strings"

	"fgo/internal/shell"
)

// Command returns the shell command that runs program on the file input: in
// place of each @@ in args or, if there is none, on standard input.
func Command(program string, args []string, input string) string {
	argv := []string{program}
	for _, arg := range args {
		argv = append(argv, strings.ReplaceAll(arg, "@@", input))
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "@@") }) {
		return shell.Join(argv...)
	}
	return shell.Join(argv...) + " < " + shell.Quote(input)
}
