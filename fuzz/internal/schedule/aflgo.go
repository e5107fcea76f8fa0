package schedule

import (
	"fmt"
	"math"
	"slices"
	"time"

	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/rng"
)

// Cooling is one of AFLGo's four annealing schedules.
type Cooling uint8

// The schedules.
const (
	Exp Cooling = iota
	Log
	Lin
	Quad
)

var coolingNames = []string{Exp: "exp", Log: "log", Lin: "lin", Quad: "quad"}

func (c Cooling) String() string { return coolingNames[c] }

// ParseCooling reads the value of -z.
func ParseCooling(name string) (Cooling, error) {
	if i := slices.Index(coolingNames, name); i >= 0 {
		return Cooling(i), nil
	}
	return 0, fmt.Errorf("there is no cooling schedule %q; use exp, log, lin or quad", name)
}

// Annealing moves energy from all seeds alike to the nearest ones as time passes.
type Annealing struct {
	Cooling      Cooling
	Exploitation time.Duration // when the temperature has fallen to 0.05; with 0 it is always 0
}

// Temperature returns a value that is 1 at the start and falls towards 0.
func (a Annealing) Temperature(elapsed time.Duration) float64 {
	if a.Exploitation <= 0 {
		return 0
	}
	x := float64(max(elapsed, 0)) / float64(a.Exploitation)
	switch a.Cooling {
	case Log:
		return 1 / (1 + 2*math.Log1p(13358.7268297*x)) // e^9.5 - 1
	case Lin:
		return 1 / (1 + 19*x)
	case Quad:
		return 1 / (1 + 19*x*x)
	default:
		return math.Pow(20, -x)
	}
}

// Factor returns the energy factor, from 1/32 to 32, of a seed whose distance is d on
// a scale from 0 for the queue's nearest to 1 for its farthest.
func (a Annealing) Factor(d float64, elapsed time.Duration) float64 {
	t := a.Temperature(elapsed)
	q := (1-d)*(1-t) + t/2
	return math.Exp2(10*q - 5)
}

type aflgo struct {
	afl
	annealing Annealing
	distances spread
}

// AFLGo returns AFLGo's scheduler, which is FGo's too. Seeds need exact hit counts.
func AFLGo(o Options, r *rng.Rand) Scheduler {
	return newWalk(&aflgo{annealing: o.Annealing}, o.SkipDeterministic, r)
}

func (a *aflgo) add(s *corpus.Seed) {
	if s.Distance >= 0 {
		a.distances.add(s.Distance)
	}
}

func (a *aflgo) factor(s *corpus.Seed, elapsed time.Duration) float64 {
	if s.Distance < 0 {
		return 1
	}
	d := 0.0
	// Equal means of different sums can differ in their last bits, which is no range.
	if width := a.distances.max - a.distances.min; width > rounding*a.distances.max {
		d = (s.Distance - a.distances.min) / width
	}
	return a.annealing.Factor(d, elapsed)
}

func (*aflgo) describe(s *corpus.Seed, score *Score) {
	if s.Distance >= 0 {
		score.Distance = new(s.Distance)
	}
}
