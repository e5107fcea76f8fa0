package options

import (
	"slices"

	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/rng"
)

// mostOptions is the length at which a list stops growing.
const mostOptions = 16

// repeatIn says how rarely an option is given once more, rather than changed.
const repeatIn = 8

// Mutator changes lists of options. Each worker needs one.
type Mutator struct {
	values
	catalog *Catalog
	donor   func(*rng.Rand) ([]byte, int)
}

// NewMutator returns a Mutator that borrows from the inputs of donor, and takes values from tokens too.
func NewMutator(c *Catalog, r *rng.Rand, donor func(*rng.Rand) ([]byte, int), tokens *mutate.Tokens) *Mutator {
	return &Mutator{values{r: r, tokens: tokens}, c, donor}
}

// WithNth adds to a list the option that has this place in a ranking, if there is one.
// An option has a place for each of its first few words too.
func (m *Mutator) WithNth(list []string, ranking *Ranking, n int) (_ []string, ok bool) {
	const mostWords = 8
	for _, o := range ranking.order {
		words := min(len(o.values), mostWords)
		if n < words {
			return m.put(list, o.head(o.forms)+o.values[n]), true
		} else if n == words {
			return m.put(list, m.write(o)), true
		}
		n -= words + 1
	}
	return nil, false
}

// Mutate makes a few changes to a list. hints are constants that the program was seen to want.
func (m *Mutator) Mutate(list []string, ranking *Ranking, hints [][]byte) []string {
	m.hints = hints
	for range 1 + m.r.Skewed(4) {
		list = m.change(list, ranking)
	}
	return list
}

func (m *Mutator) change(list []string, ranking *Ranking) []string {
	choice, i := m.r.Intn(16), m.r.Intn(max(len(list), 1))
	switch {
	case choice < 2:
		if borrowed := m.borrow(); len(borrowed) > 0 {
			return m.put(list, borrowed[m.r.Intn(len(borrowed))])
		}
	case choice == 3 && len(list) > 0: // options may exclude each other
		if borrowed := m.borrow(); len(borrowed) > 0 {
			return m.put(slices.Delete(list, i, i+1), borrowed[m.r.Intn(len(borrowed))])
		}
	case choice == 2:
		for _, line := range m.borrow() {
			list = m.put(list, line)
		}
		return list
	case len(list) == 0 || choice < 8:
	case choice == 8:
		return slices.Delete(list, i, i+1)
	case choice == 9:
		j := m.r.Intn(len(list))
		list[i], list[j] = list[j], list[i]
		return list
	default:
		for range list { // the next that has a value
			if o, head, value := m.catalog.cut(list[i]); value != "" || o != nil && o.forms&bare == 0 {
				if len(list) < mostOptions && m.r.OneIn(repeatIn) {
					return slices.Insert(list, i+1, head+m.changeNumber(value))
				}
				list[i] = head + m.vary(o, value)
				return list
			}
			i = (i + 1) % len(list)
		}
	}
	if o := ranking.draw(m.r); o != nil {
		return m.put(list, m.write(o))
	}
	return m.put(list, "-"+m.token()) // the solver may make something of it
}

func (m *Mutator) borrow() []string {
	input, _ := m.donor(m.r)
	_, text := parts.Split(input)
	return parts.Options(text)
}

// put adds an option to a list, mostly in place of the same one.
func (m *Mutator) put(list []string, line string) []string {
	_, head, _ := m.catalog.cut(line)
	same := slices.IndexFunc(list, func(other string) bool {
		_, otherHead, _ := m.catalog.cut(other)
		return otherHead == head
	})
	switch {
	case same >= 0 && !m.r.OneIn(repeatIn):
		list[same] = line
	case len(list) >= mostOptions:
		list[m.r.Intn(len(list))] = line
	default:
		return slices.Insert(list, m.r.Intn(len(list)+1), line)
	}
	return list
}

// write returns an option in one of its forms.
func (m *Mutator) write(o *option) string {
	const surpriseIn = 32 // a comparison of its first letters may have been inlined
	forms := o.forms
	if o.glue == "" && len(o.name) <= len("-xyz") && m.r.OneIn(surpriseIn) {
		forms = joined
	}
	for {
		switch f := forms & (1 << m.r.Intn(3)); f {
		case 0:
		case bare:
			return o.name
		default:
			return o.head(f) + m.fresh(o)
		}
	}
}
