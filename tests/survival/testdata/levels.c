// Has a goal, a bug and some edges on each of 40 levels. LEVEL says how many
// are open, so that a campaign has more to save whenever it is raised.
// Prints the goal or bug that the input gets to.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int sink;
static int *volatile nowhere;

#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define LEVELS(X) TEN(X, ) TEN(X, 1) TEN(X, 2) TEN(X, 3)

#define GOAL(n) static void goal##n(void) { dprintf(1, "goal" #n); }
LEVELS(GOAL)

#define BUG(n) static void bug##n(void) { dprintf(1, "bug" #n); *nowhere = n; }
LEVELS(BUG)

#define LEVEL(n)                                     \
  static void level##n(const unsigned char *input) { \
    for (int i = input[2] % 16; i > 0; i--) sink++;  \
    if (input[1] % 4 == 1) goal##n();                \
    if (input[1] % 4 == 2) bug##n();                 \
  }
LEVELS(LEVEL)

int main(void) {
  unsigned char input[3];
  if (read(0, input, sizeof input) < (long)sizeof input) return 0;
  int level = input[0] % 64;
  if (level >= atoi(getenv("LEVEL"))) return 0;
  switch (level) {
#define CASE(n) case n: level##n(input); break;
    LEVELS(CASE)
  }
  return 0;
}
