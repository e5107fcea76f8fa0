package engine

import (
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/rng"
)

// Worker takes turns on one Runner. It belongs to one goroutine.
type Worker struct {
	*Evaluator
	openers []Stage
	stages  Sequence
	jobs    []Job
}

// NewWorker makes the strategy's parts for the worker with this number. The jobs come after the strategy's.
func (g *Engine) NewWorker(id int, runner Runner, objective Objective, jobs ...Job) *Worker {
	env, strategy, clock := g.env, &g.config.Strategy, g.Control.Clock
	env.Rand = rng.New(g.config.Seed + uint64(id) + 1)
	env.Mutator = mutate.New(env.Rand, mutate.Config{MaxLen: env.MaxInput, User: g.config.Dictionary, Auto: env.Tokens, Changes: env.Changes, Donors: env.donors()})
	e := &Evaluator{
		Exec: &Exec{Runner: runner, engine: g}, Budget: &Budget{clock: clock, began: clock.Now()}, Control: g.Control,
		engine: g, cutter: strategy.Cutter(&env), feedbacks: makeAll(strategy.Feedbacks, &env), objective: objective,
	}
	if strategy.Repairer != nil {
		e.repairer = strategy.Repairer(&env)
	}
	w := &Worker{e, makeAll(strategy.Openers, &env), NewSequence(strategy.Stages, &env), append(makeAll(strategy.Jobs, &env), jobs...)}
	for _, job := range w.jobs {
		if observer, ok := job.(Observer); ok {
			e.observers = append(e.observers, observer)
		}
	}
	e.Exec.Arm(e.cutter.Guards())
	e.begin(&Turn{SlowAfter: Never})
	return w
}

func makeAll[T any](makers []func(*Env) T, env *Env) (parts []T) {
	for _, newPart := range makers {
		parts = append(parts, newPart(env))
	}
	return parts
}

// Fuzz takes turns until the campaign stops. The queue must not be empty.
func (w *Worker) Fuzz() {
	for !w.Stopped() {
		for _, job := range w.jobs {
			if !w.Stopped() {
				job.Run(w.Evaluator)
			}
		}
		w.takeTurn()
		w.reviewMode()
	}
}

func (w *Worker) takeTurn() {
	if w.Stopped() {
		return
	}
	began := w.Now()
	t := w.engine.Corpus.next(began)
	t.Timeout, w.turn = w.engine.config.Strategy.Timeout(t.RunTime, w.engine.Timeouts), t
	for _, opener := range w.openers {
		opener.Run(t, w.Evaluator)
	}
	w.During(t, func() { w.stages.Run(t, w.Evaluator) })
	w.engine.Corpus.finish(t, w.Now()-began)
}

// Sequence is a Stage that runs others in order, until the campaign stops.
type Sequence []Stage

// NewSequence makes its stages.
func NewSequence(makers []func(*Env) Stage, env *Env) Sequence { return makeAll(makers, env) }

// Run runs them.
func (s Sequence) Run(t *Turn, e *Evaluator) {
	for _, stage := range s {
		if !e.Stopped() {
			stage.Run(t, e)
		}
	}
}
