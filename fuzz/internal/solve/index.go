package solve

import (
	"iter"
	"slices"

	"fgo/fuzz/internal/rng"
)

// view is a pair of inputs in which an operand must be found at the same offset.
//
// That is mostly the original and the colorized input. But colorizing can move a field
// without changing the path, when it changes an offset or a delimiter that only the C
// library reads. So an operand that has no place there is sought in each input alone.
type view struct {
	r             *rng.Rand
	kind          viewKind
	base, colored []byte // candidates change base
	index         *index
	places        map[operand][]place // found so far
}

type viewKind uint8

const (
	bothInputs viewKind = iota
	originalAlone
	coloredAlone
	viewKinds
)

// index finds the offsets at which the two inputs of a view have given
// bytes, so that the search for an operand does not read the whole input.
type index struct {
	pairs   chains // by both bytes
	sums    chains // by their difference, where it is not 0
	xors    chains // by their xor, likewise
	numbers [256][]number
}

// chains holds a linked list of offsets for each key. Links are offsets plus one.
type chains struct{ first, next []int32 }

func (c *chains) reset(keys, offsets int) {
	c.first = slices.Grow(c.first[:0], keys)[:keys]
	c.next = slices.Grow(c.next[:0], offsets)[:offsets]
	clear(c.first)
}

func (c *chains) push(key, offset int) {
	c.next[offset], c.first[key] = c.first[key], int32(offset+1)
}

// maxVisits bounds a search. With more offsets than this, no place is likely enough to try.
const maxVisits = 256

// offsets yields the first offsets of a key, in rising order.
func (c *chains) offsets(key int) iter.Seq[int] {
	return func(yield func(int) bool) {
		link := c.first[key]
		for n := 0; n < maxVisits && link != 0 && yield(int(link-1)); n++ {
			link = c.next[link-1]
		}
	}
}

func pairKey(original, colored byte) int { return int(original)<<8 | int(colored) }

func (x *index) build(input, colored []byte) {
	x.pairs.reset(1<<16, len(input))
	x.sums.reset(1<<8, len(input))
	x.xors.reset(1<<8, len(input))
	for i := len(input) - 1; i >= 0; i-- {
		x.pairs.push(pairKey(input[i], colored[i]), i)
		if input[i] != colored[i] {
			x.sums.push(int(colored[i]-input[i]), i)
			x.xors.push(int(colored[i]^input[i]), i)
		}
	}
	x.findNumbers(input, colored)
}
