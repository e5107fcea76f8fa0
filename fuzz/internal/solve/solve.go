// Package solve makes inputs that take the other side of a comparison.
//
// A site is a comparison in the program, and an execution is one logged run of it.
// Colorizing replaces every byte of an input that can change without changing its
// path. A place is a part of the input that an operand may have come from: it holds
// the operand in both the original and the colorized run. A candidate writes there the
// value that would turn the branch. This is RedQueen's method (NDSS 2019).
//
// A candidate's doubt estimates how many like it must run for one to work. Candidates
// run in the order of doubt times the rank of their site's priority, until the budget ends.
//
// The package reaches the program only through a Runner.
package solve

import (
	"fgo/analysis"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
	"fgo/rt"
)

// Runner runs inputs. No callback may keep or change its argument.
type Runner struct {
	// Log returns the comparisons that the armed blocks executed, in order. The solver
	// is done with them before the next callback.
	Log func(input []byte) []rt.Comparison
	// Same reports whether input takes the path of the job's input. Unblock does not use it.
	Same func(input []byte) bool
	// Try runs a candidate as any mutant is run, and returns false to end the job.
	Try func(input []byte) (more bool)
	// Spent, if set, returns how many usual runs the job's time is worth so far. The budget
	// counts those if they are more than its calls, so slow inputs end a job early.
	Spent func() int
}

// Job is the work on one input.
type Job struct {
	Input  []byte
	Budget int // the most calls of the Runner
	// Priority orders the blocks: 0 is first, and a negative value leaves the block out.
	// If it is nil all blocks are equal.
	Priority func(analysis.BlockID) int
	// Covered reports that a successor of a comparison is of no interest, mostly because
	// some input runs it. It is asked again as the job goes on, and may be nil.
	Covered func(analysis.BlockID) bool
	// Frozen spares Solve most of its colorizing, which takes these bytes as needed without
	// a test. It is optional: Solve's Result.Frozen for a parent of the same length.
	Frozen []mutate.Range
}

// Result is what a job did and learned.
type Result struct {
	Runs    int  // calls of the Runner
	Tried   int  // those that were calls of Try
	Stopped bool // Try ended the job

	// Frozen holds the bytes that the path (for Solve) or the route to the first
	// comparison (for Unblock) depends on, or may, if the budget ended the search.
	Frozen []mutate.Range

	// Only Unblock sets the rest.
	Hot     []mutate.Range // the bytes that the operands depend on
	Tokens  [][]byte       // the constants that they are compared with
	Closest []byte         // if not nil, brings the operands of an unsolved comparison closer than Input
}

// Config is what a Solver uses for a whole campaign.
type Config struct {
	Program *analysis.Program // only the Compares of its blocks are read
	MaxLen  int               // no candidate is longer; mutate.DefaultMaxLen if 0
	Auto    *mutate.Tokens    // receives constants as automatic tokens; may be nil
	Memory  *Memory           // may be nil
}

// Solver keeps buffers, so each worker needs one.
type Solver struct {
	r   *rng.Rand
	cfg Config

	indexes    [viewKinds]index
	views      [viewKinds]view // of the current job
	buf        []byte
	candidates []candidate // of the current job
}

// New returns a Solver that draws from r.
func New(r *rng.Rand, cfg Config) *Solver {
	if cfg.MaxLen <= 0 {
		cfg.MaxLen = mutate.DefaultMaxLen
	}
	if cfg.Memory == nil {
		cfg.Memory = new(Memory)
	}
	return &Solver{r: r, cfg: cfg}
}

// Solve tries to turn every comparison of the input's run that has an outcome of
// interest. Up to half of the budget goes to colorizing, which takes at most two runs
// for each byte. With no such comparison it costs one run.
func (s *Solver) Solve(job Job, run Runner) Result {
	w := s.begin(job, run)
	if len(w.sites.list) > 0 {
		var colored []byte
		w.reserve = w.left() - w.left()/2
		colored, w.result.Frozen = w.colorize(job.Frozen)
		w.reserve = 0
		(&substitution{work: w}).substitute(colored)
	}
	return w.result
}

// Unblock works hard on a few comparisons, those at which the input turns away from
// a goal; Log should arm only their blocks. It finds the bytes that their operands and
// the route to them depend on, substitutes as Solve does, and then searches those bytes
// for values that the program computes rather than copies.
func (s *Solver) Unblock(job Job, run Runner) Result {
	w := s.begin(job, run)
	if goals := w.chooseGoals(); len(goals) > 0 {
		colored := w.findDependencies(goals, w.left()/2)
		w.reserve = w.left() / 2
		(&substitution{work: w, collectTokens: true}).substitute(colored)
		w.reserve = 0
		w.descend(goals)
	}
	return w.result
}

// Depends returns the bytes of the input that must stay for run.Same to stay true, such as
// those that lead to a goal. It counts in what it had no runs left to examine.
func (s *Solver) Depends(job Job, run Runner) []mutate.Range {
	_, needed := (&work{Solver: s, Job: job, run: run}).colorize(nil)
	return needed
}

// work is what the stages of one job share: its input, its budget, its sites and its result.
type work struct {
	*Solver
	Job
	run     Runner
	result  Result
	reserve int // runs that the current stage must leave
	spent   int // Runner.Spent after the last run
	sites   siteTable
}

func (s *Solver) begin(job Job, run Runner) *work {
	w := &work{Solver: s, Job: job, run: run, sites: siteTable{
		program: s.cfg.Program, memory: s.cfg.Memory, priority: job.Priority, isCovered: job.Covered, byKey: map[siteKey]*site{},
	}}
	w.Input = job.Input[:min(len(job.Input), s.cfg.MaxLen)]
	s.candidates = s.candidates[:0]
	w.sites.read(w.log(w.Input))
	return w
}

// left returns the runs that the current stage may still make.
func (w *work) left() int {
	if w.result.Stopped {
		return 0
	}
	return max(0, w.Budget-w.reserve-max(w.result.Runs, w.spent))
}

// log returns nothing once the budget has ended.
func (w *work) log(input []byte) []rt.Comparison {
	if w.left() == 0 {
		return nil
	}
	defer w.count()
	return w.run.Log(input)
}

func (w *work) count() {
	if w.result.Runs++; w.run.Spent != nil {
		w.spent = w.run.Spent()
	}
}

func (w *work) try(input []byte) {
	if w.left() > 0 {
		defer w.count()
		w.result.Tried++
		w.result.Stopped = !w.run.Try(input)
	}
}
