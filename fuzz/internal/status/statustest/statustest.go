// Package statustest supplies a result for the tests of whatever shows one.
package statustest

import (
	"time"

	"fgo/fuzz/internal/status"
)

// Hostile is text that breaks out of every medium that does not escape it.
const Hostile = "</code></title><img id=pwn src=x>\"'`{{0}}[a](b)|\x1b[2J\x1b]0;pwn\a\u009b\u202e\r\n# pwn"

// Result returns a finished campaign with a goal in each state and two bugs.
// Taint is appended to every name and text that comes from the user's program.
func Result(taint string) status.Result {
	file := "/src/parse.c" + taint
	goal := func(spec, function string, line int) status.Target {
		return status.Target{Spec: spec + taint, Resolution: "exact", Role: status.RoleGoal, File: file, Line: line, Function: function + taint}
	}
	crashed, reached, missed := goal("parse.c:30", "copy", 30), goal("header", "header", 8), goal("parse.c:21", "body", 21)
	crashed.Status, crashed.ReachedS, crashed.CrashedS = status.TargetCrashed, new(2.0), new(7.5)
	crashed.ReachedInput, crashed.CrashInput = new("reached/copy"+taint), new("bugs/b1/input"+taint)
	reached.Status, reached.ReachedS, reached.ReachedExecs = status.TargetReached, new(0.25), new(uint64(1200))
	reached.ReachedInput, reached.Reason = new("reached/header"+taint), "one of two functions"+taint
	reached.MinimizedInput = new("reached/small" + taint)
	missed.ClosestDistance = new(1.0)
	missed.Blocker = &status.Blocker{
		Kind: status.Branch, Message: "This branch never went the right way." + taint, Needs: "a value == 7" + taint, Steps: 1,
		At:    &status.Place{Function: "body" + taint, File: file, Line: 20, Text: "if (sum == 7)" + taint},
		Next:  &status.Place{Function: "body" + taint, File: file, Line: 21, Text: "unlock();" + taint},
		Input: new("queue/id:000004" + taint),
	}
	r := status.Result{
		State: status.Budget, Verdict: status.Crashed, UpdatedAt: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		ElapsedS: 20, Execs: 400000, CutExecs: 100000, ExecsPerS: 21000, QueueSize: 12, EdgesCovered: 40, EdgesTotal: 90,
		Program: "/src/prog" + taint, Args: []string{"-v" + taint, "@@"}, WorkDir: "/src", BuildID: "b",
		Strategy: "fgo", Executor: "fork", ExecutorReason: "it starts threads" + taint, Workers: 1, TimeoutMS: 20, Seed: 7,
		Stability: new(1.0), ClosestDistance: new(1.0), LastFindS: new(18.0), Warnings: []string{"a seed is empty" + taint},
		Targets: []status.Target{reached, missed, crashed,
			{Spec: "gone.c:1" + taint, Resolution: status.Unresolved, Role: status.RoleGoal, Reason: "no such file" + taint},
			{Spec: "main" + taint, Resolution: "exact", Role: "waypoint", File: file, Line: 40}},
		Crashes: []status.Crash{
			{ID: "b0", Kind: "SEGV", FirstS: 1, Input: "bugs/b0/input", Count: 1, Flaky: true},
			{
				ID: "b1", Kind: "heap-buffer-overflow" + taint, FirstS: 7.5, Input: "bugs/b1/input" + taint, New: true, Count: 3,
				Frames:       []status.Frame{{Function: "memcpy" + taint}, {Function: "copy" + taint, File: file, Line: 30}},
				GoalsReached: []string{crashed.Spec}, GoalsCrashed: []string{crashed.Spec},
				MinimizedInput: new("bugs/b1/minimized" + taint), Report: new("bugs/b1/report.txt" + taint),
				Reproduce: "/src/prog -v /src/out/bugs/b1/input" + taint,
			},
		},
		Cut: &status.Cut{Rule: "dead", Share: 0.25, P: 0.1, R: new(30.0), U: new(3.0), T1S: new(5e-6), T2S: new(4e-5),
			PredictedSpeedup: new(1.2), MeasuredSpeedup: new(1.15)},
	}
	for t := range 21 {
		r.History = r.History.Add(status.Sample{TimeS: float64(t), ExecsPerS: float64(19000 + t%3*1000), Edges: 20 + t, ClosestDistance: new(float64(21 - t))})
	}
	return r
}
