package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"fgo/internal/shell"
)

// The scripts hold the table of commands and never run fgo: package cli's own
// completion runs the line being typed, which after "--" starts a campaign.
var completionScripts = map[string]func([]completedCommand) string{
	"bash": bashCompletion,
	"zsh":  zshCompletion,
	"fish": fishCompletion,
}

// completionChoices lists the values of flags, by command and flag, and of
// arguments, by command. All others complete as file names.
var completionChoices = map[string]string{
	"completion":      "bash zsh fish",
	"distance format": "aflgo json dot",
	"report format":   "html markdown sarif",
	"fuzz until":      "reached crash",
	"fuzz strategy":   "auto afl aflgo fgo spotfuzz spotfuzz-h spotfuzz-t",
	"fuzz cut-draw":   "block run",
	"fuzz cut-rule":   "dead no-distance",
	"fuzz executor":   "auto fork restore",
	"fuzz z":          "exp log lin quad",
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a completion script for bash, zsh or fish",
		ArgsUsage: "bash|zsh|fish",
		Description: `Examples:
   source <(fgo completion bash)       # in ~/.bashrc
   source <(fgo completion zsh)        # in ~/.zshrc, after compinit
   fgo completion fish > ~/.config/fish/completions/fgo.fish`,
		Action: func(c *cli.Context) error {
			script := completionScripts[c.Args().First()]
			if script == nil || c.NArg() != 1 {
				return errors.New("completion takes the name of one shell: bash, zsh or fish")
			}
			_, err := io.WriteString(c.App.Writer, script(completedCommands(c.App)))
			return err
		},
	}
}

type completedCommand struct {
	name, usage, choices string
	flags                []completedFlag
}

type completedFlag struct {
	spelling, usage, choices string
	takesValue               bool
}

func completedCommands(app *cli.App) []completedCommand {
	var commands []completedCommand
	for _, c := range app.VisibleCommands() {
		command := completedCommand{name: c.Name, usage: c.Usage, choices: completionChoices[c.Name]}
		for _, f := range c.VisibleFlags() {
			doc, ok := f.(cli.DocGenerationFlag)
			if !ok || f == cli.HelpFlag {
				continue
			}
			usage, _, _ := strings.Cut(strings.ReplaceAll(doc.GetUsage(), "`", ""), "\n")
			choices := ""
			for _, name := range f.Names() {
				choices += completionChoices[c.Name+" "+name]
			}
			for _, name := range f.Names() {
				command.flags = append(command.flags, completedFlag{dashed(name), usage, choices, doc.TakesValue()})
			}
		}
		command.flags = append(command.flags, completedFlag{spelling: "--help", usage: "show help"})
		commands = append(commands, command)
	}
	return commands
}

func bashCompletion(commands []completedCommand) string {
	var names []string
	var values, flags strings.Builder
	for _, c := range commands {
		names = append(names, c.name)
		var spellings []string
		for _, f := range c.flags {
			spellings = append(spellings, f.spelling)
			if f.choices != "" {
				fmt.Fprintf(&values, "\t'%s %s') words='%s' ;;\n", c.name, f.spelling, f.choices)
			}
		}
		if c.choices != "" {
			fmt.Fprintf(&values, "\t'%[1]s %[1]s') words='%s' ;;\n", c.name, c.choices)
		}
		fmt.Fprintf(&flags, "\t'%s -'*) words='%s' ;;\n", c.name, strings.Join(spellings, " "))
	}
	return fmt.Sprintf(`_fgo() {
	local word words='' current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
	COMPREPLY=()
	for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
		if [[ $word == -- ]]; then return; fi
	done
	if [[ $current == = ]]; then
		current=''
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD-2]}
	fi
	case "${COMP_WORDS[1]} $previous" in
%s	esac
	case "${COMP_WORDS[1]} $current" in
%s	esac
	if ((COMP_CWORD == 1)); then words='%s'; fi
	for word in $words; do
		if [[ $word == "$current"* ]]; then COMPREPLY+=("$word"); fi
	done
}
complete -o default -F _fgo fgo
`, &values, &flags, strings.Join(names, " "))
}

func zshCompletion(commands []completedCommand) string {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	action := func(choices string) string {
		if choices == "" {
			return "_files"
		}
		return "(" + choices + ")"
	}
	var names, cases strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&names, "\t\t%s\n", shell.Quote(c.name+":"+c.usage))
		fmt.Fprintf(&cases, "\t%s)\n\t\t_arguments -S \\\n", c.name)
		for _, f := range c.flags {
			spec := "*" + f.spelling + "[" + escape(f.usage) + "]"
			if f.takesValue {
				spec += ":value:" + action(f.choices)
			}
			fmt.Fprintf(&cases, "\t\t\t%s \\\n", shell.Quote(spec))
		}
		fmt.Fprintf(&cases, "\t\t\t'*:argument:%s'\n\t\t;;\n", action(c.choices))
	}
	return fmt.Sprintf(`#compdef fgo
_fgo() {
	local -a subcommands=(
%s	)
	if ((CURRENT == 2)); then
		_describe command subcommands
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
%s	*) _files ;;
	esac
}
if [[ $funcstack[1] == _fgo ]]; then _fgo "$@"; else compdef _fgo fgo; fi
`, &names, &cases)
}

func fishCompletion(commands []completedCommand) string {
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var b strings.Builder
	b.WriteString(`function __fgo_in
	set -l words (commandline -opc)
	test "$words[2]" = $argv[1]; and not contains -- -- $words
end
`)
	for _, c := range commands {
		fmt.Fprintf(&b, "complete -c fgo -n __fish_use_subcommand -f -a %s -d '%s'\n", c.name, escape(c.usage))
		within := "complete -c fgo -n '__fgo_in " + c.name + "'"
		if c.choices != "" {
			fmt.Fprintf(&b, "%s -f -a '%s'\n", within, c.choices)
		}
		for _, f := range c.flags {
			option := "-s " + f.spelling[1:]
			if long, ok := strings.CutPrefix(f.spelling, "--"); ok {
				option = "-l " + long
			}
			if f.choices != "" {
				option += " -x -a '" + f.choices + "'"
			} else if f.takesValue {
				option += " -r"
			}
			fmt.Fprintf(&b, "%s %s -d '%s'\n", within, option, escape(f.usage))
		}
	}
	return b.String()
}
