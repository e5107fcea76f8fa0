//go:build slow

package slow

import (
	"testing"

	"fgo/tests/internal/mutants"
)

func TestGateOnRandomChanges(t *testing.T) {
	const changes = 204 // 34 of each kind
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			crashing := 0
			for kind, tally := range mutants.Run(t, level, 1, changes) {
				t.Logf("%s: %+v", kind, *tally)
				crashing += tally.Crashing
			}
			if crashing < changes/40 { // about one change in twenty does
				t.Errorf("only %d changes crash a seed", crashing)
			}
		})
	}
}
