// A short check that can lead to goal(), then long work that cannot.
#include <stdio.h>

static volatile unsigned sink;

__attribute__((noinline)) void goal(void) { puts("goal"); }

int main(void) {
  unsigned char input[64] = {0};
  size_t size = fread(input, 1, sizeof input, stdin);
  unsigned hash = 2166136261u;
  for (size_t i = 0; i < size; i++) hash = (hash ^ input[i]) * 16777619u;
  // No square ends in the bits 11, so the goal stays open for the whole trial.
  sink = hash * hash;
  if (sink % 4 == 3) goal();
  for (unsigned i = 0; i < 50000; i++) {
    if (input[i % sizeof input] & 1) sink += i;
    else sink = i;
  }
  return 0;
}
