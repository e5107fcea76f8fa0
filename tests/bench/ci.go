package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// gate measures how many planted changes a pull request's job finds within its budget.
type gate struct {
	*bench
	warm     int               // seconds for each harness
	baseline map[string]string // the folder of harnesses, by variant
	corpus   string
	covered  string // has, for each harness, libFuzzer's list of what the corpus covers
}

var gateArms = []arm{{name: "fgo", variant: judgedVariant}, libFuzzer}

func ciPart(b *bench, flags *flag.FlagSet) func() error {
	g := &gate{bench: b, baseline: map[string]string{}}
	flags.Var(&b.subjects, "changes", "only these `names` of changes")
	flags.Var(&b.tools, "tools", "these `arms`: fgo, libfuzzer (by default both)")
	flags.IntVar(&g.warm, "warm", 20, "make the corpus by `seconds` of libFuzzer on each harness")
	return func() error {
		changes := append(slices.Clone(plantedChanges), harmless)
		var known []string
		for _, c := range changes {
			known = append(known, c.name)
		}
		names, err := b.subjects.choose("change", known, known)
		if err != nil {
			return err
		}
		changes = slices.DeleteFunc(changes, func(c change) bool { return !slices.Contains(names, c.name) })
		arms, err := b.chooseArms(gateArms, nil, "fgo", "libfuzzer")
		if err != nil {
			return err
		}
		if g.warm < 1 {
			return errors.New("--warm must be at least 1")
		}
		if err := g.measure(changes, arms); err != nil {
			return err
		}
		return g.report(changes, arms)
	}
}

func (g *gate) keyOf(c change, a arm, trial int) key {
	k := g.key(c.name, a.name, trial)
	k.Flags = "--warm " + strconv.Itoa(g.warm)
	return k
}

func (g *gate) measure(changes []change, arms []arm) error {
	var trials []trial
	for n := 1; n <= g.trials; n++ {
		for _, c := range changes {
			for _, a := range alternate(arms, n) {
				k := g.keyOf(c, a, n)
				if !g.due(k) || c == harmless && a.name == libFuzzer.name {
					continue
				}
				j, err := g.newJob(c, a, n)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				trials = append(trials, trial{k, j.run})
			}
		}
	}
	return g.runTrials(trials, g.cores, 1)
}

// harnesses returns the folder of all harnesses of one variant, built if need be.
func harnesses(build func(target) (string, error)) (folder string, err error) {
	for _, h := range lz4Harnesses() {
		if folder, err = build(h); err != nil {
			return "", err
		}
	}
	return filepath.Dir(folder), nil
}

// warmUp builds the baseline, has libFuzzer make its corpus, and asks what that covers.
func (g *gate) warmUp() (err error) {
	for _, a := range gateArms {
		if g.baseline[a.variant], err = harnesses(func(h target) (string, error) { return g.upstream(h, a.variant) }); err != nil {
			return err
		}
	}
	dir := filepath.Join(g.work, "seeds", "lz4-"+strconv.Itoa(g.warm))
	g.corpus, g.covered = filepath.Join(dir, "corpus"), filepath.Join(dir, "covered")
	return once(dir, func(partial string) error {
		note("warming the corpus, for %d s on each harness", g.warm)
		if err := g.need("llvm-symbolizer"); err != nil {
			return err
		}
		return g.shell("", `mkdir -p "$OUT/covered"; cd "$OUT"
			for harness in "$FROM"/*; do
				name=${harness##*/}; mkdir -p all "corpus/$name"
				"$harness" -seed=1 -max_total_time="$WARM" all
				"$harness" -merge=1 "corpus/$name" all; rm -r all
				"$harness" -runs=0 -print_coverage=1 "corpus/$name" 2>&1 | grep ^COVERED_FUNC >"covered/$name"
			done`, "OUT="+partial, "FROM="+g.baseline[libFuzzer.variant], "WARM="+strconv.Itoa(g.warm))
	})
}

func (c change) apply(source string) (string, error) {
	lines := strings.SplitAfter(source, "\n")
	if c.line > len(lines) || strings.Count(lines[c.line-1], c.old) != 1 {
		return "", fmt.Errorf("%s:%d does not have %q once", c.file, c.line, c.old)
	}
	text := c.new
	if rest, ok := strings.CutPrefix(text, "&"); ok {
		text = c.old + rest
	}
	lines[c.line-1] = strings.Replace(lines[c.line-1], c.old, text, 1)
	return strings.Join(lines, ""), nil
}

func (g *gate) writeDiff(c change, path string) error {
	tree, err := g.source(lz4)
	if err != nil {
		return err
	}
	source, err := os.ReadFile(filepath.Join(tree, c.file))
	if err != nil {
		return err
	}
	changed, err := c.apply(string(source))
	if err != nil {
		return err
	}
	cmd := command(g.ctx, tree, nil, "sh", "-c", `diff -u --label "a/$1" --label "b/$1" "$1" - >"$2"; test $? = 1`, "sh", c.file, path)
	cmd.Stdin = strings.NewReader(changed)
	return execute(cmd)
}

// A job is one trial of one arm on one change.
type job struct {
	*gate
	change
	arm            arm
	seed           string
	diff           string
	fuzzed, judged string // folders of changed harnesses
}

func (g *gate) newJob(c change, a arm, trial int) (j job, err error) {
	j = job{gate: g, change: c, arm: a, seed: strconv.Itoa(trial), diff: filepath.Join(g.work, "changes", c.name+".diff")}
	if err := errors.Join(once(j.diff, func(partial string) error { return g.writeDiff(c, partial) }), g.warmUp()); err != nil {
		return j, err
	}
	build := func(variant string) (string, error) {
		return harnesses(func(h target) (string, error) { return g.patched(h, variant, "lz4-"+c.name, j.diff) })
	}
	if j.judged, err = build(judgedVariant); err == nil {
		j.fuzzed, err = build(a.variant)
	}
	return j, err
}

func (j job) run(ctx context.Context, dir string) (r record, err error) {
	if err := execute(command(ctx, dir, nil, "cp", "-a", j.corpus, "corpus")); err != nil {
		return r, err
	}
	if j.change == harmless {
		if r.Startup, _, err = j.runFgo(ctx, dir, "-E", "1"); err != nil {
			return r, err
		}
		if err := os.RemoveAll(filepath.Join(dir, "out")); err != nil {
			return r, err
		}
	}
	launched := time.Now()
	if j.arm.name == libFuzzer.name {
		err = j.runLibFuzzer(ctx, dir)
	} else {
		var whole, campaigns float64
		whole, campaigns, err = j.runFgo(ctx, dir, "-V", strconv.Itoa(j.seconds))
		r.Overhead = whole - campaigns
	}
	r.Time = float64(j.seconds)
	for _, h := range lz4Harnesses() {
		verdict := newPatchJudge(filepath.Join(j.judged, h.name), filepath.Join(j.baseline[judgedVariant], h.name), []string{"@@"}, dir)
		w := watch{folder: filepath.Join(dir, "out", "harnesses", h.name, "crashes"), shows: verdict.shows, launched: launched, judged: map[string]int64{}}
		if err = errors.Join(err, w.look(ctx)); w.found != nil && w.found.time <= r.Time {
			r.Found, r.Time = true, w.found.time
		}
		r.Crashes += len(w.judged)
	}
	r.Unconfirmed = !r.Found && r.Crashes > 0
	return r, err
}

// runFgo returns the seconds of the whole job, and of its harnesses' campaigns.
func (j job) runFgo(ctx context.Context, dir, budget, amount string) (whole, campaigns float64, err error) {
	const failedGate = 3
	out := filepath.Join(dir, "out")
	cmd := command(ctx, filepath.Dir(j.fuzzed), nil, j.tool("fgo"), "ci", "--targets", j.diff, "--baseline", j.baseline[judgedVariant],
		"--corpus", filepath.Join(dir, "corpus"), budget, amount, "-j", "1", "-s", j.seed, "-o", out, j.fuzzed)
	began := time.Now()
	// Status 1 says that the budget was too short for all seeds.
	if err := execute(cmd); err != nil && cmd.ProcessState.ExitCode() != failedGate && cmd.ProcessState.ExitCode() != 1 {
		return 0, 0, err
	}
	whole = time.Since(began).Seconds()
	var result struct {
		Harnesses []struct {
			Time float64 `json:"time_s"`
		} `json:"harnesses"`
	}
	data, err := os.ReadFile(filepath.Join(out, "result.json"))
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	for _, h := range result.Harnesses {
		campaigns += h.Time
	}
	return whole, campaigns, err
}

// runLibFuzzer shares the budget evenly among the harnesses whose corpus covers the changed file.
func (j job) runLibFuzzer(ctx context.Context, dir string) error {
	var names []string
	for _, h := range lz4Harnesses() {
		covered, err := os.ReadFile(filepath.Join(j.covered, h.name))
		if err != nil {
			return err
		}
		if bytes.Contains(covered, []byte("/"+j.file+":")) {
			names = append(names, h.name)
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("by %s, no harness covers %s", j.covered, j.file)
	}
	end := time.Now().Add(time.Duration(j.seconds) * time.Second)
	for i, name := range names {
		crashes := filepath.Join(dir, "out", "harnesses", name, "crashes")
		if err := os.MkdirAll(crashes, 0o755); err != nil {
			return err
		}
		share, stop := context.WithTimeout(ctx, time.Until(end)/time.Duration(len(names)-i))
		err := execute(command(share, dir, []string{"ASAN_OPTIONS=detect_leaks=0:symbolize=0:allocator_may_return_null=1:malloc_context_size=0"},
			filepath.Join(j.fuzzed, name), "-seed="+j.seed, "-artifact_prefix="+crashes+"/", filepath.Join("corpus", name)))
		endedItself := share.Err() == nil
		stop()
		if found, _ := os.ReadDir(crashes); len(found) > 0 {
			return nil
		} else if endedItself {
			return errors.Join(err, fmt.Errorf("%s ended early, and saved nothing", name))
		}
	}
	return nil
}

func (g *gate) report(changes []change, arms []arm) error {
	times := table{{"change", "depth", "arm", "trials", "median, s (range)", "time-outs", "of those unconfirmed", "overhead, s"}}
	totals := table{{"arm", "changes", "found in each trial", "found in most trials"}}
	fixed := table{{"wall, s"}}
	found, most, measured := map[string][]int{}, map[string]int{}, map[string]int{}
	for _, c := range changes {
		for _, a := range arms {
			records := g.recorded(g.keyOf(c, a, 0))
			if len(records) == 0 {
				continue
			}
			overhead := "-"
			if a.name != libFuzzer.name {
				overhead = spread(column(records, func(r record) float64 { return r.Overhead }), 1)
			}
			times.add(slices.Concat([]string{c.name, c.depth, a.name}, timeCells(records), []string{overhead})...)
			if c == harmless {
				fixed.add(spread(column(records, func(r record) float64 { return r.Startup }), 1))
				continue
			}
			if measured[a.name]++; found[a.name] == nil {
				found[a.name] = make([]int, g.trials)
			}
			hits := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !r.Found })
			for _, r := range hits {
				found[a.name][r.Trial-1]++
			}
			if 2*len(hits) > len(records) {
				most[a.name]++
			}
		}
	}
	for _, a := range arms {
		if measured[a.name] > 0 {
			totals.add(a.name, strconv.Itoa(measured[a.name]), strings.Trim(fmt.Sprint(found[a.name]), "[]"), strconv.Itoa(most[a.name]))
		}
	}
	return errors.Join(g.print(fmt.Sprintf("Time to find a change planted in lz4 (a time-out counts as %d s)", g.seconds), times),
		g.print("Planted changes found", totals), g.print("A job without a search: it starts every harness once, runs its corpus and prunes that", fixed))
}
