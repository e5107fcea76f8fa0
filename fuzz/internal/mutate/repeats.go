package mutate

import (
	"bytes"
	"math/bits"
	"slices"
)

// The functions of this file tell whether an earlier walk of the deterministic stage
// has already turned a field of up to 4 bytes from before into after.

func isFlip(before, after []byte) bool {
	diff := Load(before, true) ^ Load(after, true) // bits in the order of the walk
	if diff == 0 {
		return true
	}
	shift := bits.TrailingZeros64(diff)
	switch diff >> shift {
	case 0b1, 0b11, 0b1111:
		return true
	case 0xff, 0xffff, 0xffffffff:
		return shift%8 == 0
	}
	return false
}

func isSum(before, after []byte) bool {
	return anyPart(before, after, len(before), func(old, changed []byte, bigEndian bool) bool {
		spare := 64 - 8*len(old)
		delta := int64(Load(changed, bigEndian)-Load(old, bigEndian)) << spare >> spare
		return -maxArith <= delta && delta <= maxArith
	})
}

// isBoundary knows that the walk writes each value little-endian first.
func isBoundary(before, after []byte, bigEndian bool) bool {
	holdsOne := func(_, changed []byte, bigEndian bool) bool {
		spare := 64 - 8*len(changed)
		return slices.Contains(interesting(len(changed)), int64(Load(changed, bigEndian))<<spare>>spare)
	}
	return bigEndian && holdsOne(nil, after, false) || anyPart(before, after, len(before)/2, holdsOne)
}

// anyPart reports whether match holds, in either byte order, for a part of 1, 2 or 4
// bytes that is no wider than maxWidth and contains the whole change.
func anyPart(before, after []byte, maxWidth int, match func(old, changed []byte, bigEndian bool) bool) bool {
	for width := 1; width <= maxWidth; width *= 2 {
		for at, end := 0, width; end <= len(before); at, end = at+1, end+1 {
			if bytes.Equal(before[:at], after[:at]) && bytes.Equal(before[end:], after[end:]) &&
				(match(before[at:end], after[at:end], false) || match(before[at:end], after[at:end], true)) {
				return true
			}
		}
	}
	return false
}
