package executor

import (
	"fgo/analysis"
	"fgo/rt"
)

// probes arms the program's guards, and shows what its probes have recorded.
type probes struct {
	memory  *memory
	counted bool   // every block uses fuel
	armed   []byte // what the guards should hold
	watched []analysis.BlockID
	logged  int // entries of the comparison log that the last run made
}

// Counters returns the last run's hit counts by BlockID. They stop at 255. The
// length is a multiple of 64, and the next run overwrites them.
func (p *probes) Counters() []byte { return p.memory.counters }

// Before returns the last run's counters as they were at a late pass of a goal among
// Watch.Margins, or nil if there was none. The next run overwrites them.
func (p *probes) Before() []byte {
	if p.memory.control.Events&rt.EventBefore == 0 {
		return nil
	}
	return p.memory.before
}

// Arm sets every block's guard. The slice is indexed by BlockID and is copied.
func (p *probes) Arm(guards []byte) {
	clear(p.armed[copy(p.armed, guards):])
	if p.counted {
		for b := range p.armed {
			p.armed[b] |= rt.ActCount
		}
	}
	copy(p.armed, canary[:])
	copy(p.memory.guards, p.armed)
	p.watched = p.watched[:0]
}

// ArmBlock adds actions to one block's guard.
func (p *probes) ArmBlock(b analysis.BlockID, actions byte) {
	p.armed[b] |= actions
	p.memory.guards[b] = p.armed[b]
}

// Watch says what runs log.
type Watch struct {
	Blocks []analysis.BlockID // their comparisons
	Limit  int                // executions of those per block and run

	// Margins are the blocks whose margins are logged, except from one of OtherCalls until
	// the next of Calls.
	Margins, Calls, OtherCalls []analysis.BlockID
}

// Watch makes later runs log what w says, which may be nil, in place of what they did before. Arm ends it.
func (p *probes) Watch(w *Watch) {
	for _, b := range p.watched {
		p.armed[b] &^= rt.ActCompare | rt.ActMargin | rt.ActCall
		p.memory.guards[b] = p.armed[b]
	}
	p.watched = p.watched[:0]
	arm := func(blocks []analysis.BlockID, actions byte) {
		p.watched = append(p.watched, blocks...)
		for _, b := range blocks {
			p.ArmBlock(b, actions)
		}
	}
	limit := 0
	if w != nil {
		limit = w.Limit
		if arm(w.Blocks, rt.ActCompare); p.memory.control.Features&rt.FeatureMargins != 0 {
			arm(w.Margins, rt.ActMargin)
			arm(w.Calls, rt.ActCall|rt.ActMargin)
			arm(w.OtherCalls, rt.ActCall)
		}
	}
	p.memory.initial.CompareLimit = uint32(limit)
	p.memory.control.CompareLimit = uint32(limit)
}

// Comparisons returns what the last run logged, in order. The next run
// overwrites it.
func (p *probes) Comparisons() []rt.Comparison {
	log := p.memory.log[:p.logged]
	for i := range log {
		if int(log[i].Block) >= len(p.armed) || int(log[i].Size) > len(log[i].Left) {
			return log[:i]
		}
	}
	return log
}

// forgetComparisons resets the counts by which the runtime limits the log.
func (p *probes) forgetComparisons() {
	m := p.memory
	for i := range p.logged {
		if block := int(m.log[i].Block); block < len(m.hits) {
			m.hits[block] = 0
		}
	}
	p.logged, m.control.Comparisons = 0, 0
}

// wipe puts everything but the control block into its state between runs.
func (p *probes) wipe() {
	m := p.memory
	clear(m.counters)
	clear(m.hits)
	clear(m.ticks)
	copy(m.guards, p.armed)
}
