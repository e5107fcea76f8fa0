// Package schedule decides which seed is mutated next, and how much.
//
// A turn is one visit to a seed. A cycle is one pass over the queue. A seed's score is
// AFL's measure of how long its turn should be, 100 for an average seed, and the energy
// factor is what a strategy multiplies that by. The favourites are a small set of cheap
// seeds that together cover every edge. Each strategy of the papers is a policy over
// the one walk that AFL makes; docs/methods.md has the formulas.
//
// Nothing here locks: the campaign calls it under its own lock.
package schedule

import (
	"fmt"
	"strings"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
)

// Strategy schedules the seeds of one queue. Times are counted from the campaign's start.
type Strategy interface {
	// Needs says what must be measured for a seed before it is added.
	Needs() Needs
	// Add takes in the queue's next seed. Seeds come in the order of their IDs.
	Add(s *corpus.Seed)
	// Trimmed says that a seed has become shorter or faster.
	Trimmed(s *corpus.Seed)
	// Next returns the next turn and counts it in the seed's Fuzzed. The turn's Seed
	// is nil if the queue is empty.
	Next(elapsed time.Duration) Turn
	// Scores returns how every seed stands, by ID. It changes no seed.
	Scores(elapsed time.Duration) []Score
	// Progress returns the counts of AFL's fuzzer_stats.
	Progress() Progress
}

// Needs lists the measurements that cost a profiling run.
type Needs struct {
	ExactHits bool // Seed.Trace and Seed.Distance come from exact counts
	EdgeTimes bool // Seed.Times is set if the seed has a new edge
}

// Turn is the work to do on a seed, in the order of the fields.
type Turn struct {
	Seed          *corpus.Seed
	Deterministic bool // the deterministic stage is due
	Rounds        int  // havoc runs
	Splices       int  // donors to try afterwards
	SpliceRounds  int  // havoc runs for each donor
	// Doublings is how often a havoc or splice stage doubles its runs, once for each
	// seed that it finds.
	Doublings      int
	CutProbability float64 // with which an armed block ends one of the turn's runs
}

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

// The defaults of the papers.
const (
	DefaultExploitation    = 10 * time.Minute
	DefaultCutProbability  = 0.1
	DefaultHitWeight       = 0.65
	DefaultUpdateThreshold = 0.25
)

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
		Annealing:       Annealing{Cooling: Exp, Exploitation: DefaultExploitation},
		Cut:             Cut{Probability: DefaultCutProbability, Rule: CutNoDistance},
		HitWeight:       DefaultHitWeight,
		UpdateThreshold: DefaultUpdateThreshold,
	}
}

var strategies = []struct {
	name   string
	policy func(Options) policy
}{
	{"afl", func(Options) policy { return afl{} }},
	{"aflgo", func(o Options) policy { return &aflgo{annealing: o.Annealing} }},
	{"fgo", func(o Options) policy { return &fgo{aflgo{annealing: o.Annealing}, o.Cut} }},
	{"spotfuzz", func(o Options) policy { return newSpotFuzz(o, true, true) }},
	{"spotfuzz-h", func(o Options) policy { return newSpotFuzz(o, true, false) }},
	{"spotfuzz-t", func(o Options) policy { return newSpotFuzz(o, false, true) }},
}

// Names returns the names that New takes.
func Names() (names []string) {
	for _, s := range strategies {
		names = append(names, s.name)
	}
	return names
}

// New returns one of the papers' strategies. It keeps r for itself.
func New(name string, o Options, r *rng.Rand) (Strategy, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	for _, s := range strategies {
		if s.name == name {
			return newWalk(s.policy(o), o.SkipDeterministic, r), nil
		}
	}
	return nil, fmt.Errorf("there is no strategy %q; the papers' strategies are %s", name, strings.Join(Names(), ", "))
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
