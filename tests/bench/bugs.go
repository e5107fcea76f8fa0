package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// hunt measures the time to reproduce a bug.
type hunt struct {
	*bench
	bugs []bug
	arms []arm
	aims map[string]string // by arm of fgo: report, patch or undirected
}

var (
	aims      = []string{"report", "patch", "undirected"}
	libFuzzer = arm{name: "libfuzzer", variant: "libfuzzer-O1"}
	peers     = []arm{{name: "afl++", variant: "afl-asan-O1", helper: "cmplog-O1"}, libFuzzer}
)

func bugsPart(b *bench, flags *flag.FlagSet) func() error {
	h := &hunt{bench: b, aims: map[string]string{}}
	var own, known []arm
	flags.Var(&b.subjects, "bugs", "only these `names` of bugs or of source packages")
	flags.Var(&b.tools, "tools", "these `arms`: report, patch, undirected, afl++, libfuzzer (by default all)")
	flags.Func("arm", "add an arm of fgo, as `NAME=FLAGS`", armFlag(&own))
	aim := flags.String("aim", "report", "`how` the arms of --arm are aimed: report, patch or undirected")
	withHeldOut := flags.Bool("held-out", false, "add the bugs that are held out from tuning")
	proveOnly := flags.Bool("prove", false, "run no trial; build and prove each bug, and print the command that fuzzes for it")
	return func() (err error) {
		if !slices.Contains(aims, *aim) {
			return errors.New("--aim must be report, patch or undirected")
		}
		for _, name := range aims {
			known, h.aims[name] = append(known, arm{name: name, variant: judgedVariant}), name
		}
		for i, a := range own {
			own[i].variant, h.aims[a.name] = judgedVariant, *aim
		}
		if h.arms, err = b.chooseArms(append(known, peers...), own, "report", "patch", "undirected", "afl++", "libfuzzer"); err != nil {
			return err
		}
		if h.bugs, err = chooseBugs(allBugs, b.subjects, *withHeldOut); err != nil {
			return err
		}
		if *proveOnly {
			return h.printCommands(*aim)
		}
		if err := h.measure(); err != nil {
			return err
		}
		return h.report(heldOut(allBugs))
	}
}

// chooseBugs returns the bugs that the names select, or all.
func chooseBugs(bugs []bug, names list, withHeldOut bool) ([]bug, error) {
	var known []string
	for _, g := range bugs {
		known = append(known, g.name, g.from.name)
	}
	slices.Sort(known)
	if _, err := names.choose("bug", slices.Compact(known), nil); err != nil {
		return nil, err
	}
	held := heldOut(bugs)
	chosen := slices.DeleteFunc(slices.Clone(bugs), func(g bug) bool {
		return len(names) > 0 && !slices.Contains(names, g.name) && !slices.Contains(names, g.from.name) ||
			!withHeldOut && slices.Contains(held, g.name)
	})
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(g bug) bool { return name == g.name || name == g.from.name }) {
			return nil, fmt.Errorf("%s is held out from tuning; add --held-out once the tuning is over", name)
		}
	}
	return chosen, nil
}

// aimFlags returns the flags that aim fgo at p.
func (p provenBug) aimFlags(aim string) []string {
	return map[string][]string{
		"report": {"--targets", p.report},
		"patch":  {"--targets", p.patch, "--fixed", p.fixed},
	}[aim]
}

func (h *hunt) printCommands(aim string) error {
	for _, g := range h.bugs {
		p, err := h.prove(g)
		if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		words := slices.Concat([]string{g.name + ":", "fgo", "fuzz"}, p.aimFlags(aim),
			[]string{"--until", "crash", "-i", p.seeds, "-o", "out", "--", p.upstream}, strings.Fields(g.args))
		if _, err := fmt.Fprintln(h.out, strings.Join(words, " ")); err != nil {
			return err
		}
	}
	return nil
}

func (h *hunt) keyOf(g bug, a arm, trial int) key {
	k := h.armKey(subject{name: g.name}, a, trial)
	k.Target = h.aims[a.name]
	return k
}

func (h *hunt) measure() error {
	var trials []trial
	proven := map[string]provenBug{}
	for n := 1; n <= h.trials; n++ {
		for _, g := range h.bugs {
			for _, a := range alternate(h.arms, n) {
				k := h.keyOf(g, a, n)
				if !h.due(k) || a.name == libFuzzer.name && !g.harness {
					continue
				}
				p, ok := proven[g.name]
				var err error
				if !ok {
					if p, err = h.prove(g); err != nil {
						return fmt.Errorf("%s: %w", g.name, err)
					}
					proven[g.name] = p
				}
				c, err := h.campaign(p, a, n)
				if err != nil {
					return fmt.Errorf("%s: %w", g.name, err)
				}
				trials = append(trials, trial{k, func(ctx context.Context, dir string) (record, error) {
					scratch := filepath.Join(dir, "judge")
					if err := os.Mkdir(scratch, 0o755); err != nil {
						return record{}, err
					}
					return c.race(ctx, dir, p.judge(scratch).shows)
				}})
			}
		}
	}
	return h.runTrials(trials, h.cores, 1)
}

// campaign builds only what this arm runs.
func (h *hunt) campaign(p provenBug, a arm, trial int) (c campaign, err error) {
	s := subject{args: strings.Fields(p.args), seeds: p.seeds, builds: map[string]string{}}
	for _, name := range strings.Fields(a.variant + " " + a.helper) {
		if s.builds[name], err = h.upstream(p.target, name); err != nil {
			return c, err
		}
	}
	if a.name != libFuzzer.name {
		return h.prepare(s, a.with(p.aimFlags(h.aims[a.name])...), trial)
	}
	// Only in its fork mode does libFuzzer go on after a crash. The limits are those of the other two.
	return campaign{libFuzzer: true, seconds: h.seconds, args: []string{
		s.builds[a.variant], "-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1", "-timeout=1", "-max_len=1048576",
		"-close_fd_mask=3", "-seed=" + strconv.Itoa(trial), "-max_total_time=" + strconv.Itoa(h.seconds), "-artifact_prefix=out/crashes/", "out/queue", p.seeds,
	}}, nil
}

// A verdict says whether the input in a file shows the bug.
type verdict func(ctx context.Context, path string) (bool, error)

// race runs a campaign until it has saved an input that shows the bug. Every fuzzer
// is timed by one clock, from its launch to the writing of that file.
func (c campaign) race(ctx context.Context, dir string, shows verdict) (record, error) {
	limit := time.Duration(c.seconds) * time.Second
	running, stop := context.WithTimeout(ctx, limit)
	defer stop()
	w := watch{folder: filepath.Join(c.folder(dir), "crashes"), shows: shows, launched: time.Now(), judged: map[string]int64{}}
	watched := make(chan error)
	// This goroutine is not bound to the trial's core, so the judge can run on another.
	go func() {
		var err error
		for err == nil && w.found == nil && running.Err() == nil {
			time.Sleep(200 * time.Millisecond)
			err = w.look(ctx)
		}
		stop()
		watched <- err
	}()
	_, err := c.launch(running, dir)
	if running.Err() != nil {
		err = nil // it was stopped from here
	}
	stop()
	if err = errors.Join(err, <-watched); err == nil {
		err = w.look(ctx)
	}
	if w.found == nil || w.found.time > limit.Seconds() {
		return record{Time: limit.Seconds(), Crashes: len(w.judged)}, err
	}
	return record{Found: true, Time: w.found.time, Crashes: len(w.judged)}, err
}

// A watch judges the files of a folder as they appear.
type watch struct {
	folder   string
	shows    verdict
	launched time.Time
	judged   map[string]int64 // the size that each file had; it may have been half written
	found    *input           // the earliest that shows the bug
}

func (w *watch) look(ctx context.Context) error {
	entries, err := os.ReadDir(w.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "id:") && !strings.HasPrefix(name, "crash-") {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		in := input{filepath.Join(w.folder, name), max(0, info.ModTime().Sub(w.launched).Seconds())}
		if size, ok := w.judged[name]; ok && size == info.Size() || w.found != nil && w.found.time <= in.time {
			continue
		}
		w.judged[name] = info.Size()
		if ok, err := w.shows(ctx, in.path); err != nil {
			return err
		} else if ok {
			w.found = &in
		}
	}
	return nil
}
