package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// runLibFuzzer fuzzes in one process, which is libFuzzer's quickest way, and starts
// another on the same corpus whenever a crash or a hang has ended that.
func runLibFuzzer(ctx context.Context, dir, program, seeds string, seconds, trial int) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second+overrun)
	defer cancel()
	c := campaign{libFuzzer: true}
	o, began := outcome{folder: c.folder(dir)}, time.Now()
	for start, left := 0, seconds; left > 0; start, left = start+1, seconds-int(time.Since(began).Seconds()) {
		c.args = []string{
			program, "-timeout=1", "-close_fd_mask=3", "-print_final_stats=1", "-seed=" + strconv.Itoa(trial<<20+start),
			"-max_total_time=" + strconv.Itoa(left), "-artifact_prefix=out/crashes/", "out/queue", seeds,
		}
		_, failure := c.launch(ctx, dir)
		log, err := os.ReadFile(filepath.Join(dir, "log"))
		runs, ok := libFuzzerRuns(string(log))
		if !ok {
			return o, errors.Join(errors.New("libFuzzer did not say how many runs it made"), failure, err)
		}
		o.Execs += runs
	}
	o.rate = o.Execs / time.Since(began).Seconds()
	return o, nil
}

// libFuzzerRuns reads the count that -print_final_stats prints.
func libFuzzerRuns(log string) (float64, bool) {
	return numberAfter(strings.ReplaceAll(log, "stat::", ""), "number_of_executed_units")
}

// loadTrial times a harness from its launch until it has run its seeds once. fgo's builds take libFuzzer's flags.
func (b *bench) loadTrial(program, seeds string) func(context.Context, string) (record, error) {
	return func(ctx context.Context, dir string) (record, error) {
		ctx, cancel := context.WithTimeout(ctx, overrun)
		defer cancel()
		if err := os.Mkdir(filepath.Join(dir, "corpus"), 0o755); err != nil {
			return record{}, err
		}
		var began time.Time
		for range 2 { // the first brings the files into the kernel's cache
			began = time.Now()
			if err := execute(command(ctx, dir, []string{"FGO=" + b.tool("fgo")}, program, "-runs=0", "corpus", seeds)); err != nil {
				return record{}, err
			}
		}
		return record{Time: time.Since(began).Seconds()}, nil
	}
}

func (b *bench) reportLoading(row speedRow) error {
	t := table{{"subject", "trials", "fgo", "libFuzzer", "ratio (range)"}}
	for _, name := range row.subjects {
		peer, ours := b.recorded(b.rowKey(row, subjects[name], row.peer, 0)), b.recorded(b.rowKey(row, subjects[name], row.ours, 0))
		if ratios := pairedRatios(ours, peer, timeOf); len(ours)+len(peer) > 0 {
			t.add(name, strconv.Itoa(len(ratios)), middle("%.2f", column(ours, timeOf)), middle("%.2f", column(peer, timeOf)), spread(ratios, 2))
		}
	}
	return b.print(fmt.Sprintf("Seconds to load %d seeds (medians)", manySeeds), t)
}
