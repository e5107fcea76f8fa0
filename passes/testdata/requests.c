// A comment gives the operand that a probe before the line's instruction must log:
// of an address, the low byte.
#include <stdlib.h>

volatile int seven = 7, three = 3, sink;
volatile long wide = 1L << 40;
void *volatile heap;

__attribute__((noinline)) void divide(int a, int b) {
  sink = a / b; // divisor 3
}

__attribute__((noinline)) void reduce(unsigned long a) {
  sink = a % 5000000029; // divisor 5000000029
}

__attribute__((noinline)) void shift(long a, long b) {
  sink = a >> b; // shift 7
}

__attribute__((noinline)) void allocate(unsigned long n) {
  heap = malloc(n); // allocation 21
}

__attribute__((noinline)) void copy(volatile long double *to, volatile short *from) {
  short s = *from; // load at 34
  *to = s; // store at 16
}

int main(void) {
  static _Alignas(256) struct { long double pad, to; short skip, from; } memory;
  divide(seven, three);
  reduce(wide);
  shift(wide, seven);
  allocate(seven * three);
  copy(&memory.to, &memory.from);
  free(heap);
}
