// The first two bytes choose one of 2,048 functions and one of AFL's eight classes of hit count.
#include <stdio.h>

static volatile unsigned sink;

#define F(n) __attribute__((noinline)) static void f##n(void) { sink = 0x##n; }
#define NAME(n) f##n,
#define X4(m, n) m(n##0) m(n##1) m(n##2) m(n##3)
#define X16(m, n) X4(m, n##0) X4(m, n##1) X4(m, n##2) X4(m, n##3)
#define X64(m, n) X16(m, n##0) X16(m, n##1) X16(m, n##2) X16(m, n##3)
#define X256(m, n) X64(m, n##0) X64(m, n##1) X64(m, n##2) X64(m, n##3)
#define X1K(m, n) X256(m, n##0) X256(m, n##1) X256(m, n##2) X256(m, n##3)
#define ALL(m) X1K(m, 0) X1K(m, 1)

ALL(F)
static void (*const paths[])(void) = {ALL(NAME)};

int main(void) {
  unsigned char input[2] = {0};
  if (fread(input, 1, sizeof input, stdin) < sizeof input) return 1;
  static const int hits[] = {1, 2, 3, 4, 8, 16, 32, 128};
  unsigned choice = input[0] | input[1] << 8, count = sizeof paths / sizeof *paths;
  for (int i = 0; i < hits[choice / count % 8]; i++) paths[choice % count]();
  return 0;
}
