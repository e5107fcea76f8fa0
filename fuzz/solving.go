package fuzz

import (
	"cmp"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/solve"
	"fgo/fuzz/internal/steer"
	"fgo/rt"
)

const (
	// Shares of a worker's time for solving all of a seed's comparisons, those that
	// block it, and those near the goal.
	solveShare    = 0.3
	unblockShare  = 0.15
	togetherShare = 0.2
	// loggedPerBlock is how many executions of a block's comparisons the solver sees.
	loggedPerBlock = 32
	// mostBlockers is how many of a seed's fronts are worked on together.
	mostBlockers = 4
)

// solver is a worker's state for solving comparisons.
type solver struct {
	*solve.Solver
	solving, unblocking, together share
	solved                        []*solved // by seed: set once all of its comparisons have been tried
	styles                        map[seedAtFront]mutate.Style
	combined                      map[seedAtFront]bool // solveTogether has had it
	log                           []rt.Comparison
	blocks                        []analysis.BlockID
}

// solved holds the bytes that a seed's path depends on, which its children mostly share.
type solved struct {
	length int
	frozen []mutate.Range
}

type seedAtFront struct {
	seed  int
	front analysis.BlockID
}

// solveFor does the solving that is due in a turn, and returns what it has
// learned about how to mutate the seed.
func (w *worker) solveFor(plan steer.Plan, data []byte) mutate.Style {
	const mostStyles = 4096
	c, s, key := w.campaign, &w.solver, seedAtFront{plan.Seed.ID, plan.Front}
	if !c.config.uses(partSolve) {
		return mutate.Style{}
	}
	if s.Solver == nil || len(s.styles)+len(s.combined) > mostStyles {
		s.Solver = solve.New(w.rand, solve.Config{Program: c.aim.program, MaxLen: c.config.MaxInput, Auto: c.tokens})
		s.styles, s.combined = map[seedAtFront]mutate.Style{}, map[seedAtFront]bool{}
	}
	w.step.op = "solve"
	if _, known := s.styles[key]; !known && plan.Front != steer.NoFront && (plan.Attempts == 0 || w.within(&s.unblocking, unblockShare)) {
		s.styles[key] = w.unblock(plan, data)
	}
	if plan.Together != nil && !s.combined[key] && w.within(&s.together, togetherShare) {
		s.combined[key] = true
		w.solveTogether(plan, data)
	}
	s.solved = append(s.solved, make([]*solved, max(plan.Seed.ID+1-len(s.solved), 0))...)
	if promising := len(plan.Fresh) > 0 || plan.Front != steer.NoFront; promising && s.solved[plan.Seed.ID] == nil && w.within(&s.solving, solveShare) {
		w.solveAll(plan, data)
	}
	return s.styles[key]
}

// solveAll tries to turn every comparison of a seed that has a side not yet seen.
func (w *worker) solveAll(plan steer.Plan, data []byte) {
	const least, most = 400, 4000
	c, s := w.campaign, &w.solver
	defer s.solving.since(time.Now())
	priority := func(b analysis.BlockID) int {
		switch _, fresh := slices.BinarySearch(plan.Fresh, b); {
		case slices.Contains(plan.Blocking, b):
			return 0
		case fresh:
			return 1
		}
		return 2
	}
	job := solve.Job{Input: data, Budget: min(len(data)+least, most), Priority: priority, Covered: c.seen.Covered}
	job.Frozen = s.frozen(plan.Seed, data)
	s.solved[plan.Seed.ID] = &solved{len(data), s.Solve(job, w.solveRunner(w.openComparisons(plan.Seed, c.seen))).Frozen}
	w.exec.Watch(nil, 0)
}

// openComparisons returns the blocks of a seed's trace that have a comparison
// with a side that may not have been seen.
func (w *worker) openComparisons(seed *corpus.Seed, seen *corpus.Seen) []analysis.BlockID {
	c, s := w.campaign, &w.solver
	unseen := func(b analysis.BlockID) bool { return !seen.Covered(b) }
	s.blocks = s.blocks[:0]
	for b := range seed.Trace.All() {
		if slices.ContainsFunc(c.aim.program.Blocks[b].Compares, func(site analysis.Compare) bool {
			return len(site.Targets) == 0 || slices.ContainsFunc(site.Targets, unseen)
		}) && (!c.aim.directed() || c.aim.distances.Classes[b] != analysis.Dead) {
			s.blocks = append(s.blocks, b)
		}
	}
	return s.blocks
}

// frozen returns the bytes that a seed's path is known to depend on, or its parent's.
func (s *solver) frozen(seed *corpus.Seed, data []byte) []mutate.Range {
	for _, id := range []int{seed.ID, seed.Parent} {
		if id >= 0 && id < len(s.solved) && s.solved[id] != nil && s.solved[id].length == len(data) {
			return s.solved[id].frozen
		}
	}
	return nil
}

// solveTogether turns the comparisons near the goal whose other side no seed has
// taken on its way to the turn's front.
func (w *worker) solveTogether(plan steer.Plan, data []byte) {
	const budget = 1000
	s := &w.solver
	defer s.together.since(time.Now())
	blocks := w.openComparisons(plan.Seed, plan.Together)
	s.Solve(solve.Job{Input: data, Budget: budget, Covered: plan.Together.Covered, Frozen: s.frozen(plan.Seed, data)},
		w.solveRunner(blocks))
	w.exec.Watch(nil, 0)
}

// unblock works on the comparisons at which a seed turns away from the goal.
func (w *worker) unblock(plan steer.Plan, data []byte) (style mutate.Style) {
	const budget = 600
	c, s := w.campaign, &w.solver
	defer s.unblocking.since(time.Now())
	if plan.AtGoal {
		return w.aimAtGoal(plan, data)
	}
	blockers := w.blockers(plan)
	job := solve.Job{Input: data, Budget: budget, Covered: c.seen.Covered, Priority: func(b analysis.BlockID) int {
		return min(slices.Index(blockers, b), 1)
	}}
	result := s.Unblock(job, w.solveRunner(blockers))
	w.exec.Watch(nil, 0)
	if result.Closest != nil && !c.stopped.Load() {
		w.watchFronts(plan, data)
		w.try(result.Closest)
		w.closeness.end(w.exec)
	}
	if style.Tokens = result.Tokens; c.config.uses(partFocus) && len(result.Frozen)+len(result.Hot) > 0 {
		style.Focus = mutate.NewFocus(len(data), result.Frozen, result.Hot)
	}
	return style
}

// aimAtGoal finds, for a seed that reaches the goal, the bytes that get it there
// and those that the code around the goal reads. A crash takes a change to the
// second kind that spares the first.
func (w *worker) aimAtGoal(plan steer.Plan, data []byte) (style mutate.Style) {
	const budget, nearest = 300, 4
	s := &w.solver
	if !w.campaign.config.uses(partVariety) {
		return style
	}
	near := s.Unblock(solve.Job{Input: data, Budget: budget}, w.solveRunner(w.nearestComparisons(plan, nearest)))
	w.exec.Watch(nil, 0)
	if style.Tokens = near.Tokens; w.campaign.config.uses(partFocus) {
		if len(near.Hot) == 0 {
			near.Frozen = s.Depends(data, budget, func(input []byte) bool { return w.runs(input, plan.Front) })
		}
		style.Focus = mutate.NewFocus(len(data), near.Frozen, near.Hot)
	}
	return style
}

// nearestComparisons returns the n blocks of a seed's trace that compare
// something and are most relevant to the goal.
func (w *worker) nearestComparisons(plan steer.Plan, n int) []analysis.BlockID {
	s := &w.solver
	s.blocks = s.blocks[:0]
	for b := range plan.Seed.Trace.All() {
		if len(w.campaign.aim.program.Blocks[b].Compares) > 0 {
			s.blocks = append(s.blocks, b)
		}
	}
	slices.SortStableFunc(s.blocks, func(a, b analysis.BlockID) int { return cmp.Compare(plan.Relevance[a], plan.Relevance[b]) })
	return s.blocks[:min(len(s.blocks), n)]
}

// blockers returns the turn's front and the nearest others that the seed runs.
// A front may only test the outcome of a comparison just before it, or in a helper.
func (w *worker) blockers(plan steer.Plan) []analysis.BlockID {
	const stalledAfter, neighbours = 16, 3
	blocks := []analysis.BlockID{plan.Front}
	if len(w.campaign.aim.program.Blocks[plan.Front].Compares) == 0 || plan.Attempts >= stalledAfter {
		blocks = append(blocks, w.nearestComparisons(plan, neighbours)...)
	}
	for _, b := range plan.Blocking {
		if !slices.Contains(blocks, b) && len(blocks) < mostBlockers {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// runs tries an input, and reports whether it ran a block.
func (w *worker) runs(input []byte, block analysis.BlockID) bool {
	if w.campaign.stopped.Load() {
		return false
	}
	r := w.run(input, w.limited())
	ran := w.exec.Counters()[block] != 0
	w.consider(input, r)
	return ran
}

// limited returns the options of a run that may be cut only for being slow.
func (w *worker) limited() executor.Options {
	o := w.uncut(w.timeout)
	o.Countdown, o.MapLimit = w.cutter.allowance, w.cutter.mapLimit
	return o
}

// solveRunner lets the solver run inputs. Whatever they find is kept.
func (w *worker) solveRunner(blocks []analysis.BlockID) solve.Runner {
	c, s := w.campaign, &w.solver
	var logging, measured bool
	var path uint64 // of the job's input, which is logged first, up to the dead block that may end its run
	watch := func(on bool) {
		if on && !logging {
			w.exec.Watch(blocks, loggedPerBlock)
		} else if logging && !on {
			w.exec.Watch(nil, 0)
		}
		logging = on
	}
	return solve.Runner{
		Log: func(input []byte) []rt.Comparison {
			if c.stopped.Load() {
				return nil
			}
			watch(true)
			r := w.run(input, w.limited())
			s.log = append(s.log[:0], w.exec.Comparisons()...)
			if !measured {
				path, measured = corpus.Hash(w.exec.Counters()), true
			}
			w.consider(input, r)
			return s.log
		},
		Same: func(input []byte) bool {
			if c.stopped.Load() {
				return false
			}
			watch(false)
			r := w.run(input, w.limited())
			same := corpus.Hash(w.exec.Counters()) == path
			w.consider(input, r)
			return same
		},
		Try: func(input []byte) bool {
			watch(false)
			return !c.stopped.Load() && w.try(input)
		},
	}
}
