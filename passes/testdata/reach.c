// A line that ends in "reached" runs, and one that ends in "missed" does not.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile int zero, one = 1, sink;
int plain, table[8];
static sigjmp_buf recover;

static inline __attribute__((always_inline)) void inlined(int x) {
  if (x)      // reached
    sink = 1; // missed
}

APART int guarded(int x, int y) {
  int r = y;
  if (x == 77)     // reached
    r = y * 3 + 1; // missed
  if (x == 5)
    if (y == 6)  // missed
      plain = 4; // missed
  if (x > 90)
    abort(); // missed
  return r;
}

APART void invariant(int n, int a, int b) {
  for (int i = 0; i < n; i++)
    if (zero)                // reached
      sink = a * b + (a ^ 5); // missed
}

APART void leaves(int x) {
  if (x) siglongjmp(recover, 1); // reached
}

APART void either(int x) {
  if (x)
    leaves(0); // reached
  else
    leaves(1); // missed
}

APART void parse(int x) {
  sink = 2;  // reached
  leaves(x); // reached
  sink = 3;  // missed
}

static void on_fault(int signal) { siglongjmp(recover, signal); }

APART int faults(volatile int *p, int x, int by) {
  if (x == 1) {
    x = *p; // reached
  } else if (x == 2) {
    x = 1000 / by; // reached
  }
  if (x) sink = 9;
  return x + sink; // missed
}

APART void quits(int x) {
  if (x) exit(0); // reached
}

int main(void) { // reached
  inlined(zero); // reached
  sink = guarded(one, one);
  either(one);
  invariant(one + 2, one, one);
  if (!sigsetjmp(recover, 1)) parse(one);
  signal(SIGSEGV, on_fault);
  signal(SIGFPE, on_fault);
  table[one] += one; // reached
  for (volatile int x = 1; x <= 2; x++)
    if (!sigsetjmp(recover, 1)) faults((int *)(long)(4096 * one), x, zero);
  quits(one); // reached
  puts("on"); // missed
  exit(1);    // missed
}
