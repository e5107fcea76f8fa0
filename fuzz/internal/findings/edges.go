package findings

import (
	"sync"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

// Edges is a set of edges that workers share. Only Add takes its lock.
type Edges struct {
	mu   sync.Mutex
	seen *corpus.Seen
}

// newEdges returns an empty set for counters of this length.
func newEdges(slots int) *Edges { return &Edges{seen: corpus.NewSeen(slots)} }

// Novel reports whether a run took an edge that is not in the set.
func (e *Edges) Novel(counters []byte) bool { return e.seen.Novel(counters) == corpus.NewEdge }

// Add puts in a run's edges, and reports whether any was new.
func (e *Edges) Add(counters []byte) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.seen.Add(counters) == corpus.NewEdge
}

// Has reports whether a block is in the set.
func (e *Edges) Has(b analysis.BlockID) bool { return e.seen.Covered(b) }
