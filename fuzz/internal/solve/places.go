package solve

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"fgo/fuzz/internal/mutate"
)

// operand is an integer as the original and the colorized run had it.
type operand struct {
	seen, colored uint64
	size          int
}

// encoding is how a field of the input becomes an operand.
type encoding uint8

const (
	copied     encoding = iota // perhaps widened, with zeros or its sign
	added                      // plus a constant
	subtracted                 // from a constant
	xored                      // with a constant
	written                    // as digits
)

// place is a field that an operand may have come from.
type place struct {
	encoding  encoding
	low       int // offset of the least significant byte
	bigEndian bool
	widths    []int  // at which it matches
	number    number // if written
	evidence  int    // roughly the bits that matched
	doubt     int
}

var fieldWidths = []int{1, 2, 3, 4, 6, 8}

// maxPlaces bounds the places tried for one operand.
const maxPlaces = 24

// start returns the offset of the field's first byte at a width.
func (p *place) start(width int) int {
	if p.bigEndian {
		return p.low - width + 1
	}
	return p.low
}

// fits reports whether the operand can be v when it is widened from width bytes.
func (o operand) fits(v uint64, width int) bool {
	return v <= mask(width) || uint64(signed(v, width))&mask(o.size) == v
}

// encode returns what a field that is now before must become for the operand to be v.
func (o operand) encode(how encoding, before, v uint64, width int) (after uint64, ok bool) {
	switch how {
	case added:
		after, ok = before+(v-o.seen), magnitude(v-o.seen, o.size) <= mask(width)
	case subtracted:
		after, ok = before-(v-o.seen), magnitude(v-o.seen, o.size) <= mask(width)
	case xored:
		after, ok = before^v^o.seen, o.fits(v^o.seen, width)
	default:
		after, ok = v, o.fits(v, width)
	}
	return after & mask(width), ok
}

// locate returns the likeliest places of an operand, best first.
func (v *view) locate(o operand, hot []int) []place {
	if places, ok := v.places[o]; ok && hot == nil {
		return places
	}
	places := append(v.fields(o, copied, hot), v.writtenPlaces(o, hot)...)
	if len(places) == 0 && o.seen != o.colored {
		places = slices.Concat(v.fields(o, added, hot), v.fields(o, subtracted, hot), v.fields(o, xored, hot))
	}
	places = v.best(places, o.seen == o.colored && hot == nil)
	if hot == nil {
		v.places[o] = places
	}
	return places
}

// best sorts places and gives each its doubt: the number that are at least as likely.
// An operand that colorizing did not change may not come from the input at all.
func (v *view) best(places []place, unchanged bool) []place {
	for i := range places { // so that another job tries others of many equal places
		j := v.r.Intn(i + 1)
		places[i], places[j] = places[j], places[i]
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(b.evidence, a.evidence) })
	for i := len(places) - 1; i >= 0; i-- {
		if places[i].doubt = i + 1; unchanged {
			places[i].doubt *= 2
		}
		if i+1 < len(places) && places[i].evidence == places[i+1].evidence {
			places[i].doubt = places[i+1].doubt
		}
	}
	return places[:min(len(places), maxPlaces)]
}

// fields returns the binary fields that give the operand in both runs.
func (v *view) fields(o operand, how encoding, hot []int) (places []place) {
	// The search starts from the operand's most telling byte.
	telling := bits.TrailingZeros64(cmp.Or(o.seen^o.colored, o.seen, 1)) / 8
	for at := range v.anchors(how, byte(o.seen>>(8*telling)), byte(o.colored>>(8*telling)), hot) {
		for _, p := range []place{{low: at - telling}, {low: at + telling, bigEndian: true}} {
			if p.encoding = how; v.match(&p, o) {
				places = append(places, p)
			}
		}
	}
	return places
}

func (v *view) anchors(how encoding, seen, colored byte, hot []int) iter.Seq[int] {
	switch {
	case hot != nil:
		return slices.Values(hot)
	case how == added:
		return v.index.sums.offsets(int(colored - seen))
	case how == subtracted:
		return v.index.sums.offsets(int(seen - colored))
	case how == xored:
		return v.index.xors.offsets(int(seen ^ colored))
	}
	return v.index.pairs.offsets(pairKey(seen, colored))
}

// match sets the widths and the evidence of p, and reports whether it has any.
func (v *view) match(p *place, o operand) bool {
	first, last := -1, -1
	for i, width := range fieldWidths {
		start := p.start(width)
		if width > o.size || start < 0 || start+width > len(v.base) {
			break
		}
		before := mutate.Load(v.base[start:start+width], p.bigEndian)
		seen, seenFits := o.encode(p.encoding, before, o.seen, width)
		colored, coloredFits := o.encode(p.encoding, before, o.colored, width)
		if seen != before || colored != mutate.Load(v.colored[start:start+width], p.bigEndian) {
			break
		}
		if seenFits && coloredFits && (width > 1 || !p.bigEndian) {
			if last = i; first < 0 {
				first = i
			}
		}
	}
	if first < 0 {
		return false
	}
	p.widths = fieldWidths[first : last+1]
	p.evidence = v.evidence(p.start(fieldWidths[last]), fieldWidths[last])
	return true
}

// evidence weighs a match of n bytes: a colorized byte says most, and a zero least.
func (v *view) evidence(start, n int) (sum int) {
	for i := start; i < start+n; i++ {
		switch {
		case v.base[i] != v.colored[i]:
			sum += 8
		case v.base[i] != 0:
			sum += 4
		default:
			sum++
		}
	}
	return sum
}
