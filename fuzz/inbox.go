package fuzz

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/corpus"
	"fgo/fuzz/internal/engine"
	"fgo/fuzz/internal/executor"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
)

// inbox is a job that runs the files which are left in the folder's inbox, and logs what each gained.
type inbox struct {
	*worker
	folder  *outdir.Inbox
	waiting []string
	due     time.Time // by the wall, as whoever left the file waits by it
}

func (j *inbox) Run(e *engine.Evaluator) {
	const every, listingShare = 200 * time.Millisecond, 50
	began := time.Now()
	if len(j.waiting) == 0 && began.After(j.due) {
		j.waiting = j.folder.Fresh()
		j.due = began.Add(max(every, listingShare*time.Since(began)))
	}
	for ; len(j.waiting) > 0 && !e.Stopped() && time.Since(began) < importTime; j.waiting = j.waiting[1:] {
		j.campaign.screen.Event("inbox/" + j.waiting[0] + ": " + strings.Join(j.take(j.waiting[0]), "; "))
	}
}

// take runs a file, and says what came of it.
func (j *inbox) take(name string) (news []string) {
	c := j.campaign
	data, cut, err := j.folder.Take(name, c.config.MaxInput)
	if err != nil {
		return []string{"not run: " + err.Error()}
	} else if cut {
		news = append(news, "cut to "+words.Count(len(data), "byte"))
	}
	queued := c.engine.Corpus.Queue.Len()
	before, bugs, _ := c.findings.Snapshot()
	o := j.offer(data, engine.Origin{Given: &outdir.Origin{Op: "inbox"}})
	after, bugsAfter, _ := c.findings.Snapshot()
	for i, t := range after {
		if t.IsGoal() && t.Status != before[i].Status && (o.AtGoal || o.Status != executor.Exited) {
			news = append(news, map[bool]string{false: "reaches ", true: "crashes at "}[t.Status == status.TargetCrashed]+t.Spec)
		}
	}
	switch {
	case o.Status == executor.Crashed && len(bugsAfter) > len(bugs):
		return append(news, "shows a new bug, "+words.Bug(bugsAfter[len(bugsAfter)-1]))
	case o.Status == executor.Crashed:
		return append(news, "crashes, with no new bug")
	case o.Status != executor.Exited:
		return append(news, "did not run to its end")
	case o.Rejected:
		return append(news, "the harness rejects it")
	}
	return append(news, j.coverageGain(queued))
}

// coverageGain describes the last input's entry, which lies after the first n of the queue if it has one.
func (j *inbox) coverageGain(n int) string {
	s, all := j.campaign.subject, j.campaign.engine.Corpus.Summary()
	at := slices.IndexFunc(all.Seeds[n:], func(seed *corpus.Seed) bool { return strings.Contains(seed.File, "op:inbox") })
	if at < 0 {
		return "no new coverage"
	}
	edges, nearest, earlier := 0, math.Inf(1), math.Inf(1)
	for b, first := range all.FirstSeeds {
		distance := math.Inf(1)
		if s.Directed() && s.Distances.Blocks[b] != analysis.NoDistance {
			distance = s.Distances.Blocks[b]
		}
		if int(first) == n+at+1 {
			edges, nearest = edges+1, min(nearest, distance)
		} else if first != 0 {
			earlier = min(earlier, distance)
		}
	}
	text := fmt.Sprintf("%s, kept as %s", words.Count(edges, "new edge"), all.Seeds[n+at].File)
	if nearest < earlier && nearest > 0 {
		text = "the nearest so far, at distance " + words.Amount(nearest) + "; " + text
	}
	return text
}
