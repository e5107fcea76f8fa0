package stage

import (
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/steer"
)

type otherFiles struct {
	queue *corpus.Queue
	tried *pairings
}

// pairings says for each list of options with how many of the given files it has run.
type pairings struct{ sweeps }

// OtherFiles runs a seed's options with each of the files that the campaign began with. What they do may
// depend on the file, and they are mostly found with the smallest. It ends the turn's work on the options.
func OtherFiles(env *engine.Env) engine.Stage {
	return &otherFiles{env.Queue, engine.Shared(env, func() *pairings { return &pairings{sweeps{of: map[string]int{}}} })}
}

func (s *otherFiles) Run(t *engine.Turn, e *engine.Evaluator) {
	list, seeds := t.Data, s.queue.Seeds()
	if len(list) == 0 || len(t.NewBlocks) == 0 && t.Frontier == nil {
		return
	}
	t.Data = t.Seed.Bytes()
	t.Narrow(t.Data, false)
	for end := e.Now() + steer.Slice; e.Now() < end && !e.Stopped(); {
		n := s.tried.next(list)
		if n >= len(seeds) || seeds[n].Parent != corpus.NoParent {
			return
		}
		file, _ := parts.Split(seeds[n].Bytes())
		e.Judge(e.Run(file, t.Origin("file"), e.Uncut()))
	}
}
