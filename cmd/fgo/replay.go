package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fgo/analysis/target"
	"fgo/fuzz"
)

func replayCommand() *cli.Command {
	const statusOther, statusFound = 1, 3
	return &cli.Command{
		Name:      "replay",
		Usage:     "run saved inputs, and group their crashes into bugs",
		UsageText: "fgo replay [targets] -i FILE|FOLDER [flags] -- PROGRAM ARGS",
		Description: `Runs each input in a fresh process and prints each distinct bug with its stack.
With targets it also says which goals were reached and which crashed, and which
crashes are related to a goal without being its bug. For an input that misses a
goal it says where it turned away, what that branch compared, and from which
bytes; to find those, it runs changed copies of the input.

Exit status: 0 if every input ran to its end, 3 if one crashed (with targets: at
a goal), 1 if there were only time-outs or crashes elsewhere, 2 for an error.

Examples:
  fgo replay -i out/crashes -- ./prog @@
  fgo replay --targets asan.log -i poc -- ./prog @@     is this the reported bug?
  fgo replay --target parse.c:120 -i corpus --json -- ./prog`,
		Flags: append(savedInputFlags(), &cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true}),
		Action: func(c *cli.Context) error {
			options, err := savedInputOptions(c)
			if err != nil {
				return err
			}
			result, err := fuzz.Replay(c.Context, options)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				encoder := json.NewEncoder(os.Stdout)
				encoder.SetIndent("", "  ")
				err = encoder.Encode(result)
			} else {
				_, err = fmt.Print(result)
			}
			switch {
			case err != nil || result.Clean():
				return err
			case result.Found():
				return exitStatus(statusFound)
			}
			return exitStatus(statusOther)
		},
	}
}

// savedInputFlags are the flags that replay and minimize share.
func savedInputFlags() []cli.Flag {
	return slices.Concat(targetFlags(), []cli.Flag{
		matchFlag(),
		&cli.StringFlag{Name: "input", Aliases: []string{"i"}, TakesFile: true, Usage: "run the file or the folder of files at `PATH`"},
		&cli.StringFlag{Name: "file", Aliases: []string{"f"}, TakesFile: true, Usage: "write each input to `PATH`, where the program expects it"},
		&cli.StringFlag{Name: "timeout", Aliases: []string{"t"}, DefaultText: "5000", Usage: "give each run `MS` milliseconds"},
		&cli.StringFlag{Name: "memory", Aliases: []string{"m"}, Value: "none", Usage: "limit the address space to `SIZE`: megabytes, or with k, M, G or T"},
		&cli.BoolFlag{Name: "vary-options", Usage: optionsUsage, DisableDefaultText: true},
		&cli.BoolFlag{Name: "socket", Usage: socketUsage, DisableDefaultText: true},
		&cli.StringFlag{Name: "port", Usage: portUsage},
		&cli.BoolFlag{Name: "no-confine", Usage: noConfineUsage, DisableDefaultText: true},
		&cli.BoolFlag{Name: "confine", Usage: confineUsage, DisableDefaultText: true},
		&cli.StringSliceFlag{Name: "writable", Usage: writableUsage, TakesFile: true, KeepSpace: true},
	})
}

func savedInputOptions(c *cli.Context) (o fuzz.ReplayOptions, err error) {
	o = fuzz.ReplayOptions{Inputs: c.String("input"), Command: c.Args().Slice(), InputFile: c.String("file"), Log: os.Stderr, VaryOptions: c.Bool("vary-options"),
		Socket: c.Bool("socket"), Port: c.String("port"), NoConfine: c.Bool("no-confine"), Confine: c.Bool("confine"), Writable: c.StringSlice("writable")}
	if o.Inputs == "" || len(o.Command) == 0 {
		return o, fmt.Errorf("give the input with -i, and then the program: %s", c.Command.UsageText)
	}
	if err := checkConfinement(c); err != nil {
		return o, err
	}
	if c.IsSet("timeout") {
		ms, err := strconv.ParseUint(strings.TrimSuffix(c.String("timeout"), "+"), 10, 32)
		if err != nil || ms == 0 {
			return o, fmt.Errorf("-t takes milliseconds, such as 500, not %q", c.String("timeout"))
		}
		o.Timeout = time.Duration(ms) * time.Millisecond
	}
	if o.MemLimit, err = addressSpaceLimit(c.String("memory")); err != nil {
		return o, err
	}
	if o.Match, err = target.ParseMatch(c.String("match")); err != nil {
		return o, err
	}
	o.TargetFiles = targetFiles(c)
	o.Entries, err = readTargets(c)
	return o, err
}
