package screen

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"fgo/fuzz/internal/status"
	"fgo/fuzz/internal/status/statustest"
)

func TestSummary(t *testing.T) {
	r := statustest.Result("")
	var got strings.Builder
	if err := Summary(&got, &r, "my out"); err != nil {
		t.Fatal(err)
	}
	const want = `Verdict: crashed. An input crashes the program at parse.c:30 in copy. Found 1 other bug.
The budget ran out after 20 s and 400,000 runs (20,000 per second). Covered 40 of 90 edges.

Goals
  parse.c:30 in copy: crashed after 7.5 s
    input      'my out/bugs/b1/input'
  parse.c:21 in body: not reached
    why        This branch never went the right way.
    stops at   parse.c:20 in body
               | if (sum == 7)
    needs      a value == 7
    never ran  parse.c:21 in body
               | unlock();
    closest    'my out/queue/id:000004'
  header (parse.c:8): reached after 250 ms and 1,200 runs
    input      'my out/reached/header'
    minimised  'my out/reached/small'
    note       one of two functions
  gone.c:1: unresolved, no such file

Bugs
  heap-buffer-overflow at parse.c:30 in copy
    crashes the goal parse.c:30; found after 7.5 s; seen 3 times
    #0 memcpy
    #1 parse.c:30 in copy
    input      'my out/bugs/b1/input'
    minimised  'my out/bugs/b1/minimized'
    report     'my out/bugs/b1/report.txt'
    reproduce  /src/prog -v /src/out/bugs/b1/input
  SEGV at an unknown place
    not at a goal; found after 1 s; flaky: it does not crash on every run; the baseline has it too
    input      'my out/bugs/b0/input'

Cuts
  runs cut        25% (rule dead, p = 0.1)
  blocks per run  r = 30 reachable, u = 3 unreachable
  time per run    t1 = 5 µs fixed, t2 = 40 µs in the program
  speed-up        1.20x predicted, 1.15x measured

Warnings
  a seed is empty

Details: fgo report 'my out'
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}

func TestSummaryHasCutsOnlyWithTheirModel(t *testing.T) {
	var text strings.Builder
	if err := Summary(&text, &status.Result{Execs: 10, CutExecs: 5}, "out"); err != nil || strings.Contains(text.String(), "Cuts") {
		t.Errorf("error %v, summary:\n%s", err, &text)
	}
}

func TestPlainLogSaysEachThingOnce(t *testing.T) {
	var out strings.Builder
	log, r := &plain{out: &out}, statustest.Result("")
	for s := 0.0; s < 24*3600; s += 5 {
		r.ElapsedS, r.LastFindS = s, new(s)
		log.Update(r)
	}
	for _, want := range []string{"fuzzing prog: 3 goals", "it starts threads", "goal header", "copy crashed after", "bug: SEGV", "warning: a seed"} {
		if n := strings.Count(out.String(), want); n != 1 {
			t.Errorf("%q appears %d times", want, n)
		}
	}
	const progress = "400,000 runs (21,000/s), reached 2/3, distance 1, 40 edges, queue 12, cut 25%, 2 bugs\n"
	if n := strings.Count(out.String(), progress); n < 24*3600/maxGapS || n > 400 {
		t.Errorf("%d progress lines in a day:\n%.1000s", n, &out)
	}
}

func TestProgramTextCannotSteerTheTerminal(t *testing.T) {
	r := statustest.Result(statustest.Hostile)
	var out strings.Builder
	log := &plain{out: &out}
	log.Update(r)
	log.Event(statustest.Hostile)
	if err := Summary(&out, &r, statustest.Hostile); err != nil {
		t.Fatal(err)
	}
	// The frame is drawn with short names, so that truncation hides nothing.
	short := statustest.Result("\x1b[2J\n")
	text := out.String() + ownStyles.ReplaceAllString(strings.Join(frame(&short, 200, 50), " "), "")
	if strings.Contains(text, "\n# pwn") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("control characters got through: %q", text)
	}
}

func TestFrameNamesTheBuildThatHasABugToo(t *testing.T) {
	r := statustest.Result("")
	for fixed, want := range map[string]string{"": "also in the baseline", "./fixed": "also in the fixed build"} {
		r.Fixed = fixed
		if got := strings.Join(frame(&r, 100, 30), "\n"); !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func TestFrameFitsEveryWindow(t *testing.T) {
	crowded := statustest.Result("漢字")
	for i := range 100 {
		crowded.Targets = append(crowded.Targets, status.Target{Spec: fmt.Sprint(i), Role: status.RoleGoal})
	}
	for _, r := range []*status.Result{{}, &crowded} {
		for _, width := range []int{1, 2, 9, 30, 37, 79, 300} {
			for _, height := range []int{1, 2, 5, 22, 100} {
				lines := frame(r, width, height)
				if len(lines) == 0 || len(lines) > height {
					t.Errorf("%d lines in %dx%d", len(lines), width, height)
				}
				for _, line := range lines {
					if ansi.StringWidth(line) > width || strings.Contains(line, "\n") {
						t.Errorf("%q does not fit in %d columns", line, width)
					}
				}
			}
		}
	}
	small := ansi.Strip(strings.Join(frame(&crowded, 60, 5), "\n"))
	for _, want := range []string{"fgo prog", "21,000 runs/s", "2 of 103 reached", "bugs      2", "! a seed is empty"} {
		if !strings.Contains(small, want) {
			t.Errorf("a small window lacks %q:\n%s", want, small)
		}
	}
}
