package rng

import (
	"math"
	"testing"
)

const draws = 200000

// near reports whether a count of draws is within five standard deviations of probability p.
func near(count int, p float64) bool {
	return math.Abs(float64(count)-draws*p) <= 5*math.Sqrt(draws*p*(1-p))
}

func TestSeedsDecideTheStream(t *testing.T) {
	a, b, c := New(1), New(1), New(2)
	for range 100 {
		if x := a.Uint64(); x != b.Uint64() || x == c.Uint64() {
			t.Fatal("equal seeds must agree and different ones differ")
		}
	}
}

func TestBetweenIsUniform(t *testing.T) {
	r, counts := New(0), map[int]int{}
	for range draws {
		counts[r.Between(-3, 3)]++
	}
	for value := -3; value <= 3; value++ {
		if len(counts) != 7 || !near(counts[value], 1.0/7) {
			t.Fatalf("counts %v", counts)
		}
	}
}

func TestFillReachesEveryByte(t *testing.T) {
	r := New(4)
	var b [13]byte
	var odd [13]int
	for range draws {
		r.Fill(b[:])
		for i, x := range b {
			odd[i] += int(x & 1)
		}
	}
	for i, n := range odd {
		if !near(n, 0.5) {
			t.Errorf("byte %d was odd %d times", i, n)
		}
	}
}

func TestGeometricFollowsTheCutLaw(t *testing.T) {
	r := New(3)
	for _, p := range []float64{0.005, 0.1, 0.4} {
		for _, u := range []uint32{0, 1, 10, 20} {
			cut := 0
			for range draws {
				if r.Geometric(p) <= u {
					cut++
				}
			}
			if want := 1 - math.Pow(1-p, float64(u)); !near(cut, want) {
				t.Errorf("p=%v u=%d: %d of %d cut, want a share of %v", p, u, cut, draws, want)
			}
		}
	}
	if r.Geometric(1) != 1 || r.Geometric(0) != Never || r.Geometric(1e-300) != Never {
		t.Error("wrong at the ends of the range")
	}
}
