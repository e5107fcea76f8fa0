package stage

import (
	"slices"

	"fgo/analysis/target"
	"fgo/fuzz/internal/callers"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/layer"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/steer"
)

type nearMisses struct {
	targets []target.Target
	open    func() *findings.Open
	mutator *mutate.Mutator
	rand    *rng.Rand
	opener  layer.Opener
	seen    *corpus.Seen
	misses  []*nearMiss

	withOptions bool
}

type nearMiss struct {
	data   []byte
	parent int
	turns  int
}

// NearMisses mutates, between turns, the inputs that pass a goal and then crash in another
// way than is sought. They cannot be seeds, yet they often lack just one value.
func NearMisses(env *engine.Env) engine.Job {
	return &nearMisses{targets: env.Targets, open: env.Open, mutator: env.Mutator, rand: env.Rand, seen: corpus.NewSeen(env.Slots()), withOptions: env.Options != nil}
}

func (j *nearMisses) Observe(o engine.Observation, _ *engine.Evaluator) {
	const most = 32
	if o.Status != executor.Crashed || !o.AtGoal || j.seen.Novel(o.Counters) != corpus.NewEdge || !slices.ContainsFunc(j.open().Targets, func(i int) bool {
		t := &j.targets[i]
		return t.IsGoal() && o.RanAny(t.Blocks) && callers.MadeCalls(t, o.Counters, nil)
	}) {
		return
	}
	j.seen.Add(o.Counters)
	miss := &nearMiss{data: slices.Clone(o.Input)}
	if o.From.Parent != nil {
		miss.parent = o.From.Parent.ID
	}
	j.misses = append(j.misses[max(0, len(j.misses)+1-most):], miss)
}

// Run gives a turn to the one that has had fewest. The share falls as even that has had many.
func (j *nearMisses) Run(e *engine.Evaluator) {
	const turnsPerHalving = 16
	if len(j.misses) == 0 || len(j.open().Targets) == 0 {
		return
	}
	miss := slices.MinFunc(j.misses, func(a, b *nearMiss) int { return a.turns - b.turns })
	share := engine.NearMiss.Times(1 / float64(1+miss.turns/turnsPerHalving))
	if !e.Budget.Allows(share) {
		return
	}
	defer e.Budget.Charge(share, e.Now())
	miss.turns++
	t, data := e.TurnOn(miss.parent), miss.data
	if j.withOptions {
		data = t.Narrow(data, j.rand.Bool())
	}
	data, base := depart(data, t, &j.opener)
	e.During(t, func() { j.mutate(data, sharedPrefix(data, base), t, e) })
}

// mutate aims half of its changes around where an input departs from its parent.
func (j *nearMisses) mutate(data []byte, first int, t *engine.Turn, e *engine.Evaluator) {
	const around = 16
	focus := mutate.NewFocus(len(data), nil, []mutate.Range{{Start: first - around, End: first + around}})
	for end := e.Now() + steer.Slice; e.Now() < end && !e.Stopped(); {
		j.mutator.Start(data, mutate.Style{Stacking: mutate.Gentle, Focus: focus})
		mutant := j.mutator.Havoc()
		e.Try(mutant, t.Mutant(j.mutator))
	}
}
