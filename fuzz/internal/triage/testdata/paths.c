/* Bugs that share a line, an accessor or an abort helper. The input's first byte picks one. */
#include <stdio.h>
#include <stdlib.h>

static char *volatile heap;
static volatile int sink, far = 8, big;

static void halt(void) { abort(); }

static void fatal(const char *why) {
  fprintf(stderr, "%s\n", why);
  halt();
}

__attribute__((noinline)) void check(int ok) {
  if (!ok)
    fatal("bad input");
}

static int byte_at(int at) { return heap[at]; }
static int word_at(int at) { return byte_at(at) | byte_at(0) << 8; }
static int long_at(int at) { return word_at(at) | word_at(0) << 16; }

__attribute__((noinline)) int width(void) { return long_at(far); }
__attribute__((noinline)) int height(void) { return long_at(far + 1) + 1; }

__attribute__((noinline)) int sum(int a, int b, int c) { return sink = a + b + c; }

__attribute__((noinline)) void spread(void) {
  sink = sum(sink,
             heap[far],
             big);
}

__attribute__((noinline)) int either(const char *p) {
  if (big) {
    return p[0] << 8 | p[1];
  } else {
    return p[1] << 8 | p[0];
  }
}

__attribute__((noinline)) void header(int c) {
  check(c != 'A');
  sink++;
  check(c != 'B');
  sink++;
}

int main(void) {
  int c = getchar();
  heap = malloc(8);
  header(c);
  if (c == 'w') sink = width();
  if (c == 'h') sink = height();
  if (c == 's') spread();
  if (c == 'e') sink = either(heap + far);
  if (c == 'x') sink = heap[far];
  free(heap);
  return 0;
}
