package fuzz

import (
	"os"
	"path/filepath"
	"testing"

	"fgo/fuzz/internal/status"
)

func TestFlakyCrashStandsOnlyInItsOwnBuild(t *testing.T) {
	old := &status.Result{
		Targets: []status.Target{{Spec: "goal", Status: status.TargetCrashed}},
		Crashes: []status.Crash{{ID: "a", Flaky: true, GoalsCrashed: []string{"goal"}}},
	}
	for _, sameBuild := range []bool{true, false} {
		f := findings{targets: []status.Target{{Spec: "goal", Status: status.TargetReached}}}
		f.carryOver(old, nil, sameBuild)
		if crashed := f.targets[0].Status == status.TargetCrashed; crashed != sameBuild || f.bugs[0].Gone == sameBuild {
			t.Errorf("same build %v: the goal is %s, and the bug is gone: %v", sameBuild, f.targets[0].Status, f.bugs[0].Gone)
		}
	}
}

func FuzzSavedAim(f *testing.F) {
	f.Add(`{"format":1,"entries":[{"Spec":"a.c:1","File":"a.c","Line":1,"Form":3,"Flow":[{}]}],"max_input":9}`)
	f.Add(`{"format":2}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, aimFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if saved, err := readSavedAim(dir); err == nil && saved.Format != aimFormat {
			t.Errorf("format %d is accepted", saved.Format)
		}
	})
}
