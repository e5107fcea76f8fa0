package main

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

var getoptCases = map[string]string{
	"fuzz -i- -oout -t5000+ -mnone ./p":   "fuzz -i - -o out -t 5000+ -m none ./p",
	"-m none -z exp -c 120m -i in ./p @@": "fuzz -m none -z exp -c 120m -i in ./p @@",
	"-dmnone -do out ./p":                 "fuzz -d -m none -d -o out ./p",
	"fuzz -o -t5 ./p -t5":                 "fuzz -o -t5 ./p -t5",
	"fuzz -d -- -t5":                      "fuzz -d -- -t5",
	"--target=a.c:1 -j2 ./p":              "fuzz --target=a.c:1 -j 2 ./p",
	"fuzz --until crash -E9 ./p":          "fuzz --until crash -E 9 ./p",
	"fuzz -oa=b ./p":                      "fuzz -o a=b ./p",
	"fuzz --distanc file ./p":             "fuzz --distanc file ./p",
	"replay -t50 ./p":                     "replay -t 50 ./p",
	"fuzz -o":                             "fuzz -o",
	"--help":                              "--help",
	"--version":                           "--version",
	"nonsense -t5":                        "nonsense -t5",
}

func TestGetoptForms(t *testing.T) {
	for line, want := range getoptCases {
		got := asGetoptWould(newApp(), strings.Fields("fgo "+line))
		if !slices.Equal(got, strings.Fields("fgo "+want)) {
			t.Errorf("%s became %q, want %s", line, got, want)
		}
	}
}

// Rewriting is done after one pass, and leaves the program's own arguments alone.
func FuzzGetopt(f *testing.F) {
	for line := range getoptCases {
		f.Add(line)
	}
	app := newApp()
	own := []string{"./prog", "-t5", "-dmnone"}
	f.Fuzz(func(t *testing.T, line string) {
		// A last flag may take the first dashes as its value.
		once := asGetoptWould(app, slices.Concat(strings.Split("fgo "+line, " "), []string{"--", "--"}, own))
		if twice := asGetoptWould(app, once); !slices.Equal(once, twice) || !slices.Equal(once[len(once)-len(own):], own) {
			t.Errorf("%q became %q and then %q", line, once, twice)
		}
	})
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30s": 30 * time.Second, "45": 45 * time.Minute, "120m": 2 * time.Hour, "1.5h": 90 * time.Minute, "2d": 48 * time.Hour, "0": 0,
	} {
		if got, ok := parseDuration(text, time.Minute); !ok || got != want {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"", "m", "-1", "5ms", "1h30m", "3w", "NaN", "inf", "1e30d"} {
		if got, ok := parseDuration(text, time.Minute); ok {
			t.Errorf("%q is taken as %v", text, got)
		}
	}
}

func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"30s", "1.5h", "2G", "none", "NaN", "1e400d", "-1", "18446744073709551615T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, ok := parseDuration(text, time.Minute); ok && d < 0 {
			t.Errorf("%q is the time %v", text, d)
		}
		if n, err := addressSpaceLimit(text); err == nil && n != 0 && (n < 5<<20 || n > math.MaxInt64) {
			t.Errorf("%q is the size %d", text, n)
		}
	})
}
