package main

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
)

func libFuzzerCommand() *cli.Command {
	return &cli.Command{
		Name:      "libfuzzer",
		Usage:     "act on libFuzzer's flags; a harness that is given any starts this",
		UsageText: "fgo libfuzzer -- HARNESS [-FLAG=VALUE]... [FOLDER]...",
		Description: `Fuzzes, merges or minimises with libFuzzer's flags, files and exit statuses.
HARNESS -help=1 lists the flags that act.`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "own-main", DisableDefaultText: true, Usage: "the harness calls LLVMFuzzerRunDriver, and is started with --arg alone"},
			&cli.StringSliceFlag{Name: "arg", KeepSpace: true, Usage: "with --own-main, start the harness with `ARGUMENT`"},
		},
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return errors.New("name the harness: " + c.Command.UsageText)
			}
			args := c.Args().Tail()
			if c.Bool("own-main") {
				args = c.StringSlice("arg")
			}
			return exitStatus(fuzz.AsLibFuzzer(c.Context, append([]string{c.Args().First()}, args...), c.Args().Tail(), os.Stderr))
		},
	}
}
