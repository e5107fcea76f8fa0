package findings

import (
	"testing"

	"fgo/analysis/target"
	"fgo/fuzz/internal/status"
)

func TestFlakyCrashStandsOnlyInItsOwnBuild(t *testing.T) {
	old := &status.Result{
		Targets: []status.Target{{Spec: "goal", Status: status.TargetCrashed}},
		Crashes: []status.Crash{{ID: "a", Flaky: true, GoalsCrashed: []string{"goal"}}},
	}
	for _, sameBuild := range []bool{true, false} {
		f := New(Config{Targets: []target.Target{{Spec: "goal"}}})
		f.targets[0].Status = status.TargetReached
		f.Complete(old, nil, sameBuild)
		if crashed := f.targets[0].Status == status.TargetCrashed; crashed != sameBuild || f.bugs[0].Gone == sameBuild {
			t.Errorf("same build %v: the goal is %s, and the bug is gone: %v", sameBuild, f.targets[0].Status, f.bugs[0].Gone)
		}
	}
}
