package analysis

import (
	"slices"
	"strings"
	"testing"

	"fgo/internal/summary"
	"fgo/internal/testkit"
)

// A comment names the goal that its line's store feeds, with a ? unless it is sure to.
const feedersSource = `#include <stdio.h>
#include <stdbool.h>
struct state { int mode; unsigned char kind; unsigned flags; bool open; char *name; short depth; };
int verbose;
void hit(int n) { printf("%d", n); }
#define APART __attribute__((noinline)) void
APART a(struct state *s) { s->mode = 7; } // mode
APART b(struct state *s) { s->mode = 3; }
APART c(struct state *s) { s->mode = getchar(); } // mode?
APART d(struct state *s) { s->kind = 0xf0; } // kind
APART e(struct state *s) { s->kind = 1; }
APART f(struct state *s) { s->flags |= 4; } // flags
APART g(struct state *s) { s->flags |= 2; }
APART h(struct state *s) { s->open = true; } // open
APART i(struct state *s) { s->open = false; }
APART j(struct state *s, char *name) { s->name = name; } // name
APART k(struct state *s) { s->name = NULL; }
APART l(struct state *s) { s->depth = -5; } // depth
APART m(struct state *s) { s->depth = 5; }
APART n(void) { verbose = 1; } // verbose
APART o(void) { verbose = 0; }
APART test(struct state *s) {
  if (s->mode == 7)
    puts("mode");
  switch (s->kind) {
  case 1: hit(1); break;
  case 9: getchar(); break;
  case 0xf0:
    puts("kind");
  }
  if (s->flags & 4)
    puts("flags");
  if (s->open)
    puts("open");
  if (s->name)
    puts("name");
  if (s->depth < -2)
    puts("depth");
  if (verbose)
    puts("verbose");
}
int main(void) {
  int found = 0;
  for (int c; (c = getchar()) != EOF;)
    if (c == 'x') {
      hit(c); found = 1; // found
    }
  if (found)
    puts("found");
}
`

func TestFeedersAreTheStoresThatTurnABranch(t *testing.T) {
	lines := strings.Split(feedersSource, "\n")
	for _, clang := range []string{testkit.Clangs[0], testkit.Clangs[len(testkit.Clangs)-1]} {
		for _, flags := range []string{"-O0", "-O1 -fsanitize=address", "-O2"} {
			t.Run(clang+flags, func(t *testing.T) {
				t.Parallel()
				p := mustLoad(t, testkit.CompileWith(t, clang, "state.c", feedersSource, strings.Fields(flags)...))
				for _, name := range strings.Fields("mode kind flags open name depth verbose found") {
					goal := p.blocksAt("state.c", 1+slices.Index(lines, `    puts("`+name+`");`))[0]
					got := map[Feeder]bool{}
					for b, block := range p.Blocks {
						if slices.Contains(block.Succs, goal) {
							for _, f := range p.Feeders(BlockID(b), func(next BlockID) bool { return next == goal }) {
								got[f] = true
							}
						}
					}
					wanted := 0
					for i, line := range lines {
						if _, note, _ := strings.Cut(line, " // "); strings.TrimSuffix(note, "?") == name {
							if wanted++; !slices.ContainsFunc(p.blocksAt("state.c", i+1), func(b BlockID) bool { return got[Feeder{b, note == name}] }) {
								t.Errorf("line %d does not feed %s", i+1, name)
							}
						}
					}
					if len(got) != wanted {
						t.Errorf("%s has the feeders %v, and should have %d", name, got, wanted)
					}
				}
			})
		}
	}
}

func TestOutcomeHeedsWidthAndSign(t *testing.T) {
	for predicate, holds := range map[string]bool{"eq": false, "ne": true, "ult": false, "ule": false, "ugt": true, "uge": true,
		"slt": true, "sle": true, "sgt": false, "sge": false} {
		test := summary.Test{Bits: 8, Mask: 0xfff0, Predicate: predicate, Values: []uint64{0x10}, Targets: []uint32{1, 0}}
		if got := outcome(&test, 0x7f83) == 1; got != holds {
			t.Errorf("0x80 %s 0x10 is %t", predicate, got)
		}
	}
}
