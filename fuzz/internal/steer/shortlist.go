package steer

import "slices"

// A choice looks at no more than window seeds besides the shortlist. So it is exact
// for lists up to that length, and takes a few microseconds for any.
const window, shortlisted = 512, 32

// shortlist chooses from a growing list of seeds. It remembers the best that it has
// met, and compares them with the newest seeds and with a window that moves over the rest.
// Nothing is cached but the seeds' IDs, so their weights may change at any time.
type shortlist struct {
	best   []ranked // best first
	known  int      // the list's length at the last choice
	cursor int      // the window goes on below this index
}

type ranked struct {
	id     int32
	behind float64
}

// before puts the later seed first on a tie.
func (a ranked) before(b ranked) bool {
	return a.behind < b.behind || a.behind == b.behind && a.id > b.id
}

// pick returns the ID for which behind is least. ids must not be empty.
func (l *shortlist) pick(ids []int32, behind func(id int32) float64) int32 {
	var earlier [shortlisted]ranked
	n := copy(earlier[:], l.best)
	l.best = l.best[:0]
	for _, r := range earlier[:n] {
		l.offer(ranked{r.id, behind(r.id)})
	}
	fresh := min(len(ids)-l.known, window/2)
	for _, id := range ids[len(ids)-fresh:] {
		l.offer(ranked{id, behind(id)})
	}
	l.known = len(ids)
	for older, left := ids[:len(ids)-fresh], min(len(ids), window)-fresh; left > 0; left-- {
		if l.cursor--; l.cursor < 0 || l.cursor >= len(older) {
			l.cursor = len(older) - 1
		}
		l.offer(ranked{older[l.cursor], behind(older[l.cursor])})
	}
	return l.best[0].id
}

func (l *shortlist) offer(r ranked) {
	at := len(l.best)
	for at > 0 && r.before(l.best[at-1]) {
		at--
	}
	if at < shortlisted && (at == 0 || l.best[at-1].id != r.id) {
		l.best = slices.Insert(l.best[:min(len(l.best), shortlisted-1)], at, r)
	}
}
