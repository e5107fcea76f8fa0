// One seed reaches the goal and cannot crash there. The other could, and stops short of it.
// With an argument it prints that seed.
#include "input.h"

int main(int argc, char **argv) {
  static const uint8_t names[2][9] = {"harmless", "culprits"};
  if (argc > 1) {
    printf("%s", names[argv[1][0] - '0']);
    put32(argv[1][0] == '0' ? fnv(names[0], 8) / 2 : 0);
    return 0;
  }
  read_input();
  volatile uint32_t name = fnv(in, 8), *volatile place = &name;
  if (name == fnv(names[1], 8)) place = NULL, sink = 2;
  else if (name != fnv(names[0], 8)) return 1;
  if (be32(in + 8) - name / 2 < 4)
    sink = *place; // GOAL
}
