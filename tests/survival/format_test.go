package survival

import (
	"os"
	"os/exec"
	"testing"
)

// testdata/format1 is a campaign on levels.c with two levels open, as the first
// release left it. Never write it again: every later release must open it as it is.
func TestFormat1(t *testing.T) {
	t.Parallel()
	w := levelsCampaign(t)
	check(t, os.CopyFS(w.path("out"), os.DirFS("testdata/format1")))
	check(t, exec.Command("chmod", "-R", "a+rwX", w.path("out")).Run())
	w.openLevels(2)
	l := newLedger(w)
	l.audit()
	before := l.last

	requireText(t, w.run(0, "status out"), "partly-reached", "goal1", "SEGV in bug1")
	requireText(t, w.run(0, "report --format markdown out"), "goal1", "bug1")

	// With no targets named, it goes on with the saved ones.
	w.run(0, "fuzz -i - -o out -t 5000 -E 200 -- ./program")
	l.auditComplete()
	requireText(t, l.saved["fuzz_bitmap"], "\xff", "\x00")
	if r := l.last; r.bugs() != "bug0 bug1" || r.Verdict != "partly-reached" || len(r.Targets) != 3 || r.Execs <= before.Execs {
		t.Errorf("the campaign goes on as %+v", r)
	}
}
