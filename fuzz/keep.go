package fuzz

import (
	"bytes"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/steer"
)

// Runs that measure a new seed. The papers' strategies make AFL's number. For
// auto, a blunter time is a fair price for finding seeds four times as cheaply.
const (
	paperCalibrations = 7
	autoCalibrations  = 1
)

// keep adds an input to the queue. Its run has left w.counters and r.
func (w *worker) keep(input []byte, r executor.Result, why steer.Reason) {
	c := w.campaign
	seed := &corpus.Seed{Data: slices.Clone(input), Hash: corpus.Hash(w.counters), RunTime: r.Time, Mapped: r.Mapped,
		Found: c.elapsed(), Parent: corpus.NoParent, Depth: 1,
		Trimmed: why.CloserAt != steer.NoFront} // trimming keeps the path, not the operands
	if parent := w.step.parent; parent != nil {
		seed.Parent, seed.Depth = parent.ID, parent.Depth+1
	}
	newEdge := c.seen.Novel(w.counters) == corpus.NewEdge
	unstable := w.calibrate(seed)
	if !w.audit(seed, r) && !w.step.queued {
		return
	}
	w.measure(seed, newEdge)
	w.failed(w.admit(seed, unstable, why, r.AtGoal))
}

// admit queues a measured seed, unless another worker has been quicker.
func (w *worker) admit(seed *corpus.Seed, unstable []analysis.BlockID, why steer.Reason, atGoal bool) error {
	c := w.campaign
	c.mu.Lock()
	defer c.mu.Unlock()
	news := c.seen.Add(w.counters)
	for _, b := range unstable {
		c.seen.Ignore(b)
		c.findings.atGoal.Ignore(b)
		c.tally.noteUnstable(b)
	}
	if why.Together != steer.NoFront {
		w.together.seen.Add(w.counters) // also if steering has left that front behind
	}
	varied := atGoal && c.findings.wantVariety.Load() && c.findings.atGoal.Add(w.counters) != corpus.NoNews
	if news == corpus.NoNews && !w.step.queued && !varied && why == steer.Coverage {
		return nil
	}
	if err := w.store(seed, news == corpus.NewEdge); err != nil {
		return err
	}
	c.enqueue(seed, why)
	w.found++
	return nil
}

// calibrate times a seed, and returns the blocks whose counts vary between its runs.
func (w *worker) calibrate(seed *corpus.Seed) (unstable []analysis.BlockID) {
	rounds := paperCalibrations
	if w.campaign.steering != nil {
		rounds = autoCalibrations
		if seed.RunTime > steer.Slice {
			return nil // it would cost as much as a turn
		}
	}
	for range rounds {
		if w.campaign.stopped.Load() {
			break
		}
		r := w.run(seed.Data, w.uncut(w.hangAfter))
		if r.Status != executor.Exited {
			break
		}
		seed.RunTime = min(seed.RunTime, r.Time) // noise only ever adds time
		if counters := w.exec.Counters(); corpus.Hash(counters) != seed.Hash {
			for b, count := range counters {
				if corpus.Bucket(count) != corpus.Bucket(w.counters[b]) {
					unstable = append(unstable, analysis.BlockID(b))
				}
			}
		}
	}
	return unstable
}

// measure gives a seed its trace and distance, and its edges' times if the
// strategy uses them. Only a counter that is full needs a profiling run.
func (w *worker) measure(seed *corpus.Seed, newEdge bool) {
	c := w.campaign
	const part = 0.02 // of the time; auto itself needs no exact counts, but its reports show them
	needs := schedule.Needs{ExactHits: w.within(&w.profiles, part)}
	defer w.profiles.since(time.Now())
	if c.strategy != nil {
		needs = c.strategy.Needs()
	}
	timed := needs.EdgeTimes && newEdge
	seed.Trace = corpus.TraceOf(w.counters)
	if (timed || needs.ExactHits && bytes.IndexByte(w.counters, 255) >= 0) && w.profileRun(seed.Data, timed) {
		seed.Trace = corpus.ExactTrace(w.profile.Hits)
		if timed {
			w.timeEdges(seed)
		}
	}
	var distances []float64
	if c.aim.directed() {
		distances = c.aim.distances.Blocks
	}
	seed.Distance = seed.Trace.Distance(distances)
}

// profileRun fills w.profile, and reports whether the run ended by itself.
func (w *worker) profileRun(input []byte, timed bool) bool {
	const slowdown = 20 // armed probes make a tight loop about this much slower
	if w.campaign.stopped.Load() {
		return false
	}
	return w.count(w.exec.Profile(input, w.uncut(slowdown*w.hangAfter), timed, &w.profile)).Status == executor.Exited
}

// timeEdges takes the smaller of two runs' times for each edge, since either
// run may have been preempted. w.profile holds the first.
func (w *worker) timeEdges(seed *corpus.Seed) {
	for b := range seed.Trace.All() {
		seed.Times = append(seed.Times, corpus.EdgeTime{Block: b, Nanos: float64(w.profile.Nanos[b])})
	}
	if w.profileRun(seed.Data, true) {
		for i, t := range seed.Times {
			if w.profile.Hits[t.Block] > 0 {
				seed.Times[i].Nanos = min(t.Nanos, float64(w.profile.Nanos[t.Block]))
			}
		}
	}
}

// origin describes the current input for its file name.
func (w *worker) origin() outdir.Origin {
	if w.step.saved != nil {
		return w.step.saved.Origin
	}
	o := w.step.origin
	o.Time, o.Execs = w.campaign.elapsed(), w.campaign.execs()
	if parent := w.step.parent; parent != nil {
		o.Sources, o.Op = []int{parent.ID}, w.step.op
		if last := w.mutator.Last(); o.Op == "" {
			o.Op, o.Detail = last.Op, last.Detail()
			if last.Donor != mutate.NoDonor {
				o.Sources = append(o.Sources, last.Donor)
			}
		}
	}
	return o
}

// store gives a seed its file. The lock is held, so files and seeds keep one order.
func (w *worker) store(seed *corpus.Seed, newEdge bool) error {
	c := w.campaign
	if saved := w.step.saved; saved != nil && w.step.queued {
		seed.File, seed.Found, seed.Trimmed = saved.Path, saved.Origin.Time, true
		return nil
	}
	origin := w.origin()
	origin.NewEdge = newEdge && origin.Seed == ""
	entry, err := c.dir.AddQueue(seed.Data, origin)
	if err != nil {
		return err
	}
	seed.File = entry.Path
	switch {
	case w.step.imported:
		c.tally.imported++
	case origin.Seed == "":
		c.tally.found++
		c.tally.lastFind = time.Now()
	}
	if c.node != nil { // which sends nothing that came from the cluster
		c.node.PublishInput(seed.Data)
	}
	return nil
}

func (c *campaign) enqueue(seed *corpus.Seed, why steer.Reason) {
	c.queue.Add(seed)
	for b := range seed.Trace.All() {
		if c.firstSeeds[b] == 0 {
			c.firstSeeds[b] = int32(seed.ID) + 1
		}
	}
	if c.steering != nil {
		c.steering.Add(seed, why)
		return
	}
	c.strategy.Add(seed)
}

// trim shortens a seed for as long as its path stays the same, and returns its bytes.
func (w *worker) trim(seed *corpus.Seed, data []byte, until time.Time) []byte {
	c := w.campaign
	w.step = step{parent: seed, op: "trim"}
	fastest := time.Duration(0)
	trimmed := mutate.Trim(data, func(candidate []byte) mutate.Outcome {
		r := w.run(candidate, w.uncut(w.timeout))
		same := r.Status == executor.Exited && !r.Rejected && corpus.Hash(w.exec.Counters()) == seed.Hash
		if !same {
			w.consider(candidate, r)
		}
		switch {
		case c.stopped.Load() || !until.IsZero() && time.Now().After(until):
			return mutate.Stop
		case same:
			fastest = r.Time
			return mutate.Same
		}
		return mutate.Different
	})
	if len(trimmed) == len(data) || w.failed(c.dir.ReplaceQueue(seed.File, trimmed)) {
		return data
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue.Replace(seed, trimmed)
	seed.RunTime = min(seed.RunTime, fastest)
	if c.steering != nil {
		c.steering.Trimmed(seed)
	} else {
		c.strategy.Trimmed(seed)
	}
	return trimmed
}
