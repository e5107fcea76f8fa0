// AFL++'s macros for selective coverage and for leaks. Probes always count, so turning
// coverage off saves the counters, and turning it on again puts them back.
#include "attach.c"
#include "harness.h"
#include "leaks.c"

extern int __afl_selective_coverage_start_off __attribute__((weak));
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

static struct {
  uint8_t *saved;
  bool off, skipping; // skipping: off until the run ends
} selective;

static uint8_t *all_counters(size_t *size) {
  *size = __fgo.control ? (size_t)(__fgo.guards - __fgo.counters) : afl.map ? afl.used : 0;
  return __fgo.control ? __fgo.counters : afl.map;
}

// Sets the counters to what they were, or to zero. A goal that ran still counts.
static void reset_counters(const uint8_t *to) {
  size_t size;
  uint8_t *counters = all_counters(&size);
  for (size_t i = FGO_RESERVED_SLOTS; i < size; i++)
    if (counters[i] && !(__fgo.control && __fgo.guards[i] & FGO_ACT_GOAL)) counters[i] = to ? to[i] : 0;
}

void __afl_coverage_off(void) {
  size_t size;
  uint8_t *counters = all_counters(&size);
  if (selective.off || !size || (!selective.saved && !(selective.saved = map_fenced(__fgo.control ? size : afl.capacity)))) return;
  copy_bytes(selective.saved, counters, size);
  selective.off = true;
}

void __afl_coverage_on(void) {
  if (!selective.off || selective.skipping) return;
  reset_counters(selective.saved);
  selective.off = false;
}

void __afl_coverage_discard(void) {
  bool off = selective.off;
  reset_counters(NULL);
  selective.off = false;
  if (off) __afl_coverage_off();
}

void __afl_coverage_skip(void) {
  __afl_coverage_discard();
  __afl_coverage_off();
  selective.skipping = true;
  if (__fgo.control) note_event(FGO_EVENT_REJECTED);
  if (!&__fgo_harness && !afl.looping && !(__fgo.lasting && __fgo.lasting->looping)) exit(0);
}

// Settles the counters of a run, and returns whether the next turn of a loop starts with coverage off.
static bool end_selective_run(void) {
  bool off = selective.skipping ? &__afl_selective_coverage_start_off != NULL : selective.off;
  selective.skipping = false;
  __afl_coverage_on();
  return off;
}

__attribute__((destructor(101))) static void end_selective_process(void) { end_selective_run(); }

void __fgo_leak_check(void) {
  enum { AFL_LEAK_STATUS = 23 };
  if (!__lsan_do_recoverable_leak_check || !__lsan_do_recoverable_leak_check()) return;
  if (__fgo.control || getenv(FGO_ENV_TRIAGE)) die_of(SIGABRT, true);
  leave(AFL_LEAK_STATUS);
}

void __fgo_lsan_off(void) {
  if (__lsan_disable) __lsan_disable();
}

void __fgo_lsan_on(void) {
  if (__lsan_enable) __lsan_enable();
}
