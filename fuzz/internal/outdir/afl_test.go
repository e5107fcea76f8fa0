package outdir

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func runTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_NO_AFFINITY=1", "AFL_IMPORT_FIRST=1",
		"AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s (from the package afl++): %v\n%s", args[0], err, output)
	}
	return string(output)
}

func TestAFLsToolsReadTheStats(t *testing.T) {
	dir := t.TempDir()
	odd := "\"; touch ran; $(touch ran) `touch ran` \\\ntouch ran\n'"
	d := create(t, Options{Path: filepath.Join(dir, "out"), ID: "main", Main: true, Program: []string{odd}, CommandLine: []string{"fgo", odd}})
	check(t, d.WriteStats(Stats{}))
	runTool(t, dir, "afl-whatsup", "out")
	var s Stats
	for second := range 20 {
		s = Stats{
			Elapsed: time.Duration(second) * time.Second, Execs: 1000 * uint64(second), Queue: 12, Pending: 5, PendingFavored: 2,
			Edges: 10, TotalEdges: 40, Counts: Counts{Crashes: 3, LastFind: time.Unix(1e9, 0)}, Timeout: time.Second,
		}
		check(t, d.WriteStats(s))
	}
	if got, err := ReadStats(d.path); err != nil || got != s {
		t.Errorf("read back as %+v, %v", got, err)
	}

	summary := runTool(t, dir, "afl-whatsup", "out")
	for _, want := range []string{"Fuzzers alive : 1", "Crashes saved : 3", "1000 execs/sec", "coverage 25.00%", "2 faves, 5 total"} {
		if !strings.Contains(summary, want) {
			t.Errorf("afl-whatsup does not say %q:\n%s", want, summary)
		}
	}
	runTool(t, dir, "sh", "-ec", `sed 's/ *: /="/; s/$/"/' out/main/fuzzer_stats > all; . ./all; test "$paths_total" = "$corpus_count"`)
	if exists(filepath.Join(dir, "ran")) {
		t.Error("the stats ran a command")
	}

	check(t, d.Close())
	runTool(t, dir, "afl-plot", "out/main", "plots")
	if rows := strings.Count(tree(t, d.path)[plotFile], "\n"); rows != 7 || !strings.HasPrefix(tree(t, dir)["plots/edges.png"], "\x89PNG") {
		t.Errorf("no plot from %d lines", rows)
	}
}

const peerProgram = `#include <string.h>
#include <unistd.h>
static volatile unsigned hash;
int main(void) {
	unsigned char input[16];
	long size = read(0, input, sizeof input);
	for (long i = 0; i < size; i++) hash = hash * 31 + input[i];
	if (hash == 3556498) return write(1, "found", 5); /* "test" */
	return 0;
}`

func TestExchangeWithAFLPlusPlus(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, map[string]string{"program.c": peerProgram, "in/seed": "from afl"})
	runTool(t, dir, "afl-clang-fast", "-O0", "program.c", "-o", "program")

	d := create(t, Options{Path: filepath.Join(dir, "out"), ID: "fgo", Main: true})
	queue := enqueue(t, d, "removed", "test")
	check(t, os.Remove(d.abs(queue[0].Path)))
	d, _ = reopen(t, d)

	runTool(t, dir, "afl-fuzz", "-S", "afl", "-i", "in", "-o", "out", "-t", "5000", "-s", "1", "-E", "300", "./program")
	theirs := tree(t, filepath.Join(dir, "out", "afl", "queue"))
	if !slices.ContainsFunc(slices.Collect(maps.Keys(theirs)), func(name string) bool {
		return strings.Contains(name, "sync:fgo,src:000001") && theirs[name] == "test"
	}) {
		t.Errorf("AFL++ did not import across the gap: %q", theirs)
	}
	if got := imports(t, d); !strings.HasPrefix(got, "afl[0]=from") || strings.Contains(got, "=test ") {
		t.Errorf("imports from AFL++: %q", got)
	}

	check(t, d.Close())
	if _, s := resume(t, Options{Path: d.options.Path, ID: "afl"}); len(s.Queue) < 2 || s.Stats.Execs < 300 || exists(d.abs(mainFile)) {
		t.Errorf("resumed AFL++'s instance with %d entries and %d runs", len(s.Queue), s.Stats.Execs)
	}
}
