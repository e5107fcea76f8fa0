// Package simulated runs the engine on programs that are tables in a test. It starts no
// process, writes no file and counts time in work, so a test of a policy is quick and exact.
package simulated

import (
	"cmp"
	"encoding/binary"
	"syscall"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/executor"
	"fgo/rt"
)

// The work of starting a run, and of each block.
const startWork, blockWork = 20 * time.Microsecond, 10 * time.Nanosecond

// Program is one function. It starts at block 1, and block 0 is its end.
type Program []Block

// Block goes to Then, unless it has a Value that is not Equals: then it goes to Else.
type Block struct {
	Value      func(input []byte) uint64
	Equals     uint64
	Then, Else analysis.BlockID

	Rounds  func(input []byte) uint64 // if set, the block is a loop that goes round this many more times
	Crashes bool
}

// Field returns a Value: the little-endian number of some bytes at an offset. Those
// beyond the input are zero.
func Field(offset, size int) func([]byte) uint64 {
	return func(input []byte) uint64 {
		var field [8]byte
		copy(field[:size], input[min(offset, len(input)):])
		return binary.LittleEndian.Uint64(field[:])
	}
}

// graph returns the program as package analysis would have read it.
func (p Program) graph() *analysis.Program {
	g := &analysis.Program{Funcs: []analysis.Func{{Name: "main", Symbol: "main", Scope: -1, Entry: 1, Size: int32(len(p) - 1)}},
		Blocks: make([]analysis.Block, len(p))}
	g.Blocks[0].Func = analysis.NoFunc
	for id := 1; id < len(p); id++ {
		b, to := &p[id], &g.Blocks[id]
		if b.Rounds != nil {
			to.Succs = append(to.Succs, analysis.BlockID(id))
		}
		for _, next := range []analysis.BlockID{b.Then, b.Else} {
			if next != 0 {
				to.Succs = append(to.Succs, next)
			}
		}
		if b.Value != nil {
			to.Compares = []analysis.Compare{{Kind: rt.CompareConst, Size: 4, Predicate: "eq", Values: []uint64{b.Equals},
				Targets: []analysis.BlockID{b.Then, b.Else}}}
		}
	}
	return g
}

// Runner is an engine.Runner that interprets a Program.
type Runner struct {
	// Unrestorable makes every run end its process, as starting a thread does.
	Unrestorable bool

	program          Program
	counters, guards []byte
	hits             []uint32
	log              []rt.Comparison
	last             analysis.BlockID // where the latest run ended
}

func newRunner(p Program) *Runner {
	slots := executor.Slots(p.graph())
	return &Runner{program: p, counters: make([]byte, slots), guards: make([]byte, slots), hits: make([]uint32, slots)}
}

// Run runs an input.
func (r *Runner) Run(input []byte, o executor.Options) (executor.Result, error) {
	clear(r.counters)
	clear(r.hits)
	r.log = r.log[:0]
	result := executor.Result{Time: startWork, Restored: o.Mode == executor.Restore && !r.Unrestorable}
	for id := analysis.BlockID(1); id != 0 && result.Status == executor.Exited; {
		r.last = id
		r.enter(id, input, &o, &result)
		id = r.next(id, input)
	}
	return result, nil
}

func (r *Runner) enter(id analysis.BlockID, input []byte, o *executor.Options, result *executor.Result) {
	b, guard, hits := &r.program[id], r.guards[id], uint64(1)
	if b.Rounds != nil {
		hits += b.Rounds(input)
	}
	result.AtGoal = result.AtGoal || guard&rt.ActGoal != 0
	switch {
	case o.Countdown == 0 || result.AtGoal:
	case guard&rt.ActStop != 0:
		hits, result.Status = 1, executor.Cut
	case guard&rt.ActCut != 0 && hits >= uint64(o.Countdown):
		hits, result.Status = uint64(o.Countdown), executor.Cut
	case guard&rt.ActCut != 0:
		o.Countdown -= uint32(hits)
	}
	r.counters[id], r.hits[id] = byte(min(hits, 255)), uint32(hits)
	if result.Time += time.Duration(hits) * blockWork; result.Time > o.Timeout {
		result.Status, result.Time = executor.TimedOut, o.Timeout
	} else if b.Crashes && result.Status == executor.Exited {
		result.Status, result.Signal, result.Restored = executor.Crashed, syscall.SIGSEGV, false
	}
}

func (r *Runner) next(id analysis.BlockID, input []byte) analysis.BlockID {
	b := &r.program[id]
	if b.Value == nil {
		return b.Then
	}
	value := b.Value(input)
	if r.guards[id]&rt.ActCompare != 0 {
		entry := rt.Comparison{Block: uint32(id), Size: 4, Kind: rt.CompareConst}
		binary.LittleEndian.PutUint64(entry.Left[:], value)
		binary.LittleEndian.PutUint64(entry.Right[:], b.Equals)
		r.log = append(r.log, entry)
	}
	if value == b.Equals {
		return b.Then
	}
	return b.Else
}

// Profile runs an input uncut. Every block takes the same time.
func (r *Runner) Profile(input []byte, o executor.Options, _ bool, into *executor.Profile) (executor.Result, error) {
	o.Countdown = 0
	result, err := r.Run(input, o)
	into.Hits, into.Nanos = append(into.Hits[:0], r.hits...), make([]float32, len(r.hits))
	return result, err
}

// Counters returns the last run's.
func (r *Runner) Counters() []byte { return r.counters }

// Before is always nil.
func (*Runner) Before() []byte { return nil }

// Comparisons returns what the last run logged.
func (r *Runner) Comparisons() []rt.Comparison { return r.log }

// Arm sets every guard.
func (r *Runner) Arm(guards []byte) { copy(r.guards, guards) }

// ArmBlock adds actions to one.
func (r *Runner) ArmBlock(b analysis.BlockID, actions byte) { r.guards[b] |= actions }

// Watch logs the comparisons of these blocks alone.
func (r *Runner) Watch(w *executor.Watch) {
	for b := range r.guards {
		r.guards[b] &^= rt.ActCompare
	}
	for _, b := range cmp.Or(w, new(executor.Watch)).Blocks {
		r.guards[b] |= rt.ActCompare
	}
}

// Obstacle says why runs are not restored.
func (r *Runner) Obstacle() string {
	if r.Unrestorable {
		return "the program starts a thread"
	}
	return ""
}

// Mutator returns nil: the program has none.
func (*Runner) Mutator() executor.Mutator { return nil }
