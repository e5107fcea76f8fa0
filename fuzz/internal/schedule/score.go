package schedule

import (
	"time"

	"fgo/fuzz/internal/corpus"
)

// MaxScore is AFL's cap on a score, applied after every factor.
const MaxScore = 1600

// Scorer gives AFL's score. The zero value has seen no seed.
type Scorer struct {
	seeds, edges int
	runTime      time.Duration
}

// Add counts a seed in the queue's means.
func (sc *Scorer) Add(s *corpus.Seed) {
	sc.seeds++
	sc.edges += s.Trace.Len()
	sc.runTime += s.RunTime
}

// MeanRunTime returns the mean run time of the seeds as they were added.
func (sc *Scorer) MeanRunTime() time.Duration {
	return sc.runTime / time.Duration(max(sc.seeds, 1))
}

// Score returns a seed's score before its handicap and the cap: more for one that is
// faster than the mean, covers more edges, or lies deeper in the line of descent.
func (sc *Scorer) Score(s *corpus.Seed) float64 {
	meanEdges := float64(sc.edges) / float64(max(sc.seeds, 1))
	return speedScore(float64(s.RunTime), float64(sc.MeanRunTime())) *
		coverageFactor(float64(s.Trace.Len()), meanEdges) * depthFactor(s.Depth)
}

func speedScore(runTime, mean float64) float64 {
	switch {
	case runTime > 10*mean:
		return 10
	case runTime > 4*mean:
		return 25
	case runTime > 2*mean:
		return 50
	case 3*runTime > 4*mean:
		return 75
	case 4*runTime < mean:
		return 300
	case 3*runTime < mean:
		return 200
	case 2*runTime < mean:
		return 150
	}
	return 100
}

func coverageFactor(edges, mean float64) float64 {
	switch {
	case 3*edges > 10*mean:
		return 3
	case edges > 2*mean:
		return 2
	case 3*edges > 4*mean:
		return 1.5
	case 3*edges < mean:
		return 0.25
	case 2*edges < mean:
		return 0.5
	case 3*edges < 2*mean:
		return 0.75
	}
	return 1
}

func depthFactor(depth int) float64 {
	switch {
	case depth >= 26:
		return 5
	case depth >= 14:
		return 4
	case depth >= 8:
		return 3
	case depth >= 4:
		return 2
	}
	return 1
}

// SpendHandicap returns the factor that makes up for cycles which a late seed missed,
// and takes those cycles off its handicap.
func SpendHandicap(s *corpus.Seed) float64 {
	switch {
	case s.Handicap >= 4:
		s.Handicap -= 4
		return 4
	case s.Handicap > 0:
		s.Handicap--
		return 2
	}
	return 1
}
