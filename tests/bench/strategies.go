package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"strings"
)

func strategiesPart(b *bench, flags *flag.FlagSet) func() error {
	var known, own []arm
	for _, name := range strings.Fields("auto afl aflgo fgo spotfuzz spotfuzz-h spotfuzz-t") {
		known = append(known, arm{name: name, variant: "fgo", flags: []string{"--strategy", name}})
	}
	var targets list
	choose := b.subjectFlags(flags, nil)
	flags.Var(&b.tools, "tools", "these `strategies`, each compared with the first (default afl and the three spotfuzz ones)")
	flags.Func("arm", "add an arm of fgo, as `NAME=FLAGS`", armFlag(&own))
	flags.Var(&targets, "target", "aim every arm at these `targets`")
	return func() error {
		chosen, err := choose()
		if err != nil {
			return err
		}
		arms, err := b.chooseArms(known, own, "afl", "spotfuzz", "spotfuzz-h", "spotfuzz-t")
		if err != nil {
			return err
		}
		for i := range arms {
			for _, target := range targets {
				arms[i] = arms[i].with("--target", target)
			}
		}
		var trials []trial
		for n := 1; n <= b.trials; n++ {
			for _, s := range chosen {
				for _, a := range alternate(arms, n) {
					if k := b.armKey(s, a, n); b.due(k) {
						c, err := b.prepare(s, a, n)
						if err != nil {
							return err
						}
						trials = append(trials, trial{k, c.countFinds})
					}
				}
			}
		}
		if err := b.runTrials(trials, b.cores, 1); err != nil {
			return err
		}
		return b.reportStrategies(chosen, arms)
	}
}

// countFinds takes fgo's own counts, which compare because all arms run one build.
func (c campaign) countFinds(ctx context.Context, dir string) (record, error) {
	o, err := c.run(ctx, dir)
	return record{Rate: o.rate, Edges: o.Edges, Crashes: len(o.Crashes), Executor: o.Executor}, err
}

func (b *bench) reportStrategies(chosen []subject, arms []arm) error {
	t := table{{"subject", "arm", "trials", "edges (range)", "to " + arms[0].name, "A12", "distinct crashes (range)", "runs/s (range)"}}
	for _, s := range chosen {
		base := column(b.recorded(b.armKey(s, arms[0], 0)), edgesOf)
		for i, a := range arms {
			records := b.recorded(b.armKey(s, a, 0))
			if len(records) == 0 {
				continue
			}
			edges, ratio, effect := column(records, edgesOf), "", ""
			if i > 0 && len(base) > 0 {
				ratio, effect = fmt.Sprintf("%.3fx", median(edges)/median(base)), fmt.Sprintf("%.2f", a12(edges, base))
			}
			crashes := column(records, func(r record) float64 { return float64(r.Crashes) })
			t.add(s.name, a.name, strconv.Itoa(len(records)), spread(edges, 0), ratio, effect, spread(crashes, 1), spread(column(records, rateOf), 0))
		}
	}
	return b.print(fmt.Sprintf("Strategies in %d s", b.seconds), t)
}
