// Package options learns which options a program has, and makes lists of them.
//
// An option is a line of text, as package parts stores it: a name, and after a blank any
// value that is an argument of its own. What an option acts on is the blocks that run with
// it, and not without.
package options

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"fgo/analysis"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
)

// form is a set of ways to write an option.
type form uint8

const (
	bare     form = 1 << iota // -v
	separate                  // -o VALUE
	joined                    // -oVALUE or --out=VALUE
)

type option struct {
	name   string
	forms  form
	glue   string   // between the name and a joined value
	values []string // that the program compares its value with, or that a report has
	acts   []analysis.BlockID
	stops  bool // the program did little else with any value that was tried
}

// Catalog is a program's options. It does not change once the search has begun.
type Catalog struct {
	list []*option
}

// Names lists the options.
func (c *Catalog) Names() (names []string) {
	for _, o := range c.list {
		names = append(names, o.name)
	}
	return names
}

func (c *Catalog) named(name string) *option {
	if i := slices.IndexFunc(c.list, func(o *option) bool { return o.name == name }); i >= 0 {
		return c.list[i]
	}
	return nil
}

func (c *Catalog) add(o option) {
	if c.named(o.name) == nil && isName(o.name) {
		c.list = append(c.list, &o)
	}
}

func isName(word string) bool {
	const longest = 80
	return len(word) <= longest && strings.HasPrefix(word, "-") && strings.Trim(word, "-=") != "" &&
		!strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || r > '~' })
}

// cut splits a line before its value. The option is nil if it is not known.
func (c *Catalog) cut(line string) (o *option, head, value string) {
	if name, value, ok := strings.Cut(line, " "); ok {
		return c.named(name), name + " ", value
	}
	if o = c.named(line); o != nil {
		return o, line, ""
	}
	for _, other := range c.list {
		if start := other.name + other.glue; other.forms&joined != 0 && len(start) > len(head) && strings.HasPrefix(line, start) {
			o, head = other, start
		}
	}
	if o == nil {
		head = line[:cmp.Or(strings.Index(line, "=")+1, len(line))]
	}
	return o, head, line[len(head):]
}

// HasValue reports whether an option has a value, or may have one.
func (c *Catalog) HasValue(line string) bool {
	o, _, value := c.cut(line)
	return value != "" || o == nil
}

// Values returns where the values lie in the text of some options. An unknown option counts
// as one, less its dash.
func (c *Catalog) Values(text []byte) (places []mutate.Range) {
	at := 0
	for line := range strings.SplitSeq(string(text), "\n") {
		if o, head, value := c.cut(line); value != "" {
			places = append(places, mutate.Range{Start: at + len(head), End: at + len(line)})
		} else if o == nil && len(line) > 1 {
			places = append(places, mutate.Range{Start: at + 1, End: at + len(line)})
		}
		at += len(line) + 1
	}
	return places
}

// Ranking orders the options for some goals, and gives each its chance.
type Ranking struct {
	order []*option
	sums  []float64 // of the weights up to each
}

// Rank prefers the options that act on a block with few decisions between it and the
// goals. relevance has those by block, and is nil without goals. A feeder, which stores what a
// blocking branch tests, counts for as much as a goal.
func (c *Catalog) Rank(relevance []uint8, feeders ...analysis.Feeder) *Ranking {
	const floor, stopping = 0.03, 0.25
	costs, nearest := map[*option]int{}, math.MaxUint8
	for _, o := range c.list {
		costs[o] = math.MaxUint8
		for _, b := range o.acts {
			if int(b) < len(relevance) {
				costs[o] = min(costs[o], int(relevance[b]))
			}
		}
		for _, feeder := range feeders {
			if _, runs := slices.BinarySearch(o.acts, feeder.Block); runs {
				costs[o] = 0
			}
		}
		nearest = min(nearest, costs[o])
	}
	weight := func(o *option) float64 {
		w := floor + 1/float64(1+costs[o]-nearest)
		if o.stops {
			w *= stopping
		}
		return w
	}
	r, sum := &Ranking{order: slices.Clone(c.list)}, 0.0
	slices.SortStableFunc(r.order, func(a, b *option) int { return cmp.Compare(weight(b), weight(a)) })
	for _, o := range r.order {
		sum += weight(o)
		r.sums = append(r.sums, sum)
	}
	return r
}

// draw returns nil if there are no options.
func (r *Ranking) draw(rand *rng.Rand) *option {
	if len(r.order) == 0 {
		return nil
	}
	return r.order[sort.SearchFloat64s(r.sums, rand.Float64()*r.sums[len(r.sums)-1])]
}
