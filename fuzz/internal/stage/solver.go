package stage

import (
	"slices"
	"sync"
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

func learnedOf(env *engine.Env) *learned {
	return engine.Shared(env, func() *learned {
		return &learned{paths: map[engine.Part]pathBytes{}, styles: map[attempt]mutate.Style{}}
	})
}

func newSolver(env *engine.Env) solver {
	l := learnedOf(env)
	config := solve.Config{Program: env.Program, MaxLen: env.MaxInput, Auto: env.Tokens, Memory: &l.memory}
	return solver{Solver: solve.New(env.Rand, config), subject: env.Subject, coverage: env.Coverage, learned: l, rand: env.Rand, maxInput: env.MaxInput}
}

// learned is what the solving stages of all workers know.
type learned struct {
	memory solve.Memory

	mu     sync.Mutex
	paths  map[engine.Part]pathBytes // it has one once SolveAll has begun on it
	styles map[attempt]mutate.Style
}

// pathBytes holds the bytes that a seed's path depends on, which its children mostly share.
type pathBytes struct {
	length int
	frozen []mutate.Range
}

// attempt is one stage's work on a seed at a frontier block.
type attempt struct {
	stage string
	part  engine.Part
	block analysis.BlockID
}

// claim returns what an attempt has taught. If no worker has made it, and may is set, it
// reports that the caller is to. Old attempts are forgotten, and so made again.
func (l *learned) claim(a attempt, may bool) (style mutate.Style, claimed bool) {
	const most = 4096
	l.mu.Lock()
	defer l.mu.Unlock()
	style, made := l.styles[a]
	if made || !may {
		return style, false
	}
	if len(l.styles) >= most {
		clear(l.styles)
		l.memory.Forget()
	}
	l.styles[a] = style
	return style, true
}

func (l *learned) setStyle(a attempt, style mutate.Style) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.styles[a] = style
}

// claimSeed reports whether the caller is the first to ask for a seed.
func (l *learned) claimSeed(id engine.Part) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, taken := l.paths[id]
	if !taken {
		l.paths[id] = pathBytes{length: -1}
	}
	return !taken
}

func (l *learned) setFrozen(t *engine.Turn, frozen []mutate.Range) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.paths[t.Part()] = pathBytes{len(t.Data), frozen}
}

// frozen returns the bytes that a seed's path is known to depend on, or its parent's.
func (l *learned) frozen(t *engine.Turn) []mutate.Range {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range []engine.Part{t.Part(), {Seed: t.Seed.Parent, Layer: t.Part().Layer}} {
		if known, ok := l.paths[id]; ok && known.length == len(t.Data) {
			return known.frozen
		}
	}
	return nil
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
