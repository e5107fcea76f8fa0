package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// report prints the tuning set and the held-out set apart.
func (h *hunt) report(held []string) error {
	var tuning, aside []bug
	for _, g := range h.bugs {
		if slices.Contains(held, g.name) {
			aside = append(aside, g)
		} else {
			tuning = append(tuning, g)
		}
	}
	return errors.Join(h.reportSet("Tuning set", tuning), h.reportSet("Held-out set", aside))
}

func (h *hunt) reportSet(title string, bugs []bug) error {
	if len(bugs) == 0 {
		return nil
	}
	times := table{{"bug"}}
	summary := table{{"arm", "bugs", "reproduced in most trials", "in any", "sooner than the best peer", "worst against undirected"}}
	for _, g := range bugs {
		times.add(g.name)
	}
	for _, a := range h.arms {
		times[0] = append(times[0], a.name)
		var measured, most, some int
		var toPeer, toUndirected []float64
		for i, g := range bugs {
			records := h.recorded(h.keyOf(g, a, 0))
			if len(records) == 0 {
				times[i+1] = append(times[i+1], "-")
				continue
			}
			found := len(slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !r.Found }))
			times[i+1] = append(times[i+1], fmt.Sprintf("%.2f (%d/%d)", medianTime(records), found, len(records)))
			measured, some = measured+1, some+min(found, 1)
			if 2*found > len(records) {
				most++
			}
			if best, ok := h.best(g, peers...); ok && h.aims[a.name] != "" {
				toPeer = append(toPeer, best/medianTime(records))
			}
			if plain, ok := h.best(g, arm{name: "undirected"}); ok && h.aims[a.name] != "" && a.name != "undirected" {
				toUndirected = append(toUndirected, plain/medianTime(records))
			}
		}
		if measured > 0 {
			summary.add(a.name, strconv.Itoa(measured), strconv.Itoa(most), strconv.Itoa(some),
				ratioCell(toPeer, geometricMean), ratioCell(toUndirected, slices.Min))
		}
	}
	if len(summary) == 1 {
		return h.print(title, summary)
	}
	return errors.Join(
		h.print(fmt.Sprintf("%s: median seconds to the bug, and the trials that found it (a time-out counts as %d s)", title, h.seconds), times),
		h.print(title+": bugs reproduced, and ratios of medians (the geometric mean, and the worst)", summary))
}

// best returns the lowest median of those arms that have results, whether or not --tools names them.
func (h *hunt) best(g bug, arms ...arm) (seconds float64, ok bool) {
	for _, a := range arms {
		if records := h.recorded(h.keyOf(g, a, 0)); len(records) > 0 && (!ok || medianTime(records) < seconds) {
			seconds, ok = medianTime(records), true
		}
	}
	return seconds, ok
}

func ratioCell(ratios []float64, summarize func([]float64) float64) string {
	if len(ratios) == 0 {
		return ""
	}
	return fmt.Sprintf("%.2fx of %d", summarize(ratios), len(ratios))
}
