package stage

import (
	"slices"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/solve"
	"fgo/rt"
)

type fixCheck struct {
	solver
	fix      *engine.Fix
	inFixed  *solve.Solver
	harmless *corpus.Seen // the fixed build's blocks that seeds at a goal run
}

// TurnFixCheck works on the checks that a patch adds, in the fixed build. Harmless inputs all
// take one side of such a check, so one that takes the other is a candidate for the bug.
func TurnFixCheck(env *engine.Env) engine.Stage {
	s := &fixCheck{solver: newSolver(env), fix: env.Fix}
	if s.fix != nil {
		s.inFixed = solve.New(env.Rand, solve.Config{Program: s.fix.Program, MaxLen: env.MaxInput})
		s.harmless = corpus.NewSeen(executor.Slots(s.fix.Program))
	}
	return s
}

func (s *fixCheck) Run(t *engine.Turn, e *engine.Evaluator) {
	const runs, logged = 400, 16
	if s.fix == nil || e.Exec.Fixed == nil || t.Frontier == nil || !t.Frontier.AtGoal {
		return
	}
	key := attempt{stage: "fix", part: t.Part()}
	style, claimed := s.learned.claim(key, t.Frontier.Attempts == 0 || e.Affords(engine.TurnFixCheck))
	if claimed {
		defer e.Budget.Charge(engine.TurnFixCheck, e.Now())
		e.Exec.Fixed.Watch(&engine.Watch{Blocks: s.fix.Blocks, Limit: logged})
		run := s.watching(nil, runs, t, e)
		run.Log = func(input []byte) []rt.Comparison { return s.logInFixed(input, t, e) }
		job := solve.Job{Input: t.Data, Budget: runs, Covered: s.harmless.Covered}
		if result := s.inFixed.Unblock(job, run); len(result.Hot) > 0 {
			style.Focus = mutate.NewFocus(len(t.Data), result.Frozen, result.Hot)
		}
		s.learned.setStyle(key, style)
	}
	if style.Focus != nil && (t.Style.Focus == nil || s.rand.Bool()) {
		t.Style = style
	}
}

// logInFixed runs an input in the program, which repairs and judges it, and then in the fixed build.
func (s *fixCheck) logInFixed(input []byte, t *engine.Turn, e *engine.Evaluator) []rt.Comparison {
	if e.Stopped() {
		return nil
	}
	o := e.RunWatching(nil, input, t.Origin("fix"), e.Uncut())
	r, err := e.Exec.Fixed.Run(o.Input, executor.Options{Timeout: t.Timeout, Mode: executor.Restore})
	if e.Control.Clock.Spend(r.Time); e.Control.Failed(err) {
		return nil
	}
	if slices.Equal(input, t.Data) {
		s.harmless.Add(e.Exec.Fixed.Counters())
	}
	s.log = append(s.log[:0], e.Exec.Fixed.Comparisons()...)
	e.Judge(o)
	return s.log
}
