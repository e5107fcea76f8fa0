package mutate

import (
	"bytes"
	"slices"
)

// Frame is a field that counts the bytes of a range: a length, or an offset if the range
// starts where the input does.
type Frame struct {
	At, Width int
	BigEndian bool
	Range
}

// Value returns the number in the frame's field.
func (f Frame) Value(input []byte) uint64 { return Load(input[f.At:f.At+f.Width], f.BigEndian) }

// framed is a frame in an input that is being edited.
type framed struct {
	Frame
	growth int
}

// frames follows some frames through insertions and deletions.
type frames []framed

func (fs frames) reset(list []Frame) frames {
	fs = fs[:0]
	for _, f := range list {
		fs = append(fs, framed{Frame: f})
	}
	return fs
}

// moved follows an edit. Bytes that are inserted at a range's end count as part of it.
func (fs frames) moved(e edit) frames {
	kept := fs[:0]
	for _, f := range fs {
		if f.At < e.at+max(-e.delta, 0) && e.at < f.At+f.Width {
			continue // the field itself is split or gone
		}
		if e.at <= f.At {
			f.At += e.delta
		}
		before := f.Len()
		f.Range = f.after([]edit{e})
		f.growth += f.Len() - before
		kept = append(kept, f)
	}
	return kept
}

// mend adds its range's growth to each field.
func (fs frames) mend(input []byte) {
	for _, f := range fs {
		if f.growth != 0 {
			Store(input[f.At:f.At+f.Width], f.Value(input)+uint64(f.growth), f.BigEndian)
		}
	}
}

// Grow returns a copy of an input with n zeros inserted at an offset, and its frames kept right.
func Grow(input []byte, list []Frame, at, n int) []byte {
	grown := slices.Insert(slices.Clone(input), at, make([]byte, n)...)
	frames(nil).reset(list).moved(edit{at, n}).mend(grown)
	return grown
}

// Refit returns, for a candidate that differs from an input in one length field alone, the
// input with that record cut or padded to the new length. Otherwise it returns nil.
func Refit(input, candidate []byte, list []Frame, limit int) []byte {
	for _, f := range list {
		end := f.At + f.Width
		if len(candidate) != len(input) || f.End > len(input) || end > f.End || f.Value(candidate) == f.Value(input) ||
			!bytes.Equal(candidate[:f.At], input[:f.At]) || !bytes.Equal(candidate[end:], input[end:]) {
			continue
		}
		switch change := int(f.Value(candidate) - f.Value(input)); {
		case change > 0 && change <= min(limit-len(input), hugeBlock):
			return Grow(input, list, f.End, change)
		case change < 0 && f.End+change >= max(f.Start, end):
			cut := slices.Delete(slices.Clone(input), f.End+change, f.End)
			frames(nil).reset(list).moved(edit{f.End + change, change}).mend(cut)
			return cut
		}
	}
	return nil
}

// Inherit returns those frames of a parent that a child still has. If their lengths differ,
// it finds the edit among the places where the two part.
func Inherit(list []Frame, parent, child []byte) (best []Frame) {
	const tries = 8
	delta := len(child) - len(parent)
	for at, tried := 0, 0; at <= min(len(parent), len(child)) && tried < tries && len(best) < len(list); at++ {
		if at < min(len(parent), len(child)) && parent[at] == child[at] && delta != 0 {
			continue
		}
		tried++
		var kept []Frame
		for _, old := range list {
			if fs := (frames{{Frame: old}}).moved(edit{at, delta}); len(fs) > 0 && fs[0].At+old.Width <= len(child) &&
				fs[0].End <= len(child) && fs[0].Value(child) == old.Value(parent)+uint64(fs[0].growth) {
				kept = append(kept, fs[0].Frame)
			}
		}
		if len(kept) > len(best) {
			best = kept
		}
		if delta == 0 {
			break
		}
	}
	return best
}

// Siblings returns the frames of the records around one, if they all have its layout and
// lead, one after the other, to the input's end.
func Siblings(input []byte, f Frame) []Frame {
	const longestGap, longestHeader, least, most = 16, 64, 3, 64
	if f.Start == 0 {
		return nil
	}
	chain := func(at, gap int) (list []Frame) {
		for at >= max(f.At-f.Start, 0) && at+f.Width <= len(input) && len(list) < most {
			next := Frame{at, f.Width, f.BigEndian, Range{Start: at + f.Start - f.At}}
			if next.End = next.Start + int(min(next.Value(input), uint64(len(input)+1))); next.End > len(input) || next.End < at+f.Width {
				return nil
			}
			list, at = append(list, next), next.End+gap
		}
		return list
	}
	for gap := 0; gap <= longestGap; gap++ {
		if after := chain(f.At, gap); len(after) > 0 && len(after) < most && after[len(after)-1].End+gap >= len(input) {
			for first := 0; first <= longestHeader && first < f.At; first++ {
				if all := chain(first, gap); slices.Contains(all, f) && len(all) >= least {
					return all
				}
			}
			if len(after) >= least {
				return after
			}
		}
	}
	return nil
}
