package corpus

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"fgo/analysis"
)

// News says what a run adds to those seen before. A larger value is more.
type News uint8

// The kinds of news.
const (
	NoNews    News = iota
	NewBucket      // a known edge ran a number of times that is in a new bucket
	NewEdge
)

// untouched marks an edge of which no bucket has been seen.
const untouched = 0xff

// buckets maps a count to its bit.
var buckets = func() (table [256]byte) {
	for bit, lowest := range []int{1, 2, 3, 4, 8, 16, 32, 128} {
		for count := lowest; count < len(table); count++ {
			table[count] = 1 << bit
		}
	}
	return table
}()

// Bucket returns the bit of a count's bucket, or 0 for 0. The buckets are 1, 2, 3,
// 4-7, 8-15, 16-31, 32-127 and 128-255.
func Bucket(count byte) byte { return buckets[count] }

// Seen records the buckets in which each edge has been seen.
//
// Add, Ignore and Edges need their owner's lock. Novel may run beside them: bits
// are only ever cleared, so a stale view at worst reports news that Add then denies.
type Seen struct {
	unseen []byte // by block, the buckets not seen yet
	edges  int
}

// NewSeen returns an empty record for counters of up to size bytes.
func NewSeen(size int) *Seen {
	return &Seen{unseen: bytes.Repeat([]byte{untouched}, size)}
}

// Novel reports what counters would add, and changes nothing.
func (s *Seen) Novel(counters []byte) News {
	news := NoNews
	for i := s.next(counters, 0); i < len(counters); i = s.next(counters, i+1) {
		if s.unseenAt(i) == untouched {
			return NewEdge
		}
		news = NewBucket
	}
	return news
}

// Add records counters and reports what they added.
func (s *Seen) Add(counters []byte) News {
	news := NoNews
	for i := s.next(counters, 0); i < len(counters); i = s.next(counters, i+1) {
		news = max(news, s.mark(i, buckets[counters[i]]))
	}
	return news
}

// Ignore marks every bucket of a block as seen, so that it is never news again.
// It suits a block whose count varies between runs of one input.
func (s *Seen) Ignore(block analysis.BlockID) { s.mark(int(block), untouched) }

// Covered reports whether a block has been seen or ignored. Like Novel it needs no lock.
func (s *Seen) Covered(block analysis.BlockID) bool { return s.unseenAt(int(block)) != untouched }

// Edges returns the number of covered blocks.
func (s *Seen) Edges() int { return s.edges }

func (s *Seen) mark(i int, seen byte) News {
	before := s.unseen[i]
	s.unseen[i] &^= seen
	if before == untouched {
		s.edges++
		return NewEdge
	}
	return NewBucket
}

//go:norace
func (s *Seen) unseenAt(i int) byte { return s.unseen[i] }

// next returns the first index from i on whose count is in an unseen bucket, or len(counters).
func (s *Seen) next(counters []byte, i int) int {
	unseen := s.unseen[:len(counters)]
	for i < len(counters) {
		if i%stride == 0 {
			i += skipKnown(counters[i:], unseen[i:])
		}
		end := min(i-i%stride+stride, len(counters))
		if i += firstUnseen(counters[i:end], unseen[i:end]); i < end {
			break
		}
	}
	return i
}

// Hash returns a hash of the bucketed counters. Two runs with equal hashes are
// said to take the same path. It is the same on every processor.
func Hash(counters []byte) uint64 {
	var page [2048]byte // small enough that most pages of a sparse map are empty
	var hash uint64
	for at := 0; at < len(counters); at += len(page) {
		part := counters[at:min(at+len(page), len(counters))]
		if bucketAll(page[:len(part)], part) {
			hash = bits.RotateLeft64(hash+uint64(at), 29)*0x9e3779b97f4a7c15 ^ xxh3.Hash(page[:len(part)])
		}
	}
	return hash
}
