// One bug for each first byte of the input. A comment with an @ names its line.
#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

char *volatile kept;
volatile int sink;

KEPT static char *make(int size) {
  kept = malloc(size); // @make
  return kept;
}

KEPT static void drop(char *p) {
  free(p); // @drop
  sink++;
}

KEPT static void poke(char *p, int at) {
  sink++;
  if (at >= 0)
    p[at] = 1; // @poke
  sink++;
}

KEPT static void copy(char *to, int size) {
  memcpy(to, "0123456789abcdefghijklmnopqrstuvwxyz", size); // @copy
  sink++;
}

KEPT static int add(int a, int b) {
  return a + b; // @add
}

KEPT static void test(const char *p) {
  if (p[1]) // @test
    puts("set");
}

KEPT static void check(int n) {
  assert(n == 0); // @check
}

KEPT static void spin(void) {
  for (;;) sink++; // @spin
}

KEPT static int dive(int n) { return n < 0 ? 0 : dive(n + 1) + sink; } // @dive

KEPT static void *count(void *unused) {
  sink = 1; // @count
  return unused;
}

KEPT static void race(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, count, 0);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
}

KEPT static void run(int bug) {
  char *p = make(bug == 'm' ? 1 << 30 : 8); // @run-make
  if (bug == 'u' || bug == 'd')
    drop(p); // @run-drop
  if (bug == 'u' || bug == 'o' || bug == 'n')
    poke(bug == 'n' ? 0 : p, bug == 'o' ? 8 : 0); // @run-poke
  if (bug == 'c') copy(p, bug - 'c' + 20);
  if (bug == 'i') sink = add(INT32_MAX - sink, sink + bug);
  if (bug == 'v') test(p);
  if (bug == 'a') check(bug);
  if (bug == 't') spin();
  if (bug == 's') sink = dive(0);
  if (bug == 'r') race();
  if (bug == 'l') make(99), make(0);
  if (bug == 'l') drop(kept), kept = 0;
  if (bug != 'u') drop(p);
}

#ifdef HARNESS
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size) run(data[0]);
  return 0;
}
#else
int main(void) {
  run(getchar()); // @main
  return 0;
}
#endif
