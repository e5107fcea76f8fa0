package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"fgo/analysis/target"
	"fgo/fuzz"
)

// The exit statuses of a campaign, other than 0 and statusError.
const (
	statusMissed exitStatus = 1
	statusFailed exitStatus = 3
)

func fuzzCommand() *cli.Command {
	return &cli.Command{
		Name:      "fuzz",
		Usage:     "search for an input that reaches the targets, or crashes there",
		UsageText: "fgo fuzz [targets] [flags] -o OUT [--] PROGRAM [ARGS]",
		Description: `PROGRAM must be built with fgo-cc. In ARGS, @@ stands for the input's path;
without it the input goes to standard input. With no targets the search is undirected.

Exit status: 0 if --until was met or not given, 1 if the budget ran out first or a gate
left a seed or a goal untested, 2 for an error, 3 if --fail-on found a bug, 128+n after signal n.

Examples:
  fgo fuzz --target parse.c:120 --until reached -i seeds -o out -- ./prog @@
  fgo fuzz --targets asan.log --until crash -i seeds -o out -- ./prog @@
  git diff main | fgo fuzz --targets - --fail-on crash,hang -V 300 -o out -- ./prog @@
  fgo fuzz --targets fix.patch --fixed ./prog-new --until crash -i seeds -o out -- ./prog @@
  fgo fuzz -i - -o out -- ./prog @@`,
		Flags:  slices.Concat(targetFlags(), []cli.Flag{matchFlag()}, fuzzFlags()),
		Action: runFuzz,
	}
}

// The flags that replay and minimize have too.
const (
	confineUsage   = "let the program write only to its scratch folder, start no other program and connect to nothing"
	optionsUsage   = "let each input hold options for the program beside its file; implies --confine"
	socketUsage    = "send the input to a server as a client's messages, without a network; implies --confine"
	portUsage      = "send them to the socket at `PORT`: tcp, udp, a number, or as in udp:53 (default: the first that the server waits on)"
	noConfineUsage = "do not confine the program, though --socket, --vary-options or a resume would"
	writableUsage  = "let a confined program write to this `FILE` or folder too"
)

func fuzzFlags() (flags []cli.Flag) {
	var category string
	text := func(name, usage string) {
		flags = append(flags, &cli.StringFlag{Name: name, Usage: usage, Category: category, TakesFile: namesFile(usage)})
	}
	list := func(name, usage string) {
		flags = append(flags, &cli.StringSliceFlag{Name: name, Usage: usage, Category: category, TakesFile: namesFile(usage), KeepSpace: true})
	}
	toggle := func(name, usage string) {
		flags = append(flags, &cli.BoolFlag{Name: name, Usage: usage, Category: category, DisableDefaultText: true})
	}

	category = "Targets"
	text("distance", "take the goals from a distance `FILE` in place of targets")
	text("fixed", "seek the bug that the patch in --targets fixes: a crash that this `PROGRAM`, which has the patch, does not")
	toggle("allow-no-targets", "pass at once if a diff or a SARIF log does not touch the program; fuzz undirected if a diff may, but gives no goal")

	category = "Inputs and results"
	list("i", "start from the seeds in `DIR`, a file or a zip archive; - resumes the campaign in the output folder")
	text("o", "write the results to `DIR`")
	list("x", "take tokens from the dictionary `FILE`, or FILE@LEVEL")
	text("G", "make no input longer than `BYTES` (default: 1048576)")

	category = "When to stop"
	text("until", "stop at `EVENT`: reached (every goal) or crash (at a goal; anywhere without goals)")
	text("V", "stop after `SECONDS`")
	text("E", "stop after `RUNS`")
	list("fail-on", "be a gate for a `LIST` of crash, hang, leak, oom and unreached; without --until, stop at the first bug")
	toggle("fail-on-crash", "the same as --fail-on crash")
	text("baseline", "count only bugs that this older `PROGRAM` does not have")

	category = "Running the program"
	text("f", "write each input to `FILE`, where the program expects it")
	text("t", "count a run as a hang after `MS` milliseconds (default: 1000, or more for a slower program)")
	text("m", "limit the address space to `SIZE`: megabytes, or with k, M, G or T (default: none)")
	text("executor", "run inputs in this `MODE`: auto, fork or restore (default: auto)")
	text("sanitized", "check chosen inputs in this `PROGRAM`, a build with sanitizers")
	list("library", "add to the graph a library `FILE` that the program opens on no seed")
	toggle("vary-options", optionsUsage)
	toggle("socket", socketUsage)
	text("port", portUsage)
	toggle("no-confine", noConfineUsage)
	toggle("confine", confineUsage)
	list("writable", writableUsage)

	category = "Working together"
	text("j", "run `N` workers (default: 1)")
	text("M", "be the main instance `ID` in a folder shared with other fuzzers")
	text("S", "be the secondary instance `ID` in such a folder")
	text("cluster", "join the campaign at `URL`, nats://HOST:PORT/CAMPAIGN")

	category = "Strategy"
	text("strategy", "search by `NAME`: auto, afl, aflgo, fgo, spotfuzz, spotfuzz-h or spotfuzz-t (default: auto)")
	text("s", "seed the random numbers with `N`")
	toggle("repeatable", "count time in work, so that one -s always gives the same campaign; for one worker")
	toggle("d", "skip AFL's deterministic stage")
	text("z", "anneal on this `SCHEDULE`: exp, log, lin or quad (default: exp)")
	text("c", "be cold after `TIME`, with s, m, h or d; minutes without a unit (default: 10m)")
	text("P", "end a run at an armed block with this chance in `PERCENT` (default: 10)")
	text("e", "cut no run for the first `TIME`, written as for -c")
	text("cut-rule", "arm blocks by `RULE`: dead or no-distance (default: no-distance for fgo, else dead)")
	text("cut-draw", "draw -P's chance `WHEN`: at each armed block, or once for a run (default: run for no-distance, else block)")
	text("hit-weight", "give hits this `SHARE` of spotfuzz's coefficient (default: 0.65)")
	text("update-threshold", "redo spotfuzz's ratios when this `SHARE` of edges has changed (default: 0.25)")
	list("without", "leave a `PART` out of auto: solve, closest, relevance, focus, variety, cut, checksums, layers, text, frames, fix, margins, families, stores, order, reduce, tables or transplants")
	return flags
}

func namesFile(usage string) bool {
	return strings.Contains(usage, "`FILE`") || strings.Contains(usage, "`DIR`") || strings.Contains(usage, "`PROGRAM`")
}

func runFuzz(c *cli.Context) error {
	config, err := fuzzConfig(c)
	if err != nil {
		return err
	}
	// A campaign outlives the reader of its log. Ignoring the signal would pass that on to the program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return statusOf(fuzz.Run(c.Context, config))
}

func statusOf(outcome fuzz.Outcome, err error) error {
	switch {
	case outcome.Failed:
		if err != nil {
			fmt.Fprintln(os.Stderr, "fgo:", err)
		}
		return statusFailed
	case err != nil || outcome.Interrupted:
		return err
	case outcome.Missed:
		return statusMissed
	}
	return nil
}

func fuzzConfig(c *cli.Context) (config fuzz.Config, err error) {
	if c.IsSet("M") && c.IsSet("S") {
		return config, errors.New("an instance is the main one or a secondary one; give -M or -S, not both")
	}
	if err := checkConfinement(c); err != nil {
		return config, err
	}
	v := flagValues{c: c}
	instance, _, _ := strings.Cut(c.String("M"), ":") // AFL's ID:k/n splits a stage that fgo runs whole
	config = fuzz.Config{
		Program: c.Args().First(), Args: c.Args().Tail(), Libraries: c.StringSlice("library"),
		InputFile: c.String("f"), Timeout: v.timeout("t"), Sanitized: c.String("sanitized"), Baseline: c.String("baseline"),
		DistanceFile: c.String("distance"), AllowNoTargets: c.Bool("allow-no-targets"),
		Fixed: c.String("fixed"), Resume: resumeCommand(c), Output: c.String("o"), Instance: instance + c.String("S"), MainInstance: c.IsSet("M"),
		Cluster: c.String("cluster"), Dictionaries: c.StringSlice("x"), MaxInput: int(v.count("G")),
		Until: c.String("until"), FailOn: v.list("fail-on"), FailOnCrash: c.Bool("fail-on-crash"), MaxTime: v.budget("V"), MaxRuns: v.count("E"),
		Strategy: c.String("strategy"), Executor: c.String("executor"), Workers: int(v.count("j")), RandomSeed: v.seed("s"),
		SkipDeterministic: c.Bool("d") || c.IsSet("S"), Cooling: c.String("z"), Exploitation: v.duration("c", time.Minute),
		CutPercent: v.number("P"), CutWarmUp: v.duration("e", time.Minute), CutRule: c.String("cut-rule"), CutDraw: c.String("cut-draw"),
		HitWeight: v.number("hit-weight"), UpdateThreshold: v.number("update-threshold"), Without: c.StringSlice("without"),
		Socket: c.Bool("socket"), Port: c.String("port"), NoConfine: c.Bool("no-confine"), Confine: c.Bool("confine"), Writable: c.StringSlice("writable"),
		VaryOptions: c.Bool("vary-options"), Repeatable: c.Bool("repeatable"), CommandLine: os.Args, Progress: os.Stderr, Summary: os.Stdout,
	}
	if seeds := c.StringSlice("i"); len(seeds) > 0 {
		config.Seeds, config.MoreSeeds = seeds[0], seeds[1:]
	}
	if c.IsSet("match") {
		config.Match, err = target.ParseMatch(c.String("match"))
		v.problems = append(v.problems, err)
	}
	if c.IsSet("m") {
		config.MemLimit, err = addressSpaceLimit(c.String("m"))
		v.problems = append(v.problems, err)
	}
	if err := errors.Join(v.problems...); err != nil {
		return config, err
	}
	config.Targets, err = readTargets(c)
	return config, err
}

// resumeCommand returns the command that goes on with the campaign. Its folder has the seeds and the targets.
func resumeCommand(c *cli.Context) []string {
	command := []string{"fgo", "fuzz", "-i", "-"}
	for _, flag := range fuzzFlags() {
		name := flag.Names()[0]
		if !c.IsSet(name) || name == "i" || name == "distance" {
			continue
		}
		switch flag.(type) {
		case *cli.BoolFlag:
			if c.Bool(name) {
				command = append(command, dashed(name))
			}
		case *cli.StringSliceFlag:
			for _, value := range c.StringSlice(name) {
				command = append(command, dashed(name), value)
			}
		default:
			command = append(command, dashed(name), c.String(name))
		}
	}
	return append(append(command, "--"), c.Args().Slice()...)
}
