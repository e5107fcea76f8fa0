package stage

import (
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/steer"
)

// Styles says which styles havoc may use beside the plain ones.
type Styles struct {
	Structure   bool // keeps text well formed
	Links       bool // changes whole records, and lengthens linked lists
	Transplants bool // repeats the changes that have paid in other seeds
}

type havoc struct {
	mutants
	Styles
	plain, formed yield // of the batches on text, without and with KeepStructure
}

// yield counts recent mutants, and those of them that were kept.
type yield struct{ tried, kept float64 }

func (y *yield) add(kept bool) {
	const memory = 20_000 // mutants
	if y.tried++; kept {
		y.kept++
	}
	if y.tried > memory {
		*y = yield{y.tried / 2, y.kept / 2}
	}
}

func (y *yield) rate() float64 { return (y.kept + 1) / (y.tried + 100) }

// keepsStructure draws the style of a batch on text, mostly the one that has found more. Broken
// text finds the code for errors, but seldom gets to a goal, so there the other style has its most.
func (s *havoc) keepsStructure(t *engine.Turn) bool {
	const least, most = 0.1, 0.6
	share := most
	if plain, formed := s.plain.rate(), s.formed.rate(); t.Frontier == nil || !t.Frontier.AtGoal {
		share = min(max(formed*formed/(formed*formed+plain*plain), least), most)
	}
	return s.Structure && s.rand.Float64() < share
}

// Havoc tries random mutants for a slice of time. It works in batches, each with a style
// of its own, since no one style suits every format.
func Havoc(styles Styles) func(*engine.Env) engine.Stage {
	return func(env *engine.Env) engine.Stage {
		return &havoc{mutants: newMutants(env), Styles: styles}
	}
}

func (s *havoc) Run(t *engine.Turn, e *engine.Evaluator) {
	const batch, spliceIn, unfocusedIn, unframedIn = 16, 8, 3, 4
	const transplanting = 0.4
	text := mutate.IsText(t.Data)
	began := e.Now()
	defer func() { t.Mutated = e.Now() - began }()
	for end := began + steer.Slice; e.Now() < end; {
		style := t.Style
		style.MendLengths, style.KeepStructure = true, text && s.keepsStructure(t)
		if !s.rand.OneIn(unframedIn) {
			style.Frames = t.Frames
		}
		style.Link = s.Links && s.rand.Bool()
		if s.rand.OneIn(unfocusedIn) {
			style.Focus = nil
		}
		if style.Transplant = s.Transplants && !style.KeepStructure && s.rand.Float64() < transplanting; style.Transplant || s.rand.Bool() {
			style.Stacking = mutate.Gentle
		}
		s.mutator.Start(t.Data, style)
		if style.Focus == nil && s.rand.OneIn(spliceIn) {
			s.mutator.Splice()
		}
		for range batch {
			if kept := s.try(t, e); style.KeepStructure {
				s.formed.add(kept)
			} else if text && !style.Transplant {
				s.plain.add(kept)
			}
			// Only a slow seed's batch can overrun by much, so only that one reads the clock.
			if e.Stopped() || t.Timeout > steer.Slice && e.Now() > end {
				return
			}
		}
	}
}
