package mutate

import (
	"bytes"
)

// A change is what made a mutant worth keeping: some bytes of its seed, what replaced them,
// and their neighbours. Made again in another seed, it gives that one the same feature.
type change struct{ before, old, made, after []byte }

// Limits on the parts of a change.
const neighbours, longestChange = 8, 48

// Changes holds the latest changes of each Worth, for workers to share.
type Changes [worths]*shelf[change]

// Worth says what a change has gained.
type Worth int

// The kinds that are remembered have equal shares of the draws, so the rare ones are tried most.
const (
	Little   Worth = iota // it is not remembered
	NewCode               // code that no seed had run
	AtGoal                // a new way to a goal or to a branch before it, or values nearer to those that it needs
	Progress              // new code on the way to a goal
	worths
)

// NewChanges returns an empty set.
func NewChanges() *Changes {
	return &Changes{NewCode: newShelf[change](1024), AtGoal: newShelf[change](256), Progress: newShelf[change](32)}
}

// Learn notes how a mutant differs from its seed, unless that is in many places.
func (c *Changes) Learn(seed, mutant []byte, worth Worth) {
	if worth == Little {
		return
	}
	for _, r := range differences(seed, mutant) {
		end := r.End + len(mutant) - len(seed)
		all := bytes.Clone(seed[max(r.Start-neighbours, 0):min(r.End+neighbours, len(seed))])
		at := min(r.Start, neighbours)
		ch := change{all[:at], all[at : at+r.Len()], bytes.Clone(mutant[r.Start:end]), all[at+r.Len():]}
		c[worth].add(string(ch.before)+string(ch.made), ch)
	}
}

// differences returns the ranges of a seed that a mutant has replaced. If their lengths differ there is one at most.
func differences(seed, mutant []byte) (ranges []Range) {
	const most, gap = 3, 4
	if growth := len(mutant) - len(seed); growth != 0 {
		r := Range{End: len(seed)}
		for r.End > max(-growth, 0) && seed[r.End-1] == mutant[r.End-1+growth] {
			r.End--
		}
		last := min(r.End, r.End+growth)
		for r.Start < last && seed[r.Start] == mutant[r.Start] {
			r.Start++
		}
		if r.Start < last-neighbours {
			r.Start = last // the earlier ones are likely to be length fields
		}
		if max(r.Len(), r.Len()+growth) > longestChange {
			return nil
		}
		return []Range{r}
	}
	for at := range seed {
		switch last := len(ranges) - 1; {
		case seed[at] == mutant[at]:
		case last >= 0 && at < ranges[last].End+gap && ranges[last].Len() <= longestChange-gap:
			ranges[last].End = at + 1
		case len(ranges) == most:
			return nil
		default:
			ranges = append(ranges, Range{at, at + 1})
		}
	}
	return ranges
}

// transplant makes a change again where the input has some of the same neighbours, or else
// puts another value there: the place has proved to matter.
func transplant(m *mutant) bool {
	list := m.from.changes[m.r.Between(int(NewCode), int(Progress))].list()
	if len(list) == 0 {
		return false
	}
	c := &list[m.r.Intn(len(list))]
	at := c.place(m)
	growth := len(c.made) - len(c.old)
	switch {
	case at < 0 || growth > m.room() || len(m.buf)+growth == 0:
		return false
	case growth == 0 && (m.r.OneIn(3) || bytes.HasPrefix(m.buf[at:], c.made)):
		return vary(m, at, len(c.made))
	case growth == 0:
		copy(m.buf[at:], c.made)
	default:
		m.replace(at, len(c.old), c.made)
	}
	return true
}

// place returns an offset that looks like the one where the change was made, or -1.
func (c *change) place(m *mutant) int {
	const shortest = 4
	likenesses := [...]struct {
		before, after int
		old           bool
	}{{neighbours, 0, false}, {shortest, 0, true}, {0, shortest, true}, {1, 2, true}}
	first, from := m.r.Intn(len(likenesses)), m.r.Intn(len(m.buf)+1)
	for i := range likenesses {
		l := likenesses[(first+i)%len(likenesses)]
		before := c.before[max(len(c.before)-l.before, 0):]
		pattern := append(m.scratch[:0], before...)
		if l.old {
			pattern = append(append(pattern, c.old...), c.after[:min(l.after, len(c.after))]...)
		}
		if len(pattern) < shortest {
			continue
		}
		at := bytes.Index(m.buf[from:], pattern)
		if at >= 0 {
			at += from
		} else {
			at = bytes.Index(m.buf, pattern)
		}
		if at >= 0 && at+len(before)+len(c.old) <= len(m.buf) {
			return at + len(before)
		}
	}
	return -1
}

// vary changes one of n bytes, mostly to a small number or by a little.
func vary(m *mutant, at, n int) bool {
	b := &m.buf[at+m.r.Intn(n)]
	old := *b
	switch m.r.Intn(4) {
	case 0:
		*b = m.newByte()
	case 1:
		*b += byte(smallDelta(m.r))
	default:
		*b = byte(m.r.Intn(2 << m.r.Intn(5)))
	}
	return *b != old
}
