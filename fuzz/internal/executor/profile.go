package executor

import (
	"encoding/binary"
	"math"
	"time"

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
	for b, count := range e.server.prefix {
		into.Hits[b] += min(uint32(count), math.MaxUint32-into.Hits[b])
	}
	clear(into.Hits[:rt.ReservedSlots])
	clear(m.hits)
	m.control.Profile = rt.ProfileNone
	copy(m.guards, e.armed)
	return result, err
}

// ticks reads the time-stamp counter.
func ticks() uint64
