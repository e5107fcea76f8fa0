package feedback

import (
	"math/bits"
	"sync"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/schedule"
)

type local struct {
	queue *corpus.Queue
	maps  *localMaps
	slots int

	block     analysis.BlockID
	seen      *corpus.Seen // nil unless the turn's frontier block has stalled
	slowAfter time.Duration
}

// localMaps holds the coverage of each stalled frontier block. Its lock guards their writing.
type localMaps struct {
	sync.Mutex
	at map[localKey]*localMap
}

type localKey struct {
	group int
	block analysis.BlockID
}

type localMap struct {
	seen            *corpus.Seen
	radius, runners int // the blocks that it is about, and the seeds that it has
}

// LocalCoverage gives a frontier block that does not yield a coverage map of its own. What
// the block tests may be set by code that only other seeds run, so code near the goal is
// new again if no seed has run both it and the block.
func LocalCoverage(env *engine.Env) engine.Feedback {
	return &local{queue: env.Queue, slots: env.Slots(),
		maps: engine.Shared(env, func() *localMaps { return &localMaps{at: map[localKey]*localMap{}} })}
}

func (f *local) Begin(t *engine.Turn, _ *engine.Evaluator) {
	const firstAfter, firstRadius = 4, 6
	at, seeds := t.Frontier, f.queue.Seeds()
	// If most seeds run the block, its coverage would be the campaign's.
	if f.seen = nil; at == nil || at.AtGoal || at.Attempts < firstAfter || 2*len(at.Runners) > len(seeds)+firstAfter {
		return
	}
	// The radius doubles as the turns grow fourfold.
	radius := at.Steps + firstRadius<<((bits.Len(uint(at.Attempts/firstAfter))-1)/2)
	f.block, f.seen, f.slowAfter = at.Block, f.update(at, radius, seeds), t.SlowAfter
	t.Local = f.seen
}

// update returns a block's map, in which its seeds' blocks and all beyond the radius are covered.
func (f *local) update(at *schedule.Frontier, radius int, seeds []*corpus.Seed) *corpus.Seen {
	const most = 256 // maps; each has a byte for every block
	f.maps.Lock()
	defer f.maps.Unlock()
	key := localKey{at.Group, at.Block}
	m := f.maps.at[key]
	if m == nil || m.radius != radius {
		if len(f.maps.at) >= most {
			clear(f.maps.at)
		}
		m = &localMap{seen: corpus.NewSeen(f.slots), radius: radius}
		f.maps.at[key] = m
		for b, relevance := range at.Relevance[:min(len(at.Relevance), f.slots)] {
			if int(relevance) > radius {
				m.seen.Ignore(analysis.BlockID(b))
			}
		}
	}
	for ; m.runners < len(at.Runners); m.runners++ {
		for b := range seeds[at.Runners[m.runners]].Trace.All() {
			m.seen.Ignore(b)
		}
	}
	return m.seen
}

func (f *local) Novel(o engine.Observation) bool {
	return f.seen != nil && o.Counters[f.block] != 0 && (o.Status != executor.Cut || o.Time <= f.slowAfter) &&
		f.seen.Novel(o.Counters) == corpus.NewEdge
}

func (f *local) Commit(o engine.Observation) schedule.Reasons {
	if !f.Novel(o) {
		return 0
	}
	f.maps.Lock()
	defer f.maps.Unlock()
	f.seen.Add(o.Counters)
	return schedule.Promising
}
