// Package steer is the policy of the auto strategy: which seed to work on
// next, and against which branch.
//
// A course is the way to one group of places. Its cone is the code that has not
// run and leads to one of them through nothing that has. A front is a block that
// has run and leads into the cone, so every way to the place passes a front.
// A near turn works against one front, with a seed that runs it. A wide turn
// works on any seed, for coverage alone.
//
// Energy is time. Whoever has had the least, for its weight, goes next. So a
// new seed or front is served at once, one that does not yield falls behind, and
// a seed full of hot-spots gets fewer runs.
//
// Nothing here locks: the campaign calls it under its own lock.
package steer

import (
	"math"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/schedule"
)

// Slice is the length of a turn: long enough to hide the cost of choosing it,
// short enough that a thousand new seeds are all served within seconds.
const Slice = 8 * time.Millisecond

// NoFront is the Front of a wide turn.
const NoFront analysis.BlockID = -1

// Reason says why a seed was kept, other than for its coverage.
type Reason struct {
	CloserAt analysis.BlockID // the front whose operands it brought closer, or NoFront
	Together analysis.BlockID // the front beside which it ran some block first, or NoFront
	Faster   bool             // it runs its parent's fresh blocks in far less time
}

// Coverage is the Reason of most seeds.
var Coverage = Reason{CloserAt: NoFront, Together: NoFront}

// Plan is one turn.
type Plan struct {
	Seed  *corpus.Seed
	Front analysis.BlockID
	// Blocking lists the fronts of the turn's course that Seed runs, nearest first.
	Blocking []analysis.BlockID
	Attempts int  // earlier turns at Front
	AtGoal   bool // Front is a goal's own block
	// Relevance gives each block the decisions between it and the course's places.
	Relevance []uint8
	// Together, unless nil, has seen the blocks near the goal that some seed runs
	// as well as Front, and all that are not near.
	Together *corpus.Seen
	// Fresh lists blocks that no earlier seed ran.
	Fresh []analysis.BlockID
	// Slow says that the seed takes several times as long as most.
	Slow bool

	entry  *entry
	course *course
	front  *front
}

// entry is what steering knows of a seed.
type entry struct {
	seed      *corpus.Seed
	fresh     []analysis.BlockID
	together  analysis.BlockID // as in its Reason
	closer    bool             // it was kept for bringing a front's operands closer
	spent     time.Duration
	finds     int // seeds with fresh blocks that were made from it
	waypoints int // how many it runs
}

// Steering schedules one queue.
type Steering struct {
	graph     *graph
	favorites schedule.Favorites
	entries   []*entry
	first     []int32 // by block: the first seed that ran it, plus one
	courses   []*course
	waypoints map[analysis.BlockID][]int // the waypoints that a block belongs to
	options   Options

	usual      float64       // nanoseconds that most seeds take
	near, wide time.Duration // spent lately on each kind of turn
	progress   schedule.Progress
}

// Options replace choices that steering would make itself.
type Options struct {
	// Annealing, if set, moves time from wide turns to near ones on a schedule.
	Annealing *schedule.Annealing
	// IgnoreRelevance is there to measure what relevance is worth.
	IgnoreRelevance bool
}

// New returns steering with no course: every turn is wide.
func New(p *analysis.Program, options Options) *Steering {
	return &Steering{graph: &graph{program: p}, first: make([]int32, len(p.Blocks)), options: options}
}

func (s *Steering) ran(b analysis.BlockID) bool { return s.first[b] != 0 }

// Add takes in the queue's next seed.
func (s *Steering) Add(seed *corpus.Seed, why Reason) {
	e := &entry{seed: seed, closer: why.CloserAt != NoFront, together: why.Together}
	for b := range seed.Trace.All() {
		if !s.ran(b) {
			s.first[b] = int32(seed.ID) + 1
			e.fresh = append(e.fresh, b)
		}
	}
	e.waypoints = s.countWaypoints(seed)
	if len(e.fresh) > 0 && seed.Parent != corpus.NoParent {
		s.entries[seed.Parent].finds++
	}
	if why.Faster {
		parent := s.entries[seed.Parent]
		e.fresh = slices.Sorted(slices.Values(slices.Concat(e.fresh, parent.fresh)))
		parent.fresh = nil
	}
	s.entries = append(s.entries, e)
	s.noteRunTime(seed.RunTime)
	s.favorites.Offer(seed, schedule.NoDearer)
	s.progress.Pending++
	s.progress.MaxDepth = max(s.progress.MaxDepth, seed.Depth)
	for _, c := range s.courses {
		s.extend(c, e, why.CloserAt)
	}
}

// Trimmed says that a seed has become shorter or faster.
func (s *Steering) Trimmed(seed *corpus.Seed) { s.favorites.Offer(seed, schedule.NoDearer) }

// Next returns the next turn and charges a Slice for it, so that other workers
// choose something else. The queue must not be empty.
func (s *Steering) Next(elapsed time.Duration) Plan {
	plan := Plan{Front: NoFront}
	if c := s.nextCourse(); c != nil && float64(s.near) <= s.share(c, elapsed)*float64(s.near+s.wide) {
		plan.course, plan.front = c, c.nextFront()
		plan.entry = s.nextAtFront(c, plan.front)
		plan.Front, plan.Blocking = plan.front.block, c.blocking(plan.entry.seed)
		plan.Attempts, plan.AtGoal = plan.front.turns, plan.front.goal
		plan.Relevance, plan.Together = c.relevance, s.together(c, plan.front)
		plan.front.turns++
	} else {
		plan.entry = s.nextWide()
	}
	plan.Seed, plan.Fresh = plan.entry.seed, plan.entry.fresh
	plan.Slow = s.slowness(plan.Seed) > 1
	if plan.Seed.Fuzzed == 0 {
		s.progress.Pending--
	}
	s.progress.Current = plan.Seed.ID
	s.favorites.CountTurn(plan.Seed)
	s.charge(plan, Slice)
	return plan
}

// Finish corrects the charge for a turn that took this long.
func (s *Steering) Finish(plan Plan, took time.Duration) { s.charge(plan, took-Slice) }

func (s *Steering) charge(plan Plan, d time.Duration) {
	// The shares hold over about this much time, so an old surplus is forgotten.
	const memory = 2 * time.Second
	plan.entry.spent += d
	if plan.course == nil {
		s.wide += d
	} else {
		s.near += d
		plan.course.spent += d
		plan.course.stalled += d
		plan.front.spent += d
	}
	if s.near+s.wide > memory {
		s.near, s.wide = s.near/2, s.wide/2
	}
}

// weight is a seed's claim on time, whatever the goals.
func (s *Steering) weight(e *entry) float64 {
	w := 0.04 // it differs from earlier seeds only in counts
	switch favored := s.favorites.Has(e.seed); {
	case favored || e.closer:
		w = 1
	case len(e.fresh) > 0:
		w = 0.25
	}
	if slowness := s.slowness(e.seed); slowness > 1 {
		w /= math.Sqrt(slowness)
	}
	return w * (1 + float64(min(e.finds, 8))/2)
}

// noteRunTime follows the median of the seeds' times, by stepping towards each.
func (s *Steering) noteRunTime(d time.Duration) {
	const step = 1.05
	switch {
	case len(s.entries) == 1:
		s.usual = float64(d)
	case float64(d) > s.usual:
		s.usual *= step
	default:
		s.usual /= step
	}
}

// slowness is above 1 for a seed that takes several times as long as most.
func (s *Steering) slowness(seed *corpus.Seed) float64 {
	const several = 4
	return float64(seed.RunTime) / (several * s.usual)
}

// behind orders those who wait for time: the smallest goes first.
func behind(spent time.Duration, weight float64) float64 { return float64(spent+Slice) / weight }

func (s *Steering) nextWide() *entry {
	var best *entry
	var least float64
	for _, e := range s.entries {
		if b := behind(e.spent, s.weight(e)); best == nil || b <= least {
			best, least = e, b
		}
	}
	return best
}

// Progress returns the counts of AFL's fuzzer_stats. There are no cycles.
func (s *Steering) Progress() schedule.Progress {
	p := s.progress
	p.Favored, p.PendingFavored = len(s.favorites.List()), s.favorites.Pending()
	return p
}

// Scores returns how every seed stands, by ID.
func (s *Steering) Scores() []schedule.Score {
	scores := make([]schedule.Score, len(s.entries))
	for i, e := range s.entries {
		scores[i].Favored = s.favorites.Has(e.seed)
		if e.seed.Distance != analysis.NoDistance {
			scores[i].Distance = new(e.seed.Distance)
		}
	}
	return scores
}
