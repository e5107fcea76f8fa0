// Package cut has the engine's cutters, one in each file. A cutter ends runs that are
// not worth their time; package strategy says which of them a campaign uses.
package cut

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
)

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
