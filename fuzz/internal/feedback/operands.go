package feedback

import (
	"cmp"
	"encoding/binary"
	"math/bits"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/schedule"
	"fgo/rt"
)

type operands struct {
	program *analysis.Program
	atGoal  bool
	watch   engine.Watch
	records map[comparison]*record
}

type comparison struct {
	block uint32
	index uint16
}

// record holds the best that a comparison has seen, each measured so that less is closer.
type record struct {
	gap, bits  uint8
	magnitudes [2]uint64 // the bit lengths that each operand has had
}

// Operands watches the comparisons that block a directed turn. It keeps a mutant that
// brings a pair of operands closer than any before, though its coverage is the same.
func Operands(env *engine.Env) engine.Feedback { return newOperands(env, false) }

// GoalOperands does that in the turns at a goal's own block. It also keeps a mutant with
// an operand of a new order of magnitude.
func GoalOperands(env *engine.Env) engine.Feedback { return newOperands(env, true) }

func newOperands(env *engine.Env, atGoal bool) *operands {
	return &operands{program: env.Program, atGoal: atGoal, records: map[comparison]*record{}}
}

// Begin runs the seed itself, which sets the records to beat.
func (f *operands) Begin(t *engine.Turn, e *engine.Evaluator) {
	if t.Frontier == nil || t.Frontier.AtGoal != f.atGoal || e.Stopped() {
		return
	}
	const executions = 16 // per block and run; each costs about 20 ns
	f.watch = *cmp.Or(t.Margins, new(engine.Watch))
	f.watch.Blocks, f.watch.Limit = t.Blockers(f.program), executions
	e.Exec.Watch(&f.watch)
	f.Commit(e.Run(t.Data, t.Origin("seed"), e.Bounded()))
}

func (f *operands) Novel(o engine.Observation) bool { return f.scan(o, false) != 0 }

func (f *operands) Commit(o engine.Observation) schedule.Reasons { return f.scan(o, true) }

// scan returns what the records that a run beat are worth, and notes the new ones if asked to.
func (f *operands) scan(o engine.Observation, note bool) (why schedule.Reasons) {
	if o.Watch != &f.watch || f.atGoal && o.Counters[f.watch.Blocks[0]] == 0 {
		return 0
	}
	var last comparison
	var best *record
	for i := range o.Comparisons {
		entry := &o.Comparisons[i]
		if entry.Kind == rt.CompareSwitch || entry.IsMargin() {
			continue // each case is an edge, and margins have a feedback of their own
		}
		if at := (comparison{entry.Block, entry.Site}); best == nil || at != last {
			if last, best = at, f.records[at]; best == nil {
				best = &record{gap: 255, bits: 255}
				f.records[at] = best
			}
		}
		if now := best.with(entry, f.atGoal); now != *best {
			// At a goal, only its own comparisons show a direction. The rest is variety.
			if why |= schedule.Family; !f.atGoal || entry.Block == uint32(f.watch.Blocks[0]) && (now.gap < best.gap || now.bits < best.bits) {
				why = schedule.Closest
			}
			if note {
				*best = now
			}
		}
	}
	return why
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
