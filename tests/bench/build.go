package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// distanceTrials is the least number of runs of fgo distance, which is short and so noisy.
const distanceTrials = 5

var buildScopes = map[string][]string{
	"binutils":  {"all-binutils"},
	"libraries": {"all-libiberty", "all-bfd"},
	"libiberty": {"all-libiberty"},
}

func buildPart(b *bench, flags *flag.FlagSet) func() error {
	known := []string{"clang", "afl", "fgo", "distance"}
	scope := flags.String("scope", "binutils", "build `what`: binutils, libraries (libiberty and bfd) or libiberty")
	jobs := flags.Int("jobs", 1, "cores and make jobs of each build")
	flags.Var(&b.tools, "tools", "only these `arms`: the builds clang, afl and fgo, and distance")
	return func() error {
		arms, err := b.tools.choose("tool", known, known)
		if err != nil {
			return err
		}
		if buildScopes[*scope] == nil || *jobs < 1 {
			return errors.New("--scope must be binutils, libraries or libiberty, and --jobs at least 1")
		}
		builds := slices.DeleteFunc(slices.Clone(arms), func(name string) bool { return name == "distance" })
		if len(builds) > 0 {
			err = b.timeBuilds(builds, *scope, *jobs)
		}
		if err == nil && len(builds) < len(arms) {
			err = b.timeDistance()
		}
		return err
	}
}

// timed runs the commands in turn and measures them with their children.
func timed(commands ...*exec.Cmd) (r record, err error) {
	start := time.Now()
	for _, cmd := range commands {
		if err := execute(cmd); err != nil {
			return r, err
		}
		r.CPU += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		r.PeakMB = max(r.PeakMB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
	r.Time = time.Since(start).Seconds()
	return r, nil
}

func cpuOf(r record) float64 { return r.CPU }

func (b *bench) timeBuilds(arms []string, scope string, jobs int) error {
	keyOf := func(name string, n int) key {
		k := b.key(scope, name, n)
		k.Flags = fmt.Sprintf("-j%d", jobs)
		return k
	}
	var trials []trial
	for n := 1; n <= b.trials; n++ {
		for _, name := range alternate(arms, n) {
			if !b.due(keyOf(name, n)) {
				continue
			}
			// Unpack and install now, not in several trials at once.
			if _, err := b.binutilsSteps(b.ctx, variants[name], b.work, jobs); err != nil {
				return err
			}
			trials = append(trials, trial{keyOf(name, n), func(ctx context.Context, dir string) (record, error) {
				steps, err := b.binutilsSteps(ctx, variants[name], dir, jobs, buildScopes[scope]...)
				if err != nil {
					return record{}, err
				}
				return timed(steps...)
			}})
		}
	}
	if err := b.runTrials(trials, b.cores, jobs); err != nil {
		return err
	}
	t := table{{"compiler", "CPU, s", "wall, s", "to clang (CPU, wall)", "to afl-clang-fast (CPU, wall)"}}
	for _, name := range arms {
		records := b.recorded(keyOf(name, 0))
		if len(records) == 0 {
			continue
		}
		versus := func(peer string) string {
			theirs := b.recorded(keyOf(peer, 0))
			if len(theirs) == 0 {
				return "-"
			}
			return fmt.Sprintf("%.2fx, %.2fx", median(column(records, cpuOf))/median(column(theirs, cpuOf)), medianTime(records)/medianTime(theirs))
		}
		t.add(variants[name].cc, spread(column(records, cpuOf), 1), spread(column(records, timeOf), 1), versus("clang"), versus("afl"))
	}
	return b.print(fmt.Sprintf("configure and make -j%d of %s", jobs, scope), t)
}

func (b *bench) timeDistance() error {
	const target = "elf_parse_notes" // deep in bfd, behind indirect calls
	b.trials = max(b.trials, distanceTrials)
	var trials []trial
	for n := 1; n <= b.trials; n++ {
		if k := b.key("objdump", "distance", n); b.due(k) {
			program, err := b.program(subjects["objdump"], "fgo")
			if err != nil {
				return err
			}
			trials = append(trials, trial{k, func(ctx context.Context, dir string) (record, error) {
				cmd := command(ctx, dir, nil, b.tool("fgo"), "distance", "--target", target, program)
				cmd.Stdout = io.Discard
				return timed(cmd)
			}})
		}
	}
	if err := b.runTrials(trials, 1, 1); err != nil {
		return err
	}
	t := table{{"wall, s", "CPU, s", "peak MB"}}
	if records := b.recorded(b.key("objdump", "distance", 0)); len(records) > 0 {
		t.add(spread(column(records, timeOf), 2), spread(column(records, cpuOf), 2), spread(column(records, func(r record) float64 { return r.PeakMB }), 0))
	}
	return b.print("fgo distance on objdump, on one core", t)
}
