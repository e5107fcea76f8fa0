// A child that runs the program again and again, putting its state back in between.
#include "context.c"
#include "intercept.c"
#include "probes.c"
#include "snapshot.c"

extern ssize_t getrandom(void *, size_t, unsigned) __attribute__((weak));

// Since glibc 2.41 the first getrandom maps a state and seeds it. A fork wipes that state,
// as a restore does, and the next call seeds it from the vDSO, where no call can be rewritten.
static void seed_random(void) {
  enum { WITHOUT_BLOCKING = 1 };
  int saved = errno;
  char byte;
  if (getrandom) getrandom(&byte, 1, WITHOUT_BLOCKING);
  errno = saved;
}

static NORETURN void begin_restored_run(void) {
  struct lasting *l = __fgo.lasting;
  zero_bytes(&l->run, sizeof l->run);
  l->run.simulated = l->input_is_stdin;
  l->run.handlers = l->one_shot;
  l->positions[0] = 0;
  if (l->seeds_random) seed_random();
  begin_probes();
  l->selector = 1;
  __fgo_resume(&l->start);
}

static NORETURN void restore_and_go_on(uint32_t status) {
  bool clean = undo_journal() && restore_memory();
  note_event(FGO_EVENT_RESTORED);
  answer(status);
  if (!clean) leave(0);
  take_request(FGO_MODE_RESTORE);
  begin_restored_run();
}

static NORETURN void end_restored_run(uint32_t status) {
  __fgo.lasting->selector = 0;
  __fgo_switch(status, own_stack(), restore_and_go_on);
}

// Runs in the server, before the first child that restores.
static void prepare_restoring(void) {
  struct lasting *l = __fgo.lasting;
  if (l->snapshot_taken) return;
  l->snapshot_taken = true;
  SYS(prctl, PR_SET_THP_DISABLE, 1); // one write to a huge page would count as 512
  l->refusal = take_snapshot();
  reserve_stubs();
  for (int fd = 0; fd < MAX_FDS; fd++)
    if (SYS(fcntl, fd, F_GETFD) >= 0) l->inherited |= 1ULL << fd;
  l->input_is_stdin = opens_stale_input(0);
  l->umask = SYS(umask, 0);
  SYS(umask, l->umask);
  SYS(sigaltstack, 0, &l->altstack);
}

// Runs in a new child. If it returns, the run goes ahead as under fork.
static void start_restoring(void) {
  struct lasting *l = __fgo.lasting;
  uint32_t refusal = l->refusal;
  if (!refusal) {
    long pagemap = SYS(open, "/proc/self/pagemap", O_RDONLY);
    l->pagemap = SYS(fcntl, pagemap, F_DUPFD_CLOEXEC, MAX_FDS);
    SYS(close, pagemap);
    refusal = l->pagemap < 0 ? FGO_REFUSAL_PROC : start_intercepting() ? 0 : FGO_REFUSAL_KERNEL;
  }
  if (refusal) {
    __fgo.control->refusal = refusal;
    l->run.simulated = l->input_is_stdin;
    write_input_out();
    return;
  }
  for (int fd = 0; fd < 3; fd++) l->standard[fd] = SYS(fcntl, fd, F_DUPFD_CLOEXEC, MAX_FDS);
  l->mask &= ~SIGNAL_BIT(SIGSYS);
  SYS(rt_sigprocmask, SIG_SETMASK, &l->mask, 0, sizeof l->mask);
  copy_bytes(l->thread_block, thread_block(), sizeof l->thread_block);
  l->faults = -1;
  begin_restored_run();
}
