package engine

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/schedule"
	"fgo/rt"
)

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

// Failed reports whether the run neither exited nor was cut.
func (o *Observation) Failed() bool { return o.Status != executor.Exited && o.Status != executor.Cut }

// RanAny reports whether the run executed one of some blocks.
func (o *Observation) RanAny(blocks []analysis.BlockID) bool {
	return slices.ContainsFunc(blocks, func(b analysis.BlockID) bool { return o.Counters[b] != 0 })
}

// RanAll reports whether it executed them all.
func (o *Observation) RanAll(blocks []analysis.BlockID) bool {
	return !slices.ContainsFunc(blocks, func(b analysis.BlockID) bool { return o.Counters[b] == 0 })
}
