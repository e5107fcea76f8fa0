package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/layer"
	"fgo/fuzz/internal/rng"
)

type openLayer struct {
	opener   layer.Opener
	rand     *rng.Rand
	maxInput int
	closed   map[int]bool // by seed: it has no stream that can be mutated
}

// OpenLayer gives a turn the contents of a compressed stream in place of its seed. The
// chance of that follows the stream's share of the seed.
func OpenLayer(env *engine.Env) engine.Stage {
	return &openLayer{rand: env.Rand, maxInput: env.MaxInput, closed: map[int]bool{}}
}

func (s *openLayer) Run(t *engine.Turn, e *engine.Evaluator) {
	const leastChance, mostChance, leastKept = 0.25, 0.95, 0.7
	if s.closed[t.Seed.ID] {
		return
	}
	layers := s.opener.Open(t.Data)
	if len(layers) == 0 {
		s.closed[t.Seed.ID] = true
		return
	}
	l := layers[s.rand.Intn(len(layers))]
	share := float64(len(layers)*(l.End-l.Start)) / float64(len(t.Data))
	if len(l.Contents) == 0 || s.rand.Float64() > min(max(share*share, leastChance), mostChance) {
		return
	}
	// The format may know the stream's size in a way that Pack does not mend.
	o := e.RunWatching(nil, l.Pack(l.Contents, s.maxInput), t.Origin("layer"), e.Exec.Uncut(2*t.Timeout))
	if o.Status != executor.Exited || t.Kept(o.Counters) < leastKept {
		s.closed[t.Seed.ID] = len(layers) == 1 && (o.Status != executor.TimedOut || !t.First)
	} else if t.Frontier == nil || o.Counters[t.Frontier.Block] != 0 {
		t.Layer, t.Data = l, l.Contents
	}
	if o.Status == executor.Crashed {
		e.Judge(o)
	}
}
