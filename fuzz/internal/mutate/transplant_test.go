package mutate

import (
	"slices"
	"testing"

	"fgo/fuzz/internal/rng"
)

func TestDifferences(t *testing.T) {
	for _, c := range []struct {
		seed, mutant string
		want         []Range
	}{
		{"0123456789", "0123456789", nil},
		{"0123456789", "0x2x45678x", []Range{{1, 4}, {9, 10}}},
		{"0123456789", "01234xx56789", []Range{{5, 5}}},
		{"0123456789", "0123789", []Range{{4, 7}}},
		{"0123456789", "01x789", []Range{{2, 7}}},
		{"3:0123456789abc", "5:0123456789abxxc", []Range{{14, 14}}},
		{"a....b....c....d", "A....B....C....D", nil},
		{"", "x", []Range{{0, 0}}},
	} {
		if got := differences([]byte(c.seed), []byte(c.mutant)); !slices.Equal(got, c.want) {
			t.Errorf("%q to %q: got %v, want %v", c.seed, c.mutant, got, c.want)
		}
	}
}

func TestAChangeIsMadeAgainBesideTheSameNeighbours(t *testing.T) {
	for mutant, want := range map[string]string{
		"head codec=lzw8 tail":     "a longer head, codec=lzw8 and more",
		"head codec=nonesuch tail": "a longer head, codec=nonesuch and more",
		"head codec=ne tail":       "a longer head, codec=ne and more",
	} {
		changes := NewChanges()
		changes.Learn([]byte("head codec=none tail"), []byte(mutant), Progress)
		m := New(rng.New(1), Config{Changes: changes})
		m.Start([]byte("a longer head, codec=none and more"), Style{Stacking: Gentle, Transplant: true})
		made := 0
		for range 1000 {
			if string(m.Havoc()) == want {
				made++
			}
		}
		if made < 100 {
			t.Errorf("%d of 1000 mutants are %q", made, want)
		}
	}
}

func TestTransplantsKeepTheLimits(t *testing.T) {
	r, changes := rng.New(2), NewChanges()
	for range 300 {
		input := make([]byte, r.Intn(40))
		for i := range input {
			input[i] = byte(r.Intn(2)) // so that neighbours match
		}
		limit := len(input) + 1 + r.Intn(8)
		m := New(r, Config{MaxLen: limit, Changes: changes})
		m.Start(input, Style{Stacking: Gentle, Transplant: true, Focus: NewFocus(len(input), nil, []Range{{2, 9}})})
		for range 50 {
			mutant := m.Havoc()
			if len(mutant) > limit || len(mutant) == 0 {
				t.Fatalf("%d bytes from %d with a limit of %d", len(mutant), len(input), limit)
			}
			changes.Learn(input, mutant, Worth(r.Intn(int(worths))))
		}
	}
}
