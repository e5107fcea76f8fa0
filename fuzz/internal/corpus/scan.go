package corpus

import "encoding/binary"

// stride is the number of counters that the vector scans test at once.
const stride = 256

// firstUnseen returns the index of the first count in an unseen bucket, or len(counters).
//
//go:norace
func firstUnseen(counters, unseen []byte) int {
	for i := 0; i < len(counters); {
		end := min(i+8, len(counters))
		if end-i == 8 && binary.LittleEndian.Uint64(counters[i:]) == 0 {
			i = end
		}
		for ; i < end; i++ {
			if buckets[counters[i]]&unseen[i] != 0 {
				return i
			}
		}
	}
	return len(counters)
}

// bucketBytes writes the buckets of src to dst and reports whether any is not 0.
func bucketBytes(dst, src []byte) bool {
	var all byte
	for i, count := range src {
		dst[i] = buckets[count]
		all |= count
	}
	return all != 0
}
