// The runtime of an executable: start-up, and the calls that harnesses make.
// Without a driver it does nothing, and the program behaves like a plain one.
#include "attach.c"
#include "arguments.c"
#include "harness.h"
#include "leaks.c"
#include "selective.c"
#include "server.c"
#include "sockets.c"

#include <unistd.h>

void __afl_manual_init(void) {
  static bool started;
  if (started) return;
  started = true;
  bool shared_input = &__afl_sharedmem_fuzzing && __afl_sharedmem_fuzzing;
  if (__fgo.control) {
    start_server(fault_features | watch_leaks() | (shared_input ? FGO_FEATURE_SHARED_INPUT : 0) |
                 (LLVMFuzzerCustomMutator ? FGO_FEATURE_MUTATOR : 0) | (LLVMFuzzerCustomCrossOver ? FGO_FEATURE_CROSS_OVER : 0));
    surplus = 0;
  } else if (afl.map) {
    afl_serve(shared_input);
  }
  if (&__afl_selective_coverage_start_off) __afl_coverage_off();
}

// Is true once, and then for each further input if the driver wants a loop.
// What runs before and after the loop is left out of a turn's coverage.
int __afl_persistent_loop(unsigned turns) {
  static unsigned done;
  bool looping = __fgo.lasting && __fgo.lasting->looping;
  bool off = end_selective_run();
  if (done++ == 0) {
    if (looping) zero_bytes(__fgo.counters, __fgo.control->guards - __fgo.control->counters);
    if (afl.looping) zero_bytes(afl.map + 1, afl.used - 1);
  } else if (looping) {
    look_for_leaks();
    surplus = 0;
    note_event(FGO_EVENT_RESTORED);
    answer(0);
    if (done > turns) leave(0);
    take_request(FGO_MODE_LOOP);
    begin_probes();
  } else if (afl.looping) {
    if (done > turns) leave(0);
    afl_next_input();
  }
  if (off) __afl_coverage_off();
  return done == 1 || looping || afl.looping;
}

int __fgo_driven(struct fgo_control **control) {
  *control = __fgo.control;
  return __fgo.control || afl.input;
}

enum { FALLBACK_BYTES = 1 << 20 }; // what AFL's macros allow

unsigned char *__fgo_testcase(void) {
  static unsigned char *fallback;
  if (__fgo.control) return __fgo.input;
  if (afl.input) return (unsigned char *)(afl.input + 1);
  return fallback ? fallback : (fallback = map_fenced(FALLBACK_BYTES));
}

// Without a driver, the input is all of standard input. Asking again gives the
// same answer, unless a persistent loop has brought a new input.
unsigned __fgo_testcase_size(void) {
  static unsigned known;
  if (__fgo.control) return input_size();
  if (afl.input) return *afl.input;
  unsigned size = 0;
  for (ssize_t n; (n = read(0, __fgo_testcase() + size, FALLBACK_BYTES - size)) > 0;) size += n;
  return size ? known = size : known;
}

static bool deferred(void) { return &__fgo_harness || getenv("__AFL_DEFER_FORKSRV"); }

static void before_constructors(void) {
  struct module self = {NULL, counters_begin, counters_end, guards_begin, guards_end, NULL, NULL};
  __fgo_attach(&self);
  if (__fgo.control || getenv(FGO_ENV_TRIAGE)) fault_features = watch_faults(getenv(FGO_ENV_TRIAGE));
  if (!__fgo.control && getenv(FGO_ENV_TRIAGE)) find_shadow();
  if (play_client()) { // runs begin at the first wait for a client, or else here
    if (__fgo.control && __fgo.control->start_early) serve_clients(fault_features);
    // Run by hand, a server would outlive the crash of its child, and show nothing.
    if (!__fgo.control && !getenv(FGO_ENV_TRIAGE)) dies_too = client->root, watch_faults(NULL);
    return;
  }
  if (__fgo.control ? __fgo.control->start_early : !deferred()) __afl_manual_init();
}
RUN_FIRST(before_constructors);

// This object is linked last, so its constructor runs last, and the work of the
// others is done once rather than in every run.
__attribute__((constructor)) static void after_constructors(void) {
  if (!deferred() && !client && !vary_options()) __afl_manual_init();
}
