// A main for libFuzzer-style harnesses. Under a fuzzer it runs inputs from
// shared memory in a loop; otherwise it runs the files and folders that it is
// given, or standard input.
#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));

int __afl_sharedmem_fuzzing = 1;
const int __fgo_harness = 1;

__attribute__((section(FGO_TRAIT_SECTION))) static const char trait[] = FGO_TRAIT_HARNESS;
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
static volatile int in_harness;
static void on_fork(void) { in_harness = 0; }
static void on_exit_call(void) {
  if (in_harness) __fgo_fail("fuzz target exited");
}

// The harness gets a block of exactly the input's size, so that a sanitizer
// sees a read past its end.
static int run(const uint8_t *data, size_t size) {
  uint8_t *copy = malloc(size);
  if (size && !copy) abort();
  if (size) memcpy(copy, data, size);
  define_arguments(2, copy, size);
  in_harness = 1;
  int result = LLVMFuzzerTestOneInput(copy, size);
  in_harness = 0;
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
}

static void run_from_memory(struct fgo_control *control) {
  while (__afl_persistent_loop(TURNS)) {
    if (control && control->custom)
      mutate(control);
    else if (run(__fgo_testcase(), __fgo_testcase_size()) == -1 && control)
      control->events |= FGO_EVENT_REJECTED;
  }
}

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
  if (!status) run(data, size);
  free(data);
  return status;
}

static int run_path(const char *path) {
  struct stat file;
  if (stat(path, &file) || !S_ISDIR(file.st_mode)) return run_file(path);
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

int main(int argc, char **argv) {
  __asm__ volatile("" : : "r"(trait), "r"(signatures)); // keeps them from the linker's garbage collection
  define_arguments(2, &argc, sizeof argc);
  define_arguments(2, &argv, sizeof argv);
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
  atexit(on_exit_call);
  at_quick_exit(on_exit_call);
  pthread_atfork(NULL, NULL, on_fork);
  __afl_manual_init();
  struct fgo_control *control;
  if (__fgo_driven(&control)) {
    run_from_memory(control);
    return 0;
  }
  int status = 0, paths = 0;
  for (int i = 1; i < argc; i++) {
    if (argv[i][0] == '-' && argv[i][1]) continue; // one of libFuzzer's options
    status |= run_path(argv[i]);
    paths++;
  }
  return paths ? status : run_file("-");
}
