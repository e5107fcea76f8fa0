package report

import (
	"fmt"
	"strings"
	"testing"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/status/statustest"
)

func TestCommentFitsAScreen(t *testing.T) {
	var harnesses []status.Harness
	var results []*status.Result
	for i := range 50 {
		name := fmt.Sprint("@all <b>\n# ", i)
		r := statustest.Result(name)
		for j := range r.Crashes {
			r.Crashes[j].ID, r.Crashes[j].New = fmt.Sprint(i, j), true
		}
		r.Untested = []string{name}
		harnesses, results = append(harnesses, status.Harness{Name: name, Folder: name}), append(results, &r)
	}
	c := Campaign{result: Combine("out", harnesses, results)}
	c.result.Gate = &status.Gate{Outcome: status.GateFailed}
	comment := render(t, c.Markdown)
	contains(t, comment, "## fgo: failed\n", "**New bugs**", "**Untested: no input reached**")
	if lines := strings.Count(comment, "\n"); lines > 40 || strings.Contains(comment, "\n# ") || strings.Contains(comment, "- @all") {
		t.Errorf("%d lines:\n%s", lines, comment)
	}
}

func TestBugIsNewIfAnyHarnessSaysSo(t *testing.T) {
	old, lacking := &status.Result{Crashes: []status.Crash{{ID: "a", Compared: true}}}, &status.Result{Crashes: []status.Crash{{ID: "a", New: true, Input: "in", FirstS: 1}}}
	r := Combine("out", []status.Harness{{Folder: "old"}, {Folder: "lacking"}}, []*status.Result{old, lacking})
	if len(r.Crashes) != 1 || !r.Crashes[0].New || r.Crashes[0].Input != "lacking/in" {
		t.Errorf("got %+v", r.Crashes)
	}
}
