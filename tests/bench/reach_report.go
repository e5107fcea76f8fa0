package main

import (
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// shortest is the floor of a time in ratios and in the plot. AFL++ gives its seeds the time 0.
const shortest = 0.01

// A series holds the trials of one arm on one target.
type series struct {
	target, arm string
	records     []record
}

func medianTime(records []record) float64 { return max(shortest, median(column(records, timeOf))) }

// report compares every arm with the base: fgo if it is among them, else the first.
func (r *reach) report() error {
	base := r.arms[max(0, slices.IndexFunc(r.arms, func(a arm) bool { return a.name == "fgo" }))]
	times := table{{"target", "arm", "trials", "median, s (range)", "time-outs", "of those unconfirmed", base.name + " sooner by", "log-rank p", "A12"}}
	lines := table{{"subject", "arm", "lines (range)", "runs/s"}}
	ratios := map[string][]float64{}
	var plotted []series
	for _, s := range r.chosen {
		for _, target := range r.targets[s.name] {
			ours := r.recorded(r.keyOf(s, base, target, 0))
			for _, a := range r.arms {
				records := r.recorded(r.keyOf(s, a, target, 0))
				if len(records) == 0 {
					continue
				}
				label := s.name + " " + target
				versus := []string{"", "", ""}
				if a.name != base.name && len(ours) > 0 {
					ratio := medianTime(records) / medianTime(ours)
					ratios[a.name] = append(ratios[a.name], ratio)
					versus = []string{fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("%.3g", logRank(ours, records)),
						fmt.Sprintf("%.2f", a12(column(records, timeOf), column(ours, timeOf)))}
				}
				times.add(slices.Concat([]string{label, a.name}, timeCells(records), versus)...)
				plotted = append(plotted, series{label, a.name, records})
			}
		}
		for _, a := range r.arms {
			if records := r.recorded(r.keyOf(s, a, "", 0)); len(records) > 0 {
				covered := column(records, func(r record) float64 { return float64(r.Lines) })
				lines.add(s.name, a.name, spread(covered, 0), spread(column(records, rateOf), 0))
			}
		}
	}
	means := table{{"against", "targets", "geometric mean", "worst target"}}
	for _, a := range r.arms {
		if v := ratios[a.name]; len(v) > 0 {
			means.add(a.name, strconv.Itoa(len(v)), fmt.Sprintf("%.2fx", geometricMean(v)), fmt.Sprintf("%.2fx", slices.Min(v)))
		}
	}
	title := fmt.Sprintf("Time until %s (a time-out counts as %d s)", r.until, r.seconds)
	if own := r.chosen[0].builds; own != nil && own["coverage"] == "" && r.until == "reached" {
		title += ", not judged"
	}
	err := r.print(title, times)
	if len(means) > 1 {
		err = errors.Join(err, r.print("How much sooner "+base.name+" is, by the ratios of medians", means))
	}
	if len(lines) > 1 && r.until == "reached" {
		err = errors.Join(err, r.print(fmt.Sprintf("Lines covered undirected in %d s", r.seconds), lines))
	}
	if err != nil || len(plotted) == 0 {
		return err
	}
	path := filepath.Join(r.work, r.name+"-reach.svg")
	note("the plot is %s", path)
	return os.WriteFile(path, []byte(plot(plotted, float64(r.seconds))), 0o644)
}

func timeCells(records []record) []string {
	var timeouts, unconfirmed int
	for _, r := range records {
		if !r.Found {
			timeouts++
		}
		if r.Unconfirmed {
			unconfirmed++
		}
	}
	return []string{strconv.Itoa(len(records)), spread(column(records, timeOf), 2), strconv.Itoa(timeouts), strconv.Itoa(unconfirmed)}
}

// plot draws one row for each series on a logarithmic time axis.
func plot(all []series, limit float64) string {
	const left, width, top, row = 400.0, 480.0, 50, 18                                   // pixels
	colors := []string{"#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#555555"} // safe for colour-blind readers
	x := func(seconds float64) float64 {
		return left + width*math.Log(max(seconds, shortest)/shortest)/math.Log(limit/shortest)
	}
	height := top + row*len(all)
	var svg strings.Builder
	put := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	put(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="sans-serif" font-size="12">`, left+width+30, height+30)
	put(`<rect width="100%%" height="100%%" fill="white"/>`)
	put(`<text x="10" y="20">Time to target. A dot is a trial, a ring a time-out at %g s, a bar the median.</text>`, limit)
	for power := -2; math.Pow10(power) <= limit; power++ {
		tick := math.Pow10(power)
		put(`<path d="M%.1f %dV%d" stroke="#ddd"/>`, x(tick), top-row/2, height)
		put(`<text x="%.1f" y="%d" text-anchor="middle">%g s</text>`, x(tick), height+16, tick)
	}
	var arms []string
	for i, s := range all {
		if !slices.Contains(arms, s.arm) {
			arms = append(arms, s.arm)
		}
		y, color := top+row*i, colors[slices.Index(arms, s.arm)%len(colors)]
		if i == 0 || all[i-1].target != s.target {
			put(`<path d="M10 %dH%.0f" stroke="#ddd"/><text x="10" y="%d">%s</text>`, y-row/2, left+width, y+4, html.EscapeString(s.target))
		}
		put(`<text x="%.0f" y="%d" text-anchor="end" fill="%s">%s</text>`, left-12, y+4, color, html.EscapeString(s.arm))
		for _, r := range s.records {
			fill := "none"
			if r.Found {
				fill = color
			}
			put(`<circle cx="%.1f" cy="%d" r="3.5" stroke="%s" fill="%s" fill-opacity="0.5"/>`, x(r.Time), y, color, fill)
		}
		put(`<path d="M%.1f %dv14" stroke="%s" stroke-width="2"/>`, x(medianTime(s.records)), y-7, color)
	}
	put("</svg>")
	return svg.String()
}
