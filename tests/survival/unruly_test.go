package survival

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

var executors = []string{"fork", "auto"}

func unrulyCampaign(t *testing.T, program string) *workspace {
	w := newWorkspace(t, program)
	w.write("seeds/a", "an ordinary input")
	w.write("seeds/b", "unruly")
	return w
}

// indulged counts the times that unruly.c has given in to its habit.
func (w *workspace) indulged() int {
	log, _ := os.ReadFile(w.path("habit.log")) // absent before the first time
	return len(log)
}

func TestUnrulyPrograms(t *testing.T) {
	t.Parallel()
	program := compile(t, "unruly.c", "-O0", "-w")
	for habit := range strings.FieldsSeq("sleepers daemons deaf stops closes floods deletes eats scribbles kills") {
		for _, executor := range executors {
			t.Run(habit+"/"+executor, func(t *testing.T) {
				t.Parallel()
				w := unrulyCampaign(t, program)
				const runs = 3000
				output := w.run(0, "fuzz -i seeds -o out -s 1 -E 3000 -t 250 -m 64 --target bug --target never --executor "+executor+" -- ./program "+habit+" @@")
				r := w.result("out")
				if r.Execs < runs || r.bugs() != "bug" || r.Targets[0].Status != "crashed" || r.Targets[1].Status != "not-reached" || w.indulged() < 2 {
					t.Errorf("after indulging %d times: %+v\n%s", w.indulged(), r, output)
				}
				if hangs := w.count("out/hangs/*"); habit == "deaf" && hangs == 0 {
					t.Errorf("no hang was saved:\n%s", output)
				}
			})
		}
	}
}

func TestNoProcessOutlivesTheDriver(t *testing.T) {
	t.Parallel()
	program := compile(t, "unruly.c", "-O0", "-w")
	for habit := range strings.FieldsSeq("sleepers daemons deaf stops") {
		for _, executor := range executors {
			for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
				t.Run(habit+"/"+executor+"/"+signal.String(), func(t *testing.T) {
					t.Parallel()
					w := unrulyCampaign(t, program)
					d := w.start("fuzz -i seeds -o out -s 1 -t 1000 --executor " + executor + " -- ./program " + habit + " @@")
					d.await("the program indulges", func() bool { return w.indulged() >= 2 })
					check(t, d.cmd.Process.Signal(signal))
					d.wait(map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: 130}[signal])
					w.requireNothingLeft(d)
				})
			}
		}
	}
}

func TestBadSeedsDoNotStopTheRest(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, compile(t, "unruly.c", "-O0", "-w"))
	for name, text := range map[string]string{"1-empty": "", "2-huge": "big", "3-crashing": "\xff", "4-hanging": "unruly", "5-unreadable": "x", "6-good": "ok"} {
		w.write("seeds/"+name, text)
	}
	check(t, os.Truncate(w.path("seeds/2-huge"), 1<<32))
	check(t, os.Chmod(w.path("seeds/5-unreadable"), 0))
	output := w.run(0, "fuzz -i seeds -o out -s 1 -E 200 -t 250 -- ./program deaf @@")
	requireText(t, output, "1-empty", "2-huge", "3-crashing", "4-hanging", "5-unreadable")
	if r := w.result("out"); r.bugs() != "bug" || r.Execs < 200 || w.count("out/queue/*orig:6-good") != 1 {
		t.Errorf("%+v\n%s", r, output)
	}
}
