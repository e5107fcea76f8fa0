package report

import (
	"fmt"
	"math"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

// The drawing area inside a plot's view box of 340 by 180.
const (
	plotLeft, plotRight = 44.0, 324.0
	plotTop, plotBottom = 12.0, 156.0
)

const (
	plotTicks   = 4 // at most this many steps on an axis
	maxMarks    = 30
	trackColors = 6 // as many as the style sheet has
)

// plot is one figure over time, in the coordinates of its view box.
type plot struct {
	Title  string
	X, Y   []tick
	Curves []curve
	Marks  []mark
}

type tick struct {
	At    float64
	Label string
}

type curve struct {
	Name       string
	Color      int
	Line, Area string // SVG path data; a lone curve has an area
	EndX, EndY float64
}

// mark is a moment when something was found.
type mark struct {
	X            float64
	Class, Label string
}

// figure says what a plot shows.
type figure struct {
	title string
	steps bool // it holds its value between samples
	value func(status.Sample) *float64
}

var figures = []figure{
	{"Closest distance", true, func(s status.Sample) *float64 { return s.ClosestDistance }},
	{"Edges covered", false, func(s status.Sample) *float64 { return new(float64(s.Edges)) }},
	{"Runs per second", false, func(s status.Sample) *float64 { return &s.ExecsPerS }},
}

// plots returns the plots of the figures that have samples.
func (c *Campaign) plots() []plot {
	var plots []plot
	for _, f := range figures {
		if p := c.plot(f); len(p.Curves) > 0 {
			plots = append(plots, p)
		}
	}
	return plots
}

func (c *Campaign) plot(f figure) plot {
	end, top := max(c.result.ElapsedS, 1e-3), 1.0
	for _, t := range c.tracks {
		for _, s := range t.history {
			if v := f.value(s); v != nil {
				end, top = max(end, s.TimeS), max(top, *v)
			}
		}
	}
	step := roundStep(top / plotTicks)
	top = math.Ceil(top/step) * step
	x := func(t float64) float64 { return tenth(plotLeft + max(t, 0)/end*(plotRight-plotLeft)) }
	y := func(v float64) float64 { return tenth(plotBottom - max(v, 0)/top*(plotBottom-plotTop)) }

	p := plot{Title: f.title, X: timeTicks(end, x), Marks: c.marks(x)}
	for i := 0.0; i <= plotTicks && i*step < top+step/2; i++ {
		p.Y = append(p.Y, tick{y(i * step), short(i * step)})
	}
	for i, t := range c.tracks {
		line := curve{Name: t.name, Color: i % trackColors}
		var path strings.Builder
		var startX float64
		for _, s := range t.history {
			v := f.value(s)
			if v == nil {
				continue
			}
			line.EndX, line.EndY = x(s.TimeS), y(*v)
			form := "L%g %g"
			if path.Len() == 0 {
				form, startX = "M%g %g", line.EndX
			} else if f.steps {
				form = "H%gV%g"
			}
			fmt.Fprintf(&path, form, line.EndX, line.EndY)
		}
		if line.Line = path.String(); line.Line == "" {
			continue
		}
		if len(c.tracks) == 1 {
			line.Area = fmt.Sprintf("%sV%gH%gZ", line.Line, plotBottom, startX)
		}
		p.Curves = append(p.Curves, line)
	}
	return p
}

func (c *Campaign) marks(x func(float64) float64) []mark {
	var marks []mark
	for _, t := range words.Goals(&c.result) {
		if t.ReachedS != nil && len(marks) < maxMarks/2 {
			marks = append(marks, mark{x(*t.ReachedS), "reached", words.Target(t) + " " + words.Reached(t)})
		}
	}
	for _, crash := range words.Present(&c.result) {
		if len(marks) < maxMarks {
			marks = append(marks, mark{x(crash.FirstS), "crashed", words.Bug(crash)})
		}
	}
	return marks
}

func timeTicks(end float64, x func(float64) float64) []tick {
	unit, name := 1.0, " s"
	switch {
	case end >= 4*3600:
		unit, name = 3600, " h"
	case end >= 4*60:
		unit, name = 60, " min"
	case end < 1:
		unit, name = 1e-3, " ms"
	}
	step := roundStep(end / unit / (plotTicks + 1))
	var ticks []tick
	for i := 0.0; i <= plotTicks+1 && i*step*unit <= end; i++ {
		ticks = append(ticks, tick{x(i * step * unit), short(i*step) + name})
	}
	return ticks
}

// roundStep returns the least of 1, 2 and 5 times a power of ten that is at least x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}

func short(x float64) string {
	switch {
	case x >= 1e6:
		return words.Amount(x/1e6) + "M"
	case x >= 1e3:
		return words.Amount(x/1e3) + "k"
	}
	return words.Amount(x)
}

func tenth(x float64) float64 { return math.Round(x*10) / 10 }
