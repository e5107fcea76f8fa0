package solve

import (
	"math/bits"
	"slices"

	"fgo/fuzz/internal/mutate"
)

// field is a number in the original input that a descent can set.
type field struct {
	value uint64
	limit uint64              // a mask of the values that it can hold
	with  func(uint64) []byte // the input with another value, valid until the next call
}

// maxFields bounds the numbers that one descent tries.
const maxFields = 12

// hotFields reads each run of hot bytes as one number: as digits if it is some, and
// in both byte orders, also widened over high bytes that a bounds check kept cold.
func (d *descent) hotFields() (fields []field) {
	var runs []mutate.Range
	for _, at := range d.hot {
		runs = append(runs, mutate.Range{Start: at, End: at + 1})
	}
	for _, r := range mutate.Merge(runs, len(d.Input)) {
		fields = append(fields, d.writtenFields(r)...)
		width := min(1<<bits.Len(uint(r.Len()-1)), 8)
		for ; width >= 1 && len(fields) < maxFields; width /= 2 {
			if r.Start+width <= len(d.Input) {
				fields = append(fields, d.binaryField(r.Start, width, false))
			}
			if width > 1 && r.End >= width {
				fields = append(fields, d.binaryField(r.End-width, width, true))
			}
			if width <= 2 {
				break // single bytes have methods of their own
			}
		}
	}
	return fields[:min(len(fields), maxFields)]
}

func (d *descent) binaryField(at, width int, bigEndian bool) field {
	return field{mutate.Load(d.Input[at:at+width], bigEndian), mask(width), func(v uint64) []byte {
		d.buf = append(d.buf[:0], d.Input...)
		mutate.Store(d.buf[at:at+width], v, bigEndian)
		return d.buf
	}}
}

func (d *descent) writtenFields(r mutate.Range) (fields []field) {
	for _, base := range []int{10, 16} {
		if value, n := parseDigits(d.Input[r.Start:], base); n > 0 && n >= r.Len()-1 && n <= maxDigits {
			digits := number{start: r.Start, end: r.Start + n, base: base}
			fields = append(fields, field{value, mask(d.goal.size()), func(v uint64) []byte {
				d.buf = patch{at: r.Start, cut: n, data: digits.format(v, d.Input)}.apply(d.buf, d.Input)
				return d.buf
			}})
		}
	}
	return fields
}

// solveLinear takes the operands' difference to be a*x + b, measures a with one step
// of the field x, and tries the values of x around the root.
func (d *descent) solveLinear(f field) {
	size := d.goal.size()
	step := uint64(1)
	if f.value&1 != 0 {
		step = -step // so that only the lowest bit changes
	}
	if d.measure(f.with(f.value+step)) == unreached {
		return
	}
	seen, moved := d.goal.operands(&d.goal.seen), d.goal.operands(&d.observed)
	slope := ((moved[0] - moved[1]) - (seen[0] - seen[1])) * step & mask(size)
	if slope == 0 {
		return
	}
	for more := true; more && !d.done(); { // once for each case of a switch
		wanted := len(d.goal.wishes)
		v := d.goal.aim(&d.goal.seen)
		gap := (v[1] - v[0]) & mask(size)
		near := uint64(signed(gap, size) / signed(slope, size))
		moves := []uint64{near, near + 1, near - 1}
		if twos := bits.TrailingZeros64(slope); gap&(1<<twos-1) == 0 && near*slope&mask(size) != gap {
			moves = append(moves, gap>>twos*inverse(slope>>twos)&(mask(size)>>twos)) // a root by overflow
		}
		for _, move := range moves {
			if d.measure(f.with((f.value+move)&f.limit)) == 0 {
				break
			}
		}
		more = len(d.goal.wishes) < wanted
	}
}

// inverse returns the number that an odd one must be multiplied by to give 1, modulo 2^64.
func inverse(odd uint64) uint64 {
	x := odd // right in 3 bits, and each of Newton's steps doubles that
	for range 5 {
		x *= 2 - odd*x
	}
	return x
}

// solveBitwise takes each bit of the operands to be an xor of input bits, as it is
// after shifts, masks, rotations and CRCs. It measures what each hot bit flips and
// finds by Gaussian elimination a set of them that makes the operands equal.
func (d *descent) solveBitwise() {
	const maxBits = 64
	type row struct{ flips, inputs uint64 }
	var basis [64]row // by highest flipped bit
	reduce := func(r row) row {
		for r.flips != 0 && basis[bits.Len64(r.flips)-1].flips != 0 {
			b := basis[bits.Len64(r.flips)-1]
			r = row{r.flips ^ b.flips, r.inputs ^ b.inputs}
		}
		return r
	}
	flipped := func(inputs uint64) []byte {
		d.buf = append(d.buf[:0], d.Input...)
		for ; inputs != 0; inputs &= inputs - 1 {
			bit := bits.TrailingZeros64(inputs)
			d.buf[d.hot[bit/8]] ^= 1 << (bit % 8)
		}
		return d.buf
	}
	seen := d.goal.operands(&d.goal.seen)
	for bit := 0; bit < min(8*len(d.hot), maxBits) && !d.done(); bit++ {
		if d.measure(flipped(1<<bit)) == unreached {
			continue
		}
		v := d.goal.operands(&d.observed)
		if r := reduce(row{v[0] ^ v[1] ^ seen[0] ^ seen[1], 1 << bit}); r.flips != 0 {
			basis[bits.Len64(r.flips)-1] = r
		}
	}
	for _, wish := range slices.Clone(d.goal.wishes) {
		if r := reduce(row{flips: seen[0] ^ wish.value}); r.flips == 0 {
			d.measure(flipped(r.inputs))
		}
	}
}

// followSlope takes the distance to fall steadily towards the solution, as it does
// for a quotient or a square: it doubles its step for as long as that does no harm,
// and then halves it.
func (d *descent) followSlope(f field) {
	x, here := f.value, d.goal.distance(&d.goal.seen)
	visit := func(move uint64) uint64 {
		there := d.measure(f.with((x + move) & f.limit))
		if there < here {
			x, here = (x+move)&f.limit, there
		}
		return there
	}
	var longest uint64
	for _, sign := range []uint64{1, ^uint64(0)} {
		for step := uint64(1); step&f.limit != 0 && visit(sign*step) <= here; step *= 2 {
			longest = max(longest, step)
		}
	}
	for step := longest; step > 0 && !d.done(); step /= 2 {
		// Two moves of each length cover the overshoot of the last doubling.
		for range 2 {
			if before := here; visit(step) >= before && visit(-step) >= before {
				break
			}
		}
	}
}
