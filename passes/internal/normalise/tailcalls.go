package normalise

import (
	"strings"

	"fgo/passes/internal/scan"
	"fgo/passes/internal/splice"
)

// RemoveTailMarkers makes a function's optional tail calls ordinary ones. A
// call that becomes a jump leaves its line out of a crash's stack trace. The
// attribute disable-tail-calls will not do: with it clang 14 ignores musttail at -O0.
func RemoveTailMarkers(m *scan.Module, edits *splice.Editor, f *scan.Func) {
	for i := range f.Insts {
		in := &f.Insts[i]
		if in.Op != scan.Call || in.Word != "tail" || IsCoverageCall(m, in) {
			continue
		}
		if at := strings.Index(m.Text[in.Start:in.End], " tail call "); at >= 0 {
			edits.Delete(in.Start+at, in.Start+at+len(" tail"))
		}
	}
}
