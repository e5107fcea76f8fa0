package version

import (
	"runtime/debug"
	"testing"
)

func TestDescribe(t *testing.T) {
	settings := []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"},
		{Key: "vcs.time", Value: "2026-01-02T03:04:05Z"},
		{Key: "vcs.modified", Value: "true"},
	}
	for count, want := range map[int]string{
		0: " (commit unknown)",
		2: " (commit 0123456789ab, 2026-01-02T03:04:05Z)",
		3: " (commit 0123456789ab, 2026-01-02T03:04:05Z, modified)",
	} {
		if got := describe(settings[:count]); got != Release+want {
			t.Errorf("got %q, want %q", got, Release+want)
		}
	}
}
