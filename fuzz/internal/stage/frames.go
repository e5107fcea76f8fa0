package stage

import (
	"slices"
	"sync"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
)

// knownFrames has the frames of each seed and layer that has had a turn.
type knownFrames struct {
	sync.Mutex
	of map[engine.Part]framing
}

type framing struct {
	data     []byte // that the frames are of
	frames   []mutate.Frame
	examined bool
}

type findFrames struct {
	known    *knownFrames
	learned  *learned
	queue    *corpus.Queue
	maxInput int
}

// FindFrames gives a turn the length and offset fields of its seed, for havoc to keep right.
// A seed inherits its parent's, and more are learned by experiment, as in FrameShift (2025):
// raising a field loses coverage, and inserting as many bytes in its range brings that back.
func FindFrames(env *engine.Env) engine.Stage {
	return &findFrames{engine.Shared(env, func() *knownFrames { return &knownFrames{of: map[engine.Part]framing{}} }), learnedOf(env), env.Queue, env.MaxInput}
}

type recallFrames struct{ *findFrames }

// RecallFrames gives a turn those that are known already, for the stages before FindFrames.
func RecallFrames(env *engine.Env) engine.Stage { return recallFrames{FindFrames(env).(*findFrames)} }

func (s recallFrames) Run(t *engine.Turn, _ *engine.Evaluator) { t.Frames = s.recall(t).frames }

func (s *findFrames) Run(t *engine.Turn, e *engine.Evaluator) {
	const mostKnown = 4096 // each may hold a layer's contents
	f := s.recall(t)
	if !f.examined && (len(t.NewBlocks) > 0 || t.Frontier != nil) && !mutate.IsText(t.Data) && e.Affords(engine.FindFrames) {
		defer e.Budget.Charge(engine.FindFrames, e.Now())
		f.frames, f.examined = s.learn(slices.Clip(f.frames), t, e), true
	}
	if t.Frames = f.frames; f.examined || len(f.frames) > 0 {
		s.known.Lock()
		defer s.known.Unlock()
		if len(s.known.of) >= mostKnown {
			clear(s.known.of)
		}
		s.known.of[t.Part()] = f
	}
}

// recall returns the frames of the turn's data, or those that its nearest known ancestor passes on.
func (s *findFrames) recall(t *engine.Turn) framing {
	const generations = 4
	s.known.Lock()
	defer s.known.Unlock()
	part := t.Part()
	for i := 0; i < generations && part.Seed != corpus.NoParent; i, part.Seed = i+1, s.queue.Seeds()[part.Seed].Parent {
		if f, ok := s.known.of[part]; ok && i == 0 && len(f.data) == len(t.Data) {
			return f
		} else if ok {
			return framing{data: t.Data, frames: mutate.Inherit(f.frames, f.data, t.Data)}
		}
	}
	return framing{data: t.Data}
}

// learn goes through the bytes that the path depends on. An outer field mostly comes before
// those in its range, so it is known by the time that they are tried.
func (s *findFrames) learn(frames []mutate.Frame, t *engine.Turn, e *engine.Evaluator) []mutate.Frame {
	const runs, most = 400, 48
	x := experiment{turn: t, evaluator: e, budget: runs, spent: spent(runs, t, e)}
	ranges := s.learned.frozen(t)
	if ranges == nil {
		ranges = []mutate.Range{{End: len(t.Data)}}
	}
	for _, r := range ranges {
		for at := r.Start; at < r.End && len(frames) < most && len(t.Data)+frameStep <= s.maxInput && !x.done(); at++ {
			if t.Data[at] != 0 && !slices.ContainsFunc(frames, func(f mutate.Frame) bool { return f.At <= at && at < f.At+f.Width }) {
				for _, found := range x.frameEndingIn(at, frames) {
					for _, f := range append(mutate.Siblings(t.Data, found), found) {
						if !slices.ContainsFunc(frames, func(known mutate.Frame) bool { return known.At == f.At }) {
							frames = append(frames, f)
						}
					}
				}
			}
		}
	}
	return frames
}

// frameStep is how much an experiment raises a field. It keeps any alignment up to its own.
const frameStep = 4

type experiment struct {
	turn      *engine.Turn
	evaluator *engine.Evaluator
	budget    int // runs
	spent     func() int
	runs      int
}

func (x *experiment) done() bool { return max(x.runs, x.spent()) >= x.budget || x.evaluator.Stopped() }

// lost runs an input, and returns how many of the seed's blocks it lacks.
func (x *experiment) lost(input []byte) int {
	x.runs++
	t, e := x.turn, x.evaluator
	o := e.RunWatching(nil, input, t.Origin("frames"), e.Uncut())
	n := t.Lost(o.Counters)
	e.Judge(o)
	return n
}

// frameEndingIn returns the frame, if any, of whose field this is the lowest byte.
func (x *experiment) frameEndingIn(low int, known []mutate.Frame) []mutate.Frame {
	data := x.turn.Data
	var fields []mutate.Frame
	for _, f := range []mutate.Frame{{At: low, Width: 4}, {At: low - 3, Width: 4, BigEndian: true}, {At: low, Width: 2}, {At: low - 1, Width: 2, BigEndian: true}, {At: low, Width: 1}} {
		if f.At >= 0 && f.At+f.Width <= len(data) && f.Value(data) <= uint64(len(data)) && len(fields) < 2 {
			fields = append(fields, f)
		}
	}
	if len(fields) == 0 || data[low] > 0xff-frameStep {
		return nil
	}
	raised := slices.Clone(data)
	raised[low] += frameStep
	damage := x.lost(raised)
	var tried []int
	for _, f := range fields {
		after := f.At + f.Width
		// The range may start after a tag of four bytes, or with the record's own header.
		for _, start := range []int{after, f.At, after + 4, 0, f.At - 1, f.At - 4} {
			f.Range = mutate.Range{Start: start, End: start + int(f.Value(data))}
			if damage == 0 || x.done() || start < 0 || f.End < after || f.End > len(data) || slices.Contains(tried, f.End) {
				continue
			}
			if tried = append(tried, f.End); 4*x.lost(mutate.Grow(raised, known, f.End, frameStep)) < damage {
				return []mutate.Frame{f}
			}
		}
	}
	return nil
}
