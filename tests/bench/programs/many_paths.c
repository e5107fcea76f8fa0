// Has an edge of its own for each of 16,384 values of the first two bytes.
#include <stdio.h>

static volatile unsigned sink;

#define F(n) __attribute__((noinline)) static void f##n(void) { sink = 0x##n; }
#define NAME(n) f##n,
#define X4(m, n) m(n##0) m(n##1) m(n##2) m(n##3)
#define X16(m, n) X4(m, n##0) X4(m, n##1) X4(m, n##2) X4(m, n##3)
#define X64(m, n) X16(m, n##0) X16(m, n##1) X16(m, n##2) X16(m, n##3)
#define X256(m, n) X64(m, n##0) X64(m, n##1) X64(m, n##2) X64(m, n##3)
#define X1K(m, n) X256(m, n##0) X256(m, n##1) X256(m, n##2) X256(m, n##3)
#define X4K(m, n) X1K(m, n##0) X1K(m, n##1) X1K(m, n##2) X1K(m, n##3)
#define ALL(m) X4K(m, 0) X4K(m, 1) X4K(m, 2) X4K(m, 3)

ALL(F)
static void (*const paths[])(void) = {ALL(NAME)};

int main(void) {
  unsigned char input[2] = {0};
  if (fread(input, 1, sizeof input, stdin) < sizeof input) return 1;
  paths[(input[0] | input[1] << 8) % (sizeof paths / sizeof *paths)]();
  return 0;
}
