// A crash for one value, which only the fix compares anything with.
#include "input.h"

int main(int argc, char **argv) {
  if (argc > 1) return printf("0123456789") < 0;
  read_input();
  volatile uint32_t code = be32(in + 4) * 3 + 1;
  // FIX if (code == 0x0badf00d) return 1;
  volatile uint32_t gap = code ^ 0x0badf00d, negated = -gap;
  sink = *(volatile int *)((uintptr_t)&sink * ((gap | negated) >> 31));
}
