package stage

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/solve"
	"fgo/rt"
)

// solver is what the stages that solve comparisons have in common.
type solver struct {
	*solve.Solver
	subject  engine.Subject
	coverage *corpus.Seen
	learned  *learned
	rand     *rng.Rand
	maxInput int
	log      []rt.Comparison
}

func newSolver(env *engine.Env) solver {
	l := learnedOf(env)
	config := solve.Config{Program: env.Program, MaxLen: env.MaxInput, Auto: env.Tokens, Memory: &l.memory}
	return solver{Solver: solve.New(env.Rand, config), subject: env.Subject, coverage: env.Coverage, learned: l, rand: env.Rand, maxInput: env.MaxInput}
}

// openComparisons returns the blocks of a seed's trace that have a comparison
// with a side that may not have been seen.
func (s *solver) openComparisons(seed *corpus.Seed, seen *corpus.Seen) (blocks []analysis.BlockID) {
	unseen := func(b analysis.BlockID) bool { return !seen.Covered(b) }
	for b := range seed.Trace.All() {
		if slices.ContainsFunc(s.subject.Program.Blocks[b].Compares, func(c analysis.Compare) bool {
			return len(c.Targets) == 0 || slices.ContainsFunc(c.Targets, unseen)
		}) && (s.subject.Anywhere() || s.subject.Distances.Classes[b] != analysis.Dead) {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// runner lets the solver run inputs and see the comparisons in blocks. Whatever they find is kept.
func (s *solver) runner(blocks []analysis.BlockID, runs int, t *engine.Turn, e *engine.Evaluator) solve.Runner {
	const loggedPerBlock = 32
	return s.watching(&engine.Watch{Blocks: blocks, Limit: loggedPerBlock}, runs, t, e)
}

func (s *solver) watching(watch *engine.Watch, runs int, t *engine.Turn, e *engine.Evaluator) solve.Runner {
	from := t.Origin("solve")
	var measured bool
	var path uint64 // of the job's input, which is logged first, up to the dead block that may end its run
	return solve.Runner{
		Spent: spent(runs, t, e),
		Log: func(input []byte) []rt.Comparison {
			if e.Stopped() {
				return nil
			}
			o := e.RunWatching(watch, input, from, e.Bounded())
			s.log = append(s.log[:0], o.Comparisons...)
			if !measured {
				path, measured = corpus.Hash(o.Counters), true
			}
			e.Judge(o)
			return s.log
		},
		Same: func(input []byte) bool {
			return holds(input, t, e, func(counters []byte) bool { return corpus.Hash(counters) == path })
		},
		Try: func(input []byte) bool {
			if !e.Stopped() {
				// Most candidates bring some operand closer, and keeping them all would crowd the queue.
				e.Exec.WatchingOnly(t.Margins, func() {
					e.Try(input, from)
					if refitted := mutate.Refit(t.Data, input, t.Frames, s.maxInput); refitted != nil && !e.Stopped() {
						e.Try(refitted, from)
					}
				})
			}
			return !e.Stopped()
		},
	}
}

// spent returns a function that gives the time from now on in runs of a job. The mutants of
// a fast seed can be slow, and a young campaign cannot wait long for one job.
func spent(runs int, t *engine.Turn, e *engine.Evaluator) func() int {
	const leastWait, leastRun, ageShare = 100 * time.Millisecond, 100 * time.Microsecond, 32
	began := e.Now()
	run := max(min(max(leastWait, began/ageShare)/time.Duration(runs), 2*t.RunTime), min(t.RunTime, t.Fast)/4, leastRun)
	return func() int { return int((e.Now() - began) / run) }
}

// holds runs an input for the solver, and reports whether its counters pass a test.
func holds(input []byte, t *engine.Turn, e *engine.Evaluator, test func(counters []byte) bool) bool {
	if e.Stopped() {
		return false
	}
	o := e.RunWatching(nil, input, t.Origin("solve"), e.Bounded())
	passed := test(o.Counters)
	e.Judge(o)
	return passed
}
