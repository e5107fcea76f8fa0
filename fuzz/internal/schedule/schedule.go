// Package schedule defines how seeds are chosen for mutation, and has the papers' schedulers.
//
// A turn is one visit to a seed. A cycle is one pass over the queue. A seed's score is
// AFL's measure of how long its turn should be, 100 for an average seed, and the energy
// factor is what a strategy multiplies that by. The favourites are a small set of cheap
// seeds that together cover every edge. Each scheduler of the papers is a policy over
// the one walk that AFL makes; docs/methods.md has the formulas.
//
// Nothing here locks: the engine calls a Scheduler under the corpus's lock.
package schedule

import (
	"fmt"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
)

// Scheduler schedules the seeds of one queue. Times are counted from the campaign's start.
type Scheduler interface {
	// Add takes in the queue's next seed. Seeds come in the order of their IDs. at is
	// the Frontier of the turn that found it, or nil.
	Add(s *corpus.Seed, why Reasons, at *Frontier)
	// Trimmed says that a seed has become shorter or faster.
	Trimmed(s *corpus.Seed)
	// Next returns the next turn and counts it in the seed's Fuzzed. The queue must not be empty.
	Next(elapsed time.Duration) Turn
	// Finish says how long a turn took.
	Finish(t Turn, took time.Duration)
	// Wants reports whether a seed that ran this block would be nearer to a goal than any so far.
	Wants(b analysis.BlockID) bool
	// Scores returns how every seed stands, by ID. Like Progress, it has no effect on later turns.
	Scores(elapsed time.Duration) []Score
	// Progress returns the counts of AFL's fuzzer_stats.
	Progress() Progress
}

// Reasons says why an input is kept, in the terms that a scheduler can act on.
type Reasons uint8

// The reasons. Any of them keeps the input.
const (
	// Novel claims no more than a place in the queue.
	Novel Reasons = 1 << iota
	// Closest makes it the first choice at the turn's frontier block. It is never
	// trimmed, since that keeps an input's path and not its values.
	Closest
	// Promising gives it more time at the turn's frontier block.
	Promising
	// Supersedes gives it the blocks that its parent was the first to run.
	Supersedes
	// Family says that it gets to a goal, or nearer, with code that no such seed runs.
	Family
)

// Turn is the work to do on a seed. A scheduler sets what its strategy's stages read.
type Turn struct {
	Seed *corpus.Seed

	Deterministic bool // AFL's deterministic stage is due
	Energy        Energy

	Frontier  *Frontier          // what the turn works against; nil if it only explores
	NewBlocks []analysis.BlockID // sorted; no earlier seed ran them
	Fast      time.Duration      // what the fastest quarter of the seeds take at most
	Slow      bool               // the seed takes several times as long as most
	Brief     bool               // it only mutates, since the solver has had its part of the frontier block's time
	Mutated   time.Duration      // for Finish: the time that mutation had

	Ticket any // the scheduler's own, for Finish
}

// Energy is the length of AFL's havoc and splice stages.
type Energy struct {
	Rounds       int // havoc runs
	Splices      int // donors to try afterwards
	SpliceRounds int // havoc runs for each donor
	// Doublings is how often a stage doubles its runs, once for each seed that it finds.
	Doublings int
}

// Frontier describes a frontier block: one that has run, and from which code that has
// not run leads to a goal. A goal's block that has run is one too. Its slices never change.
type Frontier struct {
	Block    analysis.BlockID
	Group    int  // tells apart the groups of goals that share a block
	Steps    int  // decisions from it to the goal
	AtGoal   bool // it is a goal's own block
	Attempts int  // earlier turns at it
	// Others lists the group's frontier blocks that the turn's seed runs, nearest first.
	Others []analysis.BlockID
	// Runners lists the IDs of the seeds that run it.
	Runners []int32
	// Relevance gives each block the decisions between it and the group's goals.
	Relevance []uint8
	// Costs is set if other seeds have passed the block, and this one is to follow them. It
	// gives each block the decisions that remain from there, as Steps counts them.
	Costs []uint8
}

// IsNearer reports whether a block is nearer to the goal than one with Costs.
func (f *Frontier) IsNearer(b analysis.BlockID) bool { return int(f.Costs[b]) < f.Steps }

// Score is a seed's entry in queue.json. What the strategy does not use is nil.
type Score struct {
	Distance     *float64
	Pe, Pt       *float64 // the shares of its edges that are hit and time hot-spots
	Favored      bool
	EnergyFactor *float64
}

// Progress says how far the walk over the queue has come.
type Progress struct {
	Current            int // ID of the latest turn's seed
	Cycles             int // completed
	CyclesWithoutFinds int
	Favored            int
	Pending            int // seeds that have had no turn
	PendingFavored     int
	MaxDepth           int
}

// Options are the settings of the papers' strategies. Each reads only its own.
type Options struct {
	SkipDeterministic bool      // -d
	Annealing         Annealing // aflgo and fgo
	Cut               Cut       // fgo
	HitWeight         float64   // spotfuzz: the share of ce in the coefficient
	UpdateThreshold   float64   // every spotfuzz: the share of changed edges that forces an update
}

// Defaults returns the options that the papers use.
func Defaults() Options {
	return Options{
		Annealing:       Annealing{Cooling: Exp, Exploitation: 10 * time.Minute},
		Cut:             Cut{Probability: 0.1, Rule: CutNoDistance},
		HitWeight:       0.65,
		UpdateThreshold: 0.25,
	}
}

// Check returns an error if an option is out of its range.
func (o Options) Check() error {
	share := func(x float64) bool { return x >= 0 && x <= 1 }
	switch {
	case !share(o.Cut.Probability):
		return fmt.Errorf("the cut probability is %g%%; it must be from 0 to 100", 100*o.Cut.Probability)
	case !share(o.HitWeight):
		return fmt.Errorf("the weight of hit hot-spots is %g; it must be from 0 to 1", o.HitWeight)
	case !share(o.UpdateThreshold):
		return fmt.Errorf("the hot-spot update threshold is %g; it must be from 0 to 1", o.UpdateThreshold)
	case o.Annealing.Exploitation < 0:
		return fmt.Errorf("the time to exploitation is %v; it must not be negative", o.Annealing.Exploitation)
	case o.Cut.WarmUp < 0:
		return fmt.Errorf("the warm-up time is %v; it must not be negative", o.Cut.WarmUp)
	}
	return nil
}
