package feedback

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/callers"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/schedule"
	"fgo/internal/sorted"
	"fgo/rt"
)

type margins struct {
	subject engine.Subject
	watches map[analysis.BlockID]*engine.Watch // by a goal's block
	least   map[marginKey][]uint8              // for each of ways, the least room of the runs that took it
	origins map[comparison][]uint16            // those that have records of their own

	// ways are the blocks around the turn's goal. A margin may stop short of the bug on one
	// way there and not on another, so each has its own record.
	ways []analysis.BlockID
}

// marginKey tells objects apart by their size and origin, so that one which is always filled
// to its end does not hide the progress in another.
type marginKey struct {
	comparison
	magnitude int
	origin    uint16
	goal      analysis.BlockID // if it has several ways
}

// mostLineBlocks tells the margins of a line from those of whole functions.
const mostLineBlocks = 16

// Margins watches, in the turns at a goal, how near its accesses, divisors and shifts come to
// going wrong. It keeps a mutant that leaves less room than any before.
func Margins(env *engine.Env) engine.Feedback {
	return &margins{env.Subject, map[analysis.BlockID]*engine.Watch{}, map[marginKey][]uint8{}, map[comparison][]uint16{}, nil}
}

func (f *margins) Begin(t *engine.Turn, e *engine.Evaluator) {
	if t.Frontier == nil || !t.Frontier.AtGoal {
		return
	}
	b := t.Frontier.Block
	if f.watches[b] == nil {
		f.watches[b] = f.watchAt(b)
	}
	const mostWays = 96
	t.Margins, f.ways = f.watches[b], append(f.ways[:0], b)
	if fn := f.subject.Program.Funcs[f.subject.Program.Blocks[b].Func]; len(t.Margins.Margins) <= mostLineBlocks {
		first := max(fn.Entry, b-mostWays*3/4)
		for way := first; way < min(fn.Entry+analysis.BlockID(fn.Size), first+mostWays); way++ {
			f.ways = append(f.ways, way)
		}
	}
	e.Exec.Watch(t.Margins)
}

// watchAt returns where a goal's bug would show. A report names the line and the call that
// leads there. A patch mostly guards something later in its function, or in what that calls.
func (f *margins) watchAt(b analysis.BlockID) *engine.Watch {
	const most = 2000 // blocks
	p, w := f.subject.Program, &engine.Watch{Margins: []analysis.BlockID{b}}
	at := slices.IndexFunc(f.subject.Targets, func(t target.Target) bool { return t.IsGoal() && slices.Contains(t.Blocks, b) })
	if at < 0 {
		return w
	}
	switch t := &f.subject.Targets[at]; {
	case t.FromPatch():
		w.Margins = blocksOf(p, p.Blocks[b].Func)
		for _, own := range w.Margins {
			for _, callee := range p.Blocks[own].Direct {
				if len(w.Margins) < most && !slices.Contains(w.Margins, p.Funcs[callee].Entry) {
					w.Margins = append(w.Margins, blocksOf(p, callee)...)
				}
			}
		}
	default:
		w.Margins = callers.Blocks(t)
		callee := w.Margins
		for _, call := range slices.Backward(slices.Collect(t.Calls())) {
			if slices.Contains(call, callee[0]) {
				continue // it is inlined
			}
			if w.Calls, w.OtherCalls = call, otherCalls(p, call, callee); len(w.OtherCalls) > 0 {
				break
			}
			callee = call
		}
	}
	return w
}

func blocksOf(p *analysis.Program, f analysis.FuncID) (blocks []analysis.BlockID) {
	for i := range analysis.BlockID(p.Funcs[f].Size) {
		blocks = append(blocks, p.Funcs[f].Entry+i)
	}
	return blocks
}

// otherCalls returns the blocks, beside some, that call a function which holds one of callee.
func otherCalls(p *analysis.Program, beside, callee []analysis.BlockID) (others []analysis.BlockID) {
	var hosts []analysis.FuncID
	for _, b := range callee {
		hosts = append(hosts, p.Blocks[b].Func)
	}
	hosts = sorted.Set(hosts)
	for b := range analysis.BlockID(len(p.Blocks)) {
		for f := range p.Blocks[b].Callees() {
			if slices.Contains(hosts, f) && !slices.Contains(beside, b) && !slices.Contains(hosts, p.Blocks[b].Func) {
				others = append(others, b)
				break
			}
		}
	}
	return others
}

func (f *margins) Novel(o engine.Observation) bool { return f.scan(o, false) }

func (f *margins) Commit(o engine.Observation) schedule.Reasons {
	if f.scan(o, true) {
		return schedule.Closest | schedule.Promising
	}
	return 0
}

// scan reports whether a run left less room at some site, and notes that if asked to.
func (f *margins) scan(o engine.Observation, note bool) (closer bool) {
	for i := range o.Comparisons {
		entry := &o.Comparisons[i]
		if !entry.IsMargin() {
			continue
		}
		value, limit := binary.LittleEndian.Uint64(entry.Left[:]), binary.LittleEndian.Uint64(entry.Right[:])
		key, room := marginKey{comparison{entry.Block, entry.Site}, bits.Len64(limit) / 2, f.originOf(entry), 0}, fineScale(max(value, limit)-min(value, limit))
		if len(f.ways) > 1 {
			key.goal = f.ways[0]
		}
		least := f.least[key]
		if least == nil {
			least = bytes.Repeat([]byte{math.MaxUint8}, len(f.ways))
			f.least[key] = least
		}
		for i, way := range f.ways {
			if room < least[i] && (i == 0 || o.Counters[way] != 0) {
				if closer = true; note {
					least[i] = room
				}
			}
		}
	}
	return closer
}

// originOf returns where a margin's object was allocated. A recursion has such places without
// end, so all but a site's first few count as one.
func (f *margins) originOf(entry *rt.Comparison) uint16 {
	const most = 6
	at, origin := comparison{entry.Block, entry.Site}, entry.Origin()
	if origin == 0 {
		return 0
	}
	known := f.origins[at]
	if !slices.Contains(known, origin) {
		if len(known) == most {
			return 0
		}
		f.origins[at] = append(known, origin)
	}
	return origin
}

// fineScale is the identity for small numbers, and has three steps for each doubling of large ones.
func fineScale(n uint64) uint8 {
	const exact, steps = 16, 3
	if n < exact {
		return uint8(n)
	}
	length := bits.Len64(n)
	return uint8(exact + steps*(length-bits.Len(exact)) + int(n>>(length-5)&15)*steps/16)
}
