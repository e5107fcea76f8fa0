// Package rng is the fuzzer's seeded source of random numbers. Its methods are
// small enough to inline, and none divides. It is not for secrets.
package rng

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Rand is a wyrand generator with a period of 2^64. One goroutine may use it at a time.
type Rand struct {
	state uint64
	_     [56]byte // keeps two workers' generators off one cache line
}

// New returns the generator for a seed. Neighbouring seeds give unrelated streams.
func New(seed uint64) *Rand {
	r := &Rand{state: seed}
	r.state = r.Uint64()
	return r
}

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0xa0761d6478bd642f
	hi, lo := bits.Mul64(r.state, r.state^0xe7037ed1a0b428db)
	return hi ^ lo
}

// Intn returns a number from 0 to n-1, with a bias of at most n/2^64, or 0 if n is 0.
// n must not be negative.
func (r *Rand) Intn(n int) int {
	hi, _ := bits.Mul64(r.Uint64(), uint64(n))
	return int(hi)
}

// Between returns a number from lo to hi, both included.
func (r *Rand) Between(lo, hi int) int { return lo + r.Intn(hi-lo+1) }

// Bool returns true half the time.
func (r *Rand) Bool() bool { return int64(r.Uint64()) < 0 }

// OneIn returns true once in n calls on average.
func (r *Rand) OneIn(n int) bool { return r.Intn(n) == 0 }

// Float64 returns a number in [0, 1).
func (r *Rand) Float64() float64 { return float64(r.Uint64()>>11) / (1 << 53) }

// Fill overwrites b with random bytes.
func (r *Rand) Fill(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, r.Uint64())
	}
	word := r.Uint64()
	for i := range b {
		b[i] = byte(word >> (8 * i))
	}
}

// Never is the largest result of Geometric, and its only one when p is 0.
const Never = math.MaxUint32

// Geometric returns the number, counted from 1, of the first trial to succeed
// when each does with probability p. It is at most u with probability 1-(1-p)^u.
func (r *Rand) Geometric(p float64) uint32 {
	if p >= 1 {
		return 1
	}
	if !(p > 0) {
		return Never
	}
	failures := math.Log(1-r.Float64()) / math.Log1p(-p)
	return uint32(min(failures, Never-1)) + 1
}

// Skewed returns a number below n, which must be positive. Past the first few, each
// doubling is as likely as the last.
func (r *Rand) Skewed(n int) int {
	const first = 8
	return min(int(first*math.Pow(float64(n+first)/first, r.Float64()))-first, n-1)
}
