package steer

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

const (
	// maxCourses bounds the work for each new seed. More places share courses.
	maxCourses = 12
	// maxFronts keeps a course on its nearest ways in.
	maxFronts = 48
)

// Place is somewhere to get to, or to stay at once it has run.
type Place struct {
	Blocks   []analysis.BlockID
	Waypoint bool // it is only on the way, and of no more interest once it has run
}

type course struct {
	places    []Place
	relevance []uint8 // by block
	seeds     []uint8 // by seed: the best relevance among its fresh blocks
	steps     []uint8 // by block: decisions to a place, for the cone and the fronts
	cone      []analysis.BlockID
	fronts    []*front // nearest first
	frontAt   map[analysis.BlockID]*front
	isFront   []bool // by block
	spent     time.Duration
	stalled   time.Duration // spent since the cone last shrank
}

type front struct {
	block   analysis.BlockID
	steps   uint8
	spent   time.Duration
	entries []*entry     // the seeds that run it
	closest *entry       // the seed that brought its operands closest
	beside  *corpus.Seen // see together
	turns   int
	goal    bool
}

// Aim sets the places to steer for, in place of earlier ones. Waypoints follow
// the goals, in the order in which a run passes them.
func (s *Steering) Aim(places []Place) {
	s.waypoints = map[analysis.BlockID][]int{}
	var open []Place
	for i, p := range places {
		for _, b := range p.Blocks {
			if p.Waypoint {
				s.waypoints[b] = append(s.waypoints[b], i)
			}
		}
		if !p.Waypoint || !slices.ContainsFunc(p.Blocks, s.ran) {
			open = append(open, p)
		}
	}
	for _, e := range s.entries {
		e.waypoints = s.countWaypoints(e.seed)
	}
	n := min(len(open), maxCourses)
	old := s.courses
	s.courses = nil
	for i := range n {
		group := open[i*len(open)/n : (i+1)*len(open)/n]
		same := slices.IndexFunc(old, func(c *course) bool { return slices.EqualFunc(c.places, group, samePlace) })
		if same >= 0 {
			old[same].spent = 0
			s.courses = append(s.courses, old[same])
		} else {
			s.courses = append(s.courses, s.newCourse(group))
		}
	}
}

func samePlace(a, b Place) bool { return a.Waypoint == b.Waypoint && slices.Equal(a.Blocks, b.Blocks) }

func (s *Steering) newCourse(places []Place) *course {
	n := len(s.first)
	c := &course{places: places, steps: allFar(n), isFront: make([]bool, n)}
	var blocks []analysis.BlockID
	for _, p := range places {
		blocks = append(blocks, p.Blocks...)
	}
	c.relevance = s.graph.relevance(blocks)
	for _, e := range s.entries {
		c.rate(e)
	}
	s.survey(c)
	return c
}

func (c *course) rate(e *entry) {
	best := uint8(far)
	for _, b := range e.fresh {
		best = min(best, c.relevance[b])
	}
	c.seeds = append(c.seeds, best)
}

func (s *Steering) countWaypoints(seed *corpus.Seed) int {
	if len(s.waypoints) == 0 {
		return 0
	}
	met := map[int]bool{}
	for b := range seed.Trace.All() {
		for _, waypoint := range s.waypoints[b] {
			met[waypoint] = true
		}
	}
	return len(met)
}

// extend brings a course up to date with the newest seed.
func (s *Steering) extend(c *course, e *entry, closerAt analysis.BlockID) {
	c.rate(e)
	for b := range e.seed.Trace.All() {
		if c.isFront[b] {
			c.frontAt[b].add(e)
		}
	}
	if f := c.frontAt[closerAt]; f != nil {
		f.closest, f.spent = e, f.spent/2
	}
	if slices.ContainsFunc(e.fresh, func(b analysis.BlockID) bool { return c.steps[b] != far }) {
		c.stalled = 0
		s.survey(c)
	}
}

// survey finds the cone and the fronts. A goal that has run is its own front.
func (s *Steering) survey(c *course) {
	for _, b := range c.cone {
		c.steps[b], c.isFront[b] = far, false
	}
	var starts []edge
	for _, p := range c.places {
		if p.Waypoint && slices.ContainsFunc(p.Blocks, s.ran) {
			continue
		}
		for _, b := range p.Blocks {
			starts = append(starts, edge{b, 0})
		}
	}
	c.cone = search(c.steps, starts, func(b analysis.BlockID, visit func(edge)) {
		if !s.ran(b) {
			s.graph.backward(b, visit)
		}
	})

	old := c.frontAt
	c.fronts, c.frontAt = nil, map[analysis.BlockID]*front{}
	for _, b := range c.cone {
		if !s.ran(b) || len(c.fronts) == maxFronts {
			continue
		}
		f := old[b]
		if f == nil {
			f = &front{block: b, entries: s.running(b), goal: slices.Contains(starts, edge{b, 0})}
		}
		f.steps = c.steps[b]
		c.fronts, c.frontAt[b], c.isFront[b] = append(c.fronts, f), f, true
	}
}

func (f *front) add(e *entry) {
	if f.entries = append(f.entries, e); f.beside != nil {
		f.noteBeside(e)
	}
}

func (f *front) noteBeside(e *entry) {
	for b := range e.seed.Trace.All() {
		f.beside.Ignore(b)
	}
}

// together gives a front that does not yield a coverage of its own. What it tests
// may be set by code that only other seeds run, so code is news again if no seed
// has run it beside the front. That holds within a radius, which doubles as the
// turns grow fourfold.
func (s *Steering) together(c *course, f *front) *corpus.Seen {
	const firstAfter, firstRadius = 4, 6
	if s.options.IgnoreRelevance || f.goal || f.turns < firstAfter || 2*len(f.entries) > len(s.entries)+firstAfter {
		return nil
	}
	if growth := f.turns / firstAfter; f.beside == nil || f.turns%firstAfter == 0 && bits.OnesCount(uint(growth)) == 1 && bits.Len(uint(growth))%2 == 1 {
		radius := int(f.steps) + firstRadius<<(bits.Len(uint(growth))/2)
		f.beside = corpus.NewSeen((len(s.first) + 63) &^ 63)
		for b, relevance := range c.relevance {
			if int(relevance) > radius {
				f.beside.Ignore(analysis.BlockID(b))
			}
		}
		for _, e := range f.entries {
			f.noteBeside(e)
		}
	}
	return f.beside
}

// Leads reports whether running a block would bring some course nearer.
func (s *Steering) Leads(b analysis.BlockID) bool {
	return !s.ran(b) && slices.ContainsFunc(s.courses, func(c *course) bool { return c.steps[b] != far })
}

// running returns the seeds that run a block.
func (s *Steering) running(block analysis.BlockID) (entries []*entry) {
	for _, e := range s.entries[s.first[block]-1:] {
		for b := range e.seed.Trace.All() {
			if b == block {
				entries = append(entries, e)
			}
			if b >= block {
				break
			}
		}
	}
	return entries
}

// share is the part of the time that goes to near turns. While a course gets
// nowhere, what it lacks is likely to be made by code off the route.
func (s *Steering) share(c *course, elapsed time.Duration) float64 {
	const most, least, halfway = 0.85, 0.35, 3 * time.Second
	if a := s.options.Annealing; a != nil {
		return most * (1 - a.Temperature(elapsed))
	}
	return least + (most-least)*float64(halfway)/float64(halfway+c.stalled)
}

// nextCourse shares the time evenly among goals. Waypoints come in their order:
// the first that has not run counts as a goal, and the later ones ever less, so
// that one which cannot run does not hold up the rest.
func (s *Steering) nextCourse() (best *course) {
	var least, rank float64
	for _, c := range s.courses {
		if len(c.fronts) == 0 {
			continue
		}
		weight := 1.0
		if c.places[0].Waypoint {
			rank++
			weight /= rank * rank
		}
		if b := behind(c.spent, weight); best == nil || b < least {
			best, least = c, b
		}
	}
	return best
}

// nextFront weighs fronts by a power of their steps, not an exponential, so
// that a near one which cannot be passed leaves time for a far one that can.
func (c *course) nextFront() *front {
	return slices.MinFunc(c.fronts, func(a, b *front) int { return cmp.Compare(a.behind(), b.behind()) })
}

func (f *front) behind() float64 {
	steps := 1 + float64(f.steps)
	return behind(f.spent, 1/(steps*steps))
}

func (s *Steering) nextAtFront(c *course, f *front) (best *entry) {
	var least float64
	for _, e := range f.entries {
		w := s.weight(e) * float64(uint64(1)<<min(2*e.waypoints, 60))
		if !s.options.IgnoreRelevance {
			w *= 1 + 16/(1+max(float64(c.seeds[e.seed.ID])-float64(f.steps), 0))
		}
		if e.together == f.block {
			w = max(w, 8)
		}
		if e == f.closest {
			w *= 32
		}
		if b := behind(e.spent, w); best == nil || b <= least {
			best, least = e, b
		}
	}
	return best
}

func (c *course) blocking(seed *corpus.Seed) (blocks []analysis.BlockID) {
	for b := range seed.Trace.All() {
		if c.isFront[b] {
			blocks = append(blocks, b)
		}
	}
	slices.SortStableFunc(blocks, func(a, b analysis.BlockID) int { return cmp.Compare(c.steps[a], c.steps[b]) })
	return blocks
}
