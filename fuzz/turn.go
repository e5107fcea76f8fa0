package fuzz

import (
	"fmt"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
)

// scheduledTurn is a turn of one of the papers' strategies: AFL's stages, in
// AFL's order.
func (w *worker) scheduledTurn() {
	c := w.campaign
	c.mu.Lock()
	turn := c.strategy.Next(c.elapsed())
	seed := turn.Seed
	data, trimmed := seed.Data, seed.Trimmed
	seed.Trimmed = true
	w.timeout = c.timeout
	c.mu.Unlock()

	if !trimmed {
		data = w.trim(seed, data, time.Time{})
	}
	w.step = step{parent: seed}
	w.cutter.setProbability(turn.CutProbability)
	const longStage = 1 << 10 // bytes; the stage makes over a hundred runs for each
	if turn.Deterministic && len(data) > longStage {
		c.longStageTold.Do(func() {
			c.screen.Event(fmt.Sprintf("AFL's deterministic stage takes long on an input of %d bytes; -d skips it", len(data)))
		})
	}
	if turn.Deterministic && !w.mutator.Deterministic(data, seed.Hash, w.tryForPath) {
		return
	}
	w.mutator.Start(data, mutate.Style{Stacking: mutate.Heavy})
	w.havocStage(data, turn.Rounds, turn.Doublings)
	for range turn.Splices {
		if w.mutator.Splice() {
			w.havocStage(data, turn.SpliceRounds, turn.Doublings)
		}
	}
}

// tryForPath runs a candidate of the deterministic stage. The flips of one bit
// and of one byte run uncut, since tokens and the effector map come from their paths.
func (w *worker) tryForPath(candidate []byte) (hash uint64, more bool) {
	if op := w.mutator.Last().Op; op != "flip1" && op != "flip8" {
		return 0, w.try(candidate)
	}
	r := w.run(candidate, w.uncut(w.timeout))
	if r.Status == executor.Exited {
		hash = corpus.Hash(w.exec.Counters())
	}
	w.consider(candidate, r)
	return hash, !w.campaign.stopped.Load()
}

func (w *worker) havocStage(data []byte, rounds, doublings int) {
	for i := 0; i < rounds && !w.campaign.stopped.Load(); i++ {
		found := w.found
		w.havoc(data)
		if w.found != found && doublings > 0 {
			rounds, doublings = 2*rounds, doublings-1
		}
	}
}

// havoc tries one mutant of the input that the mutator was started on. A
// harness with a mutator of its own knows its format, so that one is preferred.
func (w *worker) havoc(data []byte) bool {
	const ownMutatorIn, crossOverIn = 8, 4
	crosses := w.exec.HasCrossOver() && w.rand.OneIn(crossOverIn)
	if !crosses && (!w.exec.HasMutator() || w.rand.OneIn(ownMutatorIn)) {
		return w.try(w.mutator.Havoc())
	}
	var other []byte
	if crosses {
		other, _ = w.campaign.queue.Donor(w.rand)
	}
	mutant, ok, err := w.exec.Mutate(w.custom[:0], data, other, uint32(w.rand.Uint64()), w.uncut(w.hangAfter))
	if w.custom = mutant; w.failed(err) {
		return false
	}
	if !ok {
		w.campaign.warn("the harness's own mutator crashed or hung on some input")
		return w.try(w.mutator.Havoc())
	}
	w.step.op = "custom"
	defer func() { w.step.op = "" }()
	return w.try(mutant)
}
