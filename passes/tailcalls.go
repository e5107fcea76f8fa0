package passes

import (
	"strings"

	"fgo/passes/internal/scan"
)

// keepFrames makes optional tail calls ordinary ones. As a jump, such a call
// would take its line off the stack of a crash. The attribute disable-tail-calls
// will not do: with it clang 14 ignores musttail at -O0.
func keepFrames(u *unit, f *function) {
	for i := range f.Source.Insts {
		in := &f.Source.Insts[i]
		if in.Op != scan.Call || in.Word != "tail" || u.isMark(in) {
			continue
		}
		if at := strings.Index(u.Source.Text[in.Start:in.End], " tail call "); at >= 0 {
			u.edits.Delete(in.Start+at, in.Start+at+len(" tail"))
		}
	}
}
