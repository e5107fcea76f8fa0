package stage

import (
	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/solve"
)

type walkTables struct{ solver }

// WalkTables tries all the entries of the tables that a seed's run searches, such as those of
// record types or codecs. One comparison serves every entry, so coverage shows none to be missing.
func WalkTables(env *engine.Env) engine.Stage { return &walkTables{newSolver(env)} }

func (s *walkTables) Run(t *engine.Turn, e *engine.Evaluator) {
	const runs, leastSteps, logged = 800, 3, 256
	const patience = 8 // a parser that gets another's data often runs long
	if !t.First || !e.Budget.Allows(engine.WalkTables) {
		return
	}
	defer e.Budget.Charge(engine.WalkTables, e.Now())
	var blocks []analysis.BlockID
	for b, hits := range t.Seed.Trace.All() {
		if hits >= leastSteps && s.MaySearchTable(b) {
			blocks = append(blocks, b)
		}
	}
	if len(blocks) > 0 {
		run := s.watching(&engine.Watch{Blocks: blocks, Limit: logged}, runs, t, e)
		usual := run.Spent
		run.Spent = func() int { return usual() / patience }
		s.WalkTables(solve.Job{Input: t.Data, Budget: runs, Covered: s.coverage.Covered}, run)
	}
}
