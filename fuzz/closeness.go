package fuzz

import (
	"encoding/binary"
	"math/bits"

	"fgo/analysis"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/steer"
	"fgo/rt"
)

// closeness watches the comparisons of a turn's fronts while havoc runs. A
// mutant that brings a pair of operands closer than any before is worth keeping,
// though its coverage is the same. At a goal, so is one with an operand of a
// new order of magnitude.
type closeness struct {
	active, atGoal bool
	front          analysis.BlockID
	sites          map[site]*record
}

type site struct {
	block uint32
	index uint16
}

// record holds the best that a site has seen, each measured so that less is closer.
type record struct {
	gap, bits  uint8
	magnitudes [2]uint64 // the bit lengths that each operand has had
}

// watchFronts begins a turn's watch. The seed's own run sets the marks to beat.
func (w *worker) watchFronts(plan steer.Plan, data []byte) {
	const executions = 16 // per block and run; each costs about 20 ns
	c, k := w.campaign, &w.closeness
	part := partSolve
	if plan.AtGoal {
		part = partVariety
	}
	if plan.Front == steer.NoFront || !c.config.uses(part) || c.stopped.Load() {
		return
	}
	if k.sites == nil {
		k.sites = map[site]*record{}
	}
	k.active, k.atGoal, k.front = true, plan.AtGoal, plan.Front
	w.exec.Watch(w.blockers(plan), executions)
	w.run(data, w.limited())
	k.take(w.exec)
}

func (k *closeness) end(e *executor.Executor) {
	k.active = false
	e.Watch(nil, 0)
}

// peek reports whether the last run beat a record.
func (k *closeness) peek(e *executor.Executor) bool { return k.scan(e, false) != steer.NoFront }

// take notes the records that the last run beat, and returns the turn's front if it beat any, or else NoFront.
func (k *closeness) take(e *executor.Executor) analysis.BlockID { return k.scan(e, true) }

func (k *closeness) scan(e *executor.Executor, note bool) analysis.BlockID {
	closer := steer.NoFront
	if !k.active {
		return closer
	}
	log := e.Comparisons()
	var last site
	var best *record
	for i := range log {
		entry := &log[i]
		if entry.Kind == rt.CompareSwitch {
			continue // each case is an edge
		}
		if at := (site{entry.Block, entry.Site}); best == nil || at != last {
			if last, best = at, k.sites[at]; best == nil {
				best = &record{gap: 255, bits: 255}
				k.sites[at] = best
			}
		}
		if now := best.with(entry, k.atGoal); now != *best {
			closer = k.front
			if note {
				*best = now
			}
		}
	}
	return closer
}

// with returns the record after one more execution.
func (r record) with(entry *rt.Comparison, atGoal bool) record {
	if entry.Kind >= rt.CompareMem {
		same := uint8(0)
		for same < entry.Size && entry.Left[same] == entry.Right[same] {
			same++
		}
		r.gap = min(r.gap, uint8(len(entry.Left))-same)
		return r
	}
	left, right := binary.LittleEndian.Uint64(entry.Left[:]), binary.LittleEndian.Uint64(entry.Right[:])
	r.gap = min(r.gap, scale(max(left, right)-min(left, right)))
	r.bits = min(r.bits, uint8(bits.OnesCount64(left^right)))
	if atGoal {
		r.magnitudes[0] |= 1 << (bits.Len64(left) / 2)
		r.magnitudes[1] |= 1 << (bits.Len64(right) / 2)
	}
	return r
}

// scale is the identity for small gaps, so that a counter can be walked up to
// its limit, and a logarithm for large ones.
func scale(gap uint64) uint8 {
	const exact = 64
	if gap < exact {
		return uint8(gap)
	}
	return exact + uint8(bits.Len64(gap))
}
