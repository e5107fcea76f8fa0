package stage

import (
	"bytes"
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/layer"
	"fgo/fuzz/internal/mutate"
)

// How many turns a failing input gets if it leads to a goal and if not, and how many wait.
const leadingTurns, otherTurns, mostFailing = 16, 2, 64

type rescue struct {
	mutator  *mutate.Mutator
	opener   layer.Opener
	coverage *corpus.Seen
	directed bool
	waiting  []*failing
	failures int                       // leading inputs that were given up
	known    map[analysis.BlockID]bool // blocks that some failing input has had
}

// failing is an input that ran new blocks and then hung or crashed, so that it cannot be a seed.
type failing struct {
	data   []byte
	parent int
	blocks []analysis.BlockID
	leads  bool // they are on the way to a goal
	turns  int
}

// Rescue mutates a failing input, between turns, until some mutant runs its new blocks and
// ends by itself. Often one field is to blame, such as a huge count.
func Rescue(env *engine.Env) engine.Job {
	return &rescue{mutator: env.Mutator, coverage: env.Coverage, directed: env.Directed(), known: map[analysis.BlockID]bool{}}
}

// Observe takes up a failing input. The new blocks of a crash are mostly those that
// cause it, so they must lead somewhere.
func (r *rescue) Observe(o engine.Observation, e *engine.Evaluator) {
	crashed := o.Status == executor.Crashed
	if o.From.Parent == nil || crashed && !r.directed || r.coverage.Novel(o.Counters) != corpus.NewEdge {
		return
	}
	var blocks, leading []analysis.BlockID
	for b := range corpus.TraceOf(o.Counters).All() {
		if !r.coverage.Covered(b) && !r.known[b] {
			if blocks, r.known[b] = append(blocks, b), true; e.Wants(b) {
				leading = append(leading, b)
			}
		}
	}
	switch {
	case len(leading) > 0:
		f := &failing{data: slices.Clone(o.Input), parent: o.From.Parent.ID, blocks: leading, leads: true}
		r.waiting = slices.Insert(r.waiting[:min(len(r.waiting), mostFailing-1)], 0, f)
	case len(blocks) > 0 && !crashed && len(r.waiting) < mostFailing:
		r.waiting = append(r.waiting, &failing{data: slices.Clone(o.Input), parent: o.From.Parent.ID, blocks: blocks})
	}
}

func (r *rescue) rescued(f *failing) bool {
	return !slices.ContainsFunc(f.blocks, func(b analysis.BlockID) bool { return !r.coverage.Covered(b) })
}

// Run gives the first failing input a turn, if there is time for it.
func (r *rescue) Run(e *engine.Evaluator) {
	r.waiting = slices.DeleteFunc(r.waiting, func(f *failing) bool {
		if f.turns >= leadingTurns { // another input may be easier to mend
			for _, b := range f.blocks {
				delete(r.known, b)
			}
			r.failures++
			return true
		}
		return r.rescued(f) || !f.leads && f.turns >= otherTurns
	})
	if len(r.waiting) == 0 {
		return
	}
	f, share := r.waiting[0], engine.RescueHang
	if f.leads {
		share = engine.RescueTowardsGoal.Times(1 / float64(1+f.turns/4+min(r.failures, 8)))
	}
	if e.Budget.Allows(share) {
		defer e.Budget.Charge(share, e.Now())
		f.turns++
		t := e.TurnOn(f.parent)
		e.During(t, func() { r.mutate(f, t, e) })
	}
}

func (r *rescue) mutate(f *failing, t *engine.Turn, e *engine.Evaluator) {
	const runs, window = 48, 24
	// What the new blocks read mostly lies just after what led to them.
	data, base := depart(f.data, t, &r.opener)
	first := sharedPrefix(data, base)
	if f.turns == 1 && f.leads {
		if len(data) == len(base) {
			data = r.narrow(f, data, base, t, e)
			first = sharedPrefix(data, base)
		}
		r.zero(f, data, first, t, e)
	}
	after := mutate.NewFocus(len(data), nil, []mutate.Range{{Start: first + 1, End: first + window}})
	for i := 0; i < runs && !r.rescued(f) && !e.Stopped(); i++ {
		style := mutate.Style{Stacking: mutate.Gentle}
		if i%3 != 2 {
			style.Focus = after
		}
		r.mutator.Start(data, style)
		mutant := r.mutator.Havoc()
		e.Try(mutant, t.Mutant(r.mutator))
	}
}

// narrow takes back as much of a failing input's change as its new blocks do not need. What is
// left shows where they read, and the rest may have been the cause.
func (r *rescue) narrow(f *failing, data, base []byte, t *engine.Turn, e *engine.Evaluator) []byte {
	const runs = 48
	data = slices.Clone(data)
	pending := []mutate.Range{{End: len(data)}}
	for left := runs; len(pending) > 0 && left > 0 && !e.Stopped(); {
		part := pending[0]
		if pending = pending[1:]; bytes.Equal(data[part.Start:part.End], base[part.Start:part.End]) {
			continue
		}
		candidate := slices.Concat(data[:part.Start], base[part.Start:part.End], data[part.End:])
		o := e.RunWatching(nil, candidate, t.Origin("rescue"), e.Bounded())
		if left--; o.RanAll(f.blocks) {
			data, f.data = candidate, slices.Clone(o.Input)
		} else if head, tail := part.Halves(); part.Len() > 1 {
			pending = append(pending, head, tail)
		}
		e.Judge(o)
	}
	return data
}

// zero tries zeros after the change. In most formats they are counts of nothing and empty names.
// It tries every offset even after a success, since zeros that start later let a run get further.
func (r *rescue) zero(f *failing, data []byte, first int, t *engine.Turn, e *engine.Evaluator) {
	var zeroed []byte
	for _, n := range []int{4, 32, len(data)} {
		for _, skipped := range []int{1, 2, 3, 4, 6, 8, 12, 16, 24, 32} {
			if at := first + skipped; at < len(data) && !e.Stopped() {
				zeroed = append(zeroed[:0], data...)
				clear(zeroed[at:min(at+n, len(data))])
				e.Try(zeroed, t.Origin("rescue"))
			}
		}
		if r.rescued(f) {
			return
		}
	}
}
