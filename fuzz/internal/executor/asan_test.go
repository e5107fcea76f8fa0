package executor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"fgo/fuzz/internal/rng"
	"fgo/internal/testkit"
)

func TestRestoringUnderASan(t *testing.T) {
	source, err := os.ReadFile("testdata/heap.c")
	if err != nil {
		t.Fatal(err)
	}
	const steps, bugs = "sskkllmhqffri", "OUGN"
	for _, clang := range testkit.Clangs {
		e, _ := start(t, testkit.CompileWith(t, clang, "heap.c", string(source), "-O1", "-fsanitize=address"))
		r, inputs := rng.New(1), []string{"s", "W"}
		for range 300 { // more than it takes for kept pages to be given back
			var input []byte
			for range 1 + r.Intn(4) {
				input = append(input, steps[r.Intn(len(steps))])
			}
			if r.OneIn(3) {
				input = append(input, bugs[r.Intn(len(bugs))])
			}
			inputs = append(inputs, string(input))
		}
		var counters [][]byte
		for _, input := range inputs {
			got := run(t, e, input, Options{Mode: Restore})
			if (got.Status == Crashed) != strings.ContainsAny(input, bugs+"W") || got.ExitCode != 0 || !got.Restored {
				t.Fatalf("%s, restoring %q: %+v (%s)", clang, input, got, e.Obstacle())
			}
			counters = append(counters, slices.Clone(e.Counters()))
		}
		for i, input := range inputs[:60] {
			if got := run(t, e, input, Options{}); (got.Status == Crashed) != strings.ContainsAny(input, bugs+"W") || !slices.Equal(e.Counters(), counters[i]) {
				t.Fatalf("%s, %q: a fork gave %+v, or other counters", clang, input, got)
			}
		}
		for _, mode := range []Mode{Fork, Restore} {
			if got := run(t, e, "hfqfp", Options{Mode: mode}); got.Status != Exited || got.ExitCode != 0 {
				t.Errorf("%s, mode %d: huge blocks that are hardly touched took many page faults: %+v", clang, mode, got)
			}
		}
	}
}
