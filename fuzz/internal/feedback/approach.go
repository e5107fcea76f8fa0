package feedback

import (
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/schedule"
)

type approach struct {
	program *analysis.Program
	seed    int
	nearer  []analysis.BlockID // empty unless the turn's seed is to be brought to a goal that others reach
	done    map[int]bool       // by seed
}

// Approach keeps the first mutant that gets further towards a reached goal than its seed,
// though other seeds have been there. The bug may need what only this one has.
func Approach(env *engine.Env) engine.Feedback {
	return &approach{program: env.Program, done: map[int]bool{}}
}

func (f *approach) Begin(t *engine.Turn, _ *engine.Evaluator) {
	if f.nearer = f.nearer[:0]; t.Frontier == nil || t.Frontier.Costs == nil || f.done[t.Seed.ID] {
		return
	}
	block := &f.program.Blocks[t.Frontier.Block]
	f.seed, f.nearer = t.Seed.ID, append(f.nearer, block.Succs...)
	for callee := range block.Callees() {
		f.nearer = append(f.nearer, f.program.Funcs[callee].Entry)
	}
	f.nearer = slices.DeleteFunc(f.nearer, func(b analysis.BlockID) bool { return !t.Frontier.IsNearer(b) })
}

func (f *approach) Novel(o engine.Observation) bool { return o.RanAny(f.nearer) }

func (f *approach) Commit(o engine.Observation) schedule.Reasons {
	if !f.Novel(o) {
		return 0
	}
	f.done[f.seed], f.nearer = true, f.nearer[:0]
	return schedule.Family
}
