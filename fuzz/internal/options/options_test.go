package options

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fgo/analysis"
	"fgo/fuzz/internal/mutate"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/rng"
	"fgo/rt"
)

func example() *Catalog {
	c := new(Catalog)
	c.readGetopt([]string{"s+:io:z:O::W;", "0noout", "1dtd", "2color", "sio:"})
	return c
}

func TestGetoptGivesNamesAndForms(t *testing.T) {
	var got []string
	for _, o := range example().list {
		got = append(got, fmt.Sprint(o.name, "/", o.forms))
	}
	if want := "-i/1 -o/2 -z/2 -O/5 -W/2 --noout/1 --dtd/2 --color/5"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFromReport(t *testing.T) {
	for command, want := range map[string]string{
		"poc out.tif":                  `[]`,
		"-z 1,2:3,4 -i poc out.tif":    `[["-z 1,2:3,4" "-i"]]`,
		"-iz -1 --noout -O2 poc -- -i": `[["-iz -1" "-O2"]]`,
		"-o /dev/null poc":             `[["-o /dev/null"]]`,
		"-o /tmp/a.png poc":            `[["-o /tmp/a.png"] ["-o @@.out"] ["-o @@"]]`,
		"-dtd a.dtd poc":               `[["-dtd a.dtd"] ["-dtd @@.out"] ["-dtd @@"]]`,
		"--new 5 --flag poc":           `[["--new 5" "--flag"]]`,
	} {
		if got := fmt.Sprintf("%q", example().FromReport(strings.Fields(command), []string{"--noout", "@@"})); got != want {
			t.Errorf("%s gives %s, want %s", command, got, want)
		}
	}
}

func TestOptionsNearTheGoalArePreferred(t *testing.T) {
	c := example()
	c.named("--dtd").acts, c.named("-z").acts = []analysis.BlockID{1, 2}, []analysis.BlockID{3}
	ranking, r, drawn := c.Rank([]uint8{0, 200, 2, 9}), rng.New(1), map[string]int{}
	for range 1000 {
		drawn[ranking.draw(r).name]++
	}
	if ranking.order[0].name != "--dtd" || drawn["--dtd"] < 3*drawn["-z"] || drawn["-z"] < 2*drawn["-i"] || len(drawn) < len(c.list) {
		t.Errorf("drew %v", drawn)
	}
	if first := c.Rank([]uint8{0, 200, 2, 9}, analysis.Feeder{Block: 3}).order[0]; first.name != "-z" {
		t.Errorf("%s precedes the option that feeds the branch", first.name)
	}
}

func TestTheLettersOfAValueAreTried(t *testing.T) {
	c := new(Catalog)
	c.Learn(Subject{Program: new(analysis.Program), Getopt: []string{"se:n:"}, Late: func() bool { return false },
		Run: func(options []string, _ []analysis.BlockID) ([]analysis.BlockID, []rt.Comparison) {
			if line := strings.Join(options, ""); strings.HasPrefix(line, "-e") && line != "-e l" && line != "-e r" {
				return []analysis.BlockID{1, 9}, nil
			}
			return []analysis.BlockID{1, 2, 3, 4, 5}, nil
		}})
	if e, n := c.named("-e").values, c.named("-n").values; !slices.Equal(e, []string{"l", "r"}) || n != nil {
		t.Errorf("-e takes %q, and -n %q", e, n)
	}
}

func TestNamesInText(t *testing.T) {
	text := []byte("usage: tool [-ab] --out=FILE, a well-known --x-y\x00verbose\x00Two words")
	if got := namesIn(text, true); !slices.Equal(got, []string{"-ab", "--out=", "--x-y", "--verbose"}) {
		t.Errorf("got %q", got)
	}
}

// Whatever a program declares and a report says, a mutant is a list of options.
func FuzzCatalog(f *testing.F) {
	f.Add("sa:b::\x001long", "-ab 1 --long x --other=2")
	f.Fuzz(func(t *testing.T, getopt, command string) {
		c, r := new(Catalog), rng.New(1)
		c.readGetopt(strings.Split(getopt, "\x00"))
		namesIn([]byte(command), true)
		list := slices.Concat(c.FromReport(strings.Split(command, " "), nil)...)
		m := NewMutator(c, r, func(*rng.Rand) ([]byte, int) { return nil, 0 }, mutate.NewTokens(1))
		for range 200 {
			list = m.Mutate(list, c.Rank(nil), nil)
			text := parts.Text(nil, list)
			if !slices.Equal(parts.Options(text), list) || slices.ContainsFunc(list, func(line string) bool { return line[0] != '-' }) {
				t.Fatalf("%q is no list of options", list)
			}
			for _, value := range c.Values(text) {
				if strings.Contains(string(text[value.Start:value.End]), "\n") {
					t.Fatalf("a value of %q spans lines", text)
				}
			}
		}
	})
}
