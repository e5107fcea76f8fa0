package engine

import (
	"math"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/layer"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/schedule"
	"fgo/rt"
)

// Never is longer than any run.
const Never = time.Duration(math.MaxInt64)

// Turn is one visit to a seed. Each part may leave something in it for the later ones.
type Turn struct {
	schedule.Turn
	Data      []byte        // the seed's bytes, or the contents of Layer
	Layer     *layer.Layer  // the stream of the seed that the turn's inputs go into, or nil
	Rest                    // of an input with options
	First     bool          // the seed has had no turn yet
	RunTime   time.Duration // the seed's
	Untrimmed bool          // no earlier turn has had the chance to trim the seed
	Began     time.Duration
	Timeout   time.Duration // of its runs

	SlowAfter time.Duration  // from the cutter: a mutant that takes longer counts as slow
	Local     *corpus.Seen   // from a feedback: the frontier block's local coverage, or nil
	UpToGoal  []byte         // from a feedback: the seed's counters at its last pass of the goal, or nil
	Margins   *Watch         // from a feedback: the margins at the goal that the turn is at, or nil
	Frames    []mutate.Frame // from a stage: the length and offset fields of Data
	Style     mutate.Style   // from the solver: how to mutate the seed
}

// Kept returns the share of the seed's blocks that another run has.
func (t *Turn) Kept(counters []byte) float64 {
	kept := 0
	for b := range t.Seed.Trace.All() {
		if counters[b] != 0 {
			kept++
		}
	}
	return float64(kept) / float64(max(t.Seed.Trace.Len(), 1))
}

// Part names what the turn mutates, for those who remember their work on it.
func (t *Turn) Part() Part {
	if t.OnOptions() {
		return Part{t.Seed.ID, -1 - t.offset}
	}
	if t.Layer != nil {
		return Part{t.Seed.ID, t.Layer.Start}
	}
	return Part{Seed: t.Seed.ID}
}

// Part is a seed, the contents of its stream that starts at an offset, or below 0 a place in its options.
type Part struct{ Seed, Layer int }

// Origin returns the origin of the inputs that a stage makes in this turn.
func (t *Turn) Origin(stage string) Origin { return Origin{Parent: t.Seed, Stage: stage} }

// Mutant returns the origin of the input that a mutator has just made in this turn.
func (t *Turn) Mutant(m *mutate.Mutator) Origin { return Origin{Parent: t.Seed, Step: m.Last()} }

// Origin says where an input comes from.
type Origin struct {
	Parent *corpus.Seed // the seed that it was made from, if any
	Stage  string       // what made it; empty if Step says
	Step   mutate.Step

	Given  *outdir.Origin   // describes a seed or an import
	Saved  *outdir.Entry    // it is already in the folder
	Queued bool             // it goes into the queue even if it shows nothing new
	Claims schedule.Reasons // that its stage adds to the feedbacks'
}

// name describes the input for its file's name.
func (o Origin) name(now time.Duration, runs uint64) (name outdir.Origin) {
	switch {
	case o.Saved != nil:
		return o.Saved.Origin
	case o.Given != nil:
		name = *o.Given
	case o.Stage != "":
		name = outdir.Origin{Sources: []int{o.Parent.ID}, Op: o.Stage}
	default:
		name = outdir.Origin{Sources: []int{o.Parent.ID}, Op: o.Step.Op, Detail: o.Step.Detail()}
		if o.Step.Donor != mutate.NoDonor {
			name.Sources = append(name.Sources, o.Step.Donor)
		}
	}
	name.Time, name.Execs = now, runs
	return name
}

// Watch asks for the operands of comparisons, and for margins.
type Watch = executor.Watch

// Observation is a run and all that it showed. Its slices last until the next run.
type Observation struct {
	executor.Result
	Input    []byte
	From     Origin
	Options  executor.Options
	Counters []byte // by BlockID
	Before   []byte // those at a late pass of the goal that Watch has margins for, or nil

	Watch       *Watch // what Comparisons is the log of, or nil
	Comparisons []rt.Comparison

	// Unstable lists the blocks whose counts vary between runs of the input. Only Commit sees it.
	Unstable []analysis.BlockID
}
