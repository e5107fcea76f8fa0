package triage

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMinimizeKeepsOnlyWhatMatters(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		input := make([]byte, 20+random.IntN(3000))
		for i := range input {
			input[i] = byte('a' + random.IntN(26))
		}
		offset := random.IntN(8)
		input[offset] = '#'
		copy(input[8+random.IntN(len(input)-12):], "KEY")
		keep := func(data []byte) bool {
			return len(data) > offset && data[offset] == '#' && bytes.Contains(data[offset:], []byte("KEY"))
		}
		original := slices.Clone(input)
		got, complete := Minimize(t.Context(), input, 1000, keep)
		if want := string(bytes.Repeat([]byte{filler}, offset)) + "#KEY"; string(got) != want || !complete || !bytes.Equal(input, original) {
			t.Fatalf("got %q, %v; want %q", got, complete, want)
		}
	}
}

func TestMinimizeStops(t *testing.T) {
	input := bytes.Repeat([]byte("abcdefg"), 100)
	runs := 0
	long := func(data []byte) bool { runs++; return len(data) >= 300 }
	if got, complete := Minimize(t.Context(), input, 7, long); runs != 7 || complete || len(got) < 300 || len(got) == len(input) {
		t.Errorf("with a budget of 7: %d runs, %d bytes, complete %v", runs, len(got), complete)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, complete := Minimize(ctx, input, 7, long); runs != 7 || complete || !bytes.Equal(got, input) {
		t.Errorf("after cancelling: %d runs, %d bytes, complete %v", runs, len(got), complete)
	}
	for _, input := range [][]byte{nil, input} {
		if got, complete := Minimize(t.Context(), input, 1, func([]byte) bool { return true }); len(got) > 0 || !complete {
			t.Errorf("when nothing matters: %d bytes, complete %v", len(got), complete)
		}
	}
}
