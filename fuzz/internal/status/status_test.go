package status

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestJudge(t *testing.T) {
	goal := func(p Progress) Target { return Target{Role: RoleGoal, Resolution: "moved", Status: p} }
	unresolved := Target{Role: RoleGoal, Resolution: Unresolved}
	waypoint := Target{Role: "waypoint", Resolution: "exact", Status: TargetCrashed}
	for _, c := range []struct {
		want    Verdict
		targets []Target
	}{
		{NoTargets, nil},
		{NoTargets, []Target{unresolved, waypoint}},
		{NotReached, []Target{goal(""), goal(TargetNotReached), waypoint}},
		{PartlyReached, []Target{goal(TargetReached), goal(TargetNotReached)}},
		{Reached, []Target{goal(TargetReached), unresolved}},
		{Crashed, []Target{goal(TargetNotReached), goal(TargetCrashed)}},
	} {
		if got := Judge(c.targets, true); got != c.want {
			t.Errorf("Judge(%+v) = %s, want %s", c.targets, got, c.want)
		}
	}
	if got := Judge(nil, false); got != Undirected {
		t.Errorf("an undirected campaign is %s", got)
	}
}

func TestEncodingKeepsTheContract(t *testing.T) {
	nan := new(math.NaN())
	for _, c := range []struct {
		value any
		want  string
	}{
		{Result{}, `"format":1 "state":"" "updated_at":"0001-01-01T00:00:00Z" "error":null "verdict":"" "elapsed_s":0 "execs":0
			"cut_execs":0 "restored_execs":0 "targets":[] "crashes":[] "warnings":[] "history":[] "args":[]`},
		{&Result{Targets: []Target{{}}}, `"spec":"" "resolution":"" "role":"" "file":"" "line":0 "status":"not-reached"
			"reached_s":null "reached_input":null "crashed_s":null "crash_input":null`},
		{Result{Crashes: []Crash{{}}}, `"id":"" "kind":"" "frames":[] "first_s":0 "input":"" "goals_reached":[] "new":false`},
		{Result{ExecsPerS: math.Inf(1), Stability: nan, Cut: &Cut{Share: *nan, U: nan}}, `"execs_per_s":0 "stability":null "share":0 "u":null`},
		{Queue(nil), `[]`},
		{Queue{{PE: nan}}, `[{"file":"","distance":null,"pe":null,"pt":null,"favored":false,"energy_factor":null}]`},
	} {
		data, err := json.Marshal(c.value)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range strings.Fields(c.want) {
			if !strings.Contains(string(data), want) {
				t.Errorf("%s lacks %s", data, want)
			}
		}
	}
}

func load(t *testing.T, content []byte) (*Result, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ResultFile), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestLoad(t *testing.T) {
	want := Result{State: Budget, Execs: math.MaxUint64, Targets: []Target{{Spec: "a.c:1", ReachedS: new(0.0)}}}.Clone()
	data, _ := json.Marshal(want)
	if got, err := load(t, data); err != nil || !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for content, want := range map[string]string{
		``:                              "damaged",
		`{"format":1,"execs":"x"}`:      "damaged",
		`{"format":2,"execs":"future"}`: "has format 2",
		`{"state":"budget"}`:            "no format",
		`{"format":1}`:                  "no state",
	} {
		if _, err := load(t, []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
	if _, err := Load(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder gives %v", err)
	}
}

func TestHistoryThinsEvenly(t *testing.T) {
	const end = 5000
	var h History
	for i := range end + 1 {
		h = h.Add(Sample{TimeS: float64(i)})
	}
	if len(h) != MaxSamples || h[0].TimeS != 0 || h[len(h)-1].TimeS != end {
		t.Fatalf("%d samples from %v to %v", len(h), h[0], h[len(h)-1])
	}
	for i := 1; i < len(h); i++ {
		if gap := h[i].TimeS - h[i-1].TimeS; gap <= 0 || gap > 2*end/MaxSamples {
			t.Errorf("a gap of %v s at %v s", gap, h[i].TimeS)
		}
	}
	// A resumed campaign may go on from a little before its last sample.
	if again := h.Add(Sample{TimeS: end - 0.5}); again[len(again)-2].TimeS >= end-0.5 || h[len(h)-1].TimeS != end {
		t.Errorf("going back in time gave %v and left %v", again[len(again)-2:], h[len(h)-1])
	}
}
