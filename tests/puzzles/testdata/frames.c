// Four boxes in one another, each followed by a mark. With an argument it prints a seed.
#include "input.h"

__attribute__((noinline)) static int has_mark(const uint8_t *end) { return fnv(end - 4, 4) == fnv((const uint8_t *)"END.", 4); }

int main(int argc, char **argv) {
  if (argc > 1) {
    for (int depth = 0; depth < 4; depth++) printf("box%c%c", 0, 6 + 9 * (3 - depth));
    return printf("insideEND.END.END.END.") < 0;
  }
  read_input();
  const uint8_t *p = in, *end = in + size;
#pragma clang loop unroll(full)
  for (int depth = 0; depth < 4; depth++) {
    size_t length = p[3] << 8 | p[4];
    if (end - p < 9 || length > (size_t)(end - p - 9) || !has_mark(p + 9 + length)) return 1;
    sink = depth;
    p += 5, end = p + length;
  }
  if (end - p > 20)
    sink = 1; // GOAL
}
