package ci

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fgo/fuzz/internal/status"
)

const options = "# note\r\n[libfuzzer]\r\nmax_len = 64\r\ndict=a b.dict\nruns: 5\nmax_lne = 1\n\n[ASan]\ndetect_leaks = 0\n[env]\nA = b=c\n[afl]\nx = 1\n"

func TestOptions(t *testing.T) {
	t.Setenv("ASAN_OPTIONS", "verbosity=1")
	got, err := parseOptions(options, "out")
	want := Companions{Dictionaries: []string{"out/a b.dict"}, Args: []string{"-max_len=64"}, Env: []string{"A=b=c", "ASAN_OPTIONS=detect_leaks=0:verbosity=1"},
		Warnings: []string{"runs in its .options file has no effect", "max_lne in its .options file has no effect"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, text := range []string{"max_len = 1", "[libfuzzer]\nmax_len", "[libfuzzer]\n= 1", "[libfuzzer"} {
		if _, err := parseOptions(text, "."); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzOptions(f *testing.F) {
	f.Add(options)
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := parseOptions(text, ".")
		if slices.ContainsFunc(c.Args, func(arg string) bool { return arg[0] != '-' || strings.ContainsAny(arg, "\x00\n") }) {
			t.Errorf("not all of %q are flags", c.Args)
		}
	})
}

func TestWeigh(t *testing.T) {
	reaches := &status.Result{Targets: []status.Target{{Spec: "a", Role: status.RoleGoal, Status: status.TargetReached}}}
	growing := &status.Result{ElapsedS: 2, LastFindS: new(1.5)}
	a, b := Aim{Routed: []string{"a"}}, Aim{Routed: []string{"b"}}
	got := Weigh([]Aim{a, a, b, b, {}, b}, []*status.Result{reaches, {}, {}, {}, growing, nil})
	if want := []float64{1.05, 0.15, 0.55, 0.55, 0.1, 0}; !slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) < 1e-9 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}
