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
func (w *work) locate(o operand, hot []int) []place {
	if places, ok := w.places[o]; ok && hot == nil {
		return places
	}
	places := append(w.fields(o, copied, hot), w.writtenPlaces(o, hot)...)
	if len(places) == 0 && o.seen != o.colored {
		places = slices.Concat(w.fields(o, added, hot), w.fields(o, subtracted, hot), w.fields(o, xored, hot))
	}
	places = w.best(places, o.seen == o.colored && hot == nil)
	if hot == nil {
		w.places[o] = places
	}
	return places
}

// best sorts places and gives each its doubt: the number that are at least as likely.
// An operand that colorizing did not change may not come from the input at all.
func (w *work) best(places []place, unchanged bool) []place {
	for i := range places { // so that another job tries others of many equal places
		j := w.r.Intn(i + 1)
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
func (w *work) fields(o operand, how encoding, hot []int) (places []place) {
	// The search starts from the operand's most telling byte.
	telling := bits.TrailingZeros64(cmp.Or(o.seen^o.colored, o.seen, 1)) / 8
	for at := range w.anchors(how, byte(o.seen>>(8*telling)), byte(o.colored>>(8*telling)), hot) {
		for _, p := range []place{{low: at - telling}, {low: at + telling, bigEndian: true}} {
			if p.encoding = how; w.match(&p, o) {
				places = append(places, p)
			}
		}
	}
	return places
}

func (w *work) anchors(how encoding, seen, colored byte, hot []int) iter.Seq[int] {
	switch {
	case hot != nil:
		return slices.Values(hot)
	case how == added:
		return w.index.sums.offsets(int(colored - seen))
	case how == subtracted:
		return w.index.sums.offsets(int(seen - colored))
	case how == xored:
		return w.index.xors.offsets(int(seen ^ colored))
	}
	return w.index.pairs.offsets(pairKey(seen, colored))
}

// match sets the widths and the evidence of p, and reports whether it has any.
func (w *work) match(p *place, o operand) bool {
	first, last := -1, -1
	for i, width := range fieldWidths {
		start := p.start(width)
		if width > o.size || start < 0 || start+width > len(w.base) {
			break
		}
		before := mutate.Load(w.base[start:start+width], p.bigEndian)
		seen, seenFits := o.encode(p.encoding, before, o.seen, width)
		colored, coloredFits := o.encode(p.encoding, before, o.colored, width)
		if seen != before || colored != mutate.Load(w.colored[start:start+width], p.bigEndian) {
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
	p.evidence = w.evidence(p.start(fieldWidths[last]), fieldWidths[last])
	return true
}

// evidence weighs a match of n bytes: a colorized byte says most, and a zero least.
func (w *work) evidence(start, n int) (sum int) {
	for i := start; i < start+n; i++ {
		switch {
		case w.base[i] != w.colored[i]:
			sum += 8
		case w.base[i] != 0:
			sum += 4
		default:
			sum++
		}
	}
	return sum
}

// integerCandidates proposes every wish of an execution at every place of its operands.
// It reports whether colorizing changed operands, none of which has a sure place.
func (w *work) integerCandidates(e *execution, doubt int) (missing bool) {
	found := false
	seen, colored := e.operands(&e.seen), e.operands(&e.colored)
	for side := range 2 {
		wishes := w.wishes(e, side)
		if len(wishes) == 0 || w.kind == originalAlone && seen[side] == 0 {
			continue
		}
		o := operand{seen[side], colored[side], e.size()}
		sideDoubt := doubt
		if o.seen == o.colored && seen[1-side] != colored[1-side] {
			if e.settled {
				continue // this side is the table's entry
			}
			sideDoubt *= 4
		}
		places := w.locate(o, e.hot)
		if o.seen != o.colored {
			// In a stretch of zeros a field that has moved seems to be in place. The second
			// attempt costs nothing if the first is known to have reached the target.
			doubtful := o.seen == 0 && wishes[0].target != noBlock
			found, missing = found || len(places) > 0 && !doubtful, true
		}
		for _, wish := range wishes {
			c := candidate{execution: e, side: side, wish: wish}
			for i := range places {
				w.fieldCandidates(c, o, &places[i], sideDoubt*wish.doubt*places[i].doubt)
			}
			w.lengthCandidates(c, doubt*wish.doubt)
		}
		w.integerTokens(e, wishes, places)
	}
	return missing && !found
}

func (w *work) fieldCandidates(c candidate, o operand, p *place, doubt int) {
	if p.encoding == written {
		w.numberCandidates(c, p.number, doubt)
		return
	}
	var previous patch
	for _, width := range p.widths {
		start := p.start(width)
		after, ok := o.encode(p.encoding, mutate.Load(w.base[start:start+width], p.bigEndian), c.value, width)
		if !ok {
			continue
		}
		data := make([]byte, width)
		mutate.Store(data, after, p.bigEndian)
		c.patch = w.narrow(patch{at: start, cut: width, data: data})
		if c.at != previous.at || !slices.Equal(c.data, previous.data) {
			if c.next = 0; c.isLookup() && p.encoding == copied && !p.bigEndian {
				c.next, c.stride = start+width, width
			}
			w.propose(c, doubt)
			previous = c.patch
		}
	}
}

// lengthProbe is the number of bytes added to see which operands follow the input's length.
const lengthProbe = 3

// filler pads a longer input. Unlike a zero it does not end a string.
const filler = 'A'

// lengthCandidates grows or shrinks the input if the operand is its length, what
// remains of it, or a pointer to its end.
func (w *work) lengthCandidates(c candidate, doubt int) {
	seen := c.operands(&c.seen)[c.side]
	change := signed(c.value-seen, c.size())
	switch signed(c.longer[c.side]-seen, c.size()) {
	case lengthProbe:
	case -lengthProbe:
		change = -change
	default:
		return
	}
	switch n := len(w.base); {
	case change < int64(-n) || change > int64(w.cfg.MaxLen-n):
	case change < 0:
		c.patch = patch{at: n + int(change), cut: int(-change)}
		w.propose(c, doubt)
	default:
		doubt *= 1 + int(change)/1024 // a long input is slow to run
		c.patch = patch{at: n, pad: int(change)}
		w.propose(c, doubt)
		c.padByte, c.target = filler, noBlock // worth a run even if the zeros got there
		w.propose(c, 2*doubt)
	}
}

// integerTokens keeps the constants of equalities and switches, in the byte order of
// the best place or else in both.
func (w *work) integerTokens(e *execution, wishes []wish, places []place) {
	if w.kind != bothInputs || e.nth > 0 && !w.collectTokens || e.isLookup() || len(e.Values) == 0 {
		return
	}
	for _, wish := range wishes {
		width := 1
		for width < 8 && !(operand{size: e.size()}).fits(wish.value, width) {
			width *= 2
		}
		for _, bigEndian := range []bool{false, true} {
			if len(places) == 0 || places[0].doubt > 1 || places[0].bigEndian == bigEndian {
				token := make([]byte, width)
				mutate.Store(token, wish.value, bigEndian)
				w.addToken(token, width > 1 && (e.isEquality() || e.Predicate == ""))
			}
		}
	}
}
