package screen

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

const (
	maxWidth   = 110 // wider lines are hard to follow
	maxHeight  = 30  // leaves a tall window room for the log above
	labelWidth = 10
	valueWidth = 18
	minChart   = 8 // columns; a narrower chart shows nothing
)

// The terminal's own sixteen colours suit its light or dark background.
var (
	bold   = lipgloss.NewStyle().Bold(true)
	faint  = lipgloss.NewStyle().Faint(true)
	red    = lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true)
	green  = lipgloss.NewStyle().Foreground(lipgloss.Green).Bold(true)
	yellow = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	cyan   = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
)

// row is a line of the frame. A window that is too low loses the rows with the
// highest rank first.
type row struct {
	rank int
	text string
}

// The ranks. Each further item of a list ranks one higher than the one before.
const (
	rankTitle = iota
	rankVital
	rankFirstItem
	rankFigure
	rankDetail
	rankSpace
)

// frame draws r in at most width columns and height rows, but in one row at least.
func frame(r *status.Result, width, height int) []string {
	width, height = min(max(width, 1), maxWidth), min(max(height, 1), maxHeight)
	rows := slices.Concat([]row{{rankSpace, ""}, title(r, width)}, figures(r, width), goalRows(r), bugRows(r), warningRows(r, width))
	for len(rows) > height {
		worst := 0
		for i, row := range rows {
			if row.rank >= rows[worst].rank {
				worst = i
			}
		}
		rows = slices.Delete(rows, worst, worst+1)
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = ansi.Truncate(row.text, width, "…")
	}
	return lines
}

func title(r *status.Result, width int) row {
	left := bold.Render("fgo "+textfile.Printable(filepath.Base(r.Program))) + " " + words.Clock(r.ElapsedS) + " "
	right := " " + textfile.Printable(words.Setup(r))
	rule := width - lipgloss.Width(left) - lipgloss.Width(right)
	if rule < 1 {
		right, rule = "", max(width-lipgloss.Width(left), 0)
	}
	return row{rankTitle, left + faint.Render(strings.Repeat("─", rule)+right)}
}

func labelled(label, text string) string {
	return faint.Render(fmt.Sprintf("%-*s", labelWidth, label)) + text
}

func figures(r *status.Result, width int) []row {
	plotted := func(rank int, label, value string, pick func(status.Sample) *float64) row {
		value = fmt.Sprintf("%-*s", valueWidth, value+" ")
		return row{rank, labelled(label, bold.Render(value)+cyan.Render(sparkline(r.History, width-labelWidth-len(value), pick)))}
	}
	var rows []row
	if r.ClosestDistance != nil {
		rows = append(rows, plotted(rankFigure, "distance", words.Amount(*r.ClosestDistance),
			func(s status.Sample) *float64 { return s.ClosestDistance }))
	}
	runs := words.Number(r.Execs)
	if r.Cut != nil || r.CutExecs > 0 {
		runs += ", " + words.ShareCut(r) + " cut"
	}
	if r.Stability != nil {
		runs += ", " + words.Percent(*r.Stability) + " stable"
	}
	if r.Hangs > 0 {
		runs += ", " + words.Count(r.Hangs, "hang")
	}
	queue := words.Count(r.QueueSize, "input")
	if r.LastFindS != nil {
		queue += ", the newest " + words.Clock(r.ElapsedS-*r.LastFindS) + " ago"
	}
	return append(rows,
		plotted(rankVital, "speed", words.Amount(r.ExecsPerS)+" runs/s", func(s status.Sample) *float64 { return &s.ExecsPerS }),
		plotted(rankFigure, "edges", words.Number(r.EdgesCovered)+" of "+words.Number(r.EdgesTotal),
			func(s status.Sample) *float64 { return new(float64(s.Edges)) }),
		row{rankFigure, labelled("runs", runs)},
		row{rankDetail, labelled("queue", queue)})
}

// sparkline draws the whole campaign from left to right, on a scale from zero.
func sparkline(h status.History, width int, pick func(status.Sample) *float64) string {
	if width < minChart || len(h) == 0 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆") // full blocks would merge with the chart above
	top := math.SmallestNonzeroFloat64
	for _, s := range h {
		if v := pick(s); v != nil {
			top = max(top, *v)
		}
	}
	line := make([]rune, min(width, len(h)))
	for i := range line {
		line[i] = ' '
		if v := pick(h[(i+1)*len(h)/len(line)-1]); v != nil {
			line[i] = bars[int(math.Round(max(*v, 0)/top*float64(len(bars)-1)))]
		}
	}
	return string(line)
}

func goalRows(r *status.Result) []row {
	n := status.Count(r.Targets)
	if n.Goals == 0 {
		return nil
	}
	tally := fmt.Sprintf("%s of %s reached", words.Number(n.Reached), words.Number(n.Goals))
	if n.Crashed > 0 {
		tally += ", " + red.Render(words.Number(n.Crashed)+" crashed")
	}
	rows := []row{{rankSpace, ""}, {rankVital, labelled("goals", tally)}}
	for i, t := range words.Goals(r)[:min(n.Goals, maxHeight)] {
		mark, note := yellow.Render("○ not reached"), ""
		switch {
		case t.Status == status.TargetCrashed:
			mark, note = red.Render("✗ crashed    "), strings.TrimPrefix(words.Crashed(t), "crashed")
		case t.Status == status.TargetReached:
			mark, note = green.Render("✓ reached    "), strings.TrimPrefix(words.Reached(t), "reached")
		case t.ClosestDistance != nil:
			note = " distance " + words.Amount(*t.ClosestDistance)
		}
		rows = append(rows, row{rankFirstItem + i, "  " + mark + " " + textfile.Printable(words.Target(t)) + " " + faint.Render(note)})
		if b := t.Blocker; b != nil && !t.Reached() {
			why := b.Message
			if b.At != nil {
				why = "stops at " + words.Position(b.At.File, b.At.Line) + "  " + b.At.Text
			}
			rows = append(rows, row{rankDetail + 2*i, strings.Repeat(" ", len("  o not reached ")) + faint.Render(textfile.Printable(why))})
		}
	}
	return rows
}

func bugRows(r *status.Result) []row {
	bugs := words.Present(r)
	if len(bugs) == 0 {
		return []row{{rankSpace, ""}, {rankFigure, labelled("bugs", "none")}}
	}
	rows := []row{{rankSpace, ""}, {rankVital, labelled("bugs", red.Render(words.Number(len(bugs))))}}
	for i, c := range bugs[:min(len(bugs), maxHeight)] {
		note := ""
		if c.Count > 1 {
			note = " ×" + words.Number(c.Count)
		}
		if c.Flaky {
			note += " flaky"
		}
		if !c.New {
			note += " also in " + words.Reference(r)
		}
		rows = append(rows, row{rankFirstItem + i, "  " + red.Render("✗") + " " + textfile.Printable(words.Bug(c)) + faint.Render(note)})
	}
	return rows
}

func warningRows(r *status.Result, width int) []row {
	var rows []row
	warnings := words.Warnings(r)
	for i, w := range warnings[:min(len(warnings), maxHeight)] {
		if i == 0 {
			rows = append(rows, row{rankSpace, ""})
		}
		rank, mark := rankVital+i, "! "
		for line := range strings.SplitSeq(ansi.Wrap(textfile.Printable(w.Text), max(width-2, 1), ""), "\n") {
			rows = append(rows, row{rank, yellow.Render(mark + line)})
			rank, mark = rankSpace+i, "  "
		}
	}
	return rows
}
