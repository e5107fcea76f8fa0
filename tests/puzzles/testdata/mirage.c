// The short way to the goal cannot be taken. The long one can.
#include "input.h"

__attribute__((noinline)) static void arrive(void) {
  sink = 1; // GOAL
}

#define STEP(n, byte) if (in[n] != byte) return; sink = n;

__attribute__((noinline)) static void long_way(void) {
  STEP(1, 'o') STEP(2, 'v') STEP(3, 'e') STEP(4, 'r') STEP(5, ' ') STEP(6, 't') STEP(7, 'h') STEP(8, 'e')
  STEP(9, ' ') STEP(10, 'h') STEP(11, 'i') STEP(12, 'l') STEP(13, 'l') STEP(14, 's')
  arrive();
}

int main(void) {
  read_input();
  volatile uint32_t x = be32(in + 4);
  if (x * x == 3) arrive(); // no square is 3 modulo 4
  if (in[0] == 'L') long_way();
}
