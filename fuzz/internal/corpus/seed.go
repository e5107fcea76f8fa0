// Package corpus holds the inputs that a campaign keeps and decides which are new.
//
// Counters are one run's hit counts, a byte per block. Critical edges are split,
// so a block stands for an edge and both words are used. A bucket is one of AFL's
// eight ranges of counts. A seed is a kept input, and its trace lists the blocks
// that it runs with their counts.
package corpus

import (
	"sort"
	"sync/atomic"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/rng"
)

// NoParent is the Parent of a seed that was given or imported.
const NoParent = -1

// Seed is an entry of the queue. The corpus's lock guards Data, RunTime, Handicap,
// Fuzzed and Trimmed; the other fields never change once it is queued. Nor do the bytes
// of Data, so a copy of the slice can be used without the lock.
type Seed struct {
	ID       int    // position in the queue; Queue.Add sets it
	File     string // name in the output folder
	Data     []byte
	Trace    Trace
	Hash     uint64        // of the bucketed counters
	RunTime  time.Duration // of one uncut run
	Mapped   uint64        // bytes of memory that such a run maps, if known
	Found    time.Duration // since the campaign began
	Parent   int           // ID of the seed that it was mutated from, or NoParent
	Depth    int           // 1 without a parent, else one more than the parent's
	Distance float64       // Trace.Distance, or analysis.NoDistance
	Handicap int           // queue cycles that it missed and has not been repaid for
	Fuzzed   int           // turns that it has been given
	Trimmed  bool

	// Times is optional. The strategy that asks for it takes it away when the seed is added.
	Times []EdgeTime

	published atomic.Pointer[[]byte] // Data, for readers without the lock
}

// Bytes returns Data to a reader without the lock. The seed must be in a Queue.
func (s *Seed) Bytes() []byte { return *s.published.Load() }

// EdgeTime is the mean time that one execution of a block took in a seed's run.
type EdgeTime struct {
	Block analysis.BlockID
	Nanos float64
}

// Queue is the list of seeds, which only grows. The zero value is empty. Add and
// Replace need the corpus's lock; the other methods need none.
type Queue struct {
	seeds atomic.Pointer[[]*Seed]
}

// Add gives s its ID and publishes it.
func (q *Queue) Add(s *Seed) {
	seeds := q.Seeds()
	s.ID = len(seeds)
	q.Replace(s, s.Data)
	seeds = append(seeds, s)
	q.seeds.Store(&seeds)
}

// Replace gives s other bytes that take the same path, as trimming finds them.
func (q *Queue) Replace(s *Seed, data []byte) {
	s.Data = data
	s.published.Store(&data)
}

// Seeds returns the seeds published so far, by ID. The caller must not change the slice.
func (q *Queue) Seeds() []*Seed {
	if seeds := q.seeds.Load(); seeds != nil {
		return *seeds
	}
	return nil
}

// Len returns the number of seeds.
func (q *Queue) Len() int { return len(q.Seeds()) }

// Donor returns the bytes and ID of a random seed to splice from, or nil and
// NoParent if there is none.
func (q *Queue) Donor(r *rng.Rand) (data []byte, id int) {
	seeds := q.Seeds()
	if len(seeds) == 0 {
		return nil, NoParent
	}
	id = r.Intn(len(seeds))
	return seeds[id].Bytes(), id
}

// EarlyDonor returns the bytes of a random seed, or nil. Half are of those that the queue
// began with, and the rest the likelier the older they are.
func (q *Queue) EarlyDonor(r *rng.Rand) []byte {
	seeds := q.Seeds()
	if len(seeds) == 0 {
		return nil
	}
	if given := sort.Search(len(seeds), func(i int) bool { return seeds[i].Parent != NoParent }); given > 0 && r.Bool() {
		return seeds[r.Intn(given)].Bytes()
	}
	return seeds[r.Skewed(len(seeds))].Bytes()
}
