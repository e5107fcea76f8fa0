package strategy

import (
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/callers"
	"fgo/fuzz/internal/cut"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/findings"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/stage"
	"fgo/fuzz/internal/steer"
)

// row is a stage, a feedback or a job, with the parts of auto that it belongs to.
type row[T any] struct {
	make  func(*engine.Env) T
	needs needs
}

type needs []string

func (o Options) has(part string) bool { return !slices.Contains(o.Without, part) }

// choose returns the rows that --without leaves.
func choose[T any](o Options, rows []row[T]) (chosen []func(*engine.Env) T) {
	for _, r := range rows {
		if !slices.ContainsFunc(r.needs, func(part string) bool { return !o.has(part) }) {
			chosen = append(chosen, r.make)
		}
	}
	return chosen
}

// cutter returns a strategy's own cutter, unless the options replace it.
func (o Options) cutter(own func(*engine.Env) engine.Cutter) func(*engine.Env) engine.Cutter {
	switch {
	case o.Law != nil:
		return cut.FGo(o.Law)
	case !o.has(cuts):
		return cut.None
	}
	return own
}

func (o Options) repairer() func(*engine.Env) engine.Repairer {
	if !o.has(checksums) {
		return nil
	}
	return stage.RepairChecksums
}

type newScheduler func(schedule.Options, *rng.Rand) schedule.Scheduler

func spotFuzz(hits, time bool) newScheduler {
	return func(o schedule.Options, r *rng.Rand) schedule.Scheduler { return schedule.SpotFuzz(o, r, hits, time) }
}

// steering returns auto's scheduler, which follows the open goals.
func (o Options) steering(env *engine.Env) schedule.Scheduler {
	options := steer.Options{IgnoreRelevance: !o.has(relevance), OneFamily: !o.has(families)}
	if o.Anneal {
		options.Annealing = &o.Annealing
	}
	if o.has(stores) {
		options.Feeds = func(b analysis.BlockID) bool { return env.Distances.Classes[b] != analysis.Dead }
	}
	if o.has(closest) {
		var last *findings.Open
		options.Places = func() (places []steer.Place, changed bool) {
			open := env.Open()
			if open == last {
				return nil, false
			}
			last = open
			for _, i := range open.Targets {
				t := &env.Targets[i]
				places = append(places, steer.Place{ID: i, Blocks: callers.Blocks(t), Calls: slices.Collect(t.Calls()), Waypoint: t.Role == target.Waypoint})
			}
			return places, true
		}
	}
	return steer.New(env.Program, options)
}
