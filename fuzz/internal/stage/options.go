package stage

import (
	"slices"
	"sync"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/options"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/steer"
)

type onValue struct {
	stages  engine.Sequence
	catalog *options.Catalog
	rand    *rng.Rand
}

// OnValue runs stages on the value of one of a turn's options, as if that were the whole input.
func OnValue(stages []func(*engine.Env) engine.Stage) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage {
		return &onValue{engine.NewSequence(stages, env), env.Options, env.Rand}
	}
}

func (s *onValue) Run(t *engine.Turn, e *engine.Evaluator) {
	if values := s.catalog.Values(t.Data); len(values) > 0 {
		value := values[s.rand.Intn(len(values))]
		t.Within(value.Start, value.End, func() { s.stages.Run(t, e) })
	}
}

type varyOptions struct {
	program  *analysis.Program
	catalog  *options.Catalog
	mutator  *options.Mutator
	coverage *corpus.Seen
	ranks    map[[2]int]*options.Ranking // by the group of goals and the frontier block
	plain    *options.Ranking
	swept    *sweeps
	text     []byte
}

// sweeps says for each list of options how many others have been added to it in turn.
type sweeps struct {
	sync.Mutex
	of map[string]int
}

func (s *sweeps) next(list []byte) int {
	s.Lock()
	defer s.Unlock()
	s.of[string(list)]++
	return s.of[string(list)] - 1
}

// VaryOptions adds, drops and changes options for a slice of time. To a list that runs new code
// or has a directed turn, it first adds each option in turn, beginning with those that act nearest to the goal.
func VaryOptions(env *engine.Env) engine.Stage {
	return &varyOptions{catalog: env.Options, mutator: options.NewMutator(env.Options, env.Rand, env.Queue.Donor, env.Tokens), coverage: env.Coverage,
		program: env.Program, ranks: map[[2]int]*options.Ranking{}, swept: engine.Shared(env, func() *sweeps { return &sweeps{of: map[string]int{}} })}
}

func (s *varyOptions) ranking(t *engine.Turn) *options.Ranking {
	if f := t.Frontier; f != nil {
		key := [2]int{f.Group, int(f.Block)}
		if s.ranks[key] == nil {
			s.ranks[key] = s.catalog.Rank(f.Relevance, s.program.Feeders(f.Block, func(b analysis.BlockID) bool { return !s.coverage.Covered(b) })...)
		}
		return s.ranks[key]
	}
	if s.plain == nil {
		s.plain = s.catalog.Rank(nil)
	}
	return s.plain
}

func (s *varyOptions) Run(t *engine.Turn, e *engine.Evaluator) {
	own, ranking, began := parts.Options(t.Data), s.ranking(t), e.Now()
	defer func() { t.Mutated = e.Now() - began }()
	for end := e.Now() + 2*steer.Slice; (len(t.NewBlocks) > 0 || t.Frontier != nil) && (e.Now() < end || len(own) == 0) && !e.Stopped(); {
		list, more := s.mutator.WithNth(slices.Clone(own), ranking, s.swept.next(t.Data))
		if !more {
			break
		}
		s.try(list, t, e)
	}
	for end := e.Now() + steer.Slice; e.Now() < end && !e.Stopped(); {
		s.try(s.mutator.Mutate(slices.Clone(own), ranking, t.Style.Tokens), t, e)
	}
}

// try judges a list. From one that is to be kept it first drops what its news does not need,
// or else each seed would carry the options of all its ancestors.
func (s *varyOptions) try(list []string, t *engine.Turn, e *engine.Evaluator) {
	run := func(list []string) engine.Observation {
		s.text = parts.Text(s.text[:0], list)
		return e.Run(s.text, t.Origin("options"), e.Bounded())
	}
	o := run(list)
	if len(list) < 2 || o.Failed() || !e.IsNews(o) {
		e.Judge(o)
		return
	}
	var needed []analysis.BlockID
	for b := range corpus.TraceOf(o.Counters).All() {
		if !s.coverage.Covered(b) || t.Frontier != nil && b == t.Frontier.Block {
			needed = append(needed, b)
		}
	}
	for i := len(list) - 1; i >= 0 && len(list) > 1 && !e.Stopped(); i-- {
		fewer := slices.Delete(slices.Clone(list), i, i+1)
		if less := run(fewer); less.Failed() {
			e.Judge(less)
		} else if less.RanAll(needed) && e.IsNews(less) {
			list = fewer
		}
	}
	e.Judge(run(list))
}
