package passes

import (
	"bytes"
	"slices"
	"testing"

	"fgo/passes/internal/project"
)

// withPass returns the pipeline with one more pass, before the summary is written.
func withPass(p pass) []pass {
	passes := pipeline()
	return slices.Insert(passes, len(passes)-1, p)
}

// requestAll is a pass that asks for all that can be projected, and does nothing.
var requestAll = pass{
	module: func(*unit) {},
	needs: project.Request{
		Insts:   project.Accesses | project.Divisions | project.Shifts,
		Callees: func(string) bool { return true },
	},
}

// checkRequestsChangeNothing checks that what one pass requests does not affect the others.
func checkRequestsChangeNothing(t *testing.T, fixture string, ir []byte, want Result) {
	t.Helper()
	got, err := instrument(ir, fixture, withPass(requestAll))
	if err != nil || !bytes.Equal(got.IR, want.IR) {
		t.Errorf("a larger projection changes the output (error: %v)", err)
	}
}
