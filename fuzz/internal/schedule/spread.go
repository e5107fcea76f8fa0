package schedule

import "math"

// rounding bounds the relative error of a mean of many float64 values.
const rounding = 1e-12

// spread follows the least, mean and largest of some values.
type spread struct {
	count         int
	sum, min, max float64
}

func (s *spread) add(x float64) {
	if s.count == 0 {
		s.min, s.max = x, x
	}
	s.count++
	s.sum, s.min, s.max = s.sum+x, min(s.min, x), max(s.max, x)
}

// coefficient maps the least value to 1, the mean to 0 and the largest to -1.
func (s *spread) coefficient(x float64) float64 {
	mean := s.sum / float64(s.count)
	switch {
	case s.min == s.max || math.Abs(x-mean) <= rounding*mean:
		return 0
	case x > mean:
		return (mean - x) / (s.max - mean)
	default:
		return (mean - x) / (mean - s.min)
	}
}
