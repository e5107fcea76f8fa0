package solve

import (
	"bytes"
	"slices"
	"strings"

	"fgo/fuzz/internal/mutate"
)

// classes gives each byte the others that a parser is likely to treat alike, so that
// a number stays a number and a word a word. It is empty for bytes of no such class.
var classes = func() (table [256]string) {
	for _, class := range []string{"0123456789", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz", "GHIJKLMNOPQRSTUVWXYZ"} {
		for _, c := range class {
			table[c] = strings.ReplaceAll(class, string(c), "")
		}
	}
	return table
}()

// palette returns a copy of input in which every byte is another of its class.
func (s *Solver) palette(input []byte) []byte {
	colors := make([]byte, len(input))
	for i, b := range input {
		if others := classes[b]; others != "" {
			colors[i] = others[s.r.Intn(len(others))]
		} else {
			colors[i] = b ^ byte(s.r.Between(1, 255))
		}
	}
	return colors
}

// colorize returns the input with as many bytes replaced as Runner.Same allows, and the ranges
// that it kept, frozen ones included. It halves the ranges that fail, the longest first, while runs are left.
func (w *work) colorize(frozen []mutate.Range) (colored []byte, kept []mutate.Range) {
	input := w.Input
	colored, colors := slices.Clone(input), w.palette(input)
	kept = mutate.Merge(frozen, len(input))
	for _, r := range kept {
		copy(colors[r.Start:r.End], input[r.Start:])
	}
	paint := func(r mutate.Range) bool {
		if bytes.Equal(colors[r.Start:r.End], input[r.Start:r.End]) {
			return true
		}
		if w.left() == 0 {
			return false
		}
		defer w.count()
		copy(colored[r.Start:r.End], colors[r.Start:])
		if w.run.Same(colored) {
			return true
		}
		copy(colored[r.Start:r.End], input[r.Start:])
		return false
	}
	var failed []mutate.Range
	if all := (mutate.Range{End: len(input)}); len(input) > 0 && !paint(all) {
		failed = append(failed, all)
	}
	for ; len(failed) > 0 && w.left() > 0; failed = failed[1:] {
		if failed[0].Len() == 1 {
			kept = append(kept, failed[0])
			continue
		}
		left, right := failed[0].Halves()
		if paint(left) {
			failed = append(failed, right) // it must hold what made the whole fail
		} else if failed = append(failed, left); !paint(right) {
			failed = append(failed, right)
		}
	}
	return colored, mutate.Merge(append(kept, failed...), len(input))
}
