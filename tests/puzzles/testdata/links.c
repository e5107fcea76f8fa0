// A list of records, of which the seed has one. With an argument it prints that.
#include "input.h"

enum { BODY = 200 };

int main(int argc, char **argv) {
  uint8_t body[BODY];
  memset(body, 0xee, BODY);
  for (int i = 0; i < BODY; i += 20) body[i] = 'A' + i / 20;
  if (argc > 1) {
    printf("LIST"), put32(8), fwrite(body, 1, BODY, stdout), put32(0);
    return 0;
  }
  read_input();
  size_t at = be32(in + 4), count = 0;
  while (at + BODY + 4 <= size && fnv(in + at, BODY) - fnv(body, BODY) < 2) {
    if (++count == 2)
      sink = 1; // GOAL
    if (be32(in + at + BODY) <= at) break;
    at = be32(in + at + BODY);
  }
}
