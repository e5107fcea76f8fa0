package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
)

func mergeCommand() *cli.Command {
	const statusUnread = 1
	return &cli.Command{
		Name:      "merge",
		Usage:     "prune a corpus to a few small inputs with the same coverage",
		UsageText: "fgo merge -i DIR... -o DIR [flags] -- PROGRAM ARGS",
		Description: `Copies to the output folder, under their SHA-1, inputs that between them cover all
that the given ones do. What that folder has already stays, and counts. An input that
crashes or times out is named and left out. No input is changed or removed.

Exit status: 0 if every input was tried, 1 if one could not be read, 2 for an error.

Examples:
  fgo merge -i corpus -o small -- ./prog @@
  fgo merge -i out -i fuzzer_seed_corpus.zip -o corpus -- ./fuzzer`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "i", TakesFile: true, KeepSpace: true, Usage: "take the inputs in `DIR`, a campaign's queue or a zip archive"},
			&cli.StringFlag{Name: "o", TakesFile: true, Usage: "add to the folder `DIR`"},
			&cli.StringFlag{Name: "f", TakesFile: true, Usage: "write each input to `FILE`, where the program expects it"},
			&cli.StringFlag{Name: "t", DefaultText: "5000", Usage: "give each run `MS` milliseconds"},
			&cli.StringFlag{Name: "m", Value: "none", Usage: "limit the address space to `SIZE`: megabytes, or with k, M, G or T"},
			&cli.StringFlag{Name: "executor", Value: "auto", Usage: "run inputs in this `MODE`: auto or fork"},
		},
		Action: func(c *cli.Context) (err error) {
			v := flagValues{c: c}
			o := fuzz.MergeOptions{Inputs: c.StringSlice("i"), Output: c.String("o"), Command: c.Args().Slice(),
				InputFile: c.String("f"), Timeout: v.timeout("t"), Fork: c.String("executor") == "fork"}
			if !o.Fork && c.String("executor") != "auto" {
				v.refuse("executor", "auto or fork")
			}
			if o.MemLimit, err = addressSpaceLimit(c.String("m")); err != nil || len(v.problems) > 0 {
				return errors.Join(append(v.problems, err)...)
			}
			unread, err := fuzz.Merge(c.Context, o, os.Stdout)
			if err == nil && unread > 0 {
				return exitStatus(statusUnread)
			}
			return err
		},
	}
}

// spreadInputs lets one -i of fgo merge take all the paths up to the next flag, if -- marks the program.
func spreadInputs(args []string) (spread []string) {
	end := slices.Index(args, "--")
	if end < 2 || args[1] != "merge" {
		return args
	}
	flag := ""
	for i, arg := range args[:end] {
		if strings.HasPrefix(arg, "-") {
			flag = arg
		} else if flag == "-i" && args[i-1] != flag {
			spread = append(spread, flag)
		}
		spread = append(spread, arg)
	}
	return append(spread, args[end:]...)
}
