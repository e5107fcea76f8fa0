package feedback

import (
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/schedule"
)

type before struct {
	slots int
	maps  map[analysis.BlockID][]*beforeMaps // by a goal's block
	count int                                // of all those
	goal  analysis.BlockID                   // 0 unless the turn is at one
	own   []byte                             // what the turn's seed runs before it
}

// beforeMaps is what has run before the goal accessed an object of one origin.
type beforeMaps struct {
	origin     uint16
	whole, cut *corpus.Seen
}

// Before keeps a mutant that runs new code before it passes the turn's goal for the last time.
// Coverage knows no order, and yet only what comes first can make the goal crash: a free, a
// buffer that is replaced, an error that leaves a pointer null. It follows Margins, whose watch it needs.
func Before(env *engine.Env) engine.Feedback {
	return &before{slots: env.Slots(), maps: map[analysis.BlockID][]*beforeMaps{}}
}

// Begin runs the seed itself, for its mutants to be measured against.
func (f *before) Begin(t *engine.Turn, e *engine.Evaluator) {
	const most = 64 // maps; each has two bytes for every block
	if f.goal = 0; t.Margins == nil || e.Stopped() {
		return
	}
	o := e.RunWatching(t.Margins, t.Data, t.Origin("seed"), e.Bounded())
	if o.Before == nil {
		return
	}
	if f.count >= most {
		clear(f.maps)
		f.count = 0
	}
	f.goal = t.Frontier.Block
	at := f.mapsOf(o)
	at.whole.Add(o.Before)
	f.own = append(f.own[:0], o.Before...)
	t.Local, t.UpToGoal = at.whole, f.own
}

// mapsOf returns the maps for the last object that a run's goal accessed. All but a goal's first few origins share one.
func (f *before) mapsOf(o engine.Observation) *beforeMaps {
	const mostOrigins = 4
	var origin uint16
	for i := len(o.Comparisons) - 1; i >= 0 && origin == 0; i-- {
		if entry := &o.Comparisons[i]; entry.IsMargin() {
			origin = entry.Origin()
		}
	}
	list := f.maps[f.goal]
	if at := slices.IndexFunc(list, func(m *beforeMaps) bool { return m.origin == origin }); at >= 0 {
		return list[at]
	} else if len(list) == mostOrigins || len(list) > 0 && origin == 0 {
		return list[0]
	}
	made := &beforeMaps{origin, corpus.NewSeen(f.slots), corpus.NewSeen(f.slots)}
	f.maps[f.goal], f.count = append(list, made), f.count+1
	return made
}

func (f *before) Novel(o engine.Observation) bool {
	if f.goal == 0 || o.Before == nil {
		return false
	}
	at := f.mapsOf(o)
	return at.whole.Novel(o.Before) == corpus.NewEdge && (o.Status != executor.Cut || at.cut.Add(o.Before) == corpus.NewEdge)
}

func (f *before) Commit(o engine.Observation) schedule.Reasons {
	if f.goal == 0 || o.Before == nil || f.mapsOf(o).whole.Add(o.Before) != corpus.NewEdge {
		return 0
	}
	return schedule.Family | schedule.Promising
}
