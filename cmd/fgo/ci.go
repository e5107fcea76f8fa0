package main

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"fgo/analysis/target"
	"fgo/fuzz"
)

func ciCommand() *cli.Command {
	return &cli.Command{
		Name:      "ci",
		Usage:     "gate a change with the harnesses that can reach it, or fuzz them all",
		UsageText: "fgo ci [targets] [flags] -V SECONDS -o OUT HARNESS-FOLDER",
		Description: `The folder holds harnesses that fgo-cc linked, with their _seed_corpus.zip, .dict and
.options files. OUT gets result.json, report.html, comment.md and fgo.sarif.

Exit status: 0 if the gate passed, 1 if it left a seed untested (or a target, with
--fail-on unreached), 2 for an error, 3 if it found a new bug, 128+n after signal n.

Examples:
  git diff main | fgo ci --targets - --baseline old --corpus corpus -V 600 -o out build
  fgo ci --corpus corpus -V 1h -o out build`,
		Flags: slices.Concat(targetFlags(), []cli.Flag{
			matchFlag(),
			&cli.StringFlag{Name: "o", TakesFile: true, Usage: "write the results to `DIR`, which must be new or empty"},
			&cli.StringFlag{Name: "corpus", TakesFile: true, Usage: "read, add to and prune each harness's folder in `DIR`"},
			&cli.StringFlag{Name: "baseline", TakesFile: true, Usage: "count only bugs that the harness of the same name in `DIR` does not have"},
			&cli.StringSliceFlag{Name: "fail-on", Usage: "fail on a `LIST` of crash, hang, leak, oom and unreached (default: crash)"},
			&cli.StringFlag{Name: "V", Usage: "share `SECONDS` among the harnesses"},
			&cli.StringFlag{Name: "E", Usage: "share `RUNS` among the harnesses"},
			&cli.StringFlag{Name: "j", Usage: "run `N` workers (default: one for each core)"},
			&cli.StringFlag{Name: "s", Usage: "seed the random numbers with `N`"},
			&cli.StringFlag{Name: "source-root", TakesFile: true, Usage: "SARIF names files relative to `DIR`", DefaultText: "the current git checkout or folder"},
		}),
		Action: runCI,
	}
}

func runCI(c *cli.Context) (err error) {
	if c.NArg() != 1 {
		return usageError(c, errors.New("name one folder of harnesses, after the flags"), false)
	}
	v := flagValues{c: c}
	o := fuzz.CIOptions{Harnesses: c.Args().First(), Baseline: c.String("baseline"), Corpus: c.String("corpus"), Output: c.String("o"),
		FailOn: v.list("fail-on"), MaxTime: v.budget("V"), MaxRuns: v.count("E"), Workers: int(v.count("j")), RandomSeed: v.seed("s"),
		Progress: os.Stderr, Summary: os.Stdout}
	o.Match, err = target.ParseMatch(c.String("match"))
	if err := errors.Join(append(v.problems, err)...); err != nil {
		return err
	}
	if o.SourceRoot, err = sourceRoot(c.String("source-root")); err != nil {
		return err
	}
	if o.Targets, err = readTargets(c); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // as in runFuzz
	return statusOf(fuzz.CI(c.Context, o))
}
