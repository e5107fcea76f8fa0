// A use after free, which takes three commands in order, among others.
#include "input.h"

static char *slots[4];
static int open_slots[4];

int main(void) {
  read_input();
  for (size_t at = 0; at + 5 <= size; at += 5) {
    int slot = in[at + 4] % 4;
    if (!memcmp(in + at, "OPEN", 4)) {
      slots[slot] = calloc(1, 16);
      open_slots[slot] = 1;
    } else if (!memcmp(in + at, "SHUT", 4) && open_slots[slot]) {
      free(slots[slot]);
      open_slots[slot] = 0;
    } else if (!memcmp(in + at, "PEEK", 4) && slots[slot]) {
      sink = slots[slot][3]; // GOAL
    } else if (!memcmp(in + at, "BANG", 4)) {
      abort();
    }
  }
}
