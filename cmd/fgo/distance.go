package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"fgo/analysis"
	"fgo/analysis/distfile"
	"fgo/analysis/target"
	"fgo/internal/samefile"
)

func distanceCommand() *cli.Command {
	return &cli.Command{
		Name:      "distance",
		Usage:     "write how far each block of a program is from the targets",
		ArgsUsage: "PROGRAM",
		Description: `Reads the graph from a program built with fgo-cc; nothing is compiled or run.
fgo fuzz does this by itself, so use it to check targets or to feed other tools.

Examples:
  fgo distance --target parse.c:120 ./prog
  fgo distance --targets asan.log --format json -o distances.json ./prog
  fgo distance --target decode --library ./plugin.so --format dot ./prog | dot -Tsvg > calls.svg`,
		Flags: append(targetFlags(),
			&cli.StringFlag{Name: "format", Value: "aflgo", Usage: "write in `FORMAT`: aflgo, json or dot"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "write to `FILE`, not to standard output"},
			&cli.StringSliceFlag{Name: "library", TakesFile: true, KeepSpace: true, Usage: "include `FILE`, a library that the program opens with dlopen"},
		),
		Action: runDistance,
	}
}

func runDistance(c *cli.Context) error {
	format, err := distfile.ParseFormat(c.String("format"))
	switch {
	case err != nil:
		return err
	case c.NArg() == 0:
		return errors.New("name the program, as in: fgo distance --target parse.c:120 ./prog")
	case c.NArg() > 1:
		return fmt.Errorf("%q follows the program; put flags before it, and leave out its arguments", c.Args().Get(1))
	}
	if output := c.String("output"); output != "-" && samefile.Among(output, targetFiles(c)...) != "" {
		return fmt.Errorf("-o would overwrite %q, which holds the targets; choose another name", output)
	}
	entries, err := readTargets(c)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return errors.New("there is no target; give --target FILE:LINE, --target FUNCTION or --targets FILE")
	}
	p, err := analysis.Load(c.Args().First(), c.StringSlice("library")...)
	if err != nil {
		return err
	}
	targets := target.Resolve(p, entries)
	if err := target.Check(targets); err != nil {
		return err
	}
	f := &distfile.File{Program: p, Targets: targets, Distances: p.Aim(target.GoalBlocks(targets))}
	fmt.Fprint(os.Stderr, target.Render(targets), f.Summary())
	if err := c.Err(); err != nil {
		return err
	}
	if path := c.String("output"); path != "" && path != "-" {
		return f.Save(path, format)
	}
	return format(os.Stdout, f)
}
