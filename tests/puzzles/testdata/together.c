// The goal tests what another record has set. Each record alone is soon covered.
#include "input.h"

static uint32_t key;

__attribute__((noinline)) static void set_key(const uint8_t *body) {
  if (be32(body) == 0x6b657921) key = 1;
}

__attribute__((noinline)) static void use_key(const uint8_t *body) {
  if (be32(body) == 0x6f70656e && key)
    sink = 1; // GOAL
}

int main(void) {
  read_input();
  for (size_t at = 0; at + 8 <= size; at += 8) {
    if (be32(in + at) == 0x53455420) set_key(in + at + 4);
    if (be32(in + at) == 0x55534520) use_key(in + at + 4);
  }
}
