package stage

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"fgo/analysis"
	"fgo/fuzz/internal/checksum"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/rng"
	"fgo/rt"
)

// checksums is what all workers know of the program's checksums.
type checksums struct {
	sites atomic.Pointer[[]checksum.Site]

	mu       sync.Mutex
	examined map[[2]uint32]int // by block and site: how often it was found to be none
}

func checksumsOf(env *engine.Env) *checksums {
	return engine.Shared(env, func() *checksums { return &checksums{examined: map[[2]uint32]int{}} })
}

// A site gets a few chances, since the bytes around one field may be no part of its sum.
const examinations = 3

func (c *checksums) open(block analysis.BlockID, site int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.examined[[2]uint32{uint32(block), uint32(site)}] < examinations
}

func (c *checksums) note(s checksum.Suspect, isOne bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [2]uint32{uint32(s.Block), uint32(s.Number)}
	if c.examined[key]++; !isOne || c.examined[key] > examinations {
		return
	}
	if c.examined[key] = examinations; s.Repairable() {
		c.sites.Store(new(append(slices.Clip(c.known()), s.Site)))
	}
}

func (c *checksums) known() []checksum.Site {
	if sites := c.sites.Load(); sites != nil {
		return *sites
	}
	return nil
}

type findChecksums struct {
	*checksums
	program *analysis.Program
}

// FindChecksums looks for checksums in the first turn of a seed that runs new code.
func FindChecksums(env *engine.Env) engine.Stage { return findChecksums{checksumsOf(env), env.Program} }

func (s findChecksums) Run(t *engine.Turn, e *engine.Evaluator) {
	const logged = 8
	if !t.First || len(t.NewBlocks) == 0 || !e.Budget.Allows(engine.FindChecksums) && t.Seed.Depth > 1 {
		return
	}
	defer e.Budget.Charge(engine.FindChecksums, e.Now())
	watch := &engine.Watch{Limit: logged}
	for b := range t.Seed.Trace.All() {
		if slices.ContainsFunc(s.program.Blocks[b].Compares, checksum.MayTest) {
			watch.Blocks = append(watch.Blocks, b)
		}
	}
	if len(watch.Blocks) == 0 {
		return
	}
	from, options := t.Origin("checksum"), e.Uncut()
	seed := e.RunWatching(watch, t.Data, from, options)
	for _, suspect := range checksum.Suspects(t.Data, seed.Comparisons, s.wanted) {
		watch := &engine.Watch{Blocks: []analysis.BlockID{suspect.Block}, Limit: logged}
		isOne := suspect.Examine(t.Data, func(probe []byte) ([]rt.Comparison, bool) {
			if e.Stopped() {
				return nil, false
			}
			o := e.RunWatching(watch, probe, from, options)
			log, rejected := slices.Clone(o.Comparisons), t.Kept(o.Counters) < 0.95
			e.Judge(o)
			return log, rejected
		})
		if s.note(suspect, isOne); isOne && suspect.Repairable() {
			e.Control.Event("mutants get the checksum right that is tested at " + s.position(suspect.Block))
		} else if isOne {
			e.Control.Warn(fmt.Sprintf("a checksum that fgo cannot repair is tested at %s, and blocks most mutants; take that test out of the build that is fuzzed", s.position(suspect.Block)))
		}
	}
}

func (s findChecksums) wanted(c *rt.Comparison) bool {
	blocks := s.program.Blocks
	return int(c.Block) < len(blocks) && int(c.Site) < len(blocks[c.Block].Compares) &&
		checksum.MayTest(blocks[c.Block].Compares[c.Site]) && s.open(analysis.BlockID(c.Block), int(c.Site))
}

func (s findChecksums) position(b analysis.BlockID) string {
	block := &s.program.Blocks[b]
	if len(block.Lines) == 0 {
		return s.program.Funcs[block.Func].Name
	}
	last := block.Lines[len(block.Lines)-1]
	return fmt.Sprintf("%s:%d", filepath.Base(s.program.Files[last.File]), last.Line)
}

type repairChecksums struct {
	*checksums
	rand          *rng.Rand
	repairer      checksum.Repairer
	others        []rt.Comparison
	tried, mended int
}

// RepairChecksums repairs the checksums that FindChecksums has found.
func RepairChecksums(env *engine.Env) engine.Repairer {
	return &repairChecksums{checksums: checksumsOf(env), rand: env.Rand}
}

// Run gives up repairing for good if that hardly ever works. A few random mutants stay
// broken, for the code that handles those.
func (r *repairChecksums) Run(w *engine.Watch, input []byte, from engine.Origin, options executor.Options, x *engine.Exec) engine.Observation {
	const mostRepairs, brokenOneIn, trial, leastOneIn = 4, 32, 2000, 20
	if sites := r.known(); len(sites) != len(r.repairer.Sites) {
		var blocks []analysis.BlockID
		for _, site := range sites {
			blocks = append(blocks, site.Block)
		}
		r.repairer.Sites, r.tried, r.mended = sites, 0, 0
		x.WatchAlways(blocks)
	}
	o := x.RunWatching(w, input, from, options)
	if len(r.repairer.Sites) == 0 {
		return o
	}
	pays := (r.tried < trial || r.mended*leastOneIn >= r.tried) && (from.Stage != "" || !r.rand.OneIn(brokenOneIn))
	for n := 0; pays && !o.Failed(); n++ {
		repaired, broken := r.repairer.Repair(o.Input, o.Comparisons)
		if n == 0 && broken {
			r.tried++
		} else if n > 0 && !broken {
			r.mended++
		}
		if repaired == nil || n == mostRepairs || x.Stopped() {
			break
		}
		o = x.RunWatching(w, repaired, from, options)
	}
	r.others = r.others[:0]
	for i := range o.Comparisons {
		if !r.repairer.Has(&o.Comparisons[i]) {
			r.others = append(r.others, o.Comparisons[i])
		}
	}
	o.Comparisons = r.others
	return o
}
