package words

import (
	"slices"
	"testing"

	"fgo/fuzz/internal/status"
)

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(0), "0 s"}, {Duration(12e-9), "12 ns"}, {Duration(4.321e-5), "43.2 µs"}, {Duration(0.25), "250 ms"},
		{Duration(7.456), "7.46 s"}, {Duration(59.7), "1 min 00 s"}, {Duration(7260), "2 h 01 min"},
		{Clock(59.9), "0:59"}, {Clock(3661), "1:01:01"},
		{Number(999), "999"}, {Number(-100), "-100"}, {Number(1234567), "1,234,567"}, {Count(1, "run"), "1 run"}, {Count(0, "run"), "0 runs"},
		{Amount(2.58e-14), "<0.001"}, {Amount(14.666), "14.7"}, {Amount(12345.6), "12,346"},
		{Percent(0), "0%"}, {Percent(1e-6), "<0.1%"}, {Percent(0.255), "25.5%"}, {Percent(0.99999), ">99.9%"}, {Percent(1), "100%"},
		{Path("/a", "/a/b/c.c", 3), "b/c.c:3"}, {Path("/a", "/ab/c.c", 0), "/ab/c.c"}, {Path("", "", 3), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestHeadline(t *testing.T) {
	goal := func(p status.Progress) status.Target {
		return status.Target{Spec: "f", Function: "f", File: "/x/a.c", Line: 3, Role: status.RoleGoal, Status: p}
	}
	no, yes, crashed := goal(status.TargetNotReached), goal(status.TargetReached), goal(status.TargetCrashed)
	decoy := []status.Crash{{}}
	for want, r := range map[string]status.Result{
		"No goal was set, and no crash was found.":                           {Verdict: status.Undirected, Crashes: []status.Crash{{Gone: true}}},
		"No goal was set. Found 1 bug.":                                      {Verdict: status.Undirected, Crashes: decoy},
		"No target matches code in the program.":                             {},
		"No target matches code in the program. Found 1 bug.":                {Crashes: decoy},
		"No input reached f (a.c:3). Found 1 bug.":                           {Targets: []status.Target{no}, Crashes: decoy},
		"An input reaches f (a.c:3). No crash was found.":                    {Targets: []status.Target{yes}},
		"An input reaches f (a.c:3). Found 1 bug, but not the crash sought.": {Targets: []status.Target{yes}, Crashes: decoy},
		"Inputs reach 1 of 2 goals. No crash was found.":                     {Targets: []status.Target{no, yes}},
		"An input crashes the program at f (a.c:3). Found 1 other bug.":      {Targets: []status.Target{no, crashed}, Crashes: decoy},
	} {
		if got := Headline(&r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*status.Result)
		want   []string
	}{
		"healthy":       {func(*status.Result) {}, nil},
		"unstable":      {func(r *status.Result) { r.Stability = new(0.8) }, []string{"unstable"}},
		"slow":          {func(r *status.Result) { r.Workers = 8 }, []string{"slow"}},
		"starting":      {func(r *status.Result) { r.ElapsedS, r.ExecsPerS = 2, 0 }, nil},
		"stuck":         {func(r *status.Result) { r.LastFindS = new(100.0) }, []string{"stuck"}},
		"stuck but met": {func(r *status.Result) { r.LastFindS, r.State = new(100.0), status.GoalMet }, nil},
	} {
		r := status.Result{State: status.Running, ElapsedS: 600, Execs: 300000, ExecsPerS: 500, LastFindS: new(400.0), Stability: new(0.99)}
		c.change(&r)
		var got []string
		for _, w := range Warnings(&r) {
			got = append(got, w.Key)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
