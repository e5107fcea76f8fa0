// Puts function addresses where flows_use.c reads them.
#include "flows.h"

const struct ops file_ops = {1, a, b};
struct outer nested = {{0}, {1, 2, 3, 4, 5, c}};
nameless unnamed = {{0}, d};
int (*hook)(int) = e, (*exposed)(int) = e, (*const handlers[])(int) = {f, g};

void install(struct ops *ops, struct other *other) {
  ops->close = h;
  other->first = i;
  hook = j;
  set(&exposed);
}

int (*choose(int x))(int) { return x ? a : c; }
int pass(int x) { return apply(b, x) + apply(choose(x), x); }
