package schedule

import (
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
)

// policy is where a paper differs from AFL.
type policy interface {
	add(s *corpus.Seed)
	// start is called before the first turn, when the given seeds have all been added.
	start()
	// takes reports whether a seed takes an edge from its holder.
	takes(s, holder *corpus.Seed) bool
	// factor returns the seed's energy factor. Reports ask too, so it changes nothing.
	factor(s *corpus.Seed, elapsed time.Duration) float64
	// describe sets the measures that the factor comes from.
	describe(s *corpus.Seed, score *Score)
}

// afl is the policy that changes nothing.
type afl struct{}

func (afl) add(*corpus.Seed)                           {}
func (afl) start()                                     {}
func (afl) takes(s, holder *corpus.Seed) bool          { return NoDearer(s, holder) }
func (afl) factor(*corpus.Seed, time.Duration) float64 { return 1 }
func (afl) describe(*corpus.Seed, *Score)              {}

// AFL returns AFL's scheduler. Like the others, it keeps r for itself.
func AFL(o Options, r *rng.Rand) Scheduler { return newWalk(afl{}, o.SkipDeterministic, r) }

// Constants of AFL 2.57b.
const (
	havocRounds     = 256  // for a score of 100
	havocRoundsInit = 1024 // the same, straight after the deterministic stage
	spliceRounds    = 32
	minRounds       = 16
	splices         = 15

	skipForPending = 99 // percent of other seeds skipped while a favourite has had no turn
	skipOld        = 95 // percent of non-favourites skipped otherwise
	skipNew        = 75 // the same for those without a turn, after the first cycle
	smallQueue     = 10 // no seed of a queue this short is skipped for not being a favourite
)

// walk is AFL's pass over the queue, in order and over again.
type walk struct {
	policy            policy
	skipDeterministic bool
	r                 *rng.Rand

	seeds     []*corpus.Seed
	favorites Favorites
	scorer    Scorer
	progress  Progress
	next      int  // ID of the seed to consider next
	found     bool // a seed was added during this cycle
	splicing  bool
}

func newWalk(p policy, skipDeterministic bool, r *rng.Rand) *walk {
	return &walk{policy: p, skipDeterministic: skipDeterministic, splicing: skipDeterministic, r: r}
}

func (*walk) Finish(Turn, time.Duration) {}

func (*walk) Wants(analysis.BlockID) bool { return false }

func (w *walk) Add(s *corpus.Seed, _ Reasons, _ *Frontier) {
	w.seeds = append(w.seeds, s)
	w.found = w.next > 0
	w.progress.CyclesWithoutFinds = 0
	w.progress.MaxDepth = max(w.progress.MaxDepth, s.Depth)
	if s.Fuzzed == 0 {
		w.progress.Pending++
	}
	s.Handicap = w.progress.Cycles
	w.scorer.Add(s)
	w.policy.add(s)
	w.favorites.Offer(s, w.policy.takes)
}

func (w *walk) Trimmed(s *corpus.Seed) { w.favorites.Offer(s, w.policy.takes) }

func (w *walk) Next(elapsed time.Duration) Turn {
	if w.next == 0 {
		w.policy.start()
	}
	s := w.advance()
	for w.skips(s) {
		s = w.advance()
	}
	score := min(w.scorer.Score(s)*SpendHandicap(s)*w.policy.factor(s, elapsed), MaxScore)
	turn := Turn{Seed: s, Deterministic: !w.skipDeterministic && s.Fuzzed == 0}
	energy := &turn.Energy
	energy.Rounds = w.rounds(havocRounds, score)
	if turn.Deterministic {
		energy.Rounds = w.rounds(havocRoundsInit, score)
	}
	if w.splicing && len(w.seeds) > 1 {
		energy.Splices, energy.SpliceRounds = splices, w.rounds(spliceRounds, score)
	}
	for doubled := max(score, 1); doubled <= MaxScore; doubled *= 2 {
		energy.Doublings++
	}
	if s.Fuzzed == 0 {
		w.progress.Pending--
	}
	w.favorites.CountTurn(s)
	w.progress.Current = s.ID
	return turn
}

// advance returns the next seed in order. AFL starts splicing after a cycle without a find.
func (w *walk) advance() *corpus.Seed {
	if w.next == len(w.seeds) {
		w.progress.Cycles++
		if !w.found {
			if w.splicing {
				w.progress.CyclesWithoutFinds++
			}
			w.splicing = true
		}
		w.next, w.found = 0, false
	}
	w.next++
	return w.seeds[w.next-1]
}

func (w *walk) skips(s *corpus.Seed) bool {
	favored, percent := w.favorites.Has(s), 0
	switch {
	case w.favorites.Pending() > 0:
		if s.Fuzzed > 0 || !favored {
			percent = skipForPending
		}
	case favored || len(w.seeds) <= smallQueue:
	case w.progress.Cycles > 0 && s.Fuzzed == 0:
		percent = skipNew
	default:
		percent = skipOld
	}
	return w.r.Intn(100) < percent
}

// rounds scales a stage by the score. AFL shortens the stages of a slow program.
func (w *walk) rounds(base, score float64) int {
	switch mean := w.scorer.MeanRunTime(); {
	case mean > 50*time.Millisecond:
		score /= 10
	case mean > 20*time.Millisecond:
		score /= 5
	case mean > 10*time.Millisecond:
		score /= 2
	}
	return max(int(base*score/100), minRounds)
}

func (w *walk) Scores(elapsed time.Duration) []Score {
	scores := make([]Score, len(w.seeds))
	for i, s := range w.seeds {
		scores[i] = Score{Favored: w.favorites.Has(s), EnergyFactor: new(w.policy.factor(s, elapsed))}
		w.policy.describe(s, &scores[i])
	}
	return scores
}

func (w *walk) Progress() Progress {
	p := w.progress
	p.Favored, p.PendingFavored = len(w.favorites.List()), w.favorites.Pending()
	return p
}
