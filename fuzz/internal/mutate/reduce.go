package mutate

import "slices"

// Reduce deletes what it can from a copy of input, large parts first, for as long as run
// gives Same, and returns what is left. It takes whole fragments from a text, and from any
// other input blocks of ever half the length. It keeps frames right. run must not keep its argument.
func Reduce(input []byte, list []Frame, run func(candidate []byte) Outcome) []byte {
	const leastShare = 32 // a part that is smaller than this is not worth a run
	kept, candidate, known := slices.Clone(input), make([]byte, 0, len(input)), frames(nil).reset(list)
	stopped := false
	without := func(start, end int) bool {
		candidate = append(append(candidate[:0], kept[:start]...), kept[end:]...)
		moved := slices.Clone(known).moved(edit{start, start - end})
		moved.mend(candidate)
		outcome := run(candidate)
		if stopped = outcome == Stop; outcome == Same {
			kept, candidate, known = candidate, kept, moved
			for i := range known {
				known[i].growth = 0
			}
		}
		return outcome == Same
	}
	for n := len(kept) / 2; n > len(kept)/leastShare && !stopped; n /= 2 {
		if !IsText(input) {
			for end := len(kept); end > n && !stopped; end -= n {
				without(end-n, end)
			}
			continue
		}
		for at := 0; at < len(kept) && !stopped; {
			switch size := fragmentsOf(kept[at:], n); {
			case size < n || size > 2*n+1:
				at++
			case !without(at, at+size):
				at += size
			}
		}
	}
	return slices.Clone(kept)
}

// fragmentsOf returns the length of the fragments with which data starts, up to the one that makes it n.
func fragmentsOf(data []byte, n int) (size int) {
	for size < min(n, len(data)) {
		next := fragmentLength(data[size:min(size+longestFragment, len(data))])
		if next == 0 {
			break
		}
		size += next
	}
	return size
}
