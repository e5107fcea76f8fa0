package passes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fgo/internal/summary"
	"fgo/rt"
)

func describeCompare(c summary.Compare) string {
	kind := []string{"int", "const", "switch", "mem", "str", "strn"}[c.Kind]
	text := fmt.Sprintf("%s/%d/%s/%v/", kind, c.Size, c.Predicate, c.Values)
	if c.Token != nil {
		text += fmt.Sprintf("%q", c.Token)
	}
	return text
}

// The result of a compare function says nothing that its own probe does not log.
func TestResultOfACompareFunctionIsNotLogged(t *testing.T) {
	for _, copied := range []string{"", "%copy = freeze i32 %order"} {
		tested := "%order"
		if copied != "" {
			tested = "%copy"
		}
		result, err := Instrument([]byte(`target triple = "x86_64-pc-linux-gnu"
declare i32 @strcmp(ptr, ptr)
define i1 @same(ptr %a, ptr %b) {
  %order = call i32 @strcmp(ptr %a, ptr %b)
  `+copied+`
  %same = icmp eq i32 `+tested+`, 0
  ret i1 %same
}
`), sampleOptions)
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Unit.Funcs[0].Blocks[0].Compares; len(got) != 1 || got[0].Kind != rt.CompareStr {
			t.Errorf("with %q the comparisons are %+v", copied, got)
		}
	}
}

func TestComparisonsAreListedAndLogged(t *testing.T) {
	const fixture = "compares.c"
	eachToolchain(t, []string{"-O0", "-O2", "-O0 -fsanitize=address"}, func(t *testing.T, tc toolchain) {
		result := tc.instrument(t, fixture, tc.emit(t, fixture))
		seen := tc.observe(t, fixture, result.IR)
		blocks := slots(result.Unit)
		var want, got []string
		for _, note := range notes(t, fixture) {
			if note != "none" {
				want = append(want, note)
			}
		}
		for _, logged := range seen.compares {
			b, site := blocks[logged[0]], int(logged[1]>>16)
			c := b.Compares[site]
			if uint32(logged[1]) != rt.CompareInfo(c.Kind, c.Size, site) {
				t.Errorf("%+v reports itself as %#x", c, logged[1])
			}
			text := describeCompare(c)
			if mask := ^uint64(0) >> (64 - 8*c.Size); c.Size > 0 {
				text += fmt.Sprint(" ran ", logged[2]&mask, " ", logged[3]&mask)
				if !slices.Equal(slices.Sorted(slices.Values(c.Targets)), slices.Sorted(slices.Values(b.Succs))) {
					t.Errorf("%s has the targets %v in a block that leads to %v", text, c.Targets, b.Succs)
				}
			} else if c.Kind != rt.CompareStr && logged[4] != uint64(len(c.Token)) {
				t.Errorf("%s reports the length %d", text, logged[4])
			}
			got = append(got, strings.Replace(text, "/ne/", "/eq/", 1)) // the optimiser may invert a branch
		}
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}
