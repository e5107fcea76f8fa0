package analysis

// A sweep runs up to 64 breadth-first searches at once, one per bit of a word,
// so that sources which reach a node after equally many hops share the work.
type sweep struct {
	seen, fresh []uint64 // by node: the sources that have reached it, and those that just did
	next, all   []int32  // the nodes with fresh bits, and those with any
	now         []arrival
}

type arrival struct {
	node    int32
	sources uint64
}

const sweepWidth = 64

func newSweep(nodes int) *sweep {
	return &sweep{seen: make([]uint64, nodes), fresh: make([]uint64, nodes)}
}

// offer lets the sources reach node on the next hop, unless they have already.
func (s *sweep) offer(node int32, sources uint64) {
	if sources &^= s.seen[node]; sources == 0 {
		return
	}
	if s.seen[node] == 0 {
		s.all = append(s.all, node)
	}
	if s.fresh[node] == 0 {
		s.next = append(s.next, node)
	}
	s.seen[node] |= sources
	s.fresh[node] |= sources
}

// bitOf returns the bit of the ith of n sources. More than a word's worth share bits with their neighbours.
func bitOf(i, n int) int { return i * sweepWidth / max(n, sweepWidth) }

// run calls step whenever sources first reach a node; step offers its neighbours.
func (s *sweep) run(sources []int32, step func(a arrival, hops int)) {
	for i, node := range sources {
		s.offer(node, 1<<bitOf(i, len(sources)))
	}
	for hops := 0; len(s.next) > 0; hops++ {
		s.now = s.now[:0]
		for _, node := range s.next {
			s.now = append(s.now, arrival{node, s.fresh[node]})
			s.fresh[node] = 0
		}
		s.next = s.next[:0]
		for _, a := range s.now {
			step(a, hops)
		}
	}
	for _, node := range s.all {
		s.seen[node] = 0
	}
	s.all = s.all[:0]
}
