package executor

import (
	"hash/crc32"
	"time"

	"fgo/rt"
)

const (
	// worthSkipping is the least start-up, in blocks, for which runs begin late: about
	// twice the time of a short restored run.
	worthSkipping = 20_000
	// scoutTimeout is the longest start-up that is waited for.
	scoutTimeout = 10 * time.Second
)

// StartLate makes later runs begin where the program first touches its input, or as near to
// that as is safe, and reports whether they do. What it skips must be worth it, must hold
// no block that is armed as a goal, and must make no difference to the samples' runs.
// Counters still show whole runs.
func (e *Executor) StartLate(samples [][]byte) (bool, error) {
	const mostSamples = 2
	s := &e.server
	if s.features&rt.FeatureLateStart == 0 || s.startEarly || e.config.Launch.Socket || e.config.Launch.VaryOptions || s.traits.Deferred || s.traits.Persistent ||
		e.config.Launch.SeeksLeaks(e.config.Checks, s.traits) { // a run's surplus of allocations would mean nothing
		return false, nil
	}
	call, took, err := e.scout()
	if call == 0 || err != nil {
		return false, err
	}
	samples = samples[:min(len(samples), mostSamples)]
	// A program may differ from itself once it is started again, as its addresses do.
	var traces [3][]trace
	for i, at := range []uint32{0, 0, call} {
		if i > 0 {
			err = e.restartAt(at)
		}
		if err == nil {
			traces[i], err = e.observe(samples, Options{Timeout: time.Second + 2*took})
		}
		if err != nil {
			return false, err
		}
	}
	for i, late := range traces[2] {
		whole, again := traces[0][i], traces[1][i]
		if whole.status != TimedOut && (whole == again && late != whole || whole.ending == again.ending && late.ending != whole.ending) {
			return false, e.restartAt(0)
		}
	}
	return s.prefix != nil, nil
}

// scout returns the system call at which runs can begin, or 0 if that saves little, and how long the way there is.
func (e *Executor) scout() (call uint32, took time.Duration, err error) {
	if err := e.ready(); err != nil {
		return 0, 0, err
	}
	m, o := e.memory, Options{Timeout: scoutTimeout, Mode: scout}
	for b := rt.ReservedSlots; b < len(m.guards); b++ {
		m.guards[b] = e.armed[b]&rt.ActGoal | rt.ActCount
	}
	m.control.Fuel = worthSkipping
	r, err := e.run(nil, o)
	worth := m.control.Fuel <= 0 && !r.AtGoal
	m.control.Fuel, m.control.StartCall = 0, 0
	if copy(m.guards, e.armed); !worth || err != nil {
		return 0, 0, err
	}
	if r, err = e.run(nil, o); r.Status != Exited {
		return 0, 0, err
	}
	return m.control.StartCall, r.Time, err
}

func (e *Executor) restartAt(call uint32) error {
	e.server.stop()
	e.memory.initial.StartCall, e.server.prefix = call, nil
	return e.ready()
}

// trace is what a run in a fresh fork shows.
type trace struct {
	ending
	counters uint32
}

type ending struct {
	status   Status
	exitCode int
}

func (e *Executor) observe(inputs [][]byte, o Options) (traces []trace, err error) {
	for _, input := range inputs {
		r, err := e.Run(input, o)
		if err != nil {
			return nil, err
		}
		traces = append(traces, trace{ending{r.Status, r.ExitCode}, crc32.ChecksumIEEE(e.Counters())})
	}
	return traces, nil
}
