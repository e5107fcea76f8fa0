package report

import (
	_ "embed"
	"html/template"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/words"
	"fgo/internal/shell"
	"fgo/internal/textfile"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

const (
	pageHotspots = 10
	openGoals    = 5 // further goals start folded
)

// page is what the template shows. The template passes every string that may
// come from the program through "text", since escaping markup alone would let
// control and direction characters through.
type page struct {
	Result *status.Result
	Style  template.CSS
	pageHeader
	Goals              []pageGoal
	Waypoints, Dropped []status.Target
	Bugs               []pageBug
	Plots              []plot
	Source             sourceView
	Hot                []hotList
	NoTimes            string
	Cut, Setup         []words.Fact
}

// pageHeader is the summary above the sections.
type pageHeader struct {
	Program, Updated string
	Headline, Effort string
	Caveats          []string
	ByFile           []words.FileRow
	Tiles            []words.Fact
	Warnings         []words.Warning
}

type pageGoal struct {
	status.Target
	Open  bool
	When  string
	Files []words.Fact
	Hops  []pageHop
}

type pageHop struct {
	explain.Hop
	Anchor string
}

type pageBug struct {
	status.Crash
	Title, Notes string
	Files        []words.Fact
}

// HTML writes the report as one page that loads nothing and runs no script.
func (c *Campaign) HTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"harness": words.Harness, "text": textfile.Printable, "position": words.Position, "count": words.Count[int],
		"verdict": words.Verdict, "target": words.Target, "progress": words.Progress,
		"path": func(file string, line int) string { return words.Path(c.result.WorkDir, file, line) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, c.page())
}

func (c *Campaign) page() page {
	r := &c.result
	p := page{
		Result: r, Style: template.CSS(pageStyle),
		pageHeader: pageHeader{
			Program: filepath.Base(r.Program), Updated: r.UpdatedAt.UTC().Format(time.DateTime) + " UTC",
			Caveats: words.Caveats(r), ByFile: words.ByFile(r),
			Headline: words.Headline(r), Effort: words.Effort(r), Tiles: tiles(r), Warnings: words.Warnings(r),
		},
		Cut: words.Cut(r), Setup: c.setup(), Dropped: words.Unresolved(r),
		Plots: c.plots(), Source: c.sourceView(), Hot: c.hotLists(pageHotspots),
	}
	if len(c.insight.ByTime) == 0 {
		p.NoTimes = noTimes
	}
	for i, t := range words.Goals(r) {
		goal := c.pageGoal(t, p.Source.anchors)
		goal.Open = i < openGoals
		p.Goals = append(p.Goals, goal)
	}
	for _, t := range r.Targets {
		if t.Role != status.RoleGoal {
			p.Waypoints = append(p.Waypoints, t)
		}
	}
	for _, crash := range words.Bugs(r) {
		p.Bugs = append(p.Bugs, pageBug{crash, words.Bug(crash), strings.Join(words.BugNotes(r, crash), " · "),
			facts("Input", c.path(&crash.Input), "Minimised", c.path(crash.MinimizedInput), "Report", c.path(crash.Report))})
	}
	for _, h := range r.HangSites {
		p.Bugs = append(p.Bugs, pageBug{h.AsCrash(), words.Hang(h), strings.Join(words.HangNotes(r, h), " · "), facts("Input", c.path(&h.Input))})
	}
	return p
}

func (c *Campaign) pageGoal(t status.Target, anchors map[lineKey]string) pageGoal {
	goal := pageGoal{Target: t, Files: facts(
		"Crashing input", c.path(t.CrashInput), "Reaching input", c.path(t.ReachedInput), "Minimised", c.path(t.MinimizedInput))}
	for _, f := range words.GoalFacts(&c.result, t) {
		goal.Files = append(goal.Files, words.Fact{Label: strings.ToUpper(f.Label[:1]) + f.Label[1:], Value: f.Value})
	}
	hops := c.route(t.Spec)
	switch b := t.Blocker; {
	case t.Status == status.TargetCrashed:
		goal.When = words.Reached(t) + ", " + words.Crashed(t)
	case t.Reached():
		goal.When = words.Reached(t)
	case b != nil:
		if t.ClosestDistance != nil {
			goal.When = "closest distance " + words.Amount(*t.ClosestDistance)
		}
		goal.Files = append(goal.Files, facts("Closest input", c.path(b.Input))...)
		// insight.json is written less often than result.json, whose blocker is the one to show.
		if b.At != nil && b.Kind != status.Unconfirmed && !stopsAt(hops, b.At) {
			hops = []explain.Hop{
				{Place: *b.At, Kind: explain.StopHop, Ran: true},
				{Place: status.Place{Function: t.Function, File: t.File, Line: t.Line}, Kind: explain.GoalHop},
			}
		}
	}
	for _, h := range hops {
		if t.Reached() {
			if h.Ran = true; h.Kind == explain.StopHop {
				continue
			}
		}
		goal.Hops = append(goal.Hops, pageHop{h, anchors[lineKey{h.File, h.Line}]})
	}
	return goal
}

func stopsAt(hops []explain.Hop, at *status.Place) bool {
	for _, h := range hops {
		if h.Kind == explain.StopHop {
			return h.File == at.File && h.Line == at.Line
		}
	}
	return false
}

// facts pairs labels with values, and leaves out the empty ones.
func facts(pairs ...string) []words.Fact {
	var out []words.Fact
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			out = append(out, words.Fact{Label: pairs[i], Value: pairs[i+1]})
		}
	}
	return out
}

func tiles(r *status.Result) []words.Fact {
	goals, rate := "", ""
	if n := status.Count(r.Targets); n.Goals > 0 {
		goals = words.Number(n.Reached) + " of " + words.Number(n.Goals)
	}
	if r.ElapsedS > 0 {
		rate = words.Amount(float64(r.Execs) / r.ElapsedS)
	}
	return facts("goals reached", goals, "bugs", words.Number(len(words.Present(r))), "time", words.Duration(r.ElapsedS),
		"runs", words.Number(r.Execs), "runs per second", rate, "edges covered", words.Number(r.EdgesCovered))
}

func (c *Campaign) setup() []words.Fact {
	r := &c.result
	if len(r.Harnesses) > 0 {
		return facts("harnesses", r.Program, "run in", r.WorkDir, "output", c.dir, "workers", words.Number(r.Workers), "coverage", words.Coverage(r))
	}
	command := shell.Join(append([]string{r.Program}, r.Args...)...)
	executor, stability := r.Executor, ""
	if r.ExecutorReason != "" {
		executor += " (" + r.ExecutorReason + ")"
	}
	if r.Stability != nil {
		stability = words.Percent(*r.Stability)
	}
	return facts("command", command, "run in", r.WorkDir, "output", c.dir, "build", r.BuildID,
		"strategy", r.Strategy, "executor", executor, "workers", words.Number(r.Workers),
		"time-out", words.Duration(r.TimeoutMS/1000), "seed", strconv.FormatUint(r.Seed, 10),
		"coverage", words.Coverage(r), "queue", words.Count(r.QueueSize, "input"), "stability", stability, "hangs", words.Number(r.Hangs))
}
