package stage

import (
	"slices"

	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/steer"
)

type messages struct {
	env   *engine.Env
	input []byte
}

// Messages adds, drops, repeats, reorders, joins and changes whole messages of a client.
func Messages(env *engine.Env) engine.Stage { return &messages{env: env} }

func (s *messages) Run(t *engine.Turn, e *engine.Evaluator) {
	const mostChanges = 3
	own := parts.Messages(t.Data)
	for end := e.Now() + steer.Slice/3; e.Now() < end && !e.Stopped(); {
		list := slices.Clone(own)
		for range s.env.Rand.Between(1, mostChanges) {
			list = s.change(list)
		}
		s.input = parts.Append(s.input[:0], list)
		e.Try(s.input[:min(len(s.input), s.env.MaxInput)], t.Origin("messages"))
	}
}

func (s *messages) change(list [][]byte) [][]byte {
	const mostRepeats = 8
	r := s.env.Rand
	if len(list) == 0 {
		return append(list, s.borrow())
	}
	i, j, gap := r.Intn(len(list)), r.Intn(len(list)), r.Intn(len(list)+1)
	switch r.Intn(8) {
	case 0:
		return slices.Delete(list, i, i+1)
	case 1:
		return slices.Insert(list, gap, slices.Repeat(list[i:i+1], r.Between(1, mostRepeats))...)
	case 2:
		list[i], list[j] = list[j], list[i]
	case 3:
		return slices.Insert(list, gap, s.borrow())
	case 4:
		return append(list, s.mutant(s.borrow()))
	case 5:
		at := r.Intn(len(list[i]) + 1)
		return slices.Replace(list, i, i+1, list[i][:at], list[i][at:])
	case 6:
		end := min(i+2, len(list))
		return slices.Replace(list, i, end, slices.Concat(list[i:end]...))
	default:
		list[i] = s.mutant(list[i])
	}
	return list
}

// borrow returns a message of some seed.
func (s *messages) borrow() []byte {
	donor, _ := s.env.Queue.Donor(s.env.Rand)
	if list := parts.Messages(donor); len(list) > 0 {
		return list[s.env.Rand.Intn(len(list))]
	}
	return nil
}

func (s *messages) mutant(message []byte) []byte {
	s.env.Mutator.Start(message, mutate.Style{Stacking: mutate.Gentle})
	return slices.Clone(s.env.Mutator.Havoc())
}
