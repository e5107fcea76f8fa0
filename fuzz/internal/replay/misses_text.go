package replay

import (
	"fmt"
	"strconv"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

// writeMisses says where the first inputs turned away from their goals.
func (r *Result) writeMisses(line func(format string, args ...any)) {
	inputs := 0
	for _, in := range r.Inputs {
		if len(in.Misses) == 0 {
			continue
		}
		if inputs++; inputs > maxTraced {
			continue
		}
		for _, m := range in.Misses {
			line("%s misses %s", in.Path, m.Spec)
			m.write(func(label, text string) { line("  %-10s %s", label, text) })
		}
	}
	if more := inputs - maxTraced; more > 0 {
		line("--json says where %s turned away.", words.Count(more, "more input"))
	}
}

func (m Miss) write(field func(label, text string)) {
	place := func(label string, p *status.Place) {
		if p == nil {
			return
		}
		if field(label, words.In(words.Position(p.File, p.Line), p.Function)); p.Text != "" && p.Edited {
			field("", "| "+p.Text+"  (the file is newer than the program)")
		} else if p.Text != "" {
			field("", "| "+p.Text)
		}
	}
	if m.Kind != status.Branch {
		field("why", m.Message)
	}
	place("stops at", m.At)
	for _, c := range m.Comparisons {
		field("tested", c.String())
	}
	if m.Needs != "" {
		field("needs", m.Needs)
	}
	place("never ran", m.Next)
}

func (c Comparison) String() string {
	text := c.Left + " " + c.Relation + " " + c.Right
	if c.Right == "" {
		text = c.Left + " in a switch"
	}
	var from, spans []string
	for _, s := range c.Bytes {
		span := strconv.Itoa(s.Offset)
		if s.Length > 1 {
			span = fmt.Sprintf("%d-%d", s.Offset, s.Offset+s.Length-1)
		}
		spans = append(spans, span)
	}
	if len(spans) == 1 && c.Bytes[0].Length == 1 {
		from = append(from, "byte "+spans[0])
	} else if len(spans) > 0 {
		from = append(from, "bytes "+few(spans))
	}
	if c.Length {
		from = append(from, "the input's length")
	}
	switch {
	case c.Traced == unsteady:
		return text + ", which differs from run to run"
	case from != nil && c.Traced == tracedPartly:
		return text + ", from about " + strings.Join(from, " and ")
	case from != nil:
		return text + ", from " + strings.Join(from, " and ")
	case c.Traced == tracedFully:
		return text + ", which no byte was seen to change"
	}
	return text + ", not traced to any bytes"
}
