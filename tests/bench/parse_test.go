package main

import (
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const gcovSample = `{"current_working_directory":"/b","files":[{"file":"../s/bfd/dwarf.c",
"lines":[{"line_number":3,"count":2},{"line_number":3,"count":0},{"line_number":4,"count":0}],
"functions":[{"demangled_name":"n::f(int)","execution_count":1}]}]}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCoverageMatchesWholePathElements(t *testing.T) {
	c, err := parseGcov(strings.NewReader(gcovSample))
	must(t, err)
	for target, want := range map[string][2]bool{
		"dwarf.c:3": {true, true}, "/s/bfd/dwarf.c:3": {true, true}, "bfd/dwarf.c:4": {true, false}, "n::f": {true, true},
		"warf.c:3": {}, "binutils/dwarf.c:3": {}, "dwarf.c:5": {},
	} {
		if known, ran := c.find(target); [2]bool{known, ran} != want {
			t.Errorf("%s: known %v, ran %v", target, known, ran)
		}
	}
}

func TestFoundAt(t *testing.T) {
	for name, want := range map[string]float64{
		"id:000007,src:000001,time:1500,execs:9,op:havoc": 1.5, "id:000000,orig:a,time:9": 0,
		"README.txt": -1, "id:000001,time:x": -1,
	} {
		if got, ok := foundAt(name); ok != (want >= 0) || ok && got != want {
			t.Errorf("%s: %v, %v", name, got, ok)
		}
	}
}

const plotSample = "# relative_time, total_execs, edges_found\n5, 500, 1\n10, 1000, 1\n16, 1010, 1\n21, 1022, 1\n26, 2000, 1\n37, 2000, 1\n50, 20"

func TestSlowestWindow(t *testing.T) {
	for seconds, want := range map[int]float64{9: -1, 10: 100, 30: 2, 60: 0} {
		if got := slowestRate(parsePlot(plotSample), seconds); (got == nil) != (want < 0) || got != nil && *got != want {
			t.Errorf("within %d s: %v, want %v", seconds, got, want)
		}
	}
}

func TestResultsResumeAfterATornLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.jsonl")
	k := key{Part: "speed", Trial: 1}
	must(t, os.WriteFile(path, []byte(`{"format":1,"part":"speed","trial":1,"edges":5}`+"\n"+`{"form`), 0o644))
	for edges := 5; edges < 7; edges++ {
		s, err := openResults(path)
		must(t, err)
		if r, _ := s.get(k); r.Edges != edges {
			t.Fatalf("got %+v, want %d edges", r, edges)
		}
		must(t, s.add(record{key: k, Edges: edges + 1}))
	}
	if _, err := parseResults([]byte(`{"format":2}`)); err == nil {
		t.Error("a newer format was accepted")
	}
}

func TestPlotKeepsNamesAsText(t *testing.T) {
	var svg struct {
		Circles []struct{} `xml:"circle"`
	}
	must(t, xml.Unmarshal([]byte(plot([]series{{"a<b&", "<arm>", outcomes(1, -60)}}, 60)), &svg))
	if len(svg.Circles) != 2 {
		t.Errorf("%d marks for 2 trials", len(svg.Circles))
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{gcovSample, plotSample, "stat::number_of_executed_units: 7\n", "id:1,time:5", "execs_per_sec   : 12.5\n", "a/b.c:12", `{"format":1,"trial":2}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if seconds, ok := foundAt(text); ok && seconds < 0 {
			t.Errorf("time %v", seconds)
		}
		if n, ok := numberAfter(text, "execs_per_sec"); ok && (math.IsNaN(n) || n < 0) {
			t.Errorf("number %v", n)
		}
		if n, ok := libFuzzerRuns(text); ok && n < 0 {
			t.Errorf("%v runs", n)
		}
		if rate := slowestRate(parsePlot(text), 100); rate != nil && !(*rate >= 0) {
			t.Errorf("rate %v", *rate)
		}
		if p := parsePlace(text); p.line > 0 && parsePlace(p.String()) != p {
			t.Errorf("%v does not read back", p)
		}
		if c, err := parseGcov(strings.NewReader(text)); (c == nil) == (err == nil) {
			t.Errorf("coverage %v with error %v", c, err)
		}
		records, _ := parseResults([]byte(text))
		for k, r := range records {
			if r.key != k || r.Format != resultsFormat {
				t.Errorf("%+v under %+v", r, k)
			}
		}
	})
}
