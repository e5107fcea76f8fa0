package engine

import (
	"bytes"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
)

// Calibration says what is measured of a new seed.
type Calibration struct {
	Runs      int           // that time it and find its unstable blocks
	SkipAbove time.Duration // a slower seed gets none of those
	Hits      Hits
	EdgeTimes bool // Seed.Times is set if the seed has a new edge
}

// Hits says whether a seed's trace has counts above 255. They cost a profiling run.
type Hits uint8

// The choices.
const (
	Saturated      Hits = iota
	ExactWhenSpare      // within the share ProfileSeed
	Exact
)

// keep shows the objective an input that is wanted, measures it, and offers it to the queue.
func (e *Evaluator) keep(o Observation) (kept bool) {
	// The observation must outlast other runs, one of which may be kept meanwhile.
	o.Input, o.Counters, o.Comparisons = slices.Clone(o.Input), append(e.spare[:0], o.Counters...), slices.Clone(o.Comparisons)
	o.Before, e.spare = slices.Clone(o.Before), nil
	defer func() { e.spare = o.Counters }()
	e.objective.Judge(o, true, e)

	seed := &corpus.Seed{Data: o.Input, Hash: corpus.Hash(o.Counters), RunTime: o.Time, Mapped: o.Mapped,
		Found: e.Now(), Parent: corpus.NoParent, Depth: 1}
	if parent := o.From.Parent; parent != nil {
		seed.Parent, seed.Depth = parent.ID, parent.Depth+1
	}
	o.Unstable = e.calibrate(seed, o)
	if !e.audit(o, seed.Hash) && !o.From.Queued {
		return false
	}
	e.measure(seed, o.Counters)
	kept, e.worth = e.engine.Corpus.admit(seed, o, o.From.name(e.Now(), e.Control.Counts().Runs), e.feedbacks, e.turn.Frontier)
	return kept
}

// calibrate times a seed, and returns the blocks whose counts vary between its runs.
func (e *Evaluator) calibrate(seed *corpus.Seed, first Observation) (unstable []analysis.BlockID) {
	c := &e.engine.config.Strategy.Calibration
	for i := 0; i < c.Runs && first.Time <= c.SkipAbove && !e.Stopped(); i++ {
		again := e.Exec.RunWatching(nil, seed.Data, first.From, e.Exec.Patient())
		if again.Status != executor.Exited {
			break
		}
		seed.RunTime = min(seed.RunTime, again.Time) // noise only ever adds time
		if corpus.Hash(again.Counters) != seed.Hash {
			for b, count := range again.Counters {
				if corpus.Bucket(count) != corpus.Bucket(first.Counters[b]) {
					unstable = append(unstable, analysis.BlockID(b))
				}
			}
		}
	}
	return unstable
}

// measure gives a seed its trace and distance, and its edges' times if the
// strategy uses them. Only a counter that is full needs a profiling run.
func (e *Evaluator) measure(seed *corpus.Seed, counters []byte) {
	env, c := &e.engine.env, &e.engine.config.Strategy.Calibration
	exact := c.Hits == Exact || c.Hits == ExactWhenSpare && e.Budget.Allows(ProfileSeed)
	defer e.Budget.Charge(ProfileSeed, e.Now())
	timed := c.EdgeTimes && env.Coverage.Novel(counters) == corpus.NewEdge
	seed.Trace = corpus.TraceOf(counters)
	if timed || exact && bytes.IndexByte(counters, 255) >= 0 {
		if profile := e.Exec.Profile(seed.Data, timed); profile != nil {
			if seed.Trace = corpus.ExactTrace(profile.Hits); timed {
				e.timeEdges(seed, profile)
			}
		}
	}
	var distances []float64
	if env.Directed() {
		distances = env.Distances.Blocks
	}
	seed.Distance = seed.Trace.Distance(distances)
}

// timeEdges takes the smaller of two runs' times for each edge, since either
// run may have been preempted.
func (e *Evaluator) timeEdges(seed *corpus.Seed, first *executor.Profile) {
	for b := range seed.Trace.All() {
		seed.Times = append(seed.Times, corpus.EdgeTime{Block: b, Nanos: float64(first.Nanos[b])})
	}
	if second := e.Exec.Profile(seed.Data, true); second != nil {
		for i, t := range seed.Times {
			if second.Hits[t.Block] > 0 {
				seed.Times[i].Nanos = min(t.Nanos, float64(second.Nanos[t.Block]))
			}
		}
	}
}
