package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fgo/internal/testkit"
)

func TestEveryBugHasOneProof(t *testing.T) {
	files := 0
	for _, g := range allBugs {
		_, err := proofs.ReadFile("proofs/" + g.name)
		if (err == nil) == (g.proof != "") {
			t.Errorf("%s needs either a script or a file in proofs/", g.name)
		}
		if err == nil {
			files++
		}
	}
	if entries, _ := proofs.ReadDir("proofs"); len(entries) != files {
		t.Errorf("proofs/ has %d files for %d bugs", len(entries), files)
	}
}

// A new bug can move others between the sets. One that has been tuned on must then be marked so.
func TestHeldOutSet(t *testing.T) {
	want := strings.Fields("giflib-CVE-2026-26740 libxml2-CVE-2024-25062 lua-CVE-2022-28805 tiff-CVE-2022-48281 tiff-CVE-2023-26966")
	if got := slices.Sorted(slices.Values(heldOut(allBugs))); !slices.Equal(got, want) {
		t.Errorf("held out are %q", got)
	}
}

func TestChooseBugs(t *testing.T) {
	// By SHA-256 the order is d, c, b, a.
	bugs := []bug{{name: "a", target: xmllint}, {name: "b", target: pngRGB}, {name: "c", target: pngRGB}, {name: "d", target: pngRGB, tuning: true}}
	for _, c := range []struct {
		names   list
		heldOut bool
		want    string
	}{
		{nil, false, "a b d"},
		{nil, true, "a b c d"},
		{list{"libpng1.6"}, false, "b d"},
		{list{"c", "libxml2"}, true, "a c"},
		{list{"c"}, false, "c is held out"},
		{list{"e"}, true, `unknown bug "e"`},
	} {
		chosen, err := chooseBugs(bugs, c.names, c.heldOut)
		var names []string
		for _, g := range chosen {
			names = append(names, g.name)
		}
		if got := strings.Join(names, " "); err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%v, %t: got %q and %v, want %q", c.names, c.heldOut, got, err, c.want)
		}
	}
}

// twoBugs has a bug at 'a' that FIXED cures, and one at 'b' that it leaves.
const twoBugs = `#include <stdio.h>
#include <stdlib.h>
int main(void) {
  int c = getchar();
  char *p = malloc(1);
  if (c == 'a' && !FIXED || c == 'b') p[1] = 0;
  if (c == 'k') FIXED ? __builtin_trap() : abort();
  return c == 'e';
}`

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReplayGivesAnInputAPlainName(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "id:000000,sig:06")
	if err := os.WriteFile(path, []byte("7"), 0o600); err != nil {
		t.Fatal(err)
	}
	j := judge{program: "sh", args: []string{"-c", `exit "$(cat "${0%%,*}")"`, "@@"}, timeout: time.Minute, scratch: dir}
	if status, err := j.replay(t.Context(), path, nil, nil); status != 7 || err != nil {
		t.Errorf("a program that ends a name at its comma exits with %d, %v", status, err)
	}
}

func TestPatchJudge(t *testing.T) {
	testkit.Need(t, testkit.Clangs[0])
	dir, inputs := t.TempDir(), t.TempDir()
	writeFiles(t, dir, map[string]string{"p.c": twoBugs})
	writeFiles(t, inputs, map[string]string{"cured": "a", "other": "b", "moved": "k", "refused": "e", "fine": "f", "empty": "", "large": strings.Repeat("f", largestSeed)})
	b := &bench{ctx: t.Context()}
	if err := b.shell(dir, `for n in 0 1; do $CC -fsanitize=address -DFIXED=$n p.c -o p$n; done`, "CC="+testkit.Clangs[0]); err != nil {
		t.Fatal(err)
	}
	j := newPatchJudge(dir+"/p0", dir+"/p1", nil, dir)
	for _, name := range strings.Fields("cured other moved refused fine") {
		if got, err := j.shows(t.Context(), filepath.Join(inputs, name)); err != nil || got != (name == "cured") {
			t.Errorf("%s: got %t, %v", name, got, err)
		}
	}
	err := siftSeeds(t.Context(), j.upstream, inputs)
	if seeds, _ := filepath.Glob(inputs + "/*"); err != nil || !slices.Equal(seeds, []string{inputs + "/fine", inputs + "/refused"}) {
		t.Errorf("the seeds are %q, %v", seeds, err)
	}
}

func TestRace(t *testing.T) {
	// save dates a file from the start of the script.
	const start = `mkdir -p out/crashes; now=$(date +%s)
		save() { echo $2 >new; touch -d @$((now + $3)) new; mv new out/crashes/$1; }; `
	shows := func(_ context.Context, path string) (bool, error) {
		data, err := os.ReadFile(path)
		return string(data) == "bug\n", err
	}
	for _, c := range []struct {
		script       string
		found, fails bool
		from, to     float64
	}{
		{script: "save id:0 other 100; save README.txt bug 100; save id:1 bug 300; exec sleep 900", found: true, from: 299, to: 400},
		{script: "save crash-a bug 200", found: true, from: 199, to: 300},
		{script: "save id:0 other 100", from: 600, to: 600},
		{script: "save id:0 bug 700", from: 600, to: 600},
		{script: "exit 2", fails: true, from: 600, to: 600},
	} {
		r, err := campaign{args: []string{"sh", "-ec", start + c.script}, seconds: 600}.race(t.Context(), t.TempDir(), shows)
		if r.Found != c.found || (err != nil) != c.fails || r.Time < c.from || r.Time > c.to {
			t.Errorf("%s: got %+v, %v", c.script, r, err)
		}
	}
}

func TestBugTables(t *testing.T) {
	var out strings.Builder
	h := &hunt{
		bench: &bench{out: &out, part: "bugs", trials: 3, seconds: 120, results: &results{records: map[key]record{}}},
		bugs:  []bug{{name: "one"}, {name: "two"}, {name: "aside"}},
		arms:  slices.Concat([]arm{{name: "report"}, {name: "undirected"}}, peers),
		aims:  map[string]string{"report": "report", "undirected": "undirected"},
	}
	for name, times := range map[string][]float64{
		"one report": {1, 2, 120}, "one undirected": {1, 1, 1}, "one afl++": {120, 120, 120}, "one libfuzzer": {16, 16, 16},
		"two report": {60, 60, 60}, "two undirected": {120, 120, 120}, "two afl++": {120, 120, 5},
		"aside report": {12, 12, 12}, "aside afl++": {6, 6, 6},
	} {
		subject, tool, _ := strings.Cut(name, " ")
		for i, seconds := range times {
			h.results.records[h.keyOf(bug{name: subject}, arm{name: tool}, i+1)] = record{Found: seconds < 120, Time: seconds}
		}
	}
	if err := h.report([]string{"aside"}); err != nil {
		t.Fatal(err)
	}
	tuning, aside, _ := strings.Cut(out.String(), "Held-out")
	for _, row := range []string{
		"| one | 2.00 (2/3) | 1.00 (3/3) | 120.00 (0/3) | 16.00 (3/3) |",
		"| two | 60.00 (3/3) | 120.00 (0/3) | 120.00 (1/3) | - |",
		"| report | 2 | 2 | 2 | 4.00x of 2 | 0.50x of 2 |",
		"| afl++ | 2 | 0 | 1 |  |  |",
	} {
		if !strings.Contains(tuning, row) {
			t.Errorf("no row %q in\n%s", row, tuning)
		}
	}
	if strings.Contains(tuning, "aside") || !strings.Contains(aside, "| report | 1 | 1 | 1 | 0.50x of 1 |  |") {
		t.Errorf("the sets are not apart:\n%s", &out)
	}
}
