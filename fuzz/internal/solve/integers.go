package solve

import (
	"slices"

	"fgo/fuzz/internal/mutate"
)

func mask(width int) uint64 { return ^uint64(0) >> (64 - 8*width) }

// signed extends the sign of a number of width bytes.
func signed(v uint64, width int) int64 { return int64(v) << (64 - 8*width) >> (64 - 8*width) }

// magnitude returns how far a number of width bytes is from 0, either way round.
func magnitude(v uint64, width int) uint64 { return min(v&mask(width), -v&mask(width)) }

// integerCandidates proposes every wish of an execution at every place of its operands.
// It reports whether colorizing changed operands, none of which has a sure place.
func (w *substitution) integerCandidates(e *execution, doubt int) (missing bool) {
	found := false
	seen, colored := e.operands(&e.seen), e.operands(&e.colored)
	for side := range 2 {
		wishes := w.sites.wishes(e, side)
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

func (w *substitution) fieldCandidates(c candidate, o operand, p *place, doubt int) {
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
func (w *substitution) lengthCandidates(c candidate, doubt int) {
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
func (w *substitution) integerTokens(e *execution, wishes []wish, places []place) {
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
