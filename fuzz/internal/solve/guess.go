package solve

import (
	"bytes"
	"math/bits"
	"slices"

	"fgo/fuzz/internal/mutate"
	"fgo/rt"
)

// guess tries, in at most some runs, the places that hold an operand as it is, the rarest first.
// It returns the bytes of those that change one.
func (b *bisection) guess(runs int) (effects []effect) {
	var lists [][]literal
	var values []uint64
	for _, g := range b.goals {
		for side, value := range g.operands(&g.seen) {
			if g.isInteger() && (side == 0 || g.Kind == rt.CompareInt) && value != 0 && !slices.Contains(values, value) {
				values, lists = append(values, value), append(lists, literals(b.Input, value, runs))
			}
		}
	}
	slices.SortStableFunc(lists, func(a, b []literal) int { return len(a) - len(b) })
	for _, list := range lists {
		for _, l := range list {
			if runs--; runs < 0 || b.left() == 0 {
				return effects
			}
			if e := b.nudge(l.lowest); e.changed != 0 {
				for at := l.Start; at < l.End; at++ {
					e.Range = mutate.Range{Start: at, End: at + 1}
					effects = append(effects, e)
				}
				break
			}
		}
	}
	return effects
}

// literal is a field of two bytes or more, and the offset of its lowest one.
type literal struct {
	mutate.Range
	lowest int
}

// literals returns the places of a number in both byte orders, unless there are more than most.
// One of two bytes takes in two zeros above it.
func literals(input []byte, value uint64, most int) (list []literal) {
	field := make([]byte, max((bits.Len64(value)+7)/8, 2))
	for _, bigEndian := range []bool{false, true} {
		mutate.Store(field, value, bigEndian)
		for at := 0; ; at++ {
			next := bytes.Index(input[at:], field)
			if next < 0 {
				break
			} else if len(list) == most {
				return nil
			}
			at += next
			l := literal{mutate.Range{Start: at, End: at + len(field)}, at}
			if bigEndian {
				l.lowest = l.End - 1
			}
			if l.Len() == 2 && bigEndian && at >= 2 && input[at-2]|input[at-1] == 0 {
				l.Start -= 2
			} else if l.Len() == 2 && !bigEndian && at+4 <= len(input) && input[at+2]|input[at+3] == 0 {
				l.End += 2
			}
			list = append(list, l)
		}
	}
	return list
}
