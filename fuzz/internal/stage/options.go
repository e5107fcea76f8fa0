package stage

import (
	"bytes"
	"slices"
	"sync"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/options"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/rng"
	"fgo/fuzz/internal/steer"
)

type choosePart struct {
	queue *corpus.Queue
	rand  *rng.Rand

	onFile, onOptions yield  // of their turns
	last              *yield // of the last turn
	seeds             int    // when that began
}

// ChoosePart gives a turn the file or the options of its seed, mostly the kind that has
// found more. A seed's first turn is on the part in which it is new.
func ChoosePart(env *engine.Env) engine.Stage { return &choosePart{queue: env.Queue, rand: env.Rand} }

func (s *choosePart) Run(t *engine.Turn, _ *engine.Evaluator) {
	const least, most, memory = 0.25, 0.6, 0.995
	if y := s.last; y != nil {
		*y = yield{y.tried * memory, y.kept * memory}
		y.add(s.queue.Len() > s.seeds)
	}
	onOptions := s.rand.Float64() < min(max(s.onOptions.rate()/(s.onOptions.rate()+s.onFile.rate()), least), most)
	if t.First && t.Seed.Parent != corpus.NoParent {
		file, _ := parts.Split(t.Data)
		inherited, _ := parts.Split(s.queue.Seeds()[t.Seed.Parent].Bytes())
		onOptions = bytes.Equal(file, inherited)
	} else if t.First {
		onOptions = false
	}
	if s.last, s.seeds = &s.onFile, s.queue.Len(); onOptions {
		s.last = &s.onOptions
	}
	t.Narrow(t.Data, onOptions)
}

type byPart struct{ onFile, onOptions []engine.Stage }

// ByPart runs the first stages in a turn on a file, and the second in one on options.
func ByPart(onFile, onOptions []func(*engine.Env) engine.Stage) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage {
		var s byPart
		for _, newStage := range onFile {
			s.onFile = append(s.onFile, newStage(env))
		}
		for _, newStage := range onOptions {
			s.onOptions = append(s.onOptions, newStage(env))
		}
		return s
	}
}

func (s byPart) Run(t *engine.Turn, e *engine.Evaluator) {
	stages := s.onFile
	if t.OnOptions() {
		stages = s.onOptions
	}
	for _, stage := range stages {
		if !e.Stopped() {
			stage.Run(t, e)
		}
	}
}

type varyOptions struct {
	catalog *options.Catalog
	mutator *options.Mutator
	ranks   map[int]*options.Ranking // by the group of goals
	plain   *options.Ranking
	swept   *sweeps
	text    []byte
}

// sweeps says for each seed how many options have been tried on it in their order.
type sweeps struct {
	sync.Mutex
	of map[int]int
}

func (s *sweeps) next(seed int) int {
	s.Lock()
	defer s.Unlock()
	s.of[seed]++
	return s.of[seed] - 1
}

// VaryOptions adds, drops and changes options for a slice of time. Half of its runs on a seed
// with new code add each option in turn, first those that act nearest to the goal.
func VaryOptions(env *engine.Env) engine.Stage {
	return &varyOptions{catalog: env.Options, mutator: options.NewMutator(env.Options, env.Rand, env.Queue.Donor, env.Tokens),
		ranks: map[int]*options.Ranking{}, swept: engine.Shared(env, func() *sweeps { return &sweeps{of: map[int]int{}} })}
}

func (s *varyOptions) ranking(t *engine.Turn) *options.Ranking {
	if f := t.Frontier; f != nil {
		if s.ranks[f.Group] == nil {
			s.ranks[f.Group] = s.catalog.Rank(f.Relevance)
		}
		return s.ranks[f.Group]
	}
	if s.plain == nil {
		s.plain = s.catalog.Rank(nil)
	}
	return s.plain
}

func (s *varyOptions) Run(t *engine.Turn, e *engine.Evaluator) {
	own, ranking, sweep := parts.Options(t.Data), s.ranking(t), len(t.NewBlocks) > 0
	for i, end := 0, e.Now()+steer.Slice; e.Now() < end && !e.Stopped(); i++ {
		var list []string
		if sweep && i%2 == 0 {
			list, sweep = s.mutator.WithNth(slices.Clone(own), ranking, s.swept.next(t.Seed.ID))
		}
		if list == nil {
			list = s.mutator.Mutate(slices.Clone(own), ranking, t.Style.Tokens)
		}
		s.text = parts.Text(s.text[:0], list)
		e.Try(s.text, t.Origin("options"))
	}
}
