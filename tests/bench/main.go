// Bench measures fgo against AFL++ and against itself.
//
// A part is one kind of measurement. A subject is a program under test, and a
// variant is one way to build it. An arm is a fuzzer with its flags. A trial is
// one campaign of one arm, and leaves records in the results file. The judge
// replays inputs through a build that neither fuzzer instrumented.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const usage = `usage: ./build.sh bench [PART] [flags] [-- ARGS]

  speed        runs per second against AFL++ and libFuzzer (the default)
  memory       the driver's resident size over a long campaign
  build        the time of a whole build, and of fgo distance
  reach        time to a target against AFL++ with cmplog
  bugs         time to reproduce real bugs against AFL++ and libFuzzer
  servers      speed and time to a line in two servers, under --socket
  ci           planted changes found by fgo ci against libFuzzer
  options      time to goals that need options, with --vary-options
  strategies   fgo's strategies by edges and distinct crashes

./build.sh bench PART -h lists the flags of a part.
`

// A part declares its flags and returns the function that runs it.
type part struct {
	trials, seconds int
	setup           func(*bench, *flag.FlagSet) func() error
}

var parts = map[string]part{
	"speed":      {3, 180, speedPart},
	"memory":     {1, 900, memoryPart},
	"build":      {1, 0, buildPart},
	"reach":      {7, 240, reachPart},
	"bugs":       {3, 120, bugsPart},
	"servers":    {3, 120, serversPart},
	"ci":         {3, 60, ciPart},
	"options":    {3, 120, optionsPart},
	"strategies": {5, 120, strategiesPart},
}

// bench holds the settings and the results that all parts share.
type bench struct {
	ctx                    context.Context
	out                    io.Writer
	part, work, bin, name  string
	trials, seconds, cores int
	subjects, tools, redo  list
	reportOnly             bool
	args                   []string // of the user's own program
	results                *results
}

// list is a flag of comma-separated names that may be repeated.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }

func (l *list) Set(text string) error {
	for _, name := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(*l, name) {
			*l = append(*l, name)
		}
	}
	return nil
}

// choose returns the names in l, or the defaults if it has none.
func (l list) choose(what string, known, defaults []string) ([]string, error) {
	for _, name := range l {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown %s %q; choose from %s", what, name, strings.Join(known, ", "))
		}
	}
	if len(l) == 0 {
		return defaults, nil
	}
	return l, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	if ctx.Err() != nil {
		err = errors.New("interrupted; the same command resumes")
	}
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		note("%v", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{ctx: ctx, out: out, part: "speed"}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		b.part, args = args[0], args[1:]
	}
	p, ok := parts[b.part]
	if !ok {
		return fmt.Errorf("unknown part %q\n%s", b.part, usage)
	}
	flags := flag.NewFlagSet(b.part, flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintf(os.Stderr, "%s\nFlags of %s:\n", usage, b.part)
		flags.PrintDefaults()
	}
	flags.StringVar(&b.work, "work", cmp.Or(os.Getenv("FGO_BENCH_WORK"), "bench-work"), "keep builds and results in this `folder`")
	flags.StringVar(&b.bin, "bin", "", "take fgo and fgo-cc from this `folder`, not from PATH")
	flags.StringVar(&b.name, "results", "results", "append to WORK/`NAME`.jsonl")
	flags.IntVar(&b.trials, "trials", p.trials, "trials of each arm")
	flags.IntVar(&b.cores, "cores", 1, "trials at once, one on each core")
	flags.Var(&b.redo, "redo", "measure these `arms` again, or all")
	flags.BoolVar(&b.reportOnly, "report", false, "run no trial; print what the results file has")
	if p.seconds > 0 {
		flags.IntVar(&b.seconds, "seconds", p.seconds, "length of a trial")
	}
	start := p.setup(b, flags)
	err := flags.Parse(args)
	if err != nil {
		return err
	}
	b.args = flags.Args()
	if own := flags.Lookup("fgo"); len(b.args) > 0 && (own == nil || own.Value.String() == "") {
		return fmt.Errorf("unexpected %q: the part comes first, and arguments need --fgo PROGRAM", b.args[0])
	}
	if b.trials < 1 || b.cores < 1 || p.seconds > 0 && b.seconds < 1 {
		return errors.New("--trials, --cores and --seconds must be at least 1")
	}
	if err := absolute(&b.work, &b.bin); err != nil {
		return err
	}
	if err := os.MkdirAll(b.work, 0o755); err != nil {
		return err
	}
	if b.results, err = openResults(filepath.Join(b.work, b.name+".jsonl")); err != nil {
		return err
	}
	return start()
}

// absolute makes each path that is not empty absolute.
func absolute(paths ...*string) (err error) {
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }

// table is a Markdown table whose first row is the heading.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// print writes t under a title. A table without rows is left out.
func (b *bench) print(title string, t table) error {
	if len(t) < 2 {
		note("no results for %q; --report needs the --seconds and --results of the trials", title)
		return nil
	}
	var text strings.Builder
	text.WriteString("### " + title + "\n\n")
	for i, row := range t {
		for _, cell := range row {
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		text.WriteString("|\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	_, err := fmt.Fprintln(b.out, text.String())
	return err
}
