package fuzz

import (
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/mutate"
)

// A stray is an input that ran new blocks and then hung or crashed, so that it
// cannot be a seed. Often one field is to blame, such as a huge count. The auto
// strategy mutates a stray until some mutant runs those blocks and ends by itself.
type stray struct {
	data   []byte
	parent *corpus.Seed
	blocks []analysis.BlockID
	leads  bool // they are on the way to a goal
	turns  int
}

// rescuer is a worker's strays.
type rescuer struct {
	strays []*stray
	known  map[analysis.BlockID]bool // blocks that some stray has had
	time   share
}

// Shares of a worker's time, and turns, for strays that lead to a goal and for others.
const (
	leadingShare, leadingTurns = 0.4, 40
	strayShare, strayTurns     = 0.06, 2
	mostStrays                 = 64
)

// adopt makes a stray of the run that has just ended, if it ran new blocks. The
// new blocks of a crash are mostly those that cause it, so they must lead somewhere.
func (w *worker) adopt(input []byte, crashed bool) {
	c, r, counters := w.campaign, &w.rescuer, w.exec.Counters()
	if c.steering == nil || w.step.parent == nil || crashed && !c.aim.directed() || c.seen.Novel(counters) != corpus.NewEdge {
		return
	}
	if r.known == nil {
		r.known = map[analysis.BlockID]bool{}
	}
	var blocks []analysis.BlockID
	for b := range corpus.TraceOf(counters).All() {
		if !c.seen.Covered(b) && !r.known[b] {
			blocks, r.known[b] = append(blocks, b), true
		}
	}
	c.mu.Lock()
	leading := slices.DeleteFunc(slices.Clone(blocks), func(b analysis.BlockID) bool { return !c.steering.Leads(b) })
	c.mu.Unlock()
	s := &stray{data: slices.Clone(input), parent: w.step.parent, blocks: leading, leads: true}
	switch {
	case len(leading) > 0:
		r.strays = slices.Insert(r.strays[:min(len(r.strays), mostStrays-1)], 0, s)
	case len(blocks) > 0 && !crashed && len(r.strays) < mostStrays:
		s.blocks, s.leads = blocks, false
		r.strays = append(r.strays, s)
	}
}

// rescue gives the first stray a turn, if there is time for it.
func (w *worker) rescue() {
	const runs, window = 48, 24
	c, r := w.campaign, &w.rescuer
	rescued := func(s *stray) bool {
		return !slices.ContainsFunc(s.blocks, func(b analysis.BlockID) bool { return !c.seen.Covered(b) })
	}
	r.strays = slices.DeleteFunc(r.strays, func(s *stray) bool {
		return rescued(s) || s.turns >= leadingTurns || !s.leads && s.turns >= strayTurns
	})
	if len(r.strays) == 0 {
		return
	}
	s, part := r.strays[0], strayShare
	if s.leads {
		part = leadingShare / float64(1+s.turns/4)
	}
	if !w.within(&r.time, part) {
		return
	}
	defer r.time.since(time.Now())
	s.turns++

	c.mu.Lock()
	parent, runTime := s.parent.Data, s.parent.RunTime
	c.mu.Unlock()
	w.beginTurn(s.parent, parent, runTime)
	// What the new blocks read mostly lies just after what led to them.
	first := 0
	for first < min(len(parent), len(s.data)) && parent[first] == s.data[first] {
		first++
	}
	after := mutate.NewFocus(len(s.data), nil, []mutate.Range{{Start: first + 1, End: first + window}})
	for i := 0; i < runs && !rescued(s); i++ {
		style := mutate.Style{Stacking: mutate.Gentle}
		if i%3 != 2 {
			style.Focus = after
		}
		w.mutator.Start(s.data, style)
		if !w.try(w.mutator.Havoc()) {
			return
		}
	}
}
