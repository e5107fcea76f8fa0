package replay

import (
	"context"
	"encoding/hex"
	"slices"
	"time"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/solve"
	"fgo/fuzz/internal/status"
	"fgo/rt"
)

// The bounds on explaining misses. Tracing operands to their bytes runs changed copies of an input.
const (
	maxMisses   = 20   // goals of each input
	maxTraced   = 10   // inputs
	maxLogged   = 1024 // comparisons of each block
	maxShown    = 3    // executions of each comparison
	tracingRuns = 2000
	tracingTime = 10 * time.Second
)

// Miss is where an input turned away from a goal.
type Miss struct {
	Spec        string             `json:"spec"`
	Kind        status.BlockerKind `json:"kind"`
	Message     string             `json:"message"`
	At          *status.Place      `json:"at"`
	Next        *status.Place      `json:"next"`
	Needs       string             `json:"needs"`
	Steps       int                `json:"steps"`
	Comparisons []Comparison       `json:"comparisons"`
}

// Comparison is one execution of a comparison that decides a Miss's branch.
type Comparison struct {
	Left     string `json:"left"`
	Relation string `json:"relation"` // as in C, or "switch", or "against" for two buffers
	Right    string `json:"right"`
	LeftHex  string `json:"left_hex"` // the operand's bytes as they lie in memory
	RightHex string `json:"right_hex"`
	Turn     int    `json:"turn"` // which of the comparison's executions it is, from 1

	Traced string `json:"traced"` // one of those below
	Bytes  []Span `json:"bytes"`  // changing one of these changes an operand
	Length bool   `json:"length"` // so does changing the input's length

	entry int // in the log
}

// How far a Comparison's operands were traced.
const (
	tracedFully  = "fully"
	tracedPartly = "partly"   // a span may be too wide, or missing
	unsteady     = "unsteady" // they differ between runs of one input
	untraced     = "no"
)

// Span is a part of an input.
type Span struct {
	Offset int `json:"offset"`
	Length int `json:"length"`
}

// tracer explains the misses of a session's inputs.
type tracer struct {
	*session
	explainer *explain.Explainer
	traced    int // inputs
}

func newTracer(s *session) *tracer {
	t := &tracer{session: s}
	var goals []explain.Goal
	for _, goal := range s.config.Targets {
		if goal.IsGoal() {
			goals = append(goals, explain.Goal{Spec: goal.Spec, Blocks: goal.Blocks, Calls: slices.Collect(goal.Calls())})
		}
	}
	if len(goals) > 0 {
		t.explainer = explain.New(s.config.Program, nil, goals)
	}
	return t
}

// misses explains the goals that are not among those that an input has reached.
func (t *tracer) misses(ctx context.Context, data []byte, reached []int) ([]Miss, error) {
	var missed []*target.Target
	for i := range t.config.Targets {
		if goal := &t.config.Targets[i]; goal.IsGoal() && len(goal.Blocks) > 0 && !slices.Contains(reached, i) && len(missed) < maxMisses {
			missed = append(missed, goal)
		}
	}
	if missed == nil {
		return nil, nil
	}
	first, err := t.counter.Run(data, executor.Options{Timeout: t.config.Timeout})
	if err != nil || first.Status == executor.Lost || first.Status == executor.TimedOut {
		return nil, err
	}
	counters, startup := t.counter.Counters(), t.counter.Startup()
	watch := executor.Watch{Limit: maxLogged}
	var turns []explain.Turn
	for _, goal := range missed {
		turn := t.explainer.Turn(goal.Spec, func(b analysis.BlockID) bool { return counters[b] > 0 || startup[b] > 0 })
		if turns = append(turns, turn); len(turn.Sites) > 0 {
			watch.Blocks = append(watch.Blocks, turn.Block)
		}
	}
	t.counter.Watch(&watch)
	defer t.counter.Watch(nil)
	var log []rt.Comparison
	if len(watch.Blocks) > 0 {
		if _, err := t.counter.Run(data, executor.Options{Timeout: t.config.Timeout}); err != nil {
			return nil, err
		}
		log = slices.Clone(t.counter.Comparisons())
	}
	misses := make([]Miss, len(turns))
	var all []*Comparison
	for i, turn := range turns {
		misses[i] = Miss{missed[i].Spec, turn.Kind, turn.Message, turn.At, turn.Next, turn.Needs, turn.Steps, t.comparisons(turn, log)}
		for j := range misses[i].Comparisons {
			all = append(all, &misses[i].Comparisons[j])
		}
	}
	if len(all) == 0 || t.traced >= maxTraced {
		return misses, nil
	}
	t.traced++
	return misses, t.trace(ctx, data, first.Time, log, all)
}

// comparisons returns the last few executions of each of a turn's sites that differ in their operands.
func (t *tracer) comparisons(turn explain.Turn, log []rt.Comparison) []Comparison {
	all := []Comparison{}
	for _, site := range turn.Sites {
		var own []Comparison
		executions := 0
		for i, seen := range log {
			if analysis.BlockID(seen.Block) != turn.Block || int(seen.Site) != site {
				continue
			}
			executions++
			c := Comparison{Turn: executions, Traced: untraced, Bytes: []Span{}, entry: i,
				LeftHex: hex.EncodeToString(seen.Left[:seen.Size]), RightHex: hex.EncodeToString(seen.Right[:seen.Size])}
			if c.Left, c.Relation, c.Right = explain.Operands(t.config.Program.Blocks[turn.Block].Compares[site], seen); c.Right == "" {
				c.RightHex = ""
			}
			own = append(slices.DeleteFunc(own, func(old Comparison) bool { return old.Left == c.Left && old.Right == c.Right }), c)
			own = own[max(0, len(own)-maxShown):]
		}
		all = append(all, own...)
	}
	return all
}

// trace finds the bytes behind the comparisons. usual is the time of the input's own run.
func (t *tracer) trace(ctx context.Context, data []byte, usual time.Duration, log []rt.Comparison, all []*Comparison) (err error) {
	var entries []int
	for _, c := range all {
		entries = append(entries, c.entry)
	}
	began, options := time.Now(), executor.Options{Timeout: min(t.config.Timeout, max(10*usual, time.Second))}
	origins, whole := solve.New(rng.New(0), solve.Config{Program: t.config.Program}).Origins(solve.Job{Input: data, Budget: tracingRuns}, solve.Runner{
		Log: func(input []byte) []rt.Comparison {
			if _, err = t.counter.Run(input, options); err != nil {
				return nil
			}
			return t.counter.Comparisons()
		},
		Spent: func() int {
			if err != nil || ctx.Err() != nil || time.Since(began) > tracingTime {
				return tracingRuns
			}
			return 0
		},
	}, log, entries)
	for i, c := range all {
		switch c.Length = origins[i].Length; {
		case origins[i].Unsteady:
			c.Traced = unsteady
		case whole:
			c.Traced = tracedFully
		default:
			c.Traced = tracedPartly
		}
		for _, r := range origins[i].Bytes {
			c.Bytes = append(c.Bytes, Span{r.Start, r.Len()})
		}
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}
