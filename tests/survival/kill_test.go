package survival

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// levels is the number of goals and of bugs in levels.c.
const levels = 40

func levelsCampaign(t *testing.T) *workspace {
	w := newWorkspace(t, compile(t, "levels.c", "-O0"))
	w.write("seeds/a", "\x00\x00\x00")
	return w
}

// levelsCommand cuts no run, since the bugs lie off the way to the goals.
func levelsCommand(seeds, flags string) string {
	line := "fuzz -P 0 -t 5000 -o out -i " + seeds + " " + flags
	for level := range levels {
		line += fmt.Sprint(" --target goal", level)
	}
	return line + " -- ./program"
}

func (w *workspace) openLevels(count int) { w.env = []string{fmt.Sprint("LEVEL=", count)} }

// ledger holds what a campaign on levels.c has ever shown, and finds fault with
// any later state that shows less.
type ledger struct {
	*workspace
	saved    map[string]string
	last     result
	replayed map[string]bool
}

func newLedger(w *workspace) *ledger { return &ledger{workspace: w, replayed: map[string]bool{}} }

// audit needs the driver to have ended.
func (l *ledger) audit() {
	l.t.Helper()
	files, r := l.files("out"), l.result("out")
	l.auditFiles(files)
	l.auditResult(r)
	l.saved, l.last = files, r
}

func (l *ledger) auditFiles(files map[string]string) {
	l.t.Helper()
	for name, old := range l.saved {
		folder, _, _ := strings.Cut(name, "/")
		now, kept := files[name]
		switch {
		case !slices.Contains([]string{"queue", "crashes", "hangs", "reached", "bugs"}, folder):
		case !kept:
			l.t.Errorf("%s is lost", name)
		case folder != "queue" && path.Ext(name) != ".txt" && now != old:
			l.t.Errorf("%s has changed", name)
		}
	}
	var queue []string
	short := 0
	for name, data := range files {
		if path.Dir(name) == "queue" {
			queue = append(queue, path.Base(name))
			if len(data) < 3 {
				short++
			}
		}
	}
	// All inputs of under three bytes take the same path.
	if short > 1 {
		l.t.Errorf("%d queue entries are cut short", short)
	}
	for id, name := range slices.Sorted(slices.Values(queue)) {
		if !strings.HasPrefix(name, fmt.Sprintf("id:%06d,", id)) {
			l.t.Errorf("entry %d of the queue is %s", id, name)
		}
	}
}

func (l *ledger) auditResult(r result) {
	l.t.Helper()
	if r.Execs < l.last.Execs || r.ElapsedS < l.last.ElapsedS {
		l.t.Errorf("the counters went from %d runs in %v s to %d in %v s", l.last.Execs, l.last.ElapsedS, r.Execs, r.ElapsedS)
	}
	for _, old := range l.last.Targets {
		if old.Status != "not-reached" && !slices.Contains(r.Targets, old) {
			l.t.Errorf("this verdict is lost or changed: %+v", old)
		}
	}
	for _, old := range l.last.Crashes {
		if !slices.ContainsFunc(r.Crashes, func(c crash) bool { return c.ID == old.ID && c.FirstS == old.FirstS && c.Input == old.Input }) {
			l.t.Errorf("this bug is lost or changed: %+v", old)
		}
	}
	for _, goal := range r.Targets {
		if goal.Status != "not-reached" {
			l.replay(goal.ReachedInput, goal.Spec)
		}
	}
	for _, c := range r.Crashes {
		l.replay(c.Input, result{Crashes: []crash{c}}.bugs())
	}
}

func (l *ledger) replay(input, want string) {
	l.t.Helper()
	if l.replayed[input+want] {
		return
	}
	l.replayed[input+want] = true
	cmd := exec.Command("sh", "-c", `ulimit -c 0; exec ./program < "$0"`, l.path("out", input))
	cmd.Dir, cmd.Env = l.dir, l.env
	if got, _ := cmd.Output(); string(got) != want { // a bug's input crashes it
		l.t.Errorf("%q leads to %q, not to %s", input, got, want)
	}
}

// auditComplete requires a result that accounts for every finding in the folder.
func (l *ledger) auditComplete() {
	l.t.Helper()
	l.audit()
	for name := range l.saved {
		if _, spec, found := strings.Cut(name, ",goal:"); found &&
			!slices.ContainsFunc(l.last.Targets, func(goal target) bool { return goal.Spec == spec && goal.Status == "reached" }) {
			l.t.Errorf("the result does not know of %s", name)
		}
		if isInput, _ := path.Match("bugs/*/input", name); isInput &&
			!slices.ContainsFunc(l.last.Crashes, func(c crash) bool { return c.Input == name }) {
			l.t.Errorf("the result does not know of %s", name)
		}
	}
}

func (w *workspace) count(pattern string) int {
	names, err := filepath.Glob(w.path(pattern))
	check(w.t, err)
	return len(names)
}

func TestKilledAtAnyMoment(t *testing.T) {
	t.Parallel()
	w := levelsCampaign(t)
	l, random := newLedger(w), rand.New(rand.NewPCG(1, 2))
	upTo := func(limit time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
	const kills = 36
	for round := range kills {
		w.openLevels(round + 1)
		seeds := "-"
		if round == 0 {
			seeds = "seeds"
		}
		// Every round opens a level, so there is always one more of each to find.
		pattern := []string{"out/fgo_format", "out/queue/id:*", "", "out/bugs/*", "out/reached/*", ""}[round%6]
		before := w.count(pattern)
		d := w.start(levelsCommand(seeds, fmt.Sprintf("-s %d -j %d", round, 1+round%5/4)))
		switch {
		case round == 0 || strings.HasSuffix(pattern, "*"):
			d.await("more of "+pattern+" exist", func() bool { return w.count(pattern) > before })
			upTo(3 * time.Millisecond)
		case pattern == "":
			upTo(400 * time.Millisecond)
		default:
			upTo(30 * time.Millisecond)
		}
		d.kill()
		if status := d.cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() {
			t.Fatalf("round %d ended by itself:\n%s", round, d.output())
		}
		w.requireNothingLeft(d)
		if l.audit(); t.Failed() {
			t.Fatalf("round %d:\n%s", round, d.output())
		}
	}

	// A budget too small to find anything again shows what the resume itself recovers.
	w.run(0, levelsCommand("-", "-E 1"))
	l.auditComplete()
	if len(l.last.Crashes) < kills/6 || l.last.Verdict != "partly-reached" {
		t.Errorf("the campaign is %s, with %d bugs", l.last.Verdict, len(l.last.Crashes))
	}
}

func TestEarlierCampaignIsSafe(t *testing.T) {
	t.Parallel()
	w := levelsCampaign(t)
	w.openLevels(3)
	l := newLedger(w)
	d := w.start(levelsCommand("seeds", "-s 1"))
	d.await("it has a bug", func() bool { return len(w.result("out").Crashes) > 0 })
	for _, seeds := range []string{"seeds", "-"} {
		second := w.start(levelsCommand(seeds, "-E 1"))
		second.wait(2)
		requireText(t, second.output(), "in use")
	}
	check(t, d.cmd.Process.Signal(syscall.SIGTERM))
	d.wait(128 + int(syscall.SIGTERM))
	if l.auditComplete(); l.last.State != "interrupted" {
		t.Errorf("the state is %s", l.last.State)
	}

	requireText(t, w.run(2, levelsCommand("seeds", "-E 1")), "-i -")
	if l.audit(); l.last.State != "interrupted" {
		t.Errorf("a refused start changed the state to %s", l.last.State)
	}

	// Neither a rebuild nor the removal of queue entries costs a finding.
	check(t, exec.Command("install", compile(t, "levels.c", "-O0", "-fstack-protector-all"), w.path("program")).Run())
	for name := range l.saved {
		if strings.HasPrefix(name, "queue/") {
			check(t, os.Remove(w.path("out", name)))
			delete(l.saved, name)
		}
	}
	w.run(0, levelsCommand("-", "-E 100"))
	l.auditComplete()
}
