package executor

import (
	"encoding/binary"
	"time"

	"fgo/analysis"
	"fgo/rt"
)

// Profile holds a run's exact hit counts and, if it was timed, the time from
// each block's probe to the next probe. Both are indexed by BlockID.
type Profile struct {
	Hits  []uint32
	Nanos []float32 // mean per hit, the probe's own cost taken off
}

// Profile runs an input uncut with every block's profiling probe armed. It
// reuses the slices of into.
func (e *Executor) Profile(input []byte, o Options, timed bool, into *Profile) (Result, error) {
	if err := e.ready(); err != nil {
		return Result{}, err
	}
	m := e.memory
	const eachByte = 0x0101010101010101
	for i := rt.ReservedSlots; i < len(m.guards); i += 8 {
		binary.NativeEndian.PutUint64(m.guards[i:], binary.NativeEndian.Uint64(e.armed[i:])&(rt.ActGoal*eachByte)|rt.ActProfile*eachByte)
	}
	m.control.Profile = rt.ProfileHits
	if timed {
		m.control.Profile = rt.ProfileTimes
	}
	o.Countdown = 0
	began, beganTicks := now(), ticks()
	result, err := e.Run(input, o)
	nanosPerTick := float64((now()-began)/time.Nanosecond) / float64(max(ticks()-beganTicks, 1))

	into.Nanos = into.Nanos[:0]
	if timed && e.config.CountWork {
		into.Nanos = e.nominalTimes(into.Nanos)
		clear(m.ticks)
	} else if timed {
		const emptyProbes = 1 // the slot in which the runtime times probes alone
		own := float64(m.ticks[emptyProbes]) / float64(max(m.hits[emptyProbes], 1))
		for i, hits := range m.hits {
			mean := float64(m.ticks[i])/float64(max(hits, 1)) - own
			into.Nanos = append(into.Nanos, float32(max(mean, 0)*nanosPerTick))
		}
		clear(m.ticks)
	}
	into.Hits = append(into.Hits[:0], m.hits...)
	clear(into.Hits[:rt.ReservedSlots])
	clear(m.hits)
	m.control.Profile = rt.ProfileNone
	copy(m.guards, e.armed)
	return result, err
}

// ticks reads the time-stamp counter.
func ticks() uint64

// ready starts the server if it was lost, and clears the last run's log.
func (e *Executor) ready() error {
	if e.server == nil || e.server.dead.Load() {
		e.stopServer()
		return e.startServer()
	}
	e.forgetComparisons()
	return nil
}

// Watch makes later runs log the comparisons in these blocks, up to limit
// executions per block, in place of those that were watched before. Arm ends it.
func (e *Executor) Watch(blocks []analysis.BlockID, limit int) {
	for _, b := range e.watched {
		e.armed[b] &^= rt.ActCompare
		e.memory.guards[b] = e.armed[b]
	}
	e.watched = append(e.watched[:0], blocks...)
	for _, b := range blocks {
		e.armed[b] |= rt.ActCompare
		e.memory.guards[b] = e.armed[b]
	}
	e.memory.initial.CompareLimit = uint32(limit)
	e.memory.control.CompareLimit = uint32(limit)
}

// Comparisons returns what the last run logged, in order. The next run
// overwrites it.
func (e *Executor) Comparisons() []rt.Comparison {
	log := e.memory.log[:e.logged]
	for i := range log {
		if int(log[i].Block) >= len(e.armed) || int(log[i].Size) > len(log[i].Left) {
			return log[:i]
		}
	}
	return log
}

// forgetComparisons resets the counts by which the runtime limits the log.
func (e *Executor) forgetComparisons() {
	m := e.memory
	for i := range e.logged {
		if block := int(m.log[i].Block); block < len(m.hits) {
			m.hits[block] = 0
		}
	}
	e.logged, m.control.Comparisons = 0, 0
}
