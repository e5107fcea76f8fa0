package cut

import (
	"bytes"

	"fgo/analysis"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/schedule"
	"fgo/rt"
)

type fgo struct {
	none        // for Bound and Slow
	policy      schedule.Cut
	model       *Model
	rand        *rng.Rand
	guards      []byte
	armed       bool    // some block can end a run
	probability float64 // in this turn
	tries       int
}

// FGo cuts by the paper's law: each armed block that a run executes ends it with one
// probability, or the first does.
func FGo(model *Model) func(*engine.Env) engine.Cutter {
	return func(env *engine.Env) engine.Cutter {
		c := &fgo{policy: model.Policy, model: model, rand: env.Rand}
		c.guards, c.armed = guardsFor(&env.Subject, rt.ActCut, func(class analysis.Class) bool {
			return c.policy.Probability > 0 && c.policy.Rule.Arms(class)
		})
		return c
	}
}

func (c *fgo) Guards() []byte { return c.guards }

func (c *fgo) Begin(t *engine.Turn, _ *engine.Evaluator) {
	if c.armed {
		c.probability = c.policy.At(t.Began)
	}
}

func (c *fgo) Try(input []byte, from engine.Origin, o executor.Options, e *engine.Evaluator) bool {
	const sampleEvery = 512
	if c.probability == 0 {
		return e.Judge(e.Run(input, from, o))
	}
	o.Countdown = c.draw()
	run := e.Run(input, from, o)
	kept := e.Judge(run)
	if c.tries++; c.tries%sampleEvery == 1 && !run.Failed() {
		c.sample(input, from, e)
	}
	return kept
}

// draw returns a run's countdown.
func (c *fgo) draw() uint32 {
	switch {
	case !c.policy.PerRun:
		return c.rand.Geometric(c.probability)
	case c.rand.Float64() < c.probability:
		return 1
	}
	return 0
}

// sample measures an input for the model: whole, counted, as the law runs it, and cut at
// its very first block, which leaves the fixed cost.
func (c *fgo) sample(input []byte, from engine.Origin, e *engine.Evaluator) {
	const longest = 1 << 30
	if e.Stopped() {
		return
	}
	whole := e.Run(input, from, e.Uncut())
	if whole.Status != executor.Exited {
		return
	}
	input = bytes.Clone(whole.Input)
	profile := e.Exec.Profile(input, false)
	if profile == nil {
		return
	}
	var s sums
	for b, hits := range profile.Hits {
		if c.guards[b]&rt.ActCut != 0 {
			s.armed += float64(hits)
		} else {
			s.unarmed += float64(hits)
		}
	}
	s.uncut, s.asRun = quickest(input, 0, e).Time, quickest(input, c.draw(), e).Time
	e.Exec.Runner.Arm(bytes.Repeat([]byte{rt.ActStop}, len(c.guards)))
	empty := quickest(input, longest, e)
	e.Exec.Arm(c.guards)
	if s.fixed = empty.Time; empty.Status == executor.Cut {
		c.model.add(s)
	}
}

// quickest returns the fastest of a few equal runs. One that was preempted
// would outweigh a hundred others in the sums.
func quickest(input []byte, countdown uint32, e *engine.Evaluator) executor.Result {
	const tries = 3
	o := e.Uncut()
	o.Countdown = countdown
	best := e.Exec.Measure(input, o)
	for range tries - 1 {
		if r := e.Exec.Measure(input, o); r.Time < best.Time {
			best = r
		}
	}
	return best
}
