package mutate

import (
	"math"
	"strconv"

	"fgo/fuzz/internal/rng"
)

// maxArith is the most that AFL adds to or subtracts from a number.
const maxArith = 35

// interestingValues are the boundary values of AFL, by the width that first holds them,
// and then a few of 64 bits.
var interestingValues = [...]int64{
	math.MinInt8, -1, 0, 1, 16, 32, 64, 100, math.MaxInt8,
	math.MinInt16, -129, 128, 255, 256, 512, 1000, 1024, 4096, math.MaxInt16,
	math.MinInt32, -100663046, -32769, 32768, 65535, 65536, 100663045, math.MaxInt32,
	math.MinInt64, -8, -16, 1 << 31, math.MaxUint32, 1 << 32, math.MaxInt64,
}

// interesting returns the boundary values that fit a width of 1, 2, 4 or 8 bytes.
func interesting(width int) []int64 {
	return interestingValues[:[...]int{1: 9, 2: 19, 4: 27, 8: len(interestingValues)}[width]]
}

// Load returns the unsigned number in a field of up to 8 bytes.
func Load(field []byte, bigEndian bool) (value uint64) {
	for i, b := range field {
		if bigEndian {
			value = value<<8 | uint64(b)
		} else {
			value |= uint64(b) << (8 * i)
		}
	}
	return value
}

// Store writes the low bytes of value to a field of up to 8 bytes.
func Store(field []byte, value uint64, bigEndian bool) {
	for i := range field {
		if bigEndian {
			i = len(field) - 1 - i
		}
		field[i] = byte(value)
		value >>= 8
	}
}

// xorByte changes one byte of the span by a mask that is not 0.
func xorByte(m *mutant, lo, hi int, mask byte) bool {
	if hi == lo {
		return false
	}
	m.buf[m.r.Between(lo, hi-1)] ^= mask
	return true
}

func flipBit(m *mutant, lo, hi int) bool { return xorByte(m, lo, hi, 1<<m.r.Intn(8)) }

func invertByte(m *mutant, lo, hi int) bool { return xorByte(m, lo, hi, 0xff) }

func randomByte(m *mutant, lo, hi int) bool {
	return m.setField(m.field(lo, hi, 1), uint64(m.newByte()))
}

func nudgeByte(m *mutant, lo, hi int) bool {
	field := m.field(lo, hi, 1)
	if field != nil {
		field[0] += byte(2*m.r.Intn(2) - 1)
	}
	return field != nil
}

func interestingOp(width int) func(*mutant, int, int) bool {
	values := interesting(width)
	return func(m *mutant, lo, hi int) bool {
		return m.setField(m.field(lo, hi, width), uint64(values[m.r.Intn(len(values))]))
	}
}

func arithOp(width int) func(*mutant, int, int) bool {
	return func(m *mutant, lo, hi int) bool {
		field, bigEndian := m.field(lo, hi, width), m.r.Bool()
		Store(field, Load(field, bigEndian)+uint64(smallDelta(m.r)), bigEndian)
		return field != nil
	}
}

func smallDelta(r *rng.Rand) int64 {
	return int64(r.Between(1, maxArith) * (2*r.Intn(2) - 1))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// numberSearch bounds the bytes that changeNumber reads, so that it is quick on any input.
const numberSearch = 256

// changeNumber replaces a decimal number of the span by a related or a boundary value.
func changeNumber(m *mutant, lo, hi int) bool {
	start := m.r.Between(lo, hi)
	lo, hi = max(lo, start-numberSearch), min(hi, start+numberSearch)
	for start < hi && !isDigit(m.buf[start]) {
		start++
	}
	if start == hi {
		return false
	}
	for start > lo && isDigit(m.buf[start-1]) {
		start--
	}
	end, value := start, int64(0)
	for ; end < hi && isDigit(m.buf[end]); end++ {
		value = value*10 + int64(m.buf[end]-'0')
	}
	if start > lo && m.buf[start-1] == '-' {
		start, value = start-1, -value
	}
	digits := strconv.AppendInt(m.scratch[:0], relatedNumber(m.r, value), 10)
	switch grow := len(digits) - (end - start); {
	case grow > m.room():
		return false
	case grow > 0:
		m.open(end, grow)
	case grow < 0:
		m.remove(end+grow, -grow)
	}
	copy(m.buf[start:], digits)
	return true
}

func relatedNumber(r *rng.Rand, value int64) int64 {
	switch r.Intn(8) {
	case 0:
		return value + 1
	case 1:
		return value - 1
	case 2:
		return value * 2
	case 3:
		return value / 2
	case 4:
		return value + smallDelta(r)
	case 5:
		return ^value
	default:
		return someNumber(r)
	}
}

// someNumber returns a value at or beside a boundary, or a random one of random size.
func someNumber(r *rng.Rand) int64 {
	if r.Bool() {
		return interestingValues[r.Intn(len(interestingValues))] + int64(r.Between(-1, 1))
	}
	return int64(r.Intn(2 << r.Intn(2<<r.Intn(5))))
}

func insertNumber(m *mutant, lo, hi int) bool {
	digits := strconv.AppendInt(m.scratch[:0], someNumber(m.r), 10)
	if len(digits) > m.room() {
		return false
	}
	copy(m.open(m.r.Between(lo, hi), len(digits)), digits)
	return true
}
