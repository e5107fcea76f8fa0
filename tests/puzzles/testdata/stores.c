// The goal's branch tests a member that code off the route sets, behind a computed value.
// With an argument it prints a seed.
#include "input.h"

static struct session {
  int role;
} session;

__attribute__((noinline)) void log_in(struct session *s) {
  for (int i = 8; i < 12; i++)
    if (in[i] == 0xff) return;
  if (be32(in) * 0x01000193u + be32(in + 4) * 3 == 0xc0de1234u) s->role = 3, sink = 2;
}

__attribute__((noinline)) void act(struct session *s) {
  decoys(in + 12);
  if (s->role == 3)
    sink = 1; // GOAL
}

int main(int argc, char **argv) {
  if (argc > 1) return printf("%024d", argv[1][0]) < 0;
  read_input();
  if (in[20] == '0' && in[21] == '0') log_in(&session);
  act(&session);
}
