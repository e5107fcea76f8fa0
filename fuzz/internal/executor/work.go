package executor

import (
	"time"

	"fgo/rt"
)

// With Config.CountWork, a run's time is the sum of these prices. They are near what a
// current x86-64 core takes, so that policies which are stated in time keep their meaning.
const blockWork = 2 * time.Nanosecond // for each unit of fuel

var startWork = [...]time.Duration{Fork: 300 * time.Microsecond, Restore: 15 * time.Microsecond, Loop: 5 * time.Microsecond}

// sanitizerSlowdown multiplies the work of a program with ASan, MSan or TSan.
const sanitizerSlowdown = 3

// runCounted runs an input with as much fuel as its time-out is worth. The clock
// only ends a run that waits, or is stuck in code without probes.
func (e *Executor) runCounted(input []byte, o Options) (Result, error) {
	const leastWait, busyMachine = 2 * time.Second, 20
	if err := e.ready(); err != nil {
		return Result{}, err
	}
	scale := time.Duration(1)
	if e.server.traits.ReservesMemory() {
		scale = sanitizerSlowdown
	}
	limit, fuel := o.Timeout, max(int64(o.Timeout/(scale*blockWork)), 1)
	e.memory.control.Fuel, o.Timeout = fuel, leastWait+busyMachine*limit
	r, err := e.run(input, o)
	if !r.Restored {
		o.Mode = Fork
	}
	blocks := fuel - min(max(e.memory.control.Fuel, 0), fuel)
	r.Time = scale * (startWork[o.Mode] + time.Duration(blocks)*blockWork)
	if r.Status == TimedOut {
		r.Time, r.ByClock = limit, e.memory.control.Fuel > 0
	}
	return r, err
}

// nominalTimes stands in for the blocks' measured times, which never repeat: a block
// takes as long as it has source positions.
func (e *Executor) nominalTimes(nanos []float32) []float32 {
	blocks := e.config.Program.Blocks
	for b := range e.memory.hits {
		lines := 0
		if b >= rt.ReservedSlots && b < len(blocks) {
			lines = len(blocks[b].Lines)
		}
		nanos = append(nanos, float32(blockWork)*float32(lines))
	}
	return nanos
}
