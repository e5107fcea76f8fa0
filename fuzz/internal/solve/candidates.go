package solve

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"fgo/fuzz/internal/mutate"
	"fgo/rt"
)

// patch replaces cut bytes at an offset by data and then pad times padByte.
type patch struct {
	at, cut int
	data    []byte
	pad     int
	padByte byte
}

func (p patch) apply(dst, input []byte) []byte {
	dst = append(append(dst[:0], input[:p.at]...), p.data...)
	for range p.pad {
		dst = append(dst, p.padByte)
	}
	return append(dst, input[p.at+p.cut:]...)
}

// narrow drops the ends of a patch that change nothing, so that equal changes look equal.
func (v *view) narrow(p patch) patch {
	for p.cut > 0 && len(p.data) > 0 && p.data[0] == v.base[p.at] {
		p.at, p.cut, p.data = p.at+1, p.cut-1, p.data[1:]
	}
	for p.cut > 0 && len(p.data) > 0 && p.data[len(p.data)-1] == v.base[p.at+p.cut-1] {
		p.cut, p.data = p.cut-1, p.data[:len(p.data)-1]
	}
	return p
}

// candidate is a patch that may give one side of an execution its wish.
type candidate struct {
	*execution
	side int
	wish
	patch
	next, stride int // if next is not 0, the field that a comparing loop would read next
	cost         int
	ofColored    bool // the patch is for the colorized input
}

// Beyond these doubts a candidate is no better than a random mutation. Entries of a
// table must be likelier, since no new branch is known to wait for them.
const (
	maxDoubt       = 2048
	maxLookupDoubt = 64
)

func (w *substitution) propose(c candidate, doubt int) {
	grown := len(c.data) + c.pad
	if doubt > maxDoubt || c.settled && doubt > maxLookupDoubt || c.cut+grown == 0 || len(w.Input)-c.cut+grown > w.cfg.MaxLen {
		return
	}
	// A site that has resisted many jobs may have no solution.
	c.cost = doubt * c.rank * bits.Len(uint(1+c.attempts))
	c.ofColored = w.kind == coloredAlone
	w.candidates = append(w.candidates, c)
}

// surplus is how many candidates are made for each run that is left. Those of the
// remaining sites, whose priority is lower, would hardly get a run.
const surplus = 16

// substitution is RedQueen's input-to-state stage: it proposes candidates, then runs them.
type substitution struct {
	*work
	*view              // the one in use
	collectTokens bool // for the job's result
}

// use switches to a view, and indexes it the first time.
func (w *substitution) use(kind viewKind) {
	w.view = &w.views[kind]
	if v := w.view; v.index == nil {
		v.r, v.kind, v.index, v.places = w.work.r, kind, &w.indexes[kind], map[operand][]place{}
		v.index.build(v.base, v.colored)
	}
}

func (w *substitution) substitute(colored []byte) {
	w.views = [viewKinds]view{
		bothInputs:    {base: w.Input, colored: colored},
		originalAlone: {base: w.Input, colored: w.Input},
		coloredAlone:  {base: colored, colored: colored},
	}
	if !bytes.Equal(colored, w.Input) {
		w.sites.pair(w.log(colored), func(e *execution, c *rt.Comparison) { e.colored = *c })
	}
	if len(w.Input)+lengthProbe <= w.cfg.MaxLen {
		w.buf = patch{at: len(w.Input), pad: lengthProbe, padByte: filler}.apply(w.buf, w.Input)
		w.sites.pair(w.log(w.buf), func(e *execution, c *rt.Comparison) { e.longer = e.operands(c) })
	}
	w.use(bothInputs)
	for _, s := range w.sites.list {
		if len(w.candidates)/surplus > w.left() {
			break
		}
		w.siteCandidates(s)
	}
	w.joinCandidates()
	w.runCandidates()
}

func (w *substitution) siteCandidates(s *site) {
	distinct := 0
	for i, e := range s.execs {
		repeats := func(o *execution) bool { return !o.skip && o.seen == e.seen && o.colored == e.colored }
		if e.skip || slices.ContainsFunc(s.execs[max(0, i-recentExecutions):i], repeats) {
			continue
		}
		// Any execution will do to turn a branch, so later ones are a fallback. In a
		// table each is another entry.
		doubt, before := 1+distinct/2, len(w.candidates)
		if !s.isInteger() || s.isLookup() {
			doubt = 1 + distinct/8
		}
		if w.executionCandidates(e, doubt) {
			w.aloneCandidates(e, originalAlone, e.seen, e.hot, doubt)
			w.aloneCandidates(e, coloredAlone, e.colored, nil, doubt)
		}
		if len(w.candidates) > before {
			distinct++
		}
	}
}

func (w *substitution) executionCandidates(e *execution, doubt int) (missing bool) {
	if e.isInteger() {
		return w.integerCandidates(e, doubt)
	}
	return w.bufferCandidates(e, doubt)
}

// aloneDoubt is high because most operands without a place are computed, not moved.
const aloneDoubt = 8

// aloneCandidates seeks the operands of one run in that run's input alone.
func (w *substitution) aloneCandidates(e *execution, kind viewKind, c rt.Comparison, hot []int, doubt int) {
	w.use(kind)
	w.executionCandidates(&execution{site: e.site, nth: e.nth, seen: c, colored: c, longer: e.operands(&c), hot: hot}, doubt*aloneDoubt)
	w.use(bothInputs)
}

// recentExecutions bounds the search for an equal execution.
const recentExecutions = 32

// joinCandidates serves a branch on several equalities at once, as in a == 1 && b == 2
// after the optimiser has merged them. No single patch changes the path there, so it
// proposes the best patch of each together.
func (w *substitution) joinCandidates() {
	type visit struct {
		block uint32
		nth   int
	}
	var order []visit
	groups := map[visit][]candidate{}
	for _, c := range w.candidates {
		v := c.operands(&c.seen)
		if len(c.Targets) > 0 || c.ofColored || c.cut != len(c.data) || c.cut == 0 || c.isInteger() && (!c.isEquality() || v[0] == v[1]) {
			continue
		}
		key := visit{c.key.block, c.nth}
		group := groups[key]
		switch last := len(group) - 1; {
		case last < 0:
			order = append(order, key)
			fallthrough
		case group[last].site != c.site:
			groups[key] = append(group, c)
		case c.cost < group[last].cost:
			group[last] = c
		}
	}
	for _, key := range order {
		if group := groups[key]; len(group) > 1 {
			w.candidates = append(w.candidates, w.join(group))
		}
	}
}

func (w *substitution) join(group []candidate) candidate {
	joined := group[0]
	start, end := joined.at, joined.at
	for _, c := range group {
		start, end, joined.cost = min(start, c.at), max(end, c.at+c.cut), max(joined.cost, c.cost)
	}
	joined.patch, joined.next = patch{at: start, cut: end - start, data: slices.Clone(w.Input[start:end])}, 0
	for _, c := range group {
		copy(joined.data[c.at-start:], c.data)
	}
	return joined
}

func (w *substitution) runCandidates() {
	order := make([]*candidate, len(w.candidates))
	for i := range order {
		order[i] = &w.candidates[i]
	}
	slices.SortStableFunc(order, func(a, b *candidate) int { return cmp.Compare(a.cost, b.cost) })
	type change struct {
		at, cut, pad int
		data         uint64
		ofColored    bool
	}
	done, entries := map[change]bool{}, map[lookup]bool{}
	for _, c := range order {
		if w.left() == 0 {
			break
		}
		key := change{c.at, c.cut, c.pad, xxh3.Hash(c.data) + uint64(c.padByte), c.ofColored}
		if done[key] || w.sites.covered(c.target) {
			continue
		}
		done[key] = true
		if !c.tried {
			c.tried = true
			w.cfg.Memory.countAttempt(c.key)
		}
		if entry := (lookup{c.key, c.nth, c.value}); c.settled && !entries[entry] {
			entries[entry] = true
			w.cfg.Memory.countLookup(entry)
		}
		base := w.Input
		if c.ofColored {
			base = w.colored
		}
		w.buf = c.apply(w.buf, base)
		if w.try(w.buf); c.next > 0 && c.nth == len(c.execs)-1 {
			w.chase(c)
		}
	}
}

// chase follows a loop that compares the input with a string piece by piece. Hit-count
// buckets cannot reward each step of that, so it goes on from the candidate in buf
// for as long as the next execution reads the next field.
func (w *substitution) chase(c *candidate) {
	changed := false
	for nth, at := c.nth+1, c.next; at+c.stride <= w.cfg.MaxLen; nth, at = nth+1, at+c.stride {
		next := c.find(w.log(w.buf), nth)
		if next == nil {
			break
		}
		v, atEnd := c.operands(next), at+c.stride > len(w.buf)
		if atEnd {
			w.buf = append(w.buf, make([]byte, at+c.stride-len(w.buf))...)
		}
		field := w.buf[at : at+c.stride]
		if !atEnd && mutate.Load(field, false) != v[c.side]&mask(c.stride) {
			break
		}
		mutate.Store(field, v[1-c.side], false)
		changed = true
	}
	if changed {
		w.try(w.buf)
	}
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
