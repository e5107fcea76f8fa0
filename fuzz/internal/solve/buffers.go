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

// maxJobTokens bounds Result.Tokens.
const maxJobTokens = 64

// addToken records a constant for this job's result, and for the campaign if it is
// specific enough to be worth trying in any input.
func (w *substitution) addToken(token []byte, specific bool) {
	if specific && w.cfg.Auto != nil && bytes.Count(token, token[:1]) < len(token) {
		w.cfg.Auto.Add(token)
	}
	tokens := w.result.Tokens
	known := func(t []byte) bool { return bytes.Equal(t, token) }
	if w.collectTokens && len(token) > 0 && len(tokens) < maxJobTokens && !slices.ContainsFunc(tokens, known) {
		w.result.Tokens = append(tokens, slices.Clone(token))
	}
}
