package tests

import (
	"testing"

	"fgo/tests/internal/mutants"
)

// TestGateOnSomeRandomChanges is a sample of the slow suite's TestGateOnRandomChanges.
func TestGateOnSomeRandomChanges(t *testing.T) {
	t.Parallel()
	crashing := 0
	for _, tally := range mutants.Run(t, "-O0", 1, 6) {
		crashing += tally.Crashing
	}
	if crashing == 0 {
		t.Error("no change crashes a seed, so that nothing was tested")
	}
}
