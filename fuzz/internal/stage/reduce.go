package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/schedule"
)

type reduce struct{ learned *learned }

// Reduce queues a short and fast form of a seed that still runs the turn's frontier block.
// Trimming keeps the whole path, and most of a real file has nothing to do with the goal.
func Reduce(env *engine.Env) engine.Stage { return &reduce{learnedOf(env)} }

func (s *reduce) Run(t *engine.Turn, e *engine.Evaluator) {
	const runs, short = 100, 48
	if t.Frontier == nil || len(t.Data) < short || len(t.NewBlocks) == 0 { // the others would mostly come to the same
		return
	}
	if _, claimed := s.learned.claim(attempt{"reduce", t.Part(), t.Frontier.Block}, e.Affords(engine.Reduce)); !claimed {
		return
	}
	defer e.Budget.Charge(engine.Reduce, e.Now())
	from, used, left, runTime := t.Origin("reduce"), spent(runs, t, e), runs, t.RunTime
	reduced := mutate.Reduce(t.Data, t.Frames, func(candidate []byte) mutate.Outcome {
		o := e.RunWatching(t.Margins, candidate, from, e.Bounded())
		same := !o.Failed() && o.Counters[t.Frontier.Block] != 0 &&
			(t.UpToGoal == nil || o.Before != nil) && o.Time < runTime+runTime/2
		if same {
			runTime = min(runTime, o.Time)
		} else {
			e.Judge(o)
		}
		if left--; left == 0 || used() >= runs || e.Stopped() {
			return mutate.Stop
		} else if same {
			return mutate.Same
		}
		return mutate.Different
	})
	if 3*len(reduced) > 2*len(t.Data) || e.Stopped() {
		return
	}
	o := e.Run(reduced, from, e.Uncut())
	if o.Status == executor.Exited && o.Counters[t.Frontier.Block] != 0 && o.Time < t.RunTime+t.RunTime/2 {
		o.From.Queued, o.From.Claims = true, schedule.Promising
	}
	e.Judge(o)
}
