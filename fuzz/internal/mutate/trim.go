package mutate

import (
	"math/bits"
	"slices"
)

// Outcome is what running a candidate showed.
type Outcome uint8

// The outcomes.
const (
	Same      Outcome = iota // it took the path of the input that it was made from
	Different                // it took another path, crashed or hung
	Stop                     // the stage must end now
)

// Trim is AFL's trimming. It deletes blocks from a copy of input for as long as run
// finds the path the same, and returns what is left, also after Stop. Blocks go from
// 1/16 to 1/1024 of the length, rounded up to a power of two, and have at least 4
// bytes. As in AFL the first block is never deleted. run must not keep its argument.
func Trim(input []byte, run func(candidate []byte) Outcome) []byte {
	const minBlock, firstSteps, lastSteps = 4, 16, 1024
	kept, candidate := slices.Clone(input), make([]byte, 0, len(input))
	block := func(steps int) int { return max(minBlock, 1<<bits.Len(uint(max(len(kept), 1)-1))/steps) }
	for n := block(firstSteps); n >= block(lastSteps); n /= 2 {
		for at := n; at < len(kept); {
			candidate = append(append(candidate[:0], kept[:at]...), kept[min(at+n, len(kept)):]...)
			switch run(candidate) {
			case Same:
				kept, candidate = candidate, kept
			case Different:
				at += n
			case Stop:
				return slices.Clone(kept)
			}
		}
	}
	return slices.Clone(kept) // without the room of the deleted bytes
}
