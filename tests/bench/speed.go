package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A speedRow compares two arms on some subjects. Rows share the trials of an arm that they have in common.
type speedRow struct {
	name       string
	subjects   []string
	ours, peer arm
	aimed      bool // fgo's arms get a target
	width      int  // cores for each trial
}

func speedRows() []speedRow {
	fgo := func(name, flags string) arm { return arm{name: name, variant: "fgo", flags: strings.Fields(flags)} }
	afl, aflASan := arm{name: "afl++", variant: "afl"}, arm{name: "afl++-asan", variant: "afl-asan"}
	return []speedRow{
		{"fork", mainSubjects, fgo("fork", "--executor fork"), afl, false, 1},
		{"aimed", mainSubjects[:2], fgo("aimed", "--executor fork"), afl, true, 1},
		{"default", mainSubjects, fgo("default", ""), afl, false, 1},
		{"harness", []string{"stb_harness", "demangle_harness"}, fgo("harness", ""), afl, false, 1},
		{"sanitized", mainSubjects, arm{name: "sanitized", variant: "fgo", helper: "fgo-asan"}, aflASan, false, 1},
		{"asan", mainSubjects, arm{name: "asan", variant: "fgo-asan"}, aflASan, false, 1},
		{"workers", mainSubjects, fgo("j2", "-j 2"), fgo("j1", "-j 1"), false, 2},
		{"cut", []string{"dead_tail"}, fgo("p10", "--strategy fgo --cut-draw block -e 0s -P 10"), fgo("p0", "--strategy fgo --cut-draw block -e 0s -P 0"), true, 1},
	}
}

// arms returns the peer's arm and ours for one subject.
func (row speedRow) arms(s subject) []arm {
	arms := []arm{row.peer, row.ours}
	for i, a := range arms {
		if row.aimed && !a.isAFL() {
			arms[i] = a.with("--target", s.easy[0])
		}
	}
	return arms
}

func speedPart(b *bench, flags *flag.FlagSet) func() error {
	var names []string
	for _, row := range speedRows() {
		names = append(names, row.name)
	}
	known := slices.Concat(mainSubjects, []string{"stb_harness", "demangle_harness", "dead_tail"})
	var rowFlag list
	flags.Var(&rowFlag, "rows", "only these `rows`: "+strings.Join(names, ", "))
	flags.Var(&b.subjects, "subjects", "only these `names`: "+strings.Join(known, ", "))
	flags.Var(&b.tools, "tools", "run only this `tool`: fgo or afl++")
	return func() error {
		chosenRows, errRows := rowFlag.choose("row", names, names)
		chosen, errSubjects := b.subjects.choose("subject", known, known)
		tools, errTools := b.tools.choose("tool", []string{"fgo", "afl++"}, []string{"fgo", "afl++"})
		if err := errors.Join(errRows, errSubjects, errTools); err != nil {
			return err
		}
		var rows []speedRow
		for _, row := range speedRows() {
			row.subjects = slices.DeleteFunc(slices.Clone(row.subjects), func(s string) bool { return !slices.Contains(chosen, s) })
			if slices.Contains(chosenRows, row.name) && len(row.subjects) > 0 {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			return errors.New("none of these rows has any of these subjects; leave out --rows or --subjects")
		}
		for width := 1; width <= 2; width++ {
			trials, err := b.speedTrials(rows, chosen, tools, width)
			if err != nil {
				return err
			}
			if err := b.runTrials(trials, max(1, b.cores/width), width); err != nil {
				return err
			}
		}
		return b.reportSpeed(rows)
	}
}

func (b *bench) speedTrials(rows []speedRow, chosen, tools []string, width int) (trials []trial, err error) {
	for n := 1; n <= b.trials; n++ {
		for _, name := range chosen {
			s := subjects[name]
			var arms []arm
			for _, row := range rows {
				if row.width == width && slices.Contains(row.subjects, name) {
					arms = append(arms, row.arms(s)...)
				}
			}
			for _, a := range alternate(arms, n) {
				k, tool := b.armKey(s, a, n), "fgo"
				if a.isAFL() {
					tool = "afl++"
				}
				if !b.due(k) || !slices.Contains(tools, tool) || slices.ContainsFunc(trials, func(t trial) bool { return t.key == k }) {
					continue
				}
				c, err := b.prepare(s, a, n)
				if err != nil {
					return nil, err
				}
				mapped, err := b.program(s, "afl")
				if err != nil {
					return nil, err
				}
				trials = append(trials, trial{k, func(ctx context.Context, dir string) (record, error) {
					o, err := c.run(ctx, dir)
					if err != nil {
						return record{}, err
					}
					edges, err := countEdges(ctx, dir, o.folder, append([]string{mapped}, s.args...))
					return record{Rate: o.rate, Edges: edges, Executor: o.Executor, CutShare: o.CutExecs / max(1, o.Execs)}, err
				}})
			}
		}
	}
	return trials, nil
}

// countEdges replays a campaign's queue through AFL++'s build, so that the counts of both tools compare.
func countEdges(ctx context.Context, dir, campaign string, program []string) (int, error) {
	inputs, err := savedInputs(campaign, 0, "queue")
	if err == nil && len(inputs) == 0 {
		err = errors.New("the trial ended before its first seed had run; raise --seconds")
	}
	corpus, edges := filepath.Join(dir, "corpus"), filepath.Join(dir, "edges")
	err = errors.Join(err, os.Mkdir(corpus, 0o755))
	for i := 0; i < len(inputs) && err == nil; i++ {
		err = os.Link(inputs[i].path, filepath.Join(corpus, strconv.Itoa(i)))
	}
	if err != nil {
		return 0, err
	}
	// afl-showmap's status is that of the last run, so only its map tells whether it worked.
	failure := execute(command(ctx, dir, aflEnv, append([]string{"afl-showmap", "-q", "-C", "-e", "-t", "1000", "-i", corpus, "-o", edges, "--"}, program...)...))
	data, err := os.ReadFile(edges)
	if len(data) == 0 {
		return 0, errors.Join(errors.New("afl-showmap found no edges"), failure, err)
	}
	return bytes.Count(data, []byte("\n")), nil
}

func (b *bench) reportSpeed(rows []speedRow) error {
	t := table{{"row", "subject", "peer", "trials", "fgo runs/s", "peer runs/s", "ratio (range)", "fgo edges", "peer edges", "executor", "runs cut"}}
	for _, row := range rows {
		var medians []float64
		for _, name := range row.subjects {
			s := subjects[name]
			arms := row.arms(s)
			peer, ours := b.recorded(b.armKey(s, arms[0], 0)), b.recorded(b.armKey(s, arms[1], 0))
			if len(peer)+len(ours) == 0 {
				continue
			}
			var ratios []float64
			var executors []string
			for _, o := range ours {
				executors = append(executors, o.Executor)
				if i := slices.IndexFunc(peer, func(p record) bool { return p.Trial == o.Trial }); i >= 0 {
					ratios = append(ratios, o.Rate/peer[i].Rate)
				}
			}
			if len(ratios) > 0 {
				medians = append(medians, median(ratios))
			}
			slices.Sort(executors)
			middle := func(records []record, field func(record) float64) string {
				if len(records) == 0 {
					return "-"
				}
				return fmt.Sprintf("%.0f", median(column(records, field)))
			}
			t.add(row.name, name, row.peer.name, strconv.Itoa(len(ratios)), middle(ours, rateOf), middle(peer, rateOf), spread(ratios, 2),
				middle(ours, edgesOf), middle(peer, edgesOf), strings.Join(slices.Compact(executors), ", "),
				middle(ours, func(r record) float64 { return 100 * r.CutShare })+"%")
		}
		if len(medians) > 1 {
			t.add(row.name, "**geometric mean**", "", "", "", "", fmt.Sprintf("**%.2f**", geometricMean(medians)), "", "", "", "")
		}
	}
	return b.print(fmt.Sprintf("Runs per second (medians, trials of %d s)", b.seconds), t)
}
