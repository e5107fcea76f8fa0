package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/words"
	"fgo/internal/textfile"
)

const noTimes = "No edge was timed. The strategies spotfuzz and spotfuzz-t measure times."

// hotRow is a hot-spot in words.
type hotRow struct {
	Hits, Time, Position, Function, Text string
	Share                                float64 // of the list's hottest, in percent
}

func hotRows(spots []explain.Hotspot, top int, by func(explain.Hotspot) float64) []hotRow {
	var rows []hotRow
	for _, h := range spots[:min(len(spots), top)] {
		row := hotRow{Hits: words.Amount(h.MeanHits), Time: "-", Position: words.Position(h.File, h.Line), Function: h.Function, Text: h.Text}
		if h.MeanNS > 0 {
			row.Time = words.Duration(h.MeanNS / 1e9)
		}
		if hottest := by(spots[0]); hottest > 0 {
			row.Share = 100 * by(h) / hottest
		}
		rows = append(rows, row)
	}
	return rows
}

type hotList struct {
	Title string
	Rows  []hotRow
}

// hotLists returns the lists of hot-spots that are not empty.
func (c *Campaign) hotLists(top int) []hotList {
	var lists []hotList
	if spots := c.insight.ByHits; len(spots) > 0 {
		lists = append(lists, hotList{"Hottest edges by hits", hotRows(spots, top, func(h explain.Hotspot) float64 { return h.MeanHits })})
	}
	if spots := c.insight.ByTime; len(spots) > 0 {
		lists = append(lists, hotList{"Hottest edges by time", hotRows(spots, top, func(h explain.Hotspot) float64 { return h.MeanNS })})
	}
	return lists
}

// Hotspots writes the top hottest edges by hits and by time as plain tables.
func (c *Campaign) Hotspots(w io.Writer, top int) error {
	lists := c.hotLists(top)
	if len(lists) == 0 {
		return fmt.Errorf("%s has no hot-spots: fgo fuzz writes them to %s once it has run its seeds", c.dir, explain.File)
	}
	var text strings.Builder
	for i, list := range lists {
		if i > 0 {
			text.WriteString("\n")
		}
		text.WriteString(list.Title + "\n  hits/run\ttime/hit\tplace\tsource\n")
		for _, row := range list.Rows {
			fmt.Fprintf(&text, "  %8s\t%8s\t%s\t%s\n", row.Hits, row.Time,
				textfile.Printable(words.In(row.Position, row.Function)), textfile.Printable(row.Text))
		}
	}
	if len(c.insight.ByTime) == 0 {
		text.WriteString("\n" + noTimes + "\n")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}
