package libfuzzer

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	f := Parse(strings.Fields("-runs=1 corpus -mine=2 --seed=3 -timeout -runs=-1 -shrink=1 -max_len=1k -ignore_remaining_args=1 -dict=x rest"))
	got := fmt.Sprintf("%d %d %q %v %v %v", f.Int("runs", 0), f.Int("max_len", 7), f.Text("dict"), f.Paths, f.Others, f.Unread())
	if want := `-1 7 "" [1] [-mine=2 --seed=3 -timeout] [-shrink=1 --seed=3 -timeout]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := f.Err(); err == nil || !strings.Contains(err.Error(), `-max_len takes a whole number of 32 bits, not "1k"`) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-runs=1 corpus --seed=3 -dict=a=b -")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		flags := Parse(args)
		for _, name := range names {
			flags.Int(name, 0)
		}
		if len(flags.unread) > 0 || len(flags.Paths)+len(flags.Others) > len(args) {
			t.Errorf("%q gives %+v", args, flags)
		}
	})
}
