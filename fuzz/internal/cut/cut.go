// Package cut has the engine's cutters. A cutter ends runs that are
// not worth their time; package strategy says which of them a campaign uses.
package cut

import (
	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
)

// guardsFor returns guards with an action for the blocks of some classes, and whether any
// block has it. None does unless the graph is a judge of where a run can go.
func guardsFor(s *engine.Subject, action byte, arms func(analysis.Class) bool) (guards []byte, armed bool) {
	guards = make([]byte, s.Slots())
	if s.MayCut() {
		for b, class := range s.Distances.Classes[:min(len(guards), len(s.Distances.Classes))] {
			if s.Program.Blocks[b].Func != analysis.NoFunc && arms(class) {
				guards[b], armed = action, true
			}
		}
	}
	return guards, armed
}

type none struct{ slots int }

// None cuts no run.
func None(env *engine.Env) engine.Cutter { return none{env.Slots()} }

func (c none) Guards() []byte                      { return make([]byte, c.slots) }
func (none) Begin(*engine.Turn, *engine.Evaluator) {}
func (none) Slow([]byte, engine.Runner)            {}

func (none) Bound(o executor.Options, _ *engine.Evaluator) executor.Options { return o }

func (none) Try(input []byte, from engine.Origin, o executor.Options, e *engine.Evaluator) bool {
	return e.Judge(e.Run(input, from, o))
}
