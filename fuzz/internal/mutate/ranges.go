package mutate

import (
	"cmp"
	"slices"
)

// Range is the bytes from Start up to but without End.
type Range struct{ Start, End int }

// Len returns the number of bytes.
func (r Range) Len() int { return r.End - r.Start }

// Halves splits a range in the middle.
func (r Range) Halves() (left, right Range) {
	middle := r.Start + r.Len()/2
	return Range{r.Start, middle}, Range{middle, r.End}
}

// Merge returns the union of ranges within an input of the given length, as sorted
// ranges that neither touch nor are empty.
func Merge(ranges []Range, length int) []Range {
	var merged []Range
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.Start, b.Start) }) {
		r = Range{max(r.Start, 0), min(r.End, length)}
		switch last := len(merged) - 1; {
		case r.Len() <= 0:
		case last >= 0 && r.Start <= merged[last].End:
			merged[last].End = max(merged[last].End, r.End)
		default:
			merged = append(merged, r)
		}
	}
	return merged
}

// edit is an insertion (delta > 0) or deletion (delta < 0) at an offset.
type edit struct{ at, delta int }

func (r Range) after(edits []edit) Range {
	for _, e := range edits {
		if e.at < r.Start {
			r.Start = max(r.Start+e.delta, e.at)
		}
		if e.at <= r.End {
			r.End = max(r.End+e.delta, e.at)
		}
	}
	return r
}
