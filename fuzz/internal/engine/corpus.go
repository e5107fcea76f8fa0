package engine

import (
	"slices"
	"sync"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/schedule"
)

// Store saves the queue, as *outdir.Dir does. It is called under the corpus's lock, so
// that files and seeds keep one order, and must not wait for the disk.
type Store interface {
	AddQueue(data []byte, origin outdir.Origin) outdir.Entry
	ReplaceQueue(entry string, data []byte)
}

// Corpus is the queue, its coverage and its scheduler, under one lock. Queue and Seen
// may be read without it.
type Corpus struct {
	Queue corpus.Queue
	Seen  *corpus.Seen

	store      Store
	mu         sync.Mutex
	scheduler  schedule.Scheduler
	firstSeeds []int32 // by block: the first seed that ran it, plus one
	unstable   map[analysis.BlockID]bool
}

func newCorpus(s *Subject, store Store) *Corpus {
	return &Corpus{Seen: corpus.NewSeen(s.Slots()), store: store,
		firstSeeds: make([]int32, len(s.Program.Blocks)), unstable: map[analysis.BlockID]bool{}}
}

// admit queues a measured seed, unless another worker has been quicker. It also returns
// what the change that made the seed is worth.
func (c *Corpus) admit(seed *corpus.Seed, o Observation, name outdir.Origin, feedbacks []Feedback, at *schedule.Frontier) (kept bool, worth mutate.Worth) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name.NewEdge = name.Seed == "" && c.Seen.Novel(o.Counters) == corpus.NewEdge
	why := o.From.Claims
	for _, f := range feedbacks {
		why |= f.Commit(o)
	}
	for _, b := range o.Unstable {
		c.unstable[b] = true
	}
	if why == 0 && !o.From.Queued {
		return false, mutate.Little
	}
	if saved := o.From.Saved; saved != nil {
		seed.File, seed.Found, seed.Trimmed = saved.Path, saved.Origin.Time, true
	} else {
		seed.File, seed.Trimmed = c.store.AddQueue(seed.Data, name).Path, why&schedule.Closest != 0
	}
	c.Queue.Add(seed)
	if name.NewEdge {
		worth = mutate.NewCode
	}
	if why&(schedule.Family|schedule.Closest|schedule.Promising) != 0 {
		worth = mutate.AtGoal
	}
	for b := range seed.Trace.All() {
		if c.firstSeeds[b] == 0 {
			if c.scheduler.Wants(b) {
				worth = mutate.Progress
			}
			c.firstSeeds[b] = int32(seed.ID) + 1
		}
	}
	c.scheduler.Add(seed, why, at)
	return true, worth
}

func (c *Corpus) next(now time.Duration) *Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &Turn{Turn: c.scheduler.Next(now)}
	t.Data, t.RunTime, t.Untrimmed = t.Seed.Data, t.Seed.RunTime, !t.Seed.Trimmed
	t.Seed.Trimmed, t.First = true, t.Seed.Fuzzed == 1
	return t
}

func (c *Corpus) finish(t *Turn, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scheduler.Finish(t.Turn, took)
}

func (c *Corpus) turnOn(id int) *Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	seed := c.Queue.Seeds()[id]
	return &Turn{Turn: schedule.Turn{Seed: seed}, Data: seed.Data, RunTime: seed.RunTime}
}

func (c *Corpus) shorten(seed *corpus.Seed, data []byte, runTime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.ReplaceQueue(seed.File, data)
	c.Queue.Replace(seed, data)
	seed.RunTime = min(seed.RunTime, runTime)
	c.scheduler.Trimmed(seed)
}

func (c *Corpus) wants(b analysis.BlockID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.scheduler.Wants(b)
}

// Summary is the corpus at one moment, for the reports.
type Summary struct {
	schedule.Progress
	Seeds           []*corpus.Seed
	FirstSeeds      []int32 // by block: the first seed that ran it, plus one
	Edges, Unstable int
}

// Summary describes the corpus.
func (c *Corpus) Summary() Summary {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Summary{c.scheduler.Progress(), c.Queue.Seeds(), slices.Clone(c.firstSeeds), c.Seen.Edges(), len(c.unstable)}
}

// Scores returns how every seed stands, by ID, and the n hottest edges by hits and by
// time if the scheduler keeps SpotFuzz's model.
func (c *Corpus) Scores(now time.Duration, n int) (scores []schedule.Score, hottest []schedule.HotEdge) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if model := schedule.HotSpotsOf(c.scheduler); model != nil {
		hottest = slices.Concat(model.ByHits(n), model.ByTime(n))
	}
	return c.scheduler.Scores(now), hottest
}
