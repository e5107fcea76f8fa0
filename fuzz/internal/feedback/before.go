package feedback

import (
	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/schedule"
)

type before struct {
	slots int
	maps  map[analysis.BlockID]*beforeMaps // by a goal's block
	at    *beforeMaps                      // nil unless the turn is at a goal
	own   []byte                           // what the turn's seed runs before it
}

type beforeMaps struct{ whole, cut *corpus.Seen }

// Before keeps a mutant that runs new code before it passes the turn's goal for the last time.
// Coverage knows no order, and yet only what comes first can make the goal crash: a free, a
// buffer that is replaced, an error that leaves a pointer null. It follows Margins, whose watch it needs.
func Before(env *engine.Env) engine.Feedback {
	return &before{slots: env.Slots(), maps: map[analysis.BlockID]*beforeMaps{}}
}

// Begin runs the seed itself, for its mutants to be measured against.
func (f *before) Begin(t *engine.Turn, e *engine.Evaluator) {
	const most = 64 // maps; each has two bytes for every block
	if f.at = nil; t.Margins == nil || e.Stopped() {
		return
	}
	o := e.RunWatching(t.Margins, t.Data, t.Origin("seed"), e.Bounded())
	if o.Before == nil {
		return
	}
	if f.at = f.maps[t.Frontier.Block]; f.at == nil {
		if len(f.maps) >= most {
			clear(f.maps)
		}
		f.at = &beforeMaps{corpus.NewSeen(f.slots), corpus.NewSeen(f.slots)}
		f.maps[t.Frontier.Block] = f.at
	}
	f.at.whole.Add(o.Before)
	f.own = append(f.own[:0], o.Before...)
	t.Local, t.UpToGoal = f.at.whole, f.own
}

func (f *before) Novel(o engine.Observation) bool {
	return f.at != nil && o.Before != nil && f.at.whole.Novel(o.Before) == corpus.NewEdge &&
		(o.Status != executor.Cut || f.at.cut.Add(o.Before) == corpus.NewEdge)
}

func (f *before) Commit(o engine.Observation) schedule.Reasons {
	if f.at == nil || o.Before == nil || f.at.whole.Add(o.Before) != corpus.NewEdge {
		return 0
	}
	return schedule.Family | schedule.Promising
}
