package normalise

import (
	"strings"

	"fgo/passes/internal/scan"
	"fgo/passes/internal/splice"
	"fgo/passes/internal/symbol"
)

// RemoveKCFI takes out what -fsanitize=kcfi added, so that the code generator
// emits neither checks nor type hashes.
func RemoveKCFI(m *scan.Module, edits *splice.Editor) {
	for _, line := range m.Asm {
		if symbol.HasPrefix(m.Text[line.Start:line.End], `module asm ".weak __kcfi_typeid_`, `module asm ".set __kcfi_typeid_`) {
			edits.Delete(line.Start, line.End)
		}
	}
	for _, g := range m.Globals {
		if g.Func == nil || isCoverageGlobal(g) {
			continue
		}
		if span := g.Func.HashSpan; span.End > 0 {
			edits.Delete(span.Start, span.End)
		}
		for i := range g.Func.Insts {
			if hash := g.Func.Insts[i].Hash; hash != nil {
				edits.Delete(hash.Start, hash.End)
			}
		}
	}
	for _, flag := range m.Flags.Tuple() {
		// The module flag is renamed, not removed, so that the other nodes keep their numbers.
		span := m.RecordSpan(flag.Node())
		if at := strings.Index(m.Text[span.Start:span.End], `!"kcfi`); at >= 0 {
			edits.Insert(span.Start+at+len(`!"`), "no-")
		}
	}
}
