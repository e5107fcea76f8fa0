package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"fgo/analysis/target"
)

// targetFlags are the flags of every command that takes targets.
func targetFlags() []cli.Flag {
	const category = "Targets"
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "target", Category: category, Usage: "aim at `SPEC`: file:line, file:first-last or a function"},
		&cli.StringSliceFlag{Name: "targets", Category: category, TakesFile: true, KeepSpace: true,
			Usage: "aim at what `FILE` names: a list, a crash report, warnings, a diff, SARIF or a folder of it; - is standard input"},
		&cli.StringFlag{Name: "diff-side", Category: category, Value: "new",
			Usage: "take a diff's goals from this `SIDE`: new to test a patch, old to find the bug that it fixes"},
		&cli.StringSliceFlag{Name: "sarif-rule", Category: category, Usage: "take only the warnings of rule `ID`"},
	}
}

// matchFlag is a flag of every command that judges crashes.
func matchFlag() cli.Flag {
	return &cli.StringFlag{Name: "match", Category: "Targets", Value: string(target.MatchStack),
		Usage: "know a report's bug by `WHAT`: stack for its kind, place and nearest callers, line for kind and place alone"}
}

// readTargets returns the entries that the flags ask for. It returns none only
// if neither --target nor --targets was given.
func readTargets(c *cli.Context) ([]target.Entry, error) {
	side := c.String("diff-side")
	if side != "new" && side != "old" {
		return nil, fmt.Errorf("--diff-side is new or old, not %q", side)
	}
	fixed := c.String("fixed") != ""
	if fixed && c.IsSet("diff-side") && side == "new" {
		return nil, errors.New("--fixed aims at the old side of the patch; leave out --diff-side")
	}
	options := target.Options{OldSide: side == "old" || fixed, Rules: c.StringSlice("sarif-rule")}
	var entries []target.Entry
	for _, spec := range c.StringSlice("target") {
		entry, err := target.ParseSpec(spec)
		// A name such as fix.patch could be a function's, but a file of that name is likelier meant.
		if info, statErr := os.Stat(spec); statErr == nil && !info.IsDir() && entry.File == "" && strings.ContainsAny(spec, "./") {
			return nil, fmt.Errorf("target %q is a file: add a line, as in parse.c:120; to read targets from it, use --targets", spec)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	for _, path := range c.StringSlice("targets") {
		more, err := readTargetFile(path, options)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// targetFiles returns the files that readTargets may read.
func targetFiles(c *cli.Context) (files []string) {
	for _, path := range c.StringSlice("targets") {
		if path == "-" {
			path = os.Stdin.Name()
		}
		logs, _ := target.LogsIn(path) // a file has none
		files = append(append(files, path), logs...)
	}
	return files
}

func readTargetFile(path string, options target.Options) ([]target.Entry, error) {
	if path == "-" {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr, "Paste the targets, then press Ctrl-D.")
		}
		return target.Read(os.Stdin, "standard input", options)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return target.ReadFolder(path, options)
	}
	file, err := os.Open(path)
	if err != nil {
		err = fmt.Errorf("cannot read the targets in %q: %w", path, errors.Unwrap(err))
		if entry, specErr := target.ParseSpec(path); specErr == nil && entry.Line > 0 {
			err = fmt.Errorf("%w; to aim at that line, use --target", err)
		}
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return target.Read(file, path, options)
}
