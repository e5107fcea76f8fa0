package overview

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"fgo/internal/textfile"
)

// Text returns the overview as tables for a terminal.
func (o *Overview) Text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...any) {
		words := make([]string, len(cells))
		for i, cell := range cells {
			words[i] = textfile.Printable(fmt.Sprint(cell))
		}
		_, _ = fmt.Fprintln(table, strings.Join(words, "\t")) // a Builder cannot fail
	}
	row("Campaign " + o.Campaign)
	if o.Gate != "" {
		row("Gate: " + o.Gate)
	}
	row()
	row("NODE", "STATE", "VERDICT", "TIME", "RUNS", "RUNS/S", "QUEUE", "EDGES", "GOALS", "BUGS")
	for _, n := range o.Nodes {
		goals, bugs := "-", fmt.Sprint(n.Bugs)
		if n.Goals > 0 {
			goals = fmt.Sprintf("%d/%d", n.GoalsReached, n.Goals)
		}
		if n.Verdict == "" && n.Bugs > 0 {
			bugs += " unsorted crashes"
		}
		row(n.Node, n.State, cmp.Or(n.Verdict, "-"), time.Duration(n.ElapsedS)*time.Second,
			n.Execs, int64(n.ExecsPerS), n.QueueSize, n.EdgesCovered, goals, bugs)
	}
	if len(o.Nodes) > 1 {
		row("total", "", "", "", o.Execs, int64(o.ExecsPerS), "", "", "", len(o.Bugs))
	}
	if len(o.Goals) > 0 {
		row()
		row("GOAL", "STATUS")
		for _, g := range o.Goals {
			row(g.Spec, g.Status)
		}
	}
	if len(o.Bugs) > 0 {
		row()
		row("BUG", "CRASH", "FROM")
		for _, b := range o.Bugs {
			row(b.ID, b.Description, cmp.Or(b.Input, b.Node))
		}
	}
	for i, warning := range o.Warnings {
		if i == 0 {
			row()
		}
		row("warning: " + warning)
	}
	_ = table.Flush()
	return text.String()
}
