// A diverted system call, and the way out for one that cannot be undone.
#include "claims.c"
#include "input.c"

// A system call, in the order in which intercept.c pushes the registers.
struct call {
  long argument[6];
  long number; // and then the result
};

static inline long perform(const struct call *c) {
  const long *a = c->argument;
  return __fgo_syscall(a[0], a[1], a[2], a[3], a[4], a[5], c->number);
}

// Gives up on restoring: from here on the process is an ordinary child.
static void escape(long number) {
  struct lasting *l = __fgo.lasting;
  write_input_out();
  l->selector = 0;
  drop_unused_claims();
  SYS(brk, l->program_break);
  SYS(rt_sigaction, SIGSYS, &l->sigsys_action, 0, sizeof l->mask);
  uint64_t sigsys = SIGNAL_BIT(SIGSYS);
  if (l->run.sigsys_blocked) SYS(rt_sigprocmask, SIG_BLOCK, &sigsys, 0, sizeof sigsys);
  SYS(close, l->pagemap);
  for (int fd = 0; fd < 3; fd++) SYS(close, l->standard[fd]);
  if (l->folder) SYS(close, l->folder);
  __fgo.control->escape = number;
  note_event(FGO_EVENT_ESCAPED);
}
