// Package version says which release and commit a binary was built from.
package version

import (
	"runtime/debug"
	"strings"
)

// Release is the number of the release that the source is, or leads to.
const Release = "0.1.0"

// String returns the release and what Go recorded of the commit, such as
// "0.1.0 (commit 5179d55a01bc, 2026-12-25T08:00:00Z, modified)".
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return describe(nil)
	}
	return describe(info.Settings)
}

func describe(settings []debug.BuildSetting) string {
	values := map[string]string{}
	for _, s := range settings {
		values[s.Key] = s.Value
	}
	commit := values["vcs.revision"]
	if commit == "" {
		return Release + " (commit unknown)"
	}
	facts := []string{"commit " + commit[:min(len(commit), 12)], values["vcs.time"]}
	if values["vcs.modified"] == "true" {
		facts = append(facts, "modified")
	}
	return Release + " (" + strings.Join(facts, ", ") + ")"
}
