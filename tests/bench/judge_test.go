package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"fgo/internal/testkit"
)

// The input h stands for a hang: it gets the signal that the judge sends at its limit.
const tiny = `#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
static void leave(void) { exit(0); }
static void fault(void) { *(volatile int *)0 = 1; }
int main(int argc, char **argv) {
  int c = fgetc(argc > 1 ? fopen(argv[1], "r") : stdin);
  if (c == 'a')
    puts("line 9");
  if (c == 'c')
    fault();
  if (c == 'h')
    raise(SIGTERM);
  if (c == 'e') {
    leave();
    puts("line 16");
  }
  return 0;
}
`

func TestJudgeFindsTheFirstInput(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "tiny.c"), []byte(tiny), 0o644))
	must(t, execute(command(t.Context(), dir, nil, testkit.Need(t, "gcc"), "-O0", "--coverage", "tiny.c", "-o", "coverage")))
	must(t, execute(command(t.Context(), dir, nil, testkit.Need(t, "clang"), "-g", "-fsanitize=address", "tiny.c", "-o", "sanitizer")))
	// The names sort against the times, and the crash lies in another folder.
	for i, c := range "xxhxcxaeax" {
		folder := filepath.Join(dir, map[bool]string{false: "queue", true: "crashes"}[c == 'c'])
		must(t, os.MkdirAll(folder, 0o755))
		must(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("id:%06d,time:%d", 99-i, 1000*i)), []byte{byte(c)}, 0o644))
	}
	inputs, err := savedInputs(dir, 0, "queue", "crashes", "hangs")
	must(t, err)
	b := &bench{ctx: t.Context(), work: dir}
	builds := map[string]string{"coverage": filepath.Join(dir, "coverage"), "sanitizer": filepath.Join(dir, "sanitizer")}
	reached := map[string]float64{"tiny.c:7": 0, "tiny.c:9": 6, "tiny.c:11": 4, "tiny.c:13": 2, "leave": 7}
	for _, c := range []struct {
		args    []string
		crashes bool
		want    map[string]float64
	}{{nil, false, reached}, {[]string{"@@"}, false, reached}, {nil, true, map[string]float64{"tiny.c:11": 4}}} {
		j, err := b.newJudge(subject{args: c.args, builds: builds}, c.crashes)
		must(t, err)
		j.scratch, j.timeout = dir, overrun // no run may time out on a loaded machine
		got, err := j.first(t.Context(), inputs, []string{"tiny.c:7", "tiny.c:9", "tiny.c:11", "tiny.c:13", "tiny.c:16", "leave"})
		if err != nil || !maps.Equal(got, c.want) {
			t.Errorf("args %v, crashes %v: got %v, %v; want %v", c.args, c.crashes, got, err, c.want)
		}
	}
}
