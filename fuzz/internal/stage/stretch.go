package stage

import (
	"encoding/binary"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/mutate"
	"fgo/rt"
)

type stretch struct {
	learned  *learned
	maxInput int
}

// Stretch finds, once for a text at a goal, the words whose length moves a margin there. It
// then grows each, all together and each two by what the margin has left.
func Stretch(env *engine.Env) engine.Stage { return &stretch{learnedOf(env), env.MaxInput} }

// lever is a word, and the letters that would use up a margin if they were added to it.
type lever struct {
	word    []byte
	letters int
}

func (s *stretch) Run(t *engine.Turn, e *engine.Evaluator) {
	if t.Margins == nil || !mutate.IsText(t.Data) {
		return
	}
	if _, claimed := s.learned.claim(attempt{"stretch", t.Part(), t.Margins.Margins[0]}, e.Budget.Allows(engine.Stretch)); !claimed {
		return
	}
	defer e.Budget.Charge(engine.Stretch, e.Now())
	levers := s.findLevers(t, e)
	try := func(levers []lever, share float64) {
		input := t.Data
		for _, l := range levers {
			input = mutate.Stretch(input, l.word, int(share*float64(l.letters)), s.maxInput)
		}
		if !e.Stopped() {
			e.Judge(e.Run(input, t.Origin("stretch"), e.Exec.Patient()))
		}
	}
	for i := range levers {
		try(levers[i:i+1], 1)
	}
	// A check may bound each of two lengths, and not their sum.
	for _, share := range []float64{0.6, 0.9, 0.35} {
		if len(levers) > 1 {
			try(levers, share)
		}
	}
	const mostPaired = 6
	if levers = levers[max(len(levers)-mostPaired, 0):]; len(levers) > 2 {
		for i, a := range levers {
			for _, b := range levers[:i] {
				try([]lever{a, b}, 0.6)
			}
		}
	}
}

func (s *stretch) findLevers(t *engine.Turn, e *engine.Evaluator) (levers []lever) {
	const mostWords, step = 96, 8
	rooms := func(input []byte) map[[3]uint32]uint64 {
		found := map[[3]uint32]uint64{}
		o := e.RunWatching(t.Margins, input, t.Origin("stretch"), e.Bounded())
		for _, c := range o.Comparisons {
			if value, limit := binary.LittleEndian.Uint64(c.Left[:]), binary.LittleEndian.Uint64(c.Right[:]); c.IsMargin() && c.Kind == rt.CompareInt && value <= limit {
				found[[3]uint32{c.Block, uint32(c.Site), uint32(c.Origin())}] = limit - value
			}
		}
		if o.Status == executor.Crashed {
			e.Judge(o)
		}
		return found
	}
	before := rooms(t.Data)
	for _, word := range mutate.Words(t.Data, mostWords) {
		if len(before) == 0 || e.Stopped() {
			break
		}
		letters := 0
		for site, room := range rooms(mutate.Stretch(t.Data, word, step, s.maxInput)) {
			if old := before[site]; room < old {
				letters = max(letters, int(min(old*step/(old-room), uint64(s.maxInput)))+1)
			}
		}
		if letters > 0 {
			levers = append(levers, lever{word, letters})
		}
	}
	return levers
}
