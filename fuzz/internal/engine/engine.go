// Package engine is the search: it takes turns from a scheduler, lets stages make
// inputs, runs them, and keeps those that a feedback wants.
//
// It knows no strategy, process or folder. A Strategy plugs in the first, a Runner is
// the second, and time comes from a Clock. docs/extending.md shows how to add a part.
//
// Workers share the Engine. A run that shows nothing new takes no lock and allocates nothing.
package engine

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/options"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

// Stage makes inputs from a turn's seed, and has the evaluator run and judge them.
type Stage interface {
	Run(t *Turn, e *Evaluator)
}

// Job is work between turns, such as importing inputs.
type Job interface {
	Run(e *Evaluator)
}

// Observer is a Job that wants to see each run that crashed, timed out, or was cut after a goal. It must run nothing then.
type Observer interface {
	Observe(o Observation, e *Evaluator)
}

// Feedback decides which inputs are worth keeping.
type Feedback interface {
	// Begin starts a turn. Between turns it gets one without a seed.
	Begin(t *Turn, e *Evaluator)
	// Novel reports whether a run shows something new. It sees every run that exited
	// or was cut, so it must be quick. A cut run that is novel is repeated whole.
	Novel(o Observation) bool
	// Commit notes what an input showed as it is about to be queued, under the corpus's
	// lock. It returns why to keep it, or 0 if it is not, or no longer, new.
	Commit(o Observation) schedule.Reasons
}

// Cutter decides when runs are cut short.
type Cutter interface {
	// Guards returns the blocks' actions at the start, by BlockID.
	Guards() []byte
	// Begin sets the limits for a turn.
	Begin(t *Turn, e *Evaluator)
	// Try runs a mutant within limits that it draws, and returns what e.Judge does.
	Try(input []byte, from Origin, o executor.Options, e *Evaluator) (kept bool)
	// Bound adds the limits of a run that may be cut only for being slow.
	Bound(o executor.Options, e *Evaluator) executor.Options
	// Slow sees each run of a turn that took longer than the turn's SlowAfter. It must run nothing.
	Slow(counters []byte, runner Runner)
}

// Repairer runs a mutant as Exec.RunWatching does, but mends what the program would reject
// it for, such as a checksum. The observation has the input that ran last.
type Repairer interface {
	Run(w *Watch, input []byte, from Origin, o executor.Options, x *Exec) Observation
}

// Objective looks for what the campaign is after: goals reached, crashes and hangs.
type Objective interface {
	// Judge sees every run but those that were cut before any goal. wanted says that a feedback wants its input.
	Judge(o Observation, wanted bool, e *Evaluator)
}

// Strategy is one way to search. Each worker makes its own parts, in order.
type Strategy struct {
	Scheduler   func(*Env) schedule.Scheduler
	Calibration Calibration
	// Timeout returns the time-out of a seed's mutants.
	Timeout  func(seedTime time.Duration, t *Timeouts) time.Duration
	Cutter   func(*Env) Cutter
	Repairer func(*Env) Repairer // may be nil
	// Openers run before the cutter and the feedbacks begin a turn, and may give it a Layer.
	Openers   []func(*Env) Stage
	Stages    []func(*Env) Stage
	Feedbacks []func(*Env) Feedback
	Jobs      []func(*Env) Job
}

// Subject is the program and its targets. It never changes.
type Subject struct {
	Program   *analysis.Program
	Targets   []target.Target
	Distances *analysis.Distances // nil if undirected
	FailOn    status.FailOn       // a gate for bugs seeks them away from the goals too
	Fix       *Fix                // nil unless the goals are a patch's, and a build with it is known
	Options   *options.Catalog    // nil unless inputs hold options; it is filled before the first turn
}

// Fix is a build that has the goals' patch.
type Fix struct {
	Program *analysis.Program
	Blocks  []analysis.BlockID // of the patch's new side
}

// Directed reports whether there are goals.
func (s *Subject) Directed() bool { return s.Distances != nil }

// Anywhere reports whether bugs away from the goals matter too.
func (s *Subject) Anywhere() bool { return !s.Directed() || s.FailOn.SeeksBugs() }

// Unrouted reports whether the graph knows no way to some goal. It is then no judge of
// where a run can still go.
func (s *Subject) Unrouted() bool {
	return slices.ContainsFunc(s.Targets, func(t target.Target) bool { return t.IsGoal() && t.Unrouted })
}

// MayCut reports whether a run may end where the graph shows no way to a goal.
func (s *Subject) MayCut() bool { return !s.Anywhere() && !s.Unrouted() }

// Slots returns the length of the program's counters and guards.
func (s *Subject) Slots() int { return executor.Slots(s.Program) }

// markGoals makes the guards of the goals' blocks note a goal, and nothing else.
func (s *Subject) markGoals(guards []byte) []byte {
	for _, t := range s.Targets {
		for _, b := range t.Blocks {
			if t.IsGoal() {
				guards[b] = rt.ActGoal
			}
		}
	}
	return guards
}

// Env is what a part of a strategy is made from. It keeps what it needs.
type Env struct {
	Subject
	MaxInput int
	Queue    *corpus.Queue
	Coverage *corpus.Seen // by uncut runs that ended by themselves
	Tokens   *mutate.Tokens
	Changes  *mutate.Changes
	Open     func() *findings.Open // the goals that are still open

	// These are the worker's own.
	Rand    *rng.Rand
	Mutator *mutate.Mutator

	shared *sync.Map
}

// Shared returns the campaign's one value of a type, for the parts of all workers to share.
func Shared[T any](env *Env, create func() *T) *T {
	value, ok := env.shared.Load(reflect.TypeFor[T]())
	if !ok {
		value, _ = env.shared.LoadOrStore(reflect.TypeFor[T](), create())
	}
	return value.(*T)
}

// Config describes a search.
type Config struct {
	Subject
	Strategy   Strategy
	Control    *Control
	Store      Store
	Open       func() *findings.Open
	Dictionary [][]byte
	MaxInput   int
	Seed       uint64 // of the random numbers
	// ForcedMode says that the user chose the executor's mode, so it is never given up.
	ForcedMode bool
}

// Engine is what the workers of one campaign share.
type Engine struct {
	Control  *Control
	Corpus   *Corpus
	Mode     *Mode
	Timeouts *Timeouts

	config Config
	env    Env
}

// autoTokens is how many operands of comparisons havoc may draw from.
const autoTokens = 512

// New returns an engine with an empty queue.
func New(config Config) *Engine {
	c := newCorpus(&config.Subject, config.Store)
	g := &Engine{Control: config.Control, Corpus: c, Timeouts: new(Timeouts), config: config,
		Mode: &Mode{forced: config.ForcedMode, control: config.Control},
		env: Env{Subject: config.Subject, MaxInput: config.MaxInput, Queue: &c.Queue, Coverage: c.Seen,
			Tokens: mutate.NewTokens(autoTokens), Changes: mutate.NewChanges(), Open: config.Open, Rand: rng.New(config.Seed), shared: new(sync.Map)},
	}
	c.scheduler = config.Strategy.Scheduler(&g.env)
	return g
}

// Env returns the view of the parts that belong to no worker.
func (g *Engine) Env() *Env { return &g.env }
