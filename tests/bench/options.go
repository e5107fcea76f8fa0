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

// An optionCase is a goal that needs options which fgo is not given.
type optionCase struct {
	name   string
	bug    string // whose build and seeds it has
	args   string
	line   string // the goal; without one, that is the bug's report
	pasted bool   // the report has its command line above it
}

const tiffBug, xmlBug = "tiff-CVE-2023-0800", "libxml2-CVE-2025-24928"

var optionCases = []optionCase{
	{name: "tiff-report", bug: tiffBug, args: "@@ @@.out"},
	{name: "tiff-report-and-command", bug: tiffBug, args: "@@ @@.out", pasted: true},
	{name: "xmllint-valid", bug: xmlBug, args: "@@", line: "SAX2.c:2456"},
	{name: "xmllint-htmlout", bug: xmlBug, args: "@@", line: "xmllint.c:718"},
	{name: "xmllint-stream-xinclude", bug: xmlBug, args: "@@", line: "xmlreader.c:1591"},
}

func optionsPart(b *bench, flags *flag.FlagSet) func() error {
	flags.Var(&b.subjects, "cases", "only these `names`")
	return func() error {
		var known []string
		for _, c := range optionCases {
			known = append(known, c.name)
		}
		names, err := b.subjects.choose("case", known, known)
		if err != nil {
			return err
		}
		var trials []trial
		for n := 1; n <= b.trials; n++ {
			for _, c := range optionCases {
				if k := b.key(c.name, "fgo", n); slices.Contains(names, c.name) && b.due(k) {
					t, err := b.optionTrial(c, k)
					if err != nil {
						return fmt.Errorf("%s: %w", c.name, err)
					}
					trials = append(trials, t)
				}
			}
		}
		if err := b.runTrials(trials, b.cores, 1); err != nil {
			return err
		}
		t := table{{"case", "median s", "slowest s", "met", "not confirmed", "runs per second"}}
		for _, name := range names {
			if records := b.recorded(b.key(name, "fgo", 0)); len(records) > 0 {
				count := func(is func(record) bool) int {
					return len(records) - len(slices.DeleteFunc(slices.Clone(records), is))
				}
				t.add(name, fmt.Sprintf("%.1f", medianTime(records)), fmt.Sprintf("%.1f", slices.Max(column(records, timeOf))),
					fmt.Sprintf("%d/%d", count(func(r record) bool { return r.Found }), len(records)), strconv.Itoa(count(func(r record) bool { return r.Unconfirmed })),
					fmt.Sprintf("%.0f", median(column(records, func(r record) float64 { return r.Rate }))))
			}
		}
		return b.print("--vary-options: time to a goal that needs options", t)
	}
}

func (b *bench) optionTrial(c optionCase, k key) (t trial, err error) {
	p, err := b.prove(allBugs[slices.IndexFunc(allBugs, func(g bug) bool { return g.name == c.bug })])
	if err != nil {
		return t, err
	}
	s := subject{args: strings.Fields(c.args), seeds: p.seeds, builds: map[string]string{judgedVariant: p.upstream}}
	aim := []string{"--vary-options", "--until", "crash", "--targets", "report.txt"}
	var lines judge
	if c.line != "" {
		aim = []string{"--vary-options", "--until", "reached", "--target", c.line}
		if s.builds["coverage"], err = b.upstream(p.target, "coverage"); err != nil {
			return t, err
		}
		if lines, err = b.newJudge(s, false); err != nil {
			return t, err
		}
	}
	report, err := os.ReadFile(p.report)
	if c.pasted {
		report = append([]byte("$ ./"+p.target.name+" "+strings.ReplaceAll(p.args, "@@", "poc")+"\n"), report...)
	}
	fuzzer, prepareErr := b.prepare(s, arm{variant: judgedVariant, flags: aim}, k.Trial)
	return trial{k, func(ctx context.Context, dir string) (record, error) {
		if err := os.WriteFile(filepath.Join(dir, "report.txt"), report, 0o644); err != nil {
			return record{}, err
		}
		o, err := fuzzer.run(ctx, dir)
		if err != nil {
			return record{}, err
		}
		r, goal := record{Time: float64(b.seconds), Rate: o.rate}, o.Targets[0]
		saved, at := goal.CrashInput, goal.Crashed
		if c.line != "" {
			saved, at = goal.ReachedInput, goal.Reached
		}
		if saved == "" {
			return r, nil
		}
		if r.Found, err = confirmOptions(ctx, c, p, lines, dir, filepath.Join(o.folder, saved)); r.Found {
			r.Time = o.startup + at
		} else {
			r.Unconfirmed = true
			r.Folder, _ = filepath.Rel(b.work, dir) // it lies there
		}
		return r, err
	}}, errors.Join(err, prepareErr)
}

// confirmOptions runs a saved input as an ordinary command, outside fgo. gcov must see the
// line, or the bug's patch must cure the crash.
func confirmOptions(ctx context.Context, c optionCase, p provenBug, lines judge, dir, saved string) (bool, error) {
	data, err := os.ReadFile(saved)
	if err != nil {
		return false, err
	}
	const head = "--fgo1 options\n"
	at, path := bytes.LastIndex(data, []byte(head)), filepath.Join(dir, "file")
	if at < 0 {
		return false, nil
	}
	var args []string
	for line := range strings.SplitSeq(string(data[at+len(head):]), "\n") {
		if strings.Contains(line, " /") || strings.Contains(line, "../") {
			continue // nothing confines this run, so it names no file outside its folder
		}
		if line, _, _ = strings.Cut(line, "\x00"); line != "" {
			args = append(args, strings.SplitN(line, " ", 2)...)
		}
	}
	args = append(args, strings.Fields(c.args)...)
	if err := os.WriteFile(path, data[:at], 0o644); err != nil {
		return false, err
	}
	if c.line == "" {
		return newPatchJudge(p.upstream, p.fixed, args, dir).shows(ctx, path)
	}
	lines.args, lines.scratch = args, dir
	hit, _, err := lines.split(ctx, []input{{path: path}}, []string{c.line})
	return len(hit) > 0, err
}
