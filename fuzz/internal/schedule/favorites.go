package schedule

import (
	"fgo/fuzz/internal/corpus"
)

// NoDearer is AFL's rule for taking an edge: length times run time is no larger than the holder's.
func NoDearer(s, holder *corpus.Seed) bool {
	return float64(len(s.Data))*float64(s.RunTime) <= float64(len(holder.Data))*float64(holder.RunTime)
}

// Favorites is AFL's choice of favourites. Every edge has a holder, the best seed that
// covers it. Culling takes the edges in order, and the holder of each that no earlier
// favourite covers becomes one. It happens at the first question after a holder changed,
// and reads the edges and the favourites, not the queue. The zero value is empty.
type Favorites struct {
	edges   []heldEdge // by block
	covered int32      // edges with a holder
	stale   bool

	list []*corpus.Seed
	has  []bool // by seed
	// sets holds the edges of each favourite as bits by their number, so that culling
	// takes 64 edges at a step and decodes only the traces of new favourites.
	sets    map[*corpus.Seed][]uint64
	pending int
}

type heldEdge struct {
	holder *corpus.Seed
	number int32 // in the order of discovery
}

// Offer makes s the holder of each of its edges that has none, or whose holder it takes it from.
func (f *Favorites) Offer(s *corpus.Seed, takes func(s, holder *corpus.Seed) bool) {
	for block := range s.Trace.All() {
		e := at(&f.edges, int(block))
		switch {
		case e.holder == nil:
			e.number = f.covered
			f.covered++
		case e.holder == s || !takes(s, e.holder):
			continue
		}
		e.holder, f.stale = s, true
	}
}

// Has reports whether s is a favourite.
func (f *Favorites) Has(s *corpus.Seed) bool {
	f.cull()
	return s.ID < len(f.has) && f.has[s.ID]
}

// ByID reports that for every seed. Those beyond its length are no favourites. The
// caller must not change the slice.
func (f *Favorites) ByID() []bool {
	f.cull()
	return f.has
}

// List returns the favourites. The caller must not change the slice.
func (f *Favorites) List() []*corpus.Seed {
	f.cull()
	return f.list
}

// Pending returns the number of favourites that have had no turn.
func (f *Favorites) Pending() int {
	f.cull()
	return f.pending
}

// CountTurn adds one to the seed's Fuzzed and keeps Pending in step.
func (f *Favorites) CountTurn(s *corpus.Seed) {
	if s.Fuzzed == 0 && f.sets[s] != nil {
		f.pending--
	}
	s.Fuzzed++
}

func (f *Favorites) cull() {
	if !f.stale {
		return
	}
	done, before := make([]uint64, f.covered/64+1), f.sets
	for _, s := range f.list {
		f.has[s.ID] = false
	}
	f.stale, f.list, f.pending = false, nil, 0
	f.sets = make(map[*corpus.Seed][]uint64, len(before))
	for _, e := range f.edges {
		if e.holder == nil || done[e.number/64]>>(e.number%64)&1 != 0 || f.sets[e.holder] != nil {
			continue
		}
		set := before[e.holder]
		if set == nil {
			set = f.edgeSet(e.holder)
		}
		for i, word := range set {
			done[i] |= word
		}
		f.sets[e.holder], f.list = set, append(f.list, e.holder)
		*at(&f.has, e.holder.ID) = true
		if e.holder.Fuzzed == 0 {
			f.pending++
		}
	}
}

func (f *Favorites) edgeSet(s *corpus.Seed) []uint64 {
	set := make([]uint64, f.covered/64+1)
	for block := range s.Trace.All() {
		n := f.edges[block].number
		set[n/64] |= 1 << (n % 64)
	}
	return set
}

// at returns element i of a table, which grows to have it.
func at[T any](table *[]T, i int) *T {
	if i >= len(*table) {
		*table = append(*table, make([]T, i+1-len(*table))...)
	}
	return &(*table)[i]
}
