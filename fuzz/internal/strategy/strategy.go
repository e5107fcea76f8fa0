// Package strategy is the table of strategies. Each row puts together a scheduler, a cutter,
// stages and feedbacks. docs/auto.md describes the first row, and docs/methods.md the others.
package strategy

import (
	"slices"
	"time"

	"fgo/fuzz/internal/cut"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/feedback"
	"fgo/fuzz/internal/schedule"
	"fgo/fuzz/internal/stage"
	"fgo/fuzz/internal/steer"
)

// Auto is the name of the default strategy.
const Auto = "auto"

// The parts of auto that --without can leave out.
const (
	solve       = "solve"
	closest     = "closest"
	relevance   = "relevance"
	focus       = "focus"
	variety     = "variety"
	cuts        = "cut"
	checksums   = "checksums"
	layers      = "layers"
	text        = "text"
	frames      = "frames"
	fix         = "fix"
	margins     = "margins"
	families    = "families"
	stores      = "stores"
	order       = "order"
	reduce      = "reduce"
	tables      = "tables"
	transplants = "transplants"
)

// Parts lists them.
var Parts = []string{solve, closest, relevance, focus, variety, cuts, checksums, layers, text, frames, fix, margins, families, stores, order, reduce, tables, transplants}

// Options are the user's choices. Each strategy reads only its own.
type Options struct {
	schedule.Options
	Without     []string
	Messages    bool       // an input is a client's messages
	VaryOptions bool       // an input holds options beside its file
	Anneal      bool       // auto follows Options.Annealing
	Law         *cut.Model // if set, runs are cut by the FGo paper's law
}

var table = []struct {
	name string
	make func(Options) engine.Strategy
}{
	{Auto, auto},
	{"afl", paper(schedule.AFL, engine.Saturated, false)},
	{"aflgo", paper(schedule.AFLGo, engine.Exact, false)},
	{"fgo", paper(schedule.AFLGo, engine.Exact, false)}, // it has Options.Law
	{"spotfuzz", paper(spotFuzz(true, true), engine.Exact, true)},
	{"spotfuzz-h", paper(spotFuzz(true, false), engine.Exact, false)},
	{"spotfuzz-t", paper(spotFuzz(false, true), engine.Exact, true)},
}

func auto(o Options) engine.Strategy {
	return engine.Strategy{
		Scheduler: o.steering,
		// A blunter time than AFL's is a fair price for finding seeds four times as cheaply.
		Calibration: engine.Calibration{Runs: 1, SkipAbove: steer.Slice, Hits: engine.ExactWhenSpare},
		Timeout:     engine.TimeoutFor,
		Cutter:      o.cutter(cut.Auto(o.Cut.WarmUp)),
		Repairer:    o.repairer(),
		Openers: choose(o, []row[engine.Stage]{
			{stage.FindChecksums, needs{checksums}},
			{stage.OpenLayer, needs{layers}},
		}),
		Stages: choose(o, []row[engine.Stage]{
			{stage.TrimGrown, nil},
			{stage.RecallFrames, needs{frames}},
			{stage.WalkTables, needs{solve, tables}},
			{stage.Reduce, needs{reduce}},
			{stage.Unblock(o.has(focus)), needs{solve}},
			{stage.Stretch, needs{text, margins}},
			{stage.CloseMargins(o.has(focus)), needs{solve, margins}},
			{stage.AnalyseGoal(o.has(focus)), needs{solve, variety}},
			{stage.TurnFixCheck, needs{solve, fix}},
			{stage.SolveLocally, needs{solve}},
			{stage.SolveAll, needs{solve}},
			{stage.FindFrames, needs{frames}},
			{stage.Havoc(stage.Styles{Structure: o.has(text), Links: o.has(frames), Transplants: o.has(transplants)}), nil},
		}),
		Feedbacks: choose(o, []row[engine.Feedback]{
			{feedback.Edges, nil},
			{feedback.Margins, needs{margins}},
			{feedback.Before, needs{margins, order}},
			{feedback.Approach, needs{families}},
			{feedback.Operands, needs{solve}},
			{feedback.GoalOperands, needs{variety}},
			{feedback.GoalPaths, needs{variety}},
			{feedback.LocalCoverage, needs{relevance}},
			{feedback.Speed, nil},
		}),
		Jobs: choose(o, []row[engine.Job]{
			{stage.Rescue, nil},
			{stage.NearMisses, needs{families}},
		}),
	}
}

// paper returns a strategy with AFL's stages, feedback, calibration and time-out.
func paper(scheduler newScheduler, hits engine.Hits, edgeTimes bool) func(Options) engine.Strategy {
	return func(o Options) engine.Strategy {
		return engine.Strategy{
			Scheduler:   func(env *engine.Env) schedule.Scheduler { return scheduler(o.Options, env.Rand) },
			Calibration: engine.Calibration{Runs: 7, SkipAbove: engine.Never, Hits: hits, EdgeTimes: edgeTimes},
			Timeout:     func(_ time.Duration, t *engine.Timeouts) time.Duration { return t.Usual() },
			Cutter:      o.cutter(cut.None),
			Stages:      []func(*engine.Env) engine.Stage{stage.Trim, stage.Deterministic, stage.AFLHavoc},
			Feedbacks:   []func(*engine.Env) engine.Feedback{feedback.Edges},
		}
	}
}

// Names lists the strategies.
func Names() (names []string) {
	for _, row := range table {
		names = append(names, row.name)
	}
	return names
}

// New returns the strategy with one of the Names.
func New(name string, o Options) engine.Strategy {
	s := table[slices.Index(Names(), name)].make(o)
	if o.VaryOptions {
		s = o.withOptions(s, name == Auto)
	}
	if o.Messages {
		s.Stages = append(s.Stages, stage.Messages)
	}
	return s
}
