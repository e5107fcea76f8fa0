package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// asGetoptWould rewrites a command line that was written for afl-fuzz. A leading
// flag of fgo fuzz implies that command, and joined forms such as -i-, -t5000+
// and -dmnone are taken apart. Nothing from the program's name on is touched.
func asGetoptWould(app *cli.App, args []string) []string {
	if len(args) < 2 {
		return args
	}
	command, rest := app.Command(args[1]), args[2:]
	if command == nil {
		command, rest = app.Command("fuzz"), args[1:]
		if words, _ := splitOption(command, args[1]); words == nil {
			return args
		}
	}
	out := []string{args[0], command.Name}
	for len(rest) > 0 {
		words, needsValue := splitOption(command, rest[0])
		if words == nil {
			break
		}
		out, rest = append(out, words...), rest[1:]
		if needsValue && len(rest) > 0 {
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	return append(out, rest...)
}

// splitOption returns the separate words that arg stands for, or nil if it is
// not made of the command's flags, and whether the next argument is its value.
func splitOption(command *cli.Command, arg string) (words []string, needsValue bool) {
	if len(arg) < 2 || arg[0] != '-' {
		return nil, false
	}
	name, _, joined := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	if known, takesValue := lookUpFlag(command, name); known {
		return []string{arg}, takesValue && !joined
	}
	for letters := arg[1:]; letters != ""; letters = letters[1:] {
		known, takesValue := lookUpFlag(command, letters[:1])
		if !known {
			return nil, false
		}
		words = append(words, "-"+letters[:1])
		if takesValue && len(letters) > 1 {
			return append(words, letters[1:]), false
		}
		needsValue = takesValue
	}
	return words, needsValue
}

func lookUpFlag(command *cli.Command, name string) (known, takesValue bool) {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			_, isToggle := flag.(*cli.BoolFlag)
			return true, !isToggle
		}
	}
	return false, false
}
