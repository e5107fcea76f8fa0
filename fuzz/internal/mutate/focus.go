package mutate

import "slices"

// Focus says where in one input Havoc should work. It is immutable.
type Focus struct {
	hot, free spans
}

// Shares of the operators under a focus, in sixteenths. The rest go to the bytes that
// are not frozen. A few ignore the focus, because it comes from a bounded search and
// because another route may be better.
const (
	anywhereShare = 1
	hotShare      = 6
)

// NewFocus returns the focus for an input of the given length: frozen bytes are mostly
// left alone, and hot ones are aimed at even if frozen. The ranges may be unsorted,
// overlap, or reach beyond the input.
func NewFocus(length int, frozen, hot []Range) *Focus {
	f := new(Focus)
	for _, r := range Merge(hot, length) {
		f.hot.add(r, r.Len())
	}
	start := 0
	for _, r := range Merge(frozen, length) {
		f.free.add(Range{start, r.Start}, r.Start-start)
		start = r.End
	}
	f.free.add(Range{start, length}, length-start+1) // there is always the end to append to
	return f
}

// spans is a weighted choice among ranges.
type spans struct {
	ranges []Range
	sums   []int // running total of the weights
	total  int
}

func (s *spans) add(r Range, weight int) {
	if weight > 0 {
		s.total += weight
		s.ranges, s.sums = append(s.ranges, r), append(s.sums, s.total)
	}
}

// focusedSpan draws a range of the input and follows it through the edits so far.
// Bytes inserted at either end of the range count as part of it.
func (m *mutant) focusedSpan() (lo, hi int) {
	from := &m.focus.free
	switch share := m.r.Intn(16); {
	case share < anywhereShare:
		return 0, len(m.buf)
	case share < anywhereShare+hotShare && m.focus.hot.total > 0:
		from = &m.focus.hot
	}
	i, _ := slices.BinarySearch(from.sums, 1+m.r.Intn(from.total))
	r := from.ranges[i].after(m.edits)
	return min(r.Start, len(m.buf)), min(r.End, len(m.buf))
}
