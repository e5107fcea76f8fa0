package triage

import (
	"context"
	"slices"
	"strings"

	"fgo/fuzz/internal/parts"
)

// minimizeWithOptions drops options, and then shrinks the file and the options' values.
// A smaller file may need fewer options, so it ends as it began.
func minimizeWithOptions(ctx context.Context, file []byte, options []string, budget int, keep func([]byte) bool) (result []byte, complete bool) {
	const valueRuns = 100 // at most, for each
	complete = true
	holds := func(file []byte, options []string) bool {
		budget--
		return keep(parts.Join(nil, file, parts.Text(nil, options)))
	}
	drop := func() {
		for i := len(options) - 1; i >= 0; i-- {
			if fewer := slices.Delete(slices.Clone(options), i, i+1); budget <= 0 || ctx.Err() != nil {
				complete = false
			} else if holds(file, fewer) {
				options = fewer
			}
		}
	}
	drop()
	for i, option := range options {
		// A word is left whole, since people read these.
		if at := strings.IndexAny(option, " =") + 1; at > 0 && strings.Trim(strings.ToLower(option[at:]), "abcdefghijklmnopqrstuvwxyz") != "" {
			value, _ := minimizeBytes(ctx, []byte(option[at:]), min(valueRuns, budget/2), func(value []byte) bool {
				return len(value) > 0 && holds(file, slices.Replace(slices.Clone(options), i, i+1, option[:at]+string(value)))
			})
			options[i] = option[:at] + string(value)
		}
	}
	file, whole := minimizeBytes(ctx, file, budget-len(options), func(file []byte) bool { return holds(file, options) })
	drop()
	return parts.Join(nil, file, parts.Text(nil, options)), complete && whole
}
