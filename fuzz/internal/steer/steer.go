// Package steer is the scheduler of the auto strategy: which seed to work on
// next, and against which branch.
//
// A frontier block has run, and leads to a goal through code that has not. Every
// way to the goal passes one. A directed turn works against one frontier block,
// with a seed that runs it. An exploring turn works on any seed, for coverage alone.
//
// Energy is time. Whoever has had the least, for its weight, goes next. So a new
// seed or frontier block is served at once, one that does not yield falls behind,
// and a seed full of hot-spots gets fewer runs.
//
// Nothing here locks: the engine calls it under the corpus's lock.
package steer

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/schedule"
)

// Slice is the length of a turn: long enough to hide the cost of choosing it,
// short enough that a thousand new seeds are all served within seconds.
const Slice = 8 * time.Millisecond

// Options say what to steer for, and replace choices that steering would make itself.
type Options struct {
	// Places returns the places to steer for, if they have changed since the last
	// call. Without it every turn explores.
	Places func() (places []Place, changed bool)
	// Annealing, if set, moves time from exploring to directed turns on a schedule.
	Annealing *schedule.Annealing
	// IgnoreRelevance is there to measure what relevance is worth.
	IgnoreRelevance bool
	// OneFamily leaves the seeds alone that miss a goal which others reach.
	OneFamily bool
	// Feeds, if set, reports whether what a block stores can still matter to a goal.
	Feeds func(analysis.BlockID) bool
}

// Steering schedules one queue. It is a schedule.Scheduler.
type Steering struct {
	options   Options
	goals     goals
	favorites schedule.Favorites
	entries   []entry // by seed
	ids       []int32 // of all seeds
	all       shortlist
	progress  schedule.Progress

	usual, fast         float64       // nanoseconds: the median and the lower quartile of the seeds' times
	directed, exploring time.Duration // spent lately on each kind of turn
}

// entry is what steering knows of a seed.
type entry struct {
	seed        *corpus.Seed
	newBlocks   []analysis.BlockID
	spent       time.Duration
	runTime     time.Duration
	promisingAt analysis.BlockID // the frontier block at which it was found Promising, or 0
	closest     bool             // it was the Closest at some frontier block
	family      bool             // it was kept as a Family of its own
	finds       uint8            // seeds with new blocks that were made from it, up to mostFinds
	waypoints   uint8            // how many it runs, up to mostWaypoints
}

const mostFinds, mostWaypoints, mostRepeats = 8, 30, 16

// ticket says whom a directed turn is charged to.
type ticket struct {
	group    *group
	frontier *frontier
	weight   float64 // the group's
}

// New returns steering for an empty queue.
func New(p *analysis.Program, options Options) *Steering {
	return &Steering{options: options, goals: newGoals(p)}
}

// Add takes in the queue's next seed.
func (s *Steering) Add(seed *corpus.Seed, why schedule.Reasons, at *schedule.Frontier) {
	e := entry{seed: seed, runTime: seed.RunTime, newBlocks: s.goals.add(seed), waypoints: s.goals.countWaypoints(seed)}
	if seed.Parent != corpus.NoParent {
		parent := &s.entries[seed.Parent]
		if len(e.newBlocks) > 0 {
			parent.finds = min(parent.finds+1, mostFinds)
		}
		if why&schedule.Supersedes != 0 {
			e.newBlocks, parent.newBlocks = slices.Sorted(slices.Values(slices.Concat(e.newBlocks, parent.newBlocks))), nil
		}
	}
	if at != nil && why&schedule.Promising != 0 {
		e.promisingAt = at.Block
	}
	e.family = why&schedule.Family != 0 && !s.options.OneFamily
	if e.closest = why&schedule.Closest != 0; e.closest && at != nil {
		if g := s.goals.group(at.Group); g != nil && g.frontierAt[at.Block] != nil {
			f := g.frontierAt[at.Block]
			f.closest, f.spent = int32(seed.ID), f.spent/2
			if f.goal {
				g.stalled /= 2
			}
		}
	}
	s.entries, s.ids = append(s.entries, e), append(s.ids, int32(seed.ID))
	s.noteRunTime()
	s.favorites.Offer(seed, schedule.NoDearer)
	s.progress.Pending++
	s.progress.MaxDepth = max(s.progress.MaxDepth, seed.Depth)
}

// Trimmed says that a seed has become shorter or faster.
func (s *Steering) Trimmed(seed *corpus.Seed) {
	s.entries[seed.ID].runTime = seed.RunTime
	s.favorites.Offer(seed, schedule.NoDearer)
}

// Wants reports whether a block has not run, and lies between a frontier and its goal.
func (s *Steering) Wants(b analysis.BlockID) bool {
	s.refresh()
	return !s.goals.ran(b) && s.goals.isAhead(b)
}

func (s *Steering) refresh() {
	if s.options.Places != nil {
		if places, changed := s.options.Places(); changed && s.goals.aim(places) {
			for i := range s.entries {
				s.entries[i].waypoints = s.goals.countWaypoints(s.entries[i].seed)
			}
		}
	}
	s.goals.refresh(s.entries)
}

// Next returns the next turn and charges a Slice for it, so that other workers
// choose something else. Its time does not grow with the queue.
func (s *Steering) Next(elapsed time.Duration) (turn schedule.Turn) {
	s.refresh()
	favored := s.favorites.ByID()
	var e *entry
	if g, weight := s.goals.nextGroup(); g != nil && float64(s.directed) <= s.share(g, elapsed)*float64(s.directed+s.exploring) {
		g.rate(&s.goals, s.entries)
		f := g.nextFrontier(&s.goals)
		switch fed := f.feeding.approach; {
		case s.approaches(g):
			f = &g.approach.frontier
			e, turn.Frontier = s.fromOutside(g, g.approach)
		case fed != nil && fed.isDue(s.entries, f.turns):
			e, turn.Frontier = s.fromOutside(g, fed)
		default:
			e, turn.Frontier = s.atFrontier(g, f, favored)
		}
		turn.Ticket, turn.Brief = ticket{g, f, weight}, f.owed > 0
		if f.turns++; s.options.Feeds != nil && f.block != 0 {
			g.feed(f, &s.goals, s.options.Feeds)
		}
	} else {
		e = &s.entries[s.all.pick(s.ids, func(id int32) float64 { return behind(s.entries[id].spent, s.weight(id, favored)) })]
	}
	turn.Seed, turn.NewBlocks, turn.Slow = e.seed, e.newBlocks, s.isSlow(e)
	turn.Fast = time.Duration(s.fast)
	if e.seed.Fuzzed == 0 {
		s.progress.Pending--
	}
	s.progress.Current = e.seed.ID
	s.favorites.CountTurn(e.seed)
	s.charge(turn, Slice)
	return turn
}

func (s *Steering) atFrontier(g *group, f *frontier, favored []bool) (*entry, *schedule.Frontier) {
	runners := s.goals.runners[f.block]
	e := &s.entries[f.seeds.pick(runners, func(id int32) float64 {
		const offPath = 1000 // times less for a seed that gets to the goal's block in another way
		rank := behind(s.entries[id].spent, s.weightAt(g, f, id, favored))
		if g.approach != nil && g.approach.turning[id].missed {
			return offPath * rank
		}
		return rank
	})]
	return e, &schedule.Frontier{Block: f.block, Group: g.key, Steps: f.steps, AtGoal: f.goal, Attempts: f.turns,
		Others: s.goals.frontiersOf(g, e.seed), Runners: runners, Relevance: g.relevance}
}

// Finish corrects the charge for a turn that took this long. To solve one seed takes as long as
// dozens of slices, so brief turns then mutate for as long, or only a few seeds would ever be tried.
func (s *Steering) Finish(turn schedule.Turn, took time.Duration) {
	s.charge(turn, took-Slice)
	t, directed := turn.Ticket.(ticket)
	if solving := took - turn.Mutated - Slice; turn.Brief {
		t.frontier.owed -= turn.Mutated
	} else if directed && solving > 0 {
		t.frontier.owed += solving
		s.entries[turn.Seed.ID].spent -= solving // it is done once, and must not cost the seed its mutants
	}
}

func (s *Steering) charge(turn schedule.Turn, d time.Duration) {
	// The shares hold over about this much time, so an old surplus is forgotten.
	const memory = 2 * time.Second
	s.entries[turn.Seed.ID].spent += d
	if t, directed := turn.Ticket.(ticket); directed {
		s.directed += d
		t.group.served += float64(d) / t.weight
		t.group.stalled += d
		if t.frontier.spent += d; t.frontier.goal {
			t.group.direct += d
		}
	} else {
		s.exploring += d
	}
	if s.directed+s.exploring > memory {
		s.directed, s.exploring = s.directed/2, s.exploring/2
	}
}

// share is the part of the time that goes to directed turns. While a group gets
// nowhere, what it lacks is likely to be made by code off the route.
func (s *Steering) share(g *group, elapsed time.Duration) float64 {
	const most, least, halfway = 0.85, 0.35, 3 * time.Second
	if a := s.options.Annealing; a != nil {
		return most * (1 - a.Temperature(elapsed))
	}
	return least + (most-least)*float64(halfway)/float64(halfway+g.stalled)
}

// Progress returns the counts of AFL's fuzzer_stats. There are no cycles.
func (s *Steering) Progress() schedule.Progress {
	p := s.progress
	p.Favored, p.PendingFavored = len(s.favorites.List()), s.favorites.Pending()
	return p
}

// Scores returns how every seed stands, by ID.
func (s *Steering) Scores(time.Duration) []schedule.Score {
	scores := make([]schedule.Score, len(s.entries))
	for i, e := range s.entries {
		scores[i].Favored = s.favorites.Has(e.seed)
		if e.seed.Distance != analysis.NoDistance {
			scores[i].Distance = new(e.seed.Distance)
		}
	}
	return scores
}
