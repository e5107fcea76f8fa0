package overview

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantLines compares the overview's lines, with each run of spaces as one.
func wantLines(t *testing.T, place string, want ...string) {
	t.Helper()
	o, err := Load(t.Context(), place)
	check(t, err)
	var got strings.Builder
	for line := range strings.Lines(o.Text()) {
		got.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
	}
	for _, line := range want {
		if !strings.Contains(got.String(), line+"\n") {
			t.Errorf("no line %q in:\n%s", line, o.Text())
		}
	}
}

func result(build string, progress status.Progress) status.Result {
	return status.Result{
		State: status.Running, Verdict: status.Reached, BuildID: build, ElapsedS: 61.5, Execs: 100, ExecsPerS: 10, QueueSize: 3, EdgesCovered: 4,
		Targets: []status.Target{{Spec: "a.c:1", Role: status.RoleGoal, Status: progress}, {Spec: "main", Role: "waypoint"}},
		Crashes: []status.Crash{{ID: "b1", Kind: "SEGV", Input: "bugs/b1/input", Frames: []status.Frame{{Function: "f", File: "/src/a.c", Line: 1}}}},
	}
}

func TestFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for id, r := range map[string]status.Result{"a": result("1", status.TargetCrashed), "b": result("2", status.TargetReached), "bad": {}} {
		d, err := outdir.Create(outdir.Options{Path: "out", ID: id})
		check(t, err)
		check(t, d.WriteJSON(status.ResultFile, r))
		if id == "a" {
			t.Cleanup(func() { check(t, d.Close()) })
		} else {
			check(t, d.Close())
		}
	}
	check(t, os.MkdirAll("out/afl/queue", 0o777))
	check(t, os.WriteFile("out/afl/fuzzer_stats", []byte("run_time : 2\nexecs_done : 50\nsaved_crashes : 7\n"), 0o666))
	wantLines(t, "out",
		"a running reached 1m1s 100 10 3 4 1/1 1",
		"afl stopped - 2s 50 0 0 0 - 7 unsorted crashes",
		"b killed reached 1m1s 100 0 3 4 1/1 1",
		"bad unreadable - 0s 0 0 0 0 - 0",
		"total 250 10 1",
		"GOAL STATUS\na.c:1 crashed\n",
		"BUG CRASH FROM\nb1 SEGV in f at a.c:1 out/a/bugs/b1/input\n",
		"warning: the nodes have 2 different builds of the program")
	wantLines(t, filepath.Join("out", "b"), "a.c:1 reached")
	for place, want := range map[string]string{"out/bad": "no state", "missing": "no such file", "me:s3cret@host/c": "***@host/c is neither"} {
		if _, err := Load(t.Context(), place); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", place, err)
		}
	}
}

func TestBugThatIsGoneIsLeftOut(t *testing.T) {
	t.Chdir(t.TempDir())
	r := result("1", status.TargetReached)
	r.Crashes = append([]status.Crash{{ID: "b0", Kind: "FPE", Gone: true}}, r.Crashes...)
	d, err := outdir.Create(outdir.Options{Path: "out"})
	check(t, err)
	check(t, d.WriteJSON(status.ResultFile, r))
	check(t, d.Close())
	wantLines(t, "out", "out killed reached 1m1s 100 0 3 4 1/1 1", "BUG CRASH FROM\nb1 SEGV in f at a.c:1 out/bugs/b1/input")
}

func TestCluster(t *testing.T) {
	server, err := cluster.StartServer(cluster.ServerOptions{Listen: "127.0.0.1:0", Dir: t.TempDir(), Token: "s3cret"})
	check(t, err)
	defer func() { check(t, server.Close()) }()
	url := strings.Replace(server.URL(), "//", "//s3cret@", 1) + "/c"
	for _, name := range []string{"a\x1b[2J", "b"} {
		n, err := cluster.Join(url, "build", name, cluster.Options{})
		check(t, err)
		n.PublishBug("b1", "SEGV\nin f", []byte(name))
		n.PublishGoal("a.c:1", "crashed", []byte(name))
		n.PublishGoal("a.c:1", "reached", []byte(name))
		n.PublishStatus(result("", status.TargetCrashed))
		check(t, n.Close())
	}
	wantLines(t, url, "Campaign "+server.URL()+"/c", "b running reached 1m1s 100 10 3 4 1/1 1", "total 200 20 1",
		"GOAL STATUS\na.c:1 crashed\n", `b1 SEGV\nin f a\x1b[2J`)
}
