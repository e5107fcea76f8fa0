package executor

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"fgo/analysis"
	"fgo/internal/testkit"
)

const margins = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
volatile int sink;
short table[50];
__attribute__((noinline)) void get(const char *from, int at) {
  sink = from[at]; // GET
}
int main(void) {
  unsigned char in[8] = {0};
  char text[21] = "abc", *heap = calloc(1, 100);
  if (fread(in, 1, 4, stdin) != 4) return 1;
  for (int i = 1; i <= in[0]; i++)
    sink = ((volatile short *)table)[i]; // LOOP
  if (sink == 0)
    sink = 1000 / in[1]; // DIVIDE
  if (sink != 1)
    sink = 1 << in[1]; // SHIFT
  if (sink != 1)
    memset(heap + 10, 1, in[2]); // FILL
  if (sink != 2)
    sink = *strcat(text, (char *)in); // APPEND
  if (sink != 3)
    get(heap, 99); // OTHER
  if (sink != 4)
    get(heap, in[3]); // WANTED
  if (sink != 5)
    get(heap, 98); // LATER
  free(heap);
}
`

func TestMarginsAreTheNearestToTheRealBounds(t *testing.T) {
	for _, clang := range testkit.Clangs {
		for _, level := range []string{"-O0", "-O1"} {
			e, p := start(t, testkit.CompileWith(t, clang, "margins.c", margins, level, "-fsanitize=address,shift-exponent"))
			at := func(mark string) []analysis.BlockID { return blocksAt(t, p, margins, "// "+mark) }
			check := func(w Watch, want ...string) {
				t.Helper()
				e.Watch(&w)
				for _, mode := range []Mode{Fork, Restore, Restore} {
					var got []string
					run(t, e, "\x09\x05\x14\x21", Options{Mode: mode})
					for _, c := range e.Comparisons() {
						if c.IsMargin() {
							got = append(got, fmt.Sprint(binary.LittleEndian.Uint64(c.Left[:]), " of ", binary.LittleEndian.Uint64(c.Right[:])))
						}
					}
					if slices.ContainsFunc(want, func(s string) bool { return !slices.Contains(got, s) }) {
						t.Errorf("%s %s, mode %d: the margins are %q, without %q", clang, level, mode, got, want)
					}
				}
			}
			check(Watch{Margins: at("LOOP")}, "20 of 100", "98 of 100")
			check(Watch{Margins: at("DIVIDE")}, "5 of 0")
			check(Watch{Margins: at("SHIFT")}, "5 of 31")
			check(Watch{Margins: at("FILL")}, "30 of 100", "90 of 100")
			check(Watch{Margins: at("APPEND")}, "8 of 21")
			check(Watch{Margins: at("GET")}, "100 of 100")
			check(Watch{Margins: at("GET"), Calls: at("WANTED"), OtherCalls: slices.Concat(at("OTHER"), at("LATER"))}, "34 of 100")
		}
	}
}
