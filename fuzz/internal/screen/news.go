package screen

import (
	"fmt"
	"path/filepath"
	"slices"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

// maxNews is how many goals and bugs one update announces. The seeds of a
// campaign aimed at a large patch can reach hundreds of goals at once.
const maxNews = 10

// announcer finds what is new in each result.
type announcer struct {
	seen map[[2]string]bool
}

// news returns all that is new in r.
func (a *announcer) news(r *status.Result) []string {
	return slices.Concat(a.opening(r), a.warnings(r), a.findings(r))
}

func (a *announcer) first(kind, key string) bool {
	if a.seen[[2]string{kind, key}] {
		return false
	}
	if a.seen == nil {
		a.seen = map[[2]string]bool{}
	}
	a.seen[[2]string{kind, key}] = true
	return true
}

// opening returns the lines that describe the campaign, once it has chosen
// its executor and its time-out.
func (a *announcer) opening(r *status.Result) []string {
	if r.Executor == "" || r.TimeoutMS == 0 || !a.first("executor", r.Executor) {
		return nil
	}
	aim := "no goal"
	if n := status.Count(r.Targets).Goals; n > 0 {
		aim = words.Count(n, "goal")
	}
	lines := []string{fmt.Sprintf("fuzzing %s: %s, %s, time-out %s, seed %d",
		filepath.Base(r.Program), aim, words.Setup(r), words.Duration(r.TimeoutMS/1000), r.Seed)}
	if r.ExecutorReason != "" {
		lines = append(lines, "executor "+r.Executor+": "+r.ExecutorReason)
	}
	return lines
}

// findings returns a line for each goal and bug that has not had one.
func (a *announcer) findings(r *status.Result) []string {
	var lines []string
	for _, t := range words.Goals(r) {
		switch {
		case !t.Reached() || !a.first(string(t.Status), t.Spec):
		case t.Status == status.TargetCrashed:
			lines = append(lines, "goal "+words.Target(t)+" "+words.Crashed(t))
		default:
			lines = append(lines, "goal "+words.Target(t)+" "+words.Reached(t))
		}
	}
	for _, c := range r.Crashes {
		if c.Gone && a.first("gone", c.ID) {
			lines = append(lines, "no longer reproduces: "+words.Bug(c))
		} else if !c.Gone && a.first("bug", c.ID) {
			lines = append(lines, "bug: "+words.Bug(c))
		}
	}
	if len(lines) > maxNews {
		lines = append(lines[:maxNews-1], fmt.Sprintf("and %d more goals or bugs", len(lines)-maxNews+1))
	}
	return lines
}

// warnings returns a line for each warning that has not had one.
func (a *announcer) warnings(r *status.Result) []string {
	var lines []string
	for _, w := range words.Warnings(r) {
		if a.first("warning", w.Key) {
			lines = append(lines, "warning: "+w.Text)
		}
	}
	return lines
}
