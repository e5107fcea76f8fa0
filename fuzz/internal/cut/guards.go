package cut

import (
	"fgo/analysis"
	"fgo/fuzz/internal/engine"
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
