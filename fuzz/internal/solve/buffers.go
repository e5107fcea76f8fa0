package solve

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"fgo/rt"
)

// buffers returns the two logged operands of a memcmp-like call, strings without their zero.
func (s *site) buffers(c *rt.Comparison) (both [2][]byte) {
	size := min(int(c.Size), len(c.Left))
	for side, b := range [][]byte{c.Left[:size], c.Right[:size]} {
		if both[side] = b; s.Kind != rt.CompareMem {
			both[side], _, _ = bytes.Cut(b, []byte{0})
		}
	}
	return both
}

// Doubts of the candidates for a buffer, relative to overwriting it.
const (
	insertDoubt = 4
	appendDoubt = 8
)

// bufferCandidates proposes each operand of a memcmp-like call in place of the other.
// It reports whether colorizing changed the operands, and neither has a place.
func (w *substitution) bufferCandidates(e *execution, doubt int) (missing bool) {
	seen, colored := e.buffers(&e.seen), e.buffers(&e.colored)
	if bytes.Equal(seen[0], seen[1]) && len(e.Token) <= len(seen[0]) {
		return false
	}
	missing = e.seen != e.colored
	constant := e.Token
	if e.Kind != rt.CompareMem {
		constant = bytes.TrimRight(constant, "\x00")
	}
	for side := range 2 {
		want := seen[1-side]
		if len(constant) > 0 && !bytes.HasPrefix(constant, want) {
			continue // this side is the constant
		}
		c := candidate{execution: e, side: side, wish: wish{value: xxh3.Hash(want)}}
		if e.settled && (w.sites.lookedUp(e, c.value) || bytes.Equal(seen[side], colored[side]) && e.seen != e.colored) {
			missing = missing && !w.sites.lookedUp(e, c.value)
			continue
		}
		places := w.locateBuffer(seen[side], colored[side], e.hot)
		if len(places) > 0 && !bytes.Equal(seen[side], colored[side]) {
			missing = false
		}
		for _, p := range places {
			w.replaceBuffer(c, p, want, doubt*p.doubt)
			if len(constant) > len(want) { // the log or the call's limit cut it short
				w.replaceBuffer(c, p, constant, doubt*p.doubt)
			}
		}
		if len(constant) > 0 {
			want = constant
		}
		if w.kind != coloredAlone && (len(constant) > 0 || len(places) > 0 && bytes.Equal(want, colored[1-side])) {
			w.addToken(want, len(want) > 1)
			if !e.settled { // the input may have ended too soon
				c.patch = patch{at: len(w.base), data: want}
				w.propose(c, doubt*appendDoubt)
			}
		}
	}
	return missing
}

func (w *substitution) replaceBuffer(c candidate, p place, want []byte, doubt int) {
	at, matched := p.low, p.widths[0]
	put := func(cut int, data []byte, doubt int) {
		c.patch = w.narrow(patch{at: at, cut: min(cut, len(w.base)-at), data: data})
		w.propose(c, doubt)
	}
	put(len(want), want, doubt)
	if matched != len(want) {
		put(matched, want, doubt) // a word that ends at a delimiter
	}
	if c.Kind != rt.CompareMem {
		put(len(want)+1, slices.Concat(want, []byte{0}), 2*doubt)
	}
	put(0, want, insertDoubt*doubt)
}

// fold makes a letter lower-case, for programs that do so before they compare.
func fold(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b | 0x20
	}
	return b
}

// cases returns b, and the other case if it is a letter.
func cases(b byte) []byte {
	if lower := fold(b); 'a' <= lower && lower <= 'z' {
		return []byte{b, b ^ 0x20}
	}
	return []byte{b}
}

// enoughMatched is the length at which a prefix counts as the place of a buffer.
const enoughMatched = 4

// locateBuffer returns the places that start like a buffer in both runs. The only
// width of each is the length that matched.
func (v *view) locateBuffer(seen, colored []byte, hot []int) (places []place) {
	if len(seen) == 0 {
		seen = []byte{0} // the end of an empty string
	}
	if len(colored) == 0 {
		colored = []byte{0}
	}
	for _, a := range cases(seen[0]) {
		for _, b := range cases(colored[0]) {
			for at := range v.index.pairs.offsets(pairKey(a, b)) {
				n := 1
				for n < len(seen) && at+n < len(v.base) && fold(v.base[at+n]) == fold(seen[n]) &&
					(n >= len(colored) || fold(v.colored[at+n]) == fold(colored[n])) {
					n++
				}
				likely := n >= min(len(seen), enoughMatched) || at+n == len(v.base) || a != b && n > 1
				if likely && (number{start: at, end: at + n}).touches(hot) {
					places = append(places, place{low: at, widths: []int{n}, evidence: v.evidence(at, n)})
				}
			}
		}
	}
	return v.best(places, bytes.Equal(seen, colored) && hot == nil)
}
