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

// loading is the row that times the loading of seeds, and counts no runs.
const loading = "seeds"

var (
	plainHarnesses = []string{"stb_harness", "demangle_harness"}
	asanTools      = []string{tiffcp.name, xmllint.name, archiveFuzzer.name}
	asanHarnesses  = []string{archiveFuzzer.name, pngRGB.name}
)

func speedRows() []speedRow {
	fgo := func(name, flags string) arm { return arm{name: name, variant: "fgo", flags: strings.Fields(flags)} }
	afl, aflASan := arm{name: "afl++", variant: "afl"}, arm{name: "afl++-asan", variant: "afl-asan"}
	upstream, aflUpstream := arm{name: "upstream", variant: judgedVariant}, arm{name: "afl++-upstream", variant: "afl-asan-O1"}
	plainLibFuzzer := arm{name: "libfuzzer", variant: "libfuzzer"}
	return []speedRow{
		{"fork", mainSubjects, fgo("fork", "--executor fork"), afl, false, 1},
		{"aimed", mainSubjects[:2], fgo("aimed", "--executor fork"), afl, true, 1},
		{"default", mainSubjects, fgo("default", ""), afl, false, 1},
		{"harness", plainHarnesses, fgo("harness", ""), afl, false, 1},
		{"libfuzzer", plainHarnesses, fgo("harness", ""), plainLibFuzzer, false, 1},
		{"upstream", asanTools, upstream, aflUpstream, false, 1},
		{"upstream-harness", asanHarnesses, upstream, aflUpstream, false, 1},
		{"upstream-libfuzzer", asanHarnesses, upstream, libFuzzer, false, 1},
		{"slow-start", []string{"slow_start"}, fgo("default", ""), afl, false, 1},
		{loading, plainHarnesses[:1], fgo("load", ""), arm{name: "libfuzzer-load", variant: "libfuzzer"}, false, 1},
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
		if row.aimed && a.tool() == "fgo" {
			arms[i] = a.with("--target", s.easy[0])
		}
	}
	return arms
}

func speedPart(b *bench, flags *flag.FlagSet) func() error {
	var names []string
	var known list
	for _, row := range speedRows() {
		names = append(names, row.name)
		_ = known.Set(strings.Join(row.subjects, ",")) // it cannot fail
	}
	allTools := []string{"fgo", "afl++", "libfuzzer"}
	var rowFlag list
	flags.Var(&rowFlag, "rows", "only these `rows`: "+strings.Join(names, ", "))
	flags.Var(&b.subjects, "subjects", "only these `names`: "+strings.Join(known, ", "))
	flags.Var(&b.tools, "tools", "run only these `tools`: "+strings.Join(allTools, ", "))
	return func() error {
		chosenRows, errRows := rowFlag.choose("row", names, names)
		chosen, errSubjects := b.subjects.choose("subject", known, known)
		tools, errTools := b.tools.choose("tool", allTools, allTools)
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

// rowKey names a trial of one of a row's arms. Loading takes as long as it takes.
func (b *bench) rowKey(row speedRow, s subject, a arm, trial int) key {
	k := b.armKey(s, a, trial)
	if row.name == loading {
		k.Seconds = 0
	}
	return k
}

func (b *bench) speedTrials(rows []speedRow, chosen, tools []string, width int) (trials []trial, err error) {
	type rowArm struct {
		row speedRow
		arm
	}
	for n := 1; n <= b.trials; n++ {
		for _, name := range chosen {
			s := subjects[name]
			var arms []rowArm
			for _, row := range rows {
				if row.width == width && slices.Contains(row.subjects, name) {
					pair := row.arms(s)
					arms = append(arms, rowArm{row, pair[0]}, rowArm{row, pair[1]})
				}
			}
			for _, a := range alternate(arms, n) {
				t := trial{key: b.rowKey(a.row, s, a.arm, n)}
				if !b.due(t.key) || !slices.Contains(tools, a.tool()) || slices.ContainsFunc(trials, func(other trial) bool { return other.key == t.key }) {
					continue
				}
				if t.run, err = b.speedTrial(a.row, s, a.arm, n); err != nil {
					return nil, err
				}
				trials = append(trials, t)
			}
		}
	}
	return trials, nil
}

// speedTrial builds what one trial needs, and returns the function that runs it.
func (b *bench) speedTrial(row speedRow, s subject, a arm, n int) (func(context.Context, string) (record, error), error) {
	program, err := b.program(s, a.variant)
	if err != nil {
		return nil, err
	}
	if row.name == loading {
		seeds, err := b.seedFolder(subject{seed: "pngs"})
		return b.loadTrial(program, seeds), err
	}
	seeds, err := b.seedFolder(s)
	if err != nil {
		return nil, err
	}
	counter, counted := "afl", []string{"out/queue", seeds}
	if s.upstream != nil {
		counter = "afl-asan-O1"
	}
	mapped, err := b.program(s, counter)
	if err != nil {
		return nil, err
	}
	fuzz := func(ctx context.Context, dir string) (outcome, error) {
		return runLibFuzzer(ctx, dir, program, seeds, b.seconds, n)
	}
	if a.tool() != "libfuzzer" {
		c, err := b.prepare(s, a, n)
		if err != nil {
			return nil, err
		}
		fuzz, counted = c.run, []string{filepath.Join(c.folder("."), "queue")}
	}
	return func(ctx context.Context, dir string) (record, error) {
		o, err := fuzz(ctx, dir)
		if err != nil {
			return record{}, err
		}
		edges, err := countEdges(ctx, dir, counted, append([]string{mapped}, s.args...))
		return record{Rate: o.rate, Slowest: readSlowest(o.folder, b.seconds), Edges: edges, Executor: o.Executor, CutShare: o.CutExecs / max(1, o.Execs)}, err
	}, nil
}

// countEdges replays the files of some folders through AFL++'s build, so that the counts of all tools compare.
func countEdges(ctx context.Context, dir string, folders, program []string) (int, error) {
	corpus, edges, count := filepath.Join(dir, "corpus"), filepath.Join(dir, "edges"), 0
	err := os.Mkdir(corpus, 0o755)
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		entries, errList := os.ReadDir(folder)
		err = errors.Join(err, errList)
		for _, entry := range entries {
			if err == nil && entry.Type().IsRegular() {
				err, count = os.Link(filepath.Join(folder, entry.Name()), filepath.Join(corpus, strconv.Itoa(count))), count+1
			}
		}
	}
	if err == nil && count == 0 {
		err = errors.New("the trial ended before its first seed had run; raise --seconds")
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

// pairedRatios divides a field of each of our records by that of the peer's in the same trial.
func pairedRatios(ours, peer []record, field func(record) float64) (ratios []float64) {
	for _, o := range ours {
		if i := slices.IndexFunc(peer, func(p record) bool { return p.Trial == o.Trial }); i >= 0 {
			ratios = append(ratios, field(o)/field(peer[i]))
		}
	}
	return ratios
}

func middle(format string, values []float64) string {
	if len(values) == 0 {
		return "-"
	}
	return fmt.Sprintf(format, median(values))
}

// paceCells gives the mean rate, the slowest window's, and the edges.
func paceCells(records []record) []string {
	var slowest []float64
	for _, r := range records {
		if r.Slowest != nil {
			slowest = append(slowest, *r.Slowest)
		}
	}
	return []string{middle("%.0f", column(records, rateOf)), middle("%.0f", slowest), middle("%.0f", column(records, edgesOf))}
}

func (b *bench) reportSpeed(rows []speedRow) error {
	if i := slices.IndexFunc(rows, func(row speedRow) bool { return row.name == loading }); i >= 0 {
		if err := b.reportLoading(rows[i]); err != nil || len(rows) == 1 {
			return err
		}
		rows = slices.Delete(rows, i, i+1)
	}
	slowest := fmt.Sprintf("slowest %d s", window)
	t := table{{"row", "subject", "peer", "trials", "ratio (range)", "fgo runs/s", slowest, "edges", "peer runs/s", slowest, "edges", "executor", "runs cut"}}
	for _, row := range rows {
		var medians []float64
		for _, name := range row.subjects {
			s := subjects[name]
			arms := row.arms(s)
			peer, ours := b.recorded(b.armKey(s, arms[0], 0)), b.recorded(b.armKey(s, arms[1], 0))
			if len(peer)+len(ours) == 0 {
				continue
			}
			ratios := pairedRatios(ours, peer, rateOf)
			if len(ratios) > 0 {
				medians = append(medians, median(ratios))
			}
			var executors []string
			for _, o := range ours {
				executors = append(executors, o.Executor)
			}
			slices.Sort(executors)
			cut := middle("%.0f%%", column(ours, func(r record) float64 { return 100 * r.CutShare }))
			t.add(slices.Concat([]string{row.name, name, row.peer.name, strconv.Itoa(len(ratios)), spread(ratios, 2)},
				paceCells(ours), paceCells(peer), []string{strings.Join(slices.Compact(executors), ", "), cut})...)
		}
		if len(medians) > 1 {
			cells := make([]string, len(t[0]))
			copy(cells, []string{row.name, "**geometric mean**", "", "", fmt.Sprintf("**%.2f**", geometricMean(medians))})
			t.add(cells...)
		}
	}
	return b.print(fmt.Sprintf("Runs per second (medians, trials of %d s)", b.seconds), t)
}
