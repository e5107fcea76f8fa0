package words

import (
	"fmt"
	"slices"
	"strings"

	"fgo/fuzz/internal/status"
	"fgo/internal/crashlog"
)

// Caveats returns the sentences that must follow the headline: the gate's answer, what was
// seen beside crashes, and what was not tested.
func Caveats(r *status.Result) (lines []string) {
	if r.Gate != nil && r.State != status.Running {
		lines = append(lines, gate(r))
	}
	bugs := Present(r)
	if at := slices.IndexFunc(bugs, func(c status.Crash) bool { return c.IncompleteFix }); at >= 0 {
		lines = append(lines, "The fix may be incomplete: the fixed build crashes too, near the patch, on the input of "+Bug(bugs[at])+".")
	}
	if leaks := slices.DeleteFunc(bugs, func(c status.Crash) bool { return c.Kind != crashlog.Leak }); len(leaks) > 0 {
		lines = append(lines, fmt.Sprintf("Found %s, the first a %s.", Count(len(leaks), "leak"), Bug(leaks[0])))
	}
	if len(r.HangSites) > 0 {
		lines = append(lines, fmt.Sprintf("Found %s, the first a %s.", Count(len(r.HangSites), "hang"), Hang(r.HangSites[0])))
	} else if r.Hangs > 0 {
		lines = append(lines, fmt.Sprintf("The folder hangs holds %s that outlasted the time-out.", Count(r.Hangs, "input")))
	}
	return append(lines, r.Untested...)
}

func gate(r *status.Result) string {
	name := "The gate for " + strings.Join(r.Gate.FailOn, ", ")
	switch r.Gate.Outcome {
	case status.GateFailed:
		return name + " has failed."
	case status.GateUnreached:
		return name + " has not passed: some of the targets never ran."
	case status.GateIncomplete:
		return name + " has not passed: it did not get to its end."
	}
	uncounted := len(r.HangSites) + len(Present(r))
	if uncounted > 0 {
		return fmt.Sprintf("%s has passed; it does not count %s that it saw.", name, Count(uncounted, "finding"))
	}
	return name + " has passed."
}
