package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"

	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/status/statustest"
	"fgo/internal/textfile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.3000s", want, text)
		}
	}
}

// insight goes with statustest.Result(taint).
func insight(taint string) *explain.Insight {
	place := func(function string, line int) status.Place {
		return status.Place{Function: function + taint, File: "/src/parse.c" + taint, Line: line, Text: "code();" + taint}
	}
	listing := explain.Listing{Path: "/src/parse.c" + taint}
	for n := 1; n <= 80; n++ {
		line := explain.Line{Number: n, Text: "\tcode();" + taint, Blocks: 1}
		if n <= 21 {
			line.Distance = new(float64(21 - n))
		}
		if n <= 20 {
			line.Ran = 1
		}
		listing.Lines = append(listing.Lines, line)
	}
	return &explain.Insight{
		Format: 1, BuildID: "b", Listings: []explain.Listing{listing},
		Routes: []explain.Route{{Spec: "parse.c:21" + taint, Hops: []explain.Hop{
			{Place: place("main", 40), Host: "start" + taint, Kind: explain.CallHop, Ran: true},
			{Place: place("body", 20), Kind: explain.StopHop, Ran: true},
			{Place: place("body", 21), Kind: explain.GoalHop},
		}}},
		ByHits: []explain.Hotspot{{Place: place("sum", 3), MeanHits: 4000}, {Place: place("body", 20), MeanHits: 2, MeanNS: 1500}},
		ByTime: []explain.Hotspot{{Place: place("body", 20), MeanHits: 2, MeanNS: 1500}},
	}
}

// save writes an instance's folder with the given JSON files.
func save(t testing.TB, dir string, files map[string]any) string {
	must(t, os.MkdirAll(filepath.Join(dir, "queue"), 0o700))
	must(t, os.MkdirAll(filepath.Join(dir, "crashes"), 0o700))
	for name, value := range files {
		data, raw := value.([]byte)
		if !raw {
			data, _ = json.Marshal(value)
		}
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

func load(t *testing.T, r status.Result, in any) *Campaign {
	c, err := Load(save(t, t.TempDir(), map[string]any{status.ResultFile: r, explain.File: in}))
	must(t, err)
	return c
}

func render(t *testing.T, write func(io.Writer) error) string {
	var b strings.Builder
	must(t, write(&b))
	return b.String()
}

func TestInstancesReadAsOne(t *testing.T) {
	first, second := statustest.Result(""), statustest.Result("")
	first.Targets[2].Status, first.Verdict, first.EdgesCovered = status.TargetReached, status.PartlyReached, 50
	first.Crashes[1].GoalsCrashed, first.Crashes[1].FirstS = nil, 1
	second.Targets[0].ReachedS, second.State = new(9.0), status.GoalMet
	dir := t.TempDir()
	save(t, filepath.Join(dir, "a"), map[string]any{status.ResultFile: first, explain.File: insight("")})
	save(t, filepath.Join(dir, "b"), map[string]any{status.ResultFile: second, explain.File: insight("")})
	save(t, filepath.Join(dir, "afl"), nil)
	c, err := Load(dir)
	must(t, err)
	r := c.result
	if r.Verdict != status.Crashed || r.State != status.GoalMet || r.Execs != 800000 || len(r.Targets) != 5 || len(r.Crashes) != 2 {
		t.Fatalf("got %+v", r)
	}
	got := []string{*r.Targets[0].MinimizedInput, *r.Targets[2].CrashInput, r.Crashes[1].Input, fmt.Sprint(r.Crashes[1].Count)}
	if want := []string{"a/reached/small", "b/bugs/b1/input", "b/bugs/b1/input", "6"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	contains(t, strings.Join(r.Warnings, "\n"), "afl is left out", "b: a seed is empty")
	if len(c.plots()[0].Curves) != 2 || len(c.insight.Listings[0].Lines) != 80 {
		t.Errorf("%d curves, %d lines", len(c.plots()[0].Curves), len(c.insight.Listings[0].Lines))
	}
}

func TestIncompleteFolders(t *testing.T) {
	other, killed := insight(""), statustest.Result("")
	other.BuildID, killed.State = "another", status.Running
	contains(t, render(t, load(t, killed, other).HTML), "Interrupted after", "is from another build", "if (sum == 7)")
	damaged := load(t, statustest.Result(""), []byte("{"))
	contains(t, render(t, damaged.Markdown), "insight.json is damaged")
	if err := damaged.Hotspots(io.Discard, 5); err == nil {
		t.Error("hot-spots without an insight are no error")
	}
	if _, err := Load(save(t, t.TempDir(), nil)); err == nil || !strings.Contains(err.Error(), "has no result.json") {
		t.Errorf("a folder of AFL's gives %v", err)
	}
}

func TestPageKeepsTheClaimOfABlockedGoal(t *testing.T) {
	r := statustest.Result("")
	r.Targets[1].Rule, r.Targets[1].Message = "core.NullDereference", "p may be null"
	contains(t, render(t, load(t, r, insight("")).HTML), "core.NullDereference: p may be null", "<code>untested</code>", "queue/id:000004")
}

func TestHotspots(t *testing.T) {
	c := load(t, statustest.Result(""), insight(""))
	const want = `Hottest edges by hits
  hits/run  time/hit  place             source
     4,000         -  parse.c:3 in sum  code();

Hottest edges by time
  hits/run  time/hit  place               source
         2    1.5 µs  parse.c:20 in body  code();
`
	if got := render(t, func(w io.Writer) error { return c.Hotspots(w, 1) }); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	c = load(t, statustest.Result(statustest.Hostile), insight(statustest.Hostile))
	if got := render(t, func(w io.Writer) error { return c.Hotspots(w, 5) }); strings.ContainsAny(got, "\x1b\r\u202e") {
		t.Errorf("control characters got through: %q", got)
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	tags := regexp.MustCompile(`<[^>]*>`)
	rendered := func(taint string) string {
		var out bytes.Buffer
		forge := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
		must(t, forge.Convert([]byte(render(t, load(t, statustest.Result(taint), insight(taint)).Markdown)), &out))
		return out.String()
	}
	plain := rendered("")
	contains(t, plain, "<h2>fgo: crashed</h2>", "<code>if (sum == 7)</code>", "#1 parse.c:30 in copy", "/src/prog -v /src/out/bugs/b1/input")
	for _, taint := range []string{statustest.Hostile, "```", " **a** _b_ ~~c~~ \\", " http://a.test www.a.test me@a.test &amp;", "*"} {
		got := rendered(taint)
		if !slices.Equal(tags.FindAllString(got, -1), tags.FindAllString(plain, -1)) {
			t.Errorf("%q changes the markup:\n%s", taint, got)
		}
		text := strings.ReplaceAll(html.UnescapeString(tags.ReplaceAllString(got, "")), "\u2060", "")
		contains(t, text, "a seed is empty"+textfile.Printable(taint), "if (sum == 7)"+textfile.Printable(taint))
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	r := statustest.Result(strings.Repeat("<", 500))
	r.Targets, r.Crashes, r.Warnings = slices.Repeat(r.Targets, 100), slices.Repeat(r.Crashes, 100), slices.Repeat(r.Warnings, 100)
	got := render(t, load(t, r, insight("")).Markdown)
	if len(got) > 65536 || strings.Count(got, "more, which") != 3 {
		t.Errorf("%d bytes, %d lists cut short", len(got), strings.Count(got, "more, which"))
	}
}

func TestBugThatIsGoneRaisesNoAlert(t *testing.T) {
	r := statustest.Result("")
	r.Crashes[0].Gone = true
	c := load(t, r, insight(""))
	contains(t, render(t, c.Markdown), "no longer reproduces")
	if log := render(t, func(w io.Writer) error { return c.SARIF(w, "/src") }); strings.Contains(log, "SEGV") {
		t.Errorf("SARIF still reports it:\n%s", log)
	}
}

func TestSARIF(t *testing.T) {
	c := load(t, statustest.Result(" {#}"), insight(""))
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleID, Level string
				RuleIndex     int
				Message       struct{ Text string }
				Locations     []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI, URIBaseID string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	must(t, json.Unmarshal([]byte(render(t, func(w io.Writer) error { return c.SARIF(w, "/src") })), &log))
	var got []string
	for _, r := range log.Runs[0].Results {
		at := r.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprint(log.Runs[0].Tool.Driver.Rules[r.RuleIndex].ID == r.RuleID, " ", r.Level, " ", at))
	}
	want := []string{
		"true error {{parse.c%20%7B%23%7D SRCROOT} {30}}",
		"true note {{prog%20%7B%23%7D SRCROOT} {0}}",
		"true note {{parse.c%20%7B%23%7D SRCROOT} {21}}",
	}
	if log.Version != "2.1.0" || !slices.Equal(got, want) {
		t.Errorf("version %s has %q, want %q", log.Version, got, want)
	}
	contains(t, log.Runs[0].Results[2].Message.Text, "Runs stop at parse.c {{#}}:20")
	contains(t, render(t, func(w io.Writer) error { return c.SARIF(w, "/elsewhere") }), `"uri": "file:///src/parse.c%20`)
}

func TestSARIFFitsItsSchema(t *testing.T) {
	failed := statustest.Result(statustest.Hostile + "\xe9")
	failed.State, failed.Error = status.Failed, new("the disk is full")
	for _, r := range []status.Result{statustest.Result(""), failed, {State: status.Budget}} {
		text := render(t, func(w io.Writer) error { return load(t, r, insight("")).SARIF(w, "/src") })
		log, err := sarif.FromString(text, sarif.WithStrictValidation())
		must(t, err)
		must(t, log.Validate())
	}
}

// FuzzFolder checks that whatever loads can be written in every format.
func FuzzFolder(f *testing.F) {
	result, _ := json.Marshal(statustest.Result(""))
	details, _ := json.Marshal(insight(""))
	f.Add(result, details)
	f.Add([]byte(`{"format":1,"state":"x","elapsed_s":1e308,"history":[{"time_s":-1,"execs_per_s":1.7e308}],"crashes":[{}],"targets":[{"role":"goal","blocker":{}}]}`),
		[]byte(`{"format":1,"routes":[{"hops":[{}]}],"listings":[{"lines":[{"n":-1}]},{}],"hottest_by_hits":[{}]}`))
	f.Fuzz(func(t *testing.T, result, details []byte) {
		c, err := Load(save(t, t.TempDir(), map[string]any{status.ResultFile: result, explain.File: details}))
		if err != nil {
			return
		}
		contains(t, render(t, c.HTML), "</html>")
		contains(t, render(t, c.Markdown), "## fgo")
		contains(t, render(t, func(w io.Writer) error { return c.SARIF(w, "/") }), "2.1.0")
		_ = c.Hotspots(io.Discard, 3) // it is an error that there are none
	})
}
