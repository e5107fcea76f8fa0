package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
)

func minimizeCommand() *cli.Command {
	const statusLeftOut = 1
	const defaultRuns = 10000 // enough for a few kilobytes that all matter; minutes with ASan
	return &cli.Command{
		Name:      "minimize",
		Usage:     "shrink an input while it keeps its bug, or still reaches a goal",
		UsageText: "fgo minimize [targets] -i FILE|FOLDER [-o PATH] [flags] -- PROGRAM ARGS",
		Description: `Deletes the bytes that do not matter and turns the rest that do not into '0'.
An input that crashes keeps its bug. Any other keeps the goals that it reaches.
The input is never changed. After Ctrl-C the smallest form so far is written.

Exit status: 0 if every input was minimised, 1 if one neither crashes nor reaches
a goal, 2 for an error.

Examples:
  fgo minimize -i poc -o poc.min -- ./prog @@
  fgo minimize -i out/crashes -o small -- ./prog @@
  fgo minimize --target parse.c:120 -i big.png -o small.png -- ./prog @@`,
		Flags: append(savedInputFlags(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, DefaultText: "the input's path and .min",
				Usage: "write to `PATH`: a file for a file, a folder for a folder"},
			&cli.IntFlag{Name: "runs", Aliases: []string{"E"}, Value: defaultRuns, Usage: "spend at most `N` runs on one input"},
		),
		Action: func(c *cli.Context) error {
			options, err := savedInputOptions(c)
			if err != nil {
				return err
			}
			if c.Int("runs") < 1 {
				return errors.New("-E takes a number of runs of at least 1")
			}
			output, input := c.String("output"), filepath.Clean(options.Inputs)
			if name := filepath.Base(input); output == "" && (name == "." || name == "..") {
				return errors.New("give -o the folder to write to")
			} else if output == "" {
				output = input + ".min"
			}
			skipped, err := fuzz.Minimize(c.Context, options, output, c.Int("runs"), os.Stdout)
			if err == nil && skipped > 0 {
				return exitStatus(statusLeftOut)
			}
			return err
		},
	}
}
