package passes

import (
	"slices"
	"testing"
)

func TestCountersTellWhichLinesRan(t *testing.T) {
	const fixture = "reach.c"
	flags := []string{"-O0", "-O2", "-O2 -fsanitize=address", "-O1 -fsanitize=bounds,signed-integer-overflow"}
	eachToolchain(t, flags, func(t *testing.T, tc toolchain) {
		result := tc.instrument(t, fixture, tc.emit(t, fixture))
		seen := tc.observe(t, fixture, result.IR)
		for line, note := range notes(t, fixture) {
			listed, ran := false, false
			for slot, b := range slots(result.Unit) {
				if holds(result.Unit, b, fixture, line) {
					listed, ran = true, ran || seen.counts[slot] > 0
				}
			}
			// The optimiser may leave a line that is missed without code of its own.
			if ran != (note == "reached") || !listed && slices.Contains(tc.flags, "-O0") {
				t.Errorf("line %d is %s, but listed=%v and ran=%v", line, note, listed, ran)
			}
		}
	})
}

func TestSanitizerChecksAddNoBlocks(t *testing.T) {
	const fixture = "compares.c"
	eachToolchain(t, []string{"-O0"}, func(t *testing.T, tc toolchain) {
		count := func(flags ...string) (blocks, compares int) {
			with := toolchain{tc.major, slices.Concat(tc.flags, flags)}
			all := slots(with.instrument(t, fixture, with.emit(t, fixture)).Unit)
			for _, b := range all {
				compares += len(b.Compares)
			}
			return len(all), compares
		}
		wantBlocks, wantCompares := count()
		for _, flags := range [][]string{
			{"-fsanitize=address"}, {"-fsanitize=memory"}, {"-fsanitize=undefined"},
			{"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}, {"-fsanitize=undefined", "-fsanitize-trap=all"},
		} {
			// A check can hide that the fixture's one loop tests only its counter.
			if blocks, compares := count(flags...); blocks != wantBlocks || compares < wantCompares || compares > wantCompares+1 {
				t.Errorf("%v: %d blocks and %d comparisons, want %d and %d", flags, blocks, compares, wantBlocks, wantCompares)
			}
		}
	})
}
