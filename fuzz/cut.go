package fuzz

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/rng"
	"fgo/rt"
)

// cutter decides when a worker's runs are cut.
//
// By the paper's law, each armed block ends a run with one probability. The auto
// strategy instead ends a run at its first dead block, and arms the loops in which
// slow runs have spent their time. A mutant may go round those a few times as
// often as its seed does, and map a few times as much memory, before it is cut.
type cutter struct {
	guards      []byte
	armed       bool    // some block can end a run by the paper's law
	probability float64 // of the paper's law, in this turn
	allowance   uint32  // of auto, in this turn; 0 if nothing is cut
	mapLimit    uint64  // of auto, in this turn
	slow        time.Duration
	hot         []analysis.BlockID // what auto has armed
	counted     int                // how many of those the allowance takes into account
	sinceSample int
}

// slowFactor is how many times its seed's time a run takes to count as slow.
const slowFactor = 4

const never = time.Duration(math.MaxInt64)

// arm sets the guards that hold for the whole campaign.
func (w *worker) arm() {
	c, k := w.campaign, &w.cutter
	k.guards, k.slow = make([]byte, len(w.exec.Counters())), never
	if c.aim.mayCut() {
		for b, class := range c.aim.distances.Classes[:min(len(k.guards), len(c.aim.distances.Classes))] {
			switch {
			case c.aim.program.Blocks[b].Func == analysis.NoFunc:
			case c.config.cutsByLaw() && c.options.Cut.Rule.Arms(class) && c.options.Cut.Probability > 0:
				k.guards[b], k.armed = rt.ActCut, true
			case !c.config.cutsByLaw() && c.config.uses(partCut) && class == analysis.Dead:
				k.guards[b] = rt.ActStop
			}
		}
	}
	for _, t := range c.aim.targets {
		for _, b := range t.Blocks {
			if t.IsGoal() {
				k.guards[b] = rt.ActGoal
			}
		}
	}
	w.exec.Arm(k.guards)
}

func (k *cutter) setProbability(p float64) {
	if k.armed {
		k.probability = p
	}
}

// allow sets auto's limits for a turn on a seed.
func (w *worker) allow(seed *corpus.Seed, data []byte, runTime time.Duration) {
	// Below a few hundred rounds, a cut saves less than it costs to notice.
	const factor, least = 3, 500
	c, k := w.campaign, &w.cutter
	if c.config.cutsByLaw() {
		k.setProbability(c.options.Cut.At(c.elapsed()))
		return
	}
	// A cut ends a persistent loop's process, which costs more than it saves.
	if !c.config.uses(partCut) || executor.Mode(c.mode.Load()) == executor.Loop || c.elapsed() < c.options.Cut.WarmUp ||
		c.aim.directed() && !c.aim.mayCut() || c.findings.wantHangs {
		k.allowance, k.mapLimit, k.slow = 0, 0, never
		return
	}
	const leastMapped = 8 << 20 // faulting this in takes as long as some dozens of runs
	k.mapLimit = factor*seed.Mapped + leastMapped
	k.allowance, k.slow = uint32(min(factor*w.rounds(seed, data)+least, 1<<24)), slowFactor*runTime
}

// rounds returns how often a seed runs the armed blocks. A trace may say 255
// where the truth is more.
func (w *worker) rounds(seed *corpus.Seed, data []byte) (rounds uint64) {
	k, exact := &w.cutter, true
	k.counted = len(k.hot)
	for b, hits := range seed.Trace.All() {
		if k.guards[b]&rt.ActCut != 0 {
			rounds, exact = rounds+uint64(hits), exact && hits != 255
		}
	}
	if exact || !w.profileRun(data, false) {
		return rounds
	}
	rounds = 0
	for _, b := range k.hot {
		rounds += uint64(w.profile.Hits[b])
	}
	return rounds
}

// limit draws the limits of the next run.
func (k *cutter) limit(o *executor.Options, r *rng.Rand) {
	if k.probability > 0 {
		o.Countdown = r.Geometric(k.probability)
		return
	}
	// Each doubling is a quarter as likely as the last. So the mean stays small,
	// and yet no length of run is ruled out.
	const mostDoublings, mapFreelyIn = 7, 64
	doublings := bits.TrailingZeros64(r.Uint64()) / 2
	if doublings < mostDoublings {
		o.Countdown = k.allowance << doublings
	}
	if !r.OneIn(mapFreelyIn) {
		o.MapLimit = k.mapLimit << doublings
	}
}

// armHotSpots arms the loops and recursions that filled their counters in the
// run that has just ended. Every cycle has an edge that does not lead forward.
func (w *worker) armHotSpots() {
	p, k, counters := w.campaign.aim.program, &w.cutter, w.exec.Counters()
	arm := func(b analysis.BlockID) {
		if counters[b] == 255 && k.guards[b] == 0 {
			k.guards[b], k.hot = rt.ActCut, append(k.hot, b)
			w.exec.ArmBlock(b, rt.ActCut)
		}
	}
	for from := 0; ; from++ {
		skipped := bytes.IndexByte(counters[from:], 255)
		if from += skipped; skipped < 0 || from >= len(p.Blocks) {
			break
		}
		block := &p.Blocks[from]
		for _, next := range block.Succs {
			if int(next) <= from {
				arm(next)
			}
		}
		for f := range block.Callees() {
			if entry := p.Funcs[f].Entry; int(entry) <= from && counters[entry] == 255 && k.guards[entry] == 0 && calls(p, f) {
				arm(entry)
			}
		}
	}
}

// calls reports whether a function calls any: a leaf is in no recursion.
func calls(p *analysis.Program, f analysis.FuncID) bool {
	blocks := p.Blocks[p.Funcs[f].Entry:][:p.Funcs[f].Size]
	return slices.ContainsFunc(blocks, func(b analysis.Block) bool { return b.HasCallees() })
}
