package mutate

import (
	"bytes"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"fgo/fuzz/internal/rng"
)

// Skipping repeats must lose nothing: every sum and boundary value is some candidate.
func TestDeterministicIsComplete(t *testing.T) {
	r := rng.New(1)
	for range 30 {
		input := make([]byte, 6)
		for i := range input {
			input[i] = []byte{0, 0xff, 0x80, 1, byte(r.Uint64())}[r.Intn(5)]
		}
		tried, runs := map[string]bool{string(input): true}, 0
		New(r, Config{}).Deterministic(input, 0, func(c []byte) (uint64, bool) {
			tried[string(c)] = true
			runs++
			return 0, true
		})
		for _, width := range []int{1, 2, 4} {
			for at := 0; at+width <= len(input); at++ {
				for _, bigEndian := range orders(width) {
					values := slices.Clone(interesting(width))
					for delta := -maxArith; delta <= maxArith; delta++ {
						values = append(values, int64(Load(input[at:at+width], bigEndian))+int64(delta))
					}
					for _, v := range values {
						want := slices.Clone(input)
						if Store(want[at:at+width], uint64(v), bigEndian); !tried[string(want)] {
							t.Fatalf("%x never became %x", input, want)
						}
					}
				}
			}
		}
		if runs > len(tried)*3/2 {
			t.Errorf("%x: %d runs for %d distinct candidates", input, runs, len(tried))
		}
	}
}

func TestDeterministicStepsAndEffectors(t *testing.T) {
	input := bytes.Repeat([]byte{0x55}, 256)
	input[130], input[131], input[132] = 0, 0xff, 0xff
	copy(input[64:], "MAGIC")
	path := func(c []byte) uint64 {
		if !bytes.Equal(c[64:69], []byte("MAGIC")) {
			return 1
		}
		return uint64(crc32.ChecksumIEEE(c[130:131]))
	}
	cfg := fullConfig(0)
	m := New(rng.New(1), cfg)
	var order []string
	runs := map[string]int{}
	m.Deterministic(input, path(input), func(c []byte) (uint64, bool) {
		step := m.Last()
		if runs[step.Op]++; runs[step.Op] == 1 {
			order = append(order, step.Op)
		}
		if step.Op == "arith8" && (c[step.Pos] != input[step.Pos]+byte(step.Val) || !slices.Contains([]int{0, 8, 16, 31}, step.Pos/effectorBlock)) {
			t.Fatalf("%v gave %#x", step, c[step.Pos])
		}
		return path(c), true
	})
	if want := "flip1 flip2 flip4 flip8 flip16 flip32 arith8 arith16 arith32 int8 int16 int32 ext_UO ext_UI ext_AO"; strings.Join(order, " ") != want {
		t.Errorf("walks %v, want %s", order, want)
	}
	if runs["flip1"] != 2048 || runs["flip4"] != 2045 || runs["flip8"] != 256 || runs["flip16"] != 34 || runs["ext_UI"] != 257 {
		t.Errorf("runs %v", runs)
	}
	if got := bytes.Join(cfg.Auto.List(), []byte(" ")); string(got) != "AUTO MAGIC" {
		t.Errorf("automatic tokens %q", got)
	}
}

func TestDeterministicStopsAndKeepsTheLimit(t *testing.T) {
	for _, input := range []string{"", "a", "abcde", "longer than the limit"} {
		for stopAt := 1; stopAt < 5000; stopAt += 97 {
			runs := 0
			New(rng.New(1), fullConfig(8)).Deterministic([]byte(input), 0, func(c []byte) (uint64, bool) {
				if runs++; len(c) > 8 {
					t.Fatalf("candidate %q", c)
				}
				return 0, runs < stopAt
			})
			if runs > stopAt {
				t.Fatalf("%q: %d runs, asked to stop at %d", input, runs, stopAt)
			}
		}
	}
}

func TestTrim(t *testing.T) {
	input := []byte("HEAD" + strings.Repeat(".", 1000) + "KEEP" + strings.Repeat(".", 3001))
	original, runs := slices.Clone(input), 0
	run := func(c []byte) Outcome {
		if runs++; bytes.Contains(c, []byte("KEEP")) {
			return Same
		}
		return Different
	}
	if got := Trim(input, run); string(got) != "HEADKEEP" || runs > 60 || !bytes.Equal(input, original) {
		t.Errorf("trimmed to %q in %d runs", got, runs)
	}
	outcomes := []Outcome{Same, Stop}
	stop := func([]byte) (o Outcome) { o, outcomes = outcomes[0], outcomes[1:]; return o }
	if got := Trim(input, stop); len(got) != len(input)-256 {
		t.Errorf("%d bytes are left after one deletion", len(got))
	}
	for _, short := range []string{"", "abcd"} {
		if got := Trim([]byte(short), stop); string(got) != short {
			t.Errorf("%q became %q", short, got)
		}
	}
}
