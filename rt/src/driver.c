// Runs a libFuzzer-style harness: under a fuzzer on inputs from shared memory, in a
// loop, and otherwise on the files and folders that it is given, or standard input.
#include "limits.c"

#include <dirent.h>
#include <pthread.h>

typedef int test_function(const uint8_t *data, size_t size);
static test_function *test_one_input;
int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));

int __afl_sharedmem_fuzzing = 1;
const int __fgo_harness = 1;

__attribute__((section(FGO_TRAIT_SECTION))) static const char trait[] = FGO_TRAIT_HARNESS "\0" FGO_TRAIT_FLAGS;
static const char signatures[] = "##SIG_AFL_PERSISTENT##\0##SIG_AFL_DEFER_FORKSRV##";

// A fresh process now and then bounds what a leaking harness can take.
enum { TURNS = 100000 };

static uint64_t random_state = 1;

static size_t draw(size_t limit) {
  random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (random_state >> 33) % limit;
}

// The byte-level mutation that custom mutators build on.
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max) {
  if (size > max) size = max;
  for (size_t steps = 1 + draw(4); steps && max; steps--) {
    size_t at = size ? draw(size) : 0, n = 1 + draw(8);
    switch (size ? draw(6) : 0) {
    case 0:
      if (n > max - size) n = max - size;
      at = draw(size + 1);
      memmove(data + at + n, data + at, size - at);
      for (size += n; n; n--) data[at++] = draw(256);
      break;
    case 1:
      if (n >= size - at) break;
      memmove(data + at, data + at + n, size - at - n);
      size -= n;
      break;
    case 2: data[at] ^= 1 << draw(8); break;
    case 3: data[at] += draw(33) - 16; break;
    case 4: data[at] = data[draw(size)]; break;
    default: data[at] = draw(256);
    }
  }
  return size;
}

// MSan passes an argument's shadow beside it, and this file's calls would pass an earlier call's.
void __msan_unpoison_param(size_t count) __attribute__((weak));
void __msan_unpoison(const volatile void *at, size_t size) __attribute__((weak));

static void define_arguments(size_t count, const void *pointed_to, size_t size) {
  if (!__msan_unpoison_param) return;
  __msan_unpoison(pointed_to, size);
  __msan_unpoison_param(count);
}

// As under libFuzzer, a harness must return. A process that it forks may exit.
static void on_fork(void) { in_harness = false; }
static void on_exit_call(void) {
  if (in_harness) __fgo_fail("fuzz target exited");
}

// The harness's extra counters, and those of objects that clang has instrumented for
// libFuzzer. fgo-cc reserves as many slots, and names their counters and guards.
extern uint8_t __start___libfuzzer_extra_counters[] __attribute__((weak)), __stop___libfuzzer_extra_counters[] __attribute__((weak));
extern uint8_t __start___sancov_cntrs[] __attribute__((weak)), __stop___sancov_cntrs[] __attribute__((weak));
extern uint8_t *const __fgo_extra_slots[2] __attribute__((weak));

// Returns the slot after those that it has filled. It calls nothing that a sanitizer intercepts.
static uint8_t *move_counters(uint8_t *slot, uint8_t *counters, const uint8_t *end) {
  size_t size = end - counters, again = size;
  const uint8_t *from = counters;
  __asm__ volatile("rep movsb" : "+D"(slot), "+S"(from), "+c"(size) : : "memory");
  __asm__ volatile("rep stosb" : "+D"(counters), "+c"(again) : "a"(0) : "memory");
  return slot;
}

static void move_extra_counters(void) {
  if (!__fgo_extra_slots) return;
  uint8_t *slot = move_counters(__fgo_extra_slots[0], __start___libfuzzer_extra_counters, __stop___libfuzzer_extra_counters);
  move_counters(slot, __start___sancov_cntrs, __stop___sancov_cntrs);
}

// The harness gets a block of exactly the input's size, so that a sanitizer
// sees a read past its end.
static int run(const uint8_t *data, size_t size) {
  uint8_t *copy = malloc(size);
  if (size && !copy) abort();
  if (size) memcpy(copy, data, size);
  uint64_t began = begin_limits();
  define_arguments(2, copy, size);
  in_harness = true;
  int result = test_one_input(copy, size);
  in_harness = false;
  end_limits(began);
  move_extra_counters();
  free(copy);
  return result;
}

// Replaces the input with what the harness's own mutator makes of it. The
// driver runs the result in a request of its own.
static void mutate(struct fgo_control *control) {
  uint8_t *data = __fgo_testcase();
  size_t size = __fgo_testcase_size(), max = control->max_input;
  random_state = control->custom_seed;
  if (control->custom == FGO_CUSTOM_MUTATE) {
    define_arguments(4, data, max);
    size = LLVMFuzzerCustomMutator(data, size, max, control->custom_seed);
  } else {
    uint8_t *first = memcpy(malloc(size + 1), data, size), *second = (uint8_t *)control + control->other;
    define_arguments(7, first, size);
    size = LLVMFuzzerCustomCrossOver(first, size, second, control->other_size, data, max, control->custom_seed);
    free(first);
  }
  control->input_size = size;
  move_extra_counters();
}

static void run_from_memory(struct fgo_control *control) {
  while (__afl_persistent_loop(TURNS)) {
    if (control && control->custom)
      mutate(control);
    else if (run(__fgo_testcase(), __fgo_testcase_size()) == -1 && control)
      control->events |= FGO_EVENT_REJECTED;
  }
}

static struct {
  long repeats, max_len, inputs;
} replay = {.repeats = 1};

static int complain(const char *path) {
  fprintf(stderr, "cannot read %s: %s\n", path, strerror(errno));
  return 1;
}

static int run_file(const char *path) {
  FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
  if (!file) return complain(path);
  uint8_t *data = NULL;
  size_t size = 0;
  for (size_t capacity = 1 << 16;; capacity *= 2) {
    if (!(data = realloc(data, capacity))) return complain(path);
    size += fread(data + size, 1, capacity - size, file);
    if (size < capacity) break;
  }
  int status = ferror(file) ? complain(path) : 0;
  if (file != stdin) fclose(file);
  if (replay.max_len > 0 && size > (size_t)replay.max_len) size = replay.max_len;
  for (long i = 0; !status && i < replay.repeats; i++) run(data, size);
  replay.inputs += !status;
  free(data);
  return status;
}

static int run_path(const char *path) {
  if (!is_folder(path)) return run_file(path);
  struct dirent **entries;
  int count = scandir(path, &entries, NULL, alphasort), status = 0;
  if (count < 0) return complain(path);
  for (int i = 0; i < count; i++) {
    char inner[PATH_MAX + NAME_MAX + 2];
    snprintf(inner, sizeof inner, "%s/%s", path, entries[i]->d_name);
    if (entries[i]->d_name[0] != '.') status |= run_path(inner);
    free(entries[i]);
  }
  free(entries);
  return status;
}

// Says so where libFuzzer would have fuzzed, or might have been expected to.
static int run_arguments(char **argv, bool alone) {
  int status = 0, paths = 0;
  bool remark = alone && has_flags(argv);
  if (remark && flag(argv, "runs", 0) > 1) replay.repeats = flag(argv, "runs", 0);
  if (remark) replay.max_len = flag(argv, "max_len", 0);
  for (char **arg = argv; *arg && *++arg && !(alone && ends_flags(*arg));) {
    if (is_flag(*arg)) continue;
    remark |= alone && is_folder(*arg);
    status |= run_path(*arg);
    paths++;
  }
  if (!paths) return run_file("-");
  if (remark)
    fprintf(stderr, "ran %ld input%s and did not fuzz; to fuzz, give only folders, and a flag such as -max_total_time=60\n",
            replay.inputs, replay.inputs == 1 ? "" : "s");
  return status;
}

// A list that the program has made need not end in a null. The copy lasts, and is no leak.
static char **terminated(int argc, char **argv) {
  static char **copy;
  if (!(copy = realloc(copy, (argc + 1) * sizeof *copy))) abort();
  for (int i = 0; i <= argc; i++) copy[i] = i < argc ? argv[i] : NULL;
  return copy;
}

static int drive(int *argc, char ***argv, test_function *test, bool own_main) {
  __asm__ volatile("" : : "r"(trait), "r"(signatures)); // keeps them from the linker's garbage collection
  struct fgo_control *control;
  bool alone = !__fgo_driven(&control) && !getenv(FGO_ENV_TRIAGE) && !getenv("__AFL_SHM_ID");
  char **given = terminated(*argc, *argv);
  if (alone && needs_fgo(given)) become_fgo(given, own_main);
  test_one_input = test;
  define_arguments(2, argc, sizeof *argc);
  define_arguments(2, argv, sizeof *argv);
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(argc, argv);
  given = terminated(*argc, *argv);
  set_limits(given, alone);
  atexit(on_exit_call);
  at_quick_exit(on_exit_call);
  pthread_atfork(NULL, NULL, on_fork);
  move_extra_counters(); // of the start-up
  __afl_manual_init();
  if (__fgo_driven(&control)) {
    run_from_memory(control);
    return 0;
  }
  return !alone && getenv(FGO_ENV_STAND_IN) ? run_file("-") : run_arguments(given, alone);
}

// Like libFuzzer's, it does not return.
int LLVMFuzzerRunDriver(int *argc, char ***argv, test_function *test) { exit(drive(argc, argv, test, true)); }
