// A comment lists all that the line's indirect call may run; "?" is anything.
#include "flows.h"

static const struct {
  const char *name;
  int (*parse)(int), (*print)(int);
} commands[] = {{"x", a, b}, {"y", c, d}};

int member(struct ops *ops) { return ops->close(1); }            // calls b h
int same_offset(struct ops *ops) { return ops->open(1); }        // calls a
int inner(struct inner *in) { return in->run(1); }               // calls c
int through_outer(struct outer *out) { return out->inner.run(1); } // calls c
int typedef_only(nameless *n) { return n->step(1); }             // calls d
int variable(void) { return hook(1); }                           // calls e j
int written_by_pointer(void) { return exposed(1); }              // calls ? e
int array(int n) { return handlers[n](1); }                      // calls f g
int column(int n) { return commands[n].print(1); }               // calls b d
int apply(int (*fn)(int), int x) { return fn(x); }               // calls a b c
int result(int x) { return choose(x)(x); }                       // calls a c
int untraced(int (**p)(int)) { return (*p)(1); }                 // calls ?
int local(int x) {
  int (*fn)(int) = x ? e : f;
  if (x > 9) fn = g;
  return fn(x); // calls e f g
}
