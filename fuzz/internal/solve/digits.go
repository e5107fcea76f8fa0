package solve

import (
	"bytes"
	"slices"
	"strconv"
)

// number is a run of digits in the input, perhaps after a minus sign.
type number struct {
	start, end    int
	base          int
	seen, colored uint64
}

// maxDigits is the length of the largest 64-bit number in octal, and some padding.
const maxDigits = 24

func digitValue(b byte) int {
	switch lower := b | 0x20; {
	case '0' <= b && b <= '9':
		return int(b - '0')
	case 'a' <= lower && lower <= 'f':
		return int(lower-'a') + 10
	}
	return 16
}

// parseDigits reads the digits that text starts with, as strtoul does.
func parseDigits(text []byte, base int) (value uint64, n int) {
	for ; n < len(text) && digitValue(text[n]) < base; n++ {
		value = value*uint64(base) + uint64(digitValue(text[n]))
	}
	return value, n
}

// findNumbers lists the decimal, hexadecimal and octal numbers by their low byte.
func (x *index) findNumbers(input, colored []byte) {
	for i := range x.numbers {
		x.numbers[i] = x.numbers[i][:0]
	}
	add := func(n number) {
		if list := &x.numbers[byte(n.seen)]; len(*list) < maxVisits {
			*list = append(*list, n)
		}
	}
	for _, base := range []int{10, 16, 8} {
		for at := 0; at < len(input); at++ {
			seen, n := parseDigits(input[at:], base)
			// A lone digit is worth the same in every base, so only "0x" makes it hexadecimal.
			plain := n == 1 && base != 10 && (at == 0 || input[at-1]|0x20 != 'x' || base == 8)
			if n > 0 && n <= maxDigits && !plain {
				other, _ := parseDigits(colored[at:at+n], base)
				add(number{at, at + n, base, seen, other})
				if base == 10 && at > 0 && input[at-1] == '-' {
					add(number{at - 1, at + n, base, -seen, -other})
				}
			}
			at += n
		}
	}
}

func (v *view) writtenPlaces(o operand, hot []int) (places []place) {
	for _, n := range v.index.numbers[byte(o.seen)] {
		if n.seen&mask(o.size) == o.seen && n.colored&mask(o.size) == o.colored && n.touches(hot) {
			// A digit carries less than half of a byte's bits.
			places = append(places, place{encoding: written, number: n, evidence: v.evidence(n.start, n.end-n.start) / 2})
		}
	}
	return places
}

// touches reports whether the number has one of the sorted offsets. nil stands for all.
func (n number) touches(offsets []int) bool {
	i, _ := slices.BinarySearch(offsets, n.start)
	return offsets == nil || i < len(offsets) && offsets[i] < n.end
}

// format writes v in the number's base and case, padded with zeros to its length.
func (n number) format(v uint64, input []byte) []byte {
	digits := strconv.AppendUint(nil, v, n.base)
	if bytes.ContainsAny(input[n.start:n.end], "ABCDEF") {
		digits = bytes.ToUpper(digits)
	}
	return append(bytes.Repeat([]byte{'0'}, max(0, n.end-n.start-len(digits))), digits...)
}

func (w *substitution) numberCandidates(c candidate, n number, doubt int) {
	padded := n.format(c.value, w.base)
	spellings := [][]byte{padded}
	if short := bytes.TrimLeft(padded[:len(padded)-1], "0"); len(short) < len(padded)-1 {
		spellings = append(spellings, padded[len(padded)-1-len(short):])
	}
	if v := signed(c.value, c.size()); v < 0 && n.base == 10 {
		spellings = append(spellings, strconv.AppendInt(nil, v, 10))
	}
	for _, digits := range spellings {
		c.patch = patch{at: n.start, cut: n.end - n.start, data: digits}
		w.propose(c, doubt)
	}
}
