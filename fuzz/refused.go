package fuzz

import (
	"fmt"
	"strings"

	"fgo/fuzz/internal/parts"
	"fgo/internal/textfile"
)

// checkRefused says if confinement seems to stop the program on each of the first samples.
// The kernel does not tell of a refusal, so this goes by the program's own words.
func (w *worker) checkRefused(samples [][]byte) {
	const mostTried, longestLine = 3, 200
	c, said := w.campaign, ""
	if !c.config.Confine || len(samples) == 0 {
		return
	}
	for _, sample := range samples[:min(len(samples), mostTried)] {
		if c.config.VaryOptions {
			sample, _ = parts.Split(sample) // an option may well ask for what is forbidden
		}
		outcome, err := w.objective.Builds.Plain.Run(w.Control.Context, sample)
		before, _, refused := strings.Cut(outcome.Output, "Permission denied")
		if err != nil || outcome.ExitCode == 0 || !refused {
			return
		}
		said = textfile.Printable(textfile.Clip(before[strings.LastIndexByte(before, '\n')+1:], longestLine)) + "Permission denied"
	}
	w.Control.Warn(fmt.Sprintf("the confined program fails, and says \"%s\"; give --writable what it must write, or add --no-confine", said))
	c.gate.block("Confinement stopped the program on its seeds; give --writable what it must write.")
}
