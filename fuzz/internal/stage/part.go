package stage

import (
	"bytes"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/steer"
)

type choosePart struct {
	queue           *corpus.Queue
	file, onOptions harvest

	last  *harvest // of the last turn
	began time.Duration
	seeds int // when that began
}

// harvest is the time that a kind of turn has had lately, in seconds, and the turns that found a seed.
type harvest struct{ time, finds float64 }

func (h harvest) rate() float64 { return (h.finds + 1) / (h.time + 0.5) }

// ChoosePart gives a turn the file or the options of its seed. The two share the time by what they
// find. Unless that is overdrawn, a seed's first turn is on the part in which it is new.
func ChoosePart(env *engine.Env) engine.Stage {
	return &choosePart{queue: env.Queue}
}

func (s *choosePart) Run(t *engine.Turn, e *engine.Evaluator) {
	const least, most, memory, slack = 0.3, 0.6, 10, 8 * steer.Slice
	if h := s.last; h != nil {
		if h.time += (e.Now() - s.began).Seconds(); s.queue.Len() > s.seeds {
			h.finds++
		}
	}
	if s.file.time+s.onOptions.time > memory {
		s.file, s.onOptions = harvest{s.file.time / 2, s.file.finds / 2}, harvest{s.onOptions.time / 2, s.onOptions.finds / 2}
	}
	share := min(max(s.onOptions.rate()/(s.onOptions.rate()+s.file.rate()), least), most)
	owed := share*(s.file.time+s.onOptions.time) - s.onOptions.time
	if t.First && s.isNewInOptions(t) {
		owed += slack.Seconds()
	} else if t.First {
		owed -= slack.Seconds()
	}
	if s.last, s.began, s.seeds = &s.file, e.Now(), s.queue.Len(); owed > 0 {
		s.last = &s.onOptions
	}
	t.Narrow(t.Data, owed > 0)
}

func (s *choosePart) isNewInOptions(t *engine.Turn) bool {
	if t.Seed.Parent == corpus.NoParent {
		return false
	}
	_, own := parts.Split(t.Data)
	_, inherited := parts.Split(s.queue.Seeds()[t.Seed.Parent].Bytes())
	return !bytes.Equal(own, inherited)
}

type byPart struct{ onFile, onOptions engine.Sequence }

// ByPart runs the first stages in a turn on a file, and the second in one on options.
func ByPart(onFile, onOptions []func(*engine.Env) engine.Stage) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage {
		return byPart{engine.NewSequence(onFile, env), engine.NewSequence(onOptions, env)}
	}
}

func (s byPart) Run(t *engine.Turn, e *engine.Evaluator) {
	if t.OnOptions() {
		s.onOptions.Run(t, e)
	} else {
		s.onFile.Run(t, e)
	}
}
