// Looking for leaks at the end of a run, in place of LeakSanitizer's look at exit.
//
// A look takes milliseconds, so only a run with more allocations than frees gets one.
// Many programs keep some memory in every run. Outside a fresh fork, such a run gets a
// look if no clean one has had its blocks and its surplus, and else now and then.
#include "faults.c"

extern int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

enum { FIRST_LOOKS = 100, LOOK_EVERY = 2048, SURPLUSES = 4096 };

// What the runs without a leak had. All processes share it.
static struct {
  uint64_t looks, skipped;
  bool surpluses[SURPLUSES];
  uint64_t blocks[]; // the counters, or-ed
} *leakless;

static long surplus;
static void on_malloc(const volatile void *block, size_t size) { (void)size, __atomic_fetch_add(&surplus, block != 0, __ATOMIC_RELAXED); }
static void on_free(const volatile void *block) { __atomic_fetch_sub(&surplus, block != 0, __ATOMIC_RELAXED); }

static size_t counter_words(void) { return (__fgo.guards - __fgo.counters) / sizeof(uint64_t); }

static bool may_have_leaked(long kept) {
  const uint64_t *counters = (const uint64_t *)__fgo.counters;
  if (!leakless->looks) return true; // before the first run
  if (kept <= 0) return false;
  if (__fgo.control->mode == FGO_MODE_FORK || leakless->looks < FIRST_LOOKS || !leakless->surpluses[kept % SURPLUSES]) return true;
  for (size_t i = counter_words(); i-- > 0;)
    if (counters[i] & ~leakless->blocks[i]) return true;
  return ++leakless->skipped % LOOK_EVERY == 0;
}

// The frames of functions that have returned may still hold the last pointer to a block, and
// the look would take that for a use.
__attribute__((noinline)) static void wipe_dead_frames(void) {
  volatile uint64_t below[2048];
  for (size_t i = 0; i < COUNT(below); i++) below[i] = 0;
}

// The lowest priority makes this the executable's last destructor.
__attribute__((destructor(101))) static void look_for_leaks(void) {
  long kept = surplus;
  if (!leakless || !may_have_leaked(kept)) return;
  struct lasting *l = __fgo.lasting;
  char diverted = l->selector;
  l->selector = 0; // the look is no part of the run, but its process cannot be used again
  l->run.spent = true;
  wipe_dead_frames();
  if (__lsan_do_recoverable_leak_check()) die_of(SIGABRT, true);
  l->selector = diverted;
  leakless->looks++;
  leakless->surpluses[kept > 0 ? kept % SURPLUSES : 0] = true;
  for (size_t i = counter_words(); i-- > 0;) leakless->blocks[i] |= ((const uint64_t *)__fgo.counters)[i];
}

// Runs in the server. Returns the feature, if it works and the driver asks for it.
static uint32_t watch_leaks(void) {
  if (!__fgo.control->seeks_leaks || !__lsan_do_recoverable_leak_check || !__sanitizer_install_malloc_and_free_hooks) return 0;
  long at = SYS(mmap, 0, sizeof *leakless + counter_words() * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (failed(at) || !__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free)) return 0;
  leakless = (void *)at;
  return FGO_FEATURE_LEAKS;
}
