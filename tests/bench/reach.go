package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// lateShare is the share of the cap after which a line counts as reached late.
const lateShare = 0.25

// reach measures the time to a target.
type reach struct {
	*bench
	until    string
	chosen   []subject
	targets  map[string][]string // by subject
	arms     []arm
	judges   map[string]judge // by subject
	heldOut  int
	pickSeed uint64
}

var aflArm = arm{name: "afl++", variant: "afl", helper: "cmplog"}

func reachArms() []arm {
	arms := []arm{aflArm, {name: "fgo", variant: "fgo"}, {name: "undirected", variant: "fgo"},
		{name: "aflgo", variant: "fgo", flags: []string{"--strategy", "aflgo"}}}
	for _, part := range strings.Fields("solve closest relevance focus variety cut") {
		arms = append(arms, arm{name: "no-" + part, variant: "fgo", flags: []string{"--without", part}})
	}
	return arms
}

// undirected reports whether one campaign of a serves all targets.
func (a arm) undirected() bool { return a.isAFL() || a.name == "undirected" }

func reachPart(b *bench, flags *flag.FlagSet) func() error {
	r := &reach{bench: b, targets: map[string][]string{}, judges: map[string]judge{}}
	var own []arm
	var sets, targets list
	chosen := b.subjectFlags(flags, map[string]string{
		"afl":       "its `build` by afl-clang-fast; without it there is no AFL++ arm",
		"cmplog":    "its `build` with AFL_LLVM_CMPLOG=1",
		"coverage":  "its `build` by gcc -O0 --coverage, to judge --until reached",
		"sanitizer": "its `build` with a sanitizer and -g, to judge --until crash",
	})
	flags.Var(&b.tools, "tools", "these `arms`: afl++, fgo, undirected (the default three), aflgo, no-PART for fgo's --without PART")
	flags.Func("arm", "add an arm of fgo, as `NAME=FLAGS`", armFlag(&own))
	flags.Var(&sets, "set", "these `sets` of targets: easy, benchmark (the default) or none")
	flags.Var(&targets, "target", "these `targets` of one subject in place of a set: file:line or a function")
	flags.StringVar(&r.until, "until", "reached", "the `event` to time: reached or crash")
	flags.IntVar(&r.heldOut, "held-out", 0, "add `N` lines that AFL++ reached late in most trials")
	flags.Uint64Var(&r.pickSeed, "pick-seed", 1, "the seed that picks those lines")
	return func() (err error) {
		if r.until != "reached" && r.until != "crash" {
			return errors.New("--until must be reached or crash")
		}
		if r.chosen, err = chosen(); err != nil {
			return err
		}
		if r.arms, err = b.chooseArms(reachArms(), own, "afl++", "fgo", "undirected"); err != nil {
			return err
		}
		if builds := r.chosen[0].builds; builds != nil {
			if builds["afl"] == "" {
				r.arms = slices.DeleteFunc(r.arms, arm.isAFL)
			}
			if r.until == "reached" && builds["coverage"] == "" {
				note("without --coverage there is no judge: only directed arms run, and fgo's word counts")
				r.arms = slices.DeleteFunc(r.arms, arm.undirected)
			}
		}
		if err := r.chooseTargets(sets, targets); err != nil {
			return err
		}
		return r.run()
	}
}

func (r *reach) chooseTargets(setFlag, targets list) error {
	sets, err := setFlag.choose("set", []string{"easy", "benchmark", "none"}, []string{"benchmark"})
	if err != nil {
		return err
	}
	if len(targets) > 0 {
		if len(r.chosen) > 1 {
			return errors.New("--target needs one subject; add --subjects NAME")
		}
		r.targets[r.chosen[0].name] = targets
		return nil
	}
	count := r.heldOut
	for _, s := range r.chosen {
		for _, set := range sets {
			r.targets[s.name] = append(r.targets[s.name], map[string][]string{"easy": s.easy, "benchmark": s.hard}[set]...)
		}
		count += len(r.targets[s.name])
	}
	if count <= 0 {
		return errors.New("there are no targets; give --target, another --set or --held-out")
	}
	return nil
}

func (r *reach) run() error {
	if len(r.arms) == 0 {
		return errors.New("no arm can run with these builds; see --tools")
	}
	if !r.reportOnly {
		for _, s := range r.chosen {
			if err := r.prepareJudge(s); err != nil {
				return err
			}
		}
	}
	if err := r.measure(); err != nil {
		return err
	}
	if r.heldOut > 0 {
		if err := r.addHeldOut(); err != nil {
			return err
		}
		r.redo = nil // what was to be measured again has been
		if err := r.measure(); err != nil {
			return err
		}
	}
	if err := r.judgeUndirected(); err != nil {
		return err
	}
	return r.report()
}

// prepareJudge also checks, before any trial, that the judge can see every target.
func (r *reach) prepareJudge(s subject) error {
	j, err := r.newJudge(s, r.until == "crash")
	if err != nil || j.program == "" {
		return err
	}
	r.judges[s.name] = j
	if j.crashes {
		return nil
	}
	j.scratch = r.work
	c, err := j.cover(r.ctx, []input{{path: os.DevNull}})
	if err != nil {
		return err
	}
	if len(c) == 0 {
		return fmt.Errorf("%s wrote no coverage; build it with gcc -O0 --coverage and keep its build tree", j.program)
	}
	for _, target := range r.targets[s.name] {
		if known, _ := c.find(target); !known {
			return fmt.Errorf("%s has no code at %s; choose a line with a statement", j.program, target)
		}
	}
	return nil
}

// keyOf names a time to a target or, with no target, an undirected campaign.
func (r *reach) keyOf(s subject, a arm, target string, trial int) key {
	k := r.armKey(s, a, trial)
	k.Target, k.Until = target, r.until
	return k
}

func (r *reach) measure() error {
	var trials []trial
	for n := 1; n <= r.trials; n++ {
		for _, s := range r.chosen {
			if len(r.targets[s.name]) == 0 && r.heldOut == 0 {
				continue
			}
			for _, target := range append([]string{""}, r.targets[s.name]...) {
				for _, a := range alternate(r.arms, n) {
					k := r.keyOf(s, a, target, n)
					if a.undirected() != (target == "") || !r.due(k) {
						continue
					}
					measure := r.runUndirected
					if target != "" {
						a, measure = a.with("--target", target, "--until", r.until), r.runDirected
					}
					c, err := r.prepare(s, a, n)
					if err != nil {
						return err
					}
					trials = append(trials, trial{k, func(ctx context.Context, dir string) (record, error) { return measure(ctx, dir, c, k) }})
				}
			}
		}
	}
	return r.runTrials(trials, r.cores, 1)
}

// runDirected times fgo's claim, if the judge confirms it.
func (r *reach) runDirected(ctx context.Context, dir string, c campaign, k key) (record, error) {
	missed := record{Time: float64(r.seconds)}
	o, err := c.run(ctx, dir)
	if err != nil || len(o.Targets) == 0 {
		return missed, err
	}
	claim := input{o.Targets[0].ReachedInput, o.Targets[0].Reached + o.startup}
	if r.until == "crash" {
		claim = input{o.Targets[0].CrashInput, o.Targets[0].Crashed + o.startup}
	}
	if claim.path == "" || claim.time > missed.Time {
		return missed, nil
	}
	if j, ok := r.judges[k.Subject]; ok {
		j.scratch, claim.path = dir, filepath.Join(o.folder, claim.path)
		times, err := j.first(ctx, []input{claim}, []string{k.Target})
		if err != nil {
			return missed, err
		}
		if len(times) == 0 {
			note("the judge does not confirm %s for %s", claim.path, k.Target)
			missed.Unconfirmed = true
			missed.Folder, err = filepath.Rel(r.work, o.folder)
			return missed, err
		}
	}
	return record{Found: true, Time: claim.time}, nil
}

// replayable lists what an undirected campaign saved within the cap.
func (r *reach) replayable(campaign record) ([]input, error) {
	folders := []string{"queue", "crashes", "hangs"}
	if r.until == "crash" {
		folders = folders[:2] // a sanitizer may fault on what the fuzzed build survived
	}
	inputs, err := savedInputs(filepath.Join(r.work, campaign.Folder), campaign.Startup, folders...)
	return upTo(inputs, float64(r.seconds)), err
}

// runUndirected keeps its campaign, so that targets chosen later can be judged on it.
func (r *reach) runUndirected(ctx context.Context, dir string, c campaign, k key) (record, error) {
	o, err := c.run(ctx, dir)
	if err != nil {
		return record{}, err
	}
	result := record{Rate: o.rate, Startup: o.startup}
	j := r.judges[k.Subject]
	if result.Folder, err = filepath.Rel(r.work, o.folder); err != nil || j.crashes {
		return result, err
	}
	inputs, err := r.replayable(result)
	if err != nil {
		return result, err
	}
	j.scratch = dir
	early := upTo(inputs, lateShare*float64(r.seconds))
	before, errBefore := j.cover(ctx, early)
	after, errAfter := j.cover(ctx, inputs[len(early):])
	for p, ran := range before {
		if ran && p.line > 0 {
			result.Lines++
		}
	}
	for p, ran := range after {
		if ran && p.line > 0 && !before[p] {
			result.Lines++
			if c.afl {
				// One folder tells apart files of one name, such as bfd's and binutils'.
				p.name = filepath.Join(filepath.Base(filepath.Dir(p.name)), filepath.Base(p.name))
				result.Late = append(result.Late, p.String())
			}
		}
	}
	slices.Sort(result.Late)
	return result, errors.Join(errBefore, errAfter)
}

// judgeUndirected gives each undirected campaign a time for every target that lacks one.
func (r *reach) judgeUndirected() error {
	for _, s := range r.chosen {
		for _, a := range r.arms {
			for _, campaign := range r.recorded(r.keyOf(s, a, "", 0)) {
				if err := r.judgeCampaign(s, campaign); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *reach) judgeCampaign(s subject, campaign record) error {
	var open []string
	k := campaign.key
	for _, k.Target = range r.targets[s.name] {
		// A time carries its campaign's rate, which tells it from that of an earlier one under --redo.
		if old, ok := r.results.get(k); !ok || old.Rate != campaign.Rate {
			open = append(open, k.Target)
		}
	}
	if len(open) == 0 || r.reportOnly {
		return nil
	}
	note("judging %s %s, trial %d", k.Subject, k.Arm, k.Trial)
	inputs, err := r.replayable(campaign)
	if err != nil {
		return err
	}
	j := r.judges[s.name]
	j.scratch = filepath.Join(r.work, campaign.Folder)
	times, err := j.first(r.ctx, inputs, open)
	for i := 0; i < len(open) && err == nil; i++ {
		k.Target = open[i]
		result := record{key: k, Rate: campaign.Rate}
		if result.Time, result.Found = times[k.Target]; !result.Found {
			result.Time = float64(r.seconds)
		}
		err = r.results.add(result)
	}
	return err
}

// addHeldOut takes the subjects in turn, and from each the next of its late lines.
func (r *reach) addHeldOut() error {
	pools := make([][]string, len(r.chosen))
	total := 0
	for i, s := range r.chosen {
		pools[i] = slices.DeleteFunc(lateLines(r.recorded(r.keyOf(s, aflArm, "", 0)), r.pickSeed), func(line string) bool {
			return slices.ContainsFunc(slices.Concat(s.easy, s.hard, r.targets[s.name]), func(known string) bool {
				return parsePlace(known).names(parsePlace(line))
			})
		})
		total += len(pools[i])
	}
	if total < r.heldOut {
		return fmt.Errorf("AFL++ reached only %d lines late in most trials; run the afl++ arm, or lower --held-out", total)
	}
	for i, left := 0, r.heldOut; left > 0; i = (i + 1) % len(pools) {
		if name := r.chosen[i].name; len(pools[i]) > 0 {
			note("held out: %s %s", name, pools[i][0])
			r.targets[name] = append(r.targets[name], pools[i][0])
			pools[i], left = pools[i][1:], left-1
		}
	}
	return nil
}

// lateLines returns the lines that are late in more than half of the campaigns, shuffled by seed.
func lateLines(campaigns []record, seed uint64) []string {
	votes := map[string]int{}
	for _, campaign := range campaigns {
		for _, line := range campaign.Late {
			votes[line]++
		}
	}
	maps.DeleteFunc(votes, func(_ string, n int) bool { return 2*n <= len(campaigns) })
	lines := slices.Sorted(maps.Keys(votes))
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}
