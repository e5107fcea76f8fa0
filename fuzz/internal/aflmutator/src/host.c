// Loads AFL++'s custom mutator libraries, and mutates inputs for fgo over descriptor 3.
// The arguments are a seed, the longest input, and the libraries. Every message is a
// 32-bit size and that many bytes. The first lists the hooks that are never called.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// AFL++'s own state, which some libraries keep a pointer to. Here it is all zeros.
enum { STATE_BYTES = 16 << 20 };

struct library {
  void *data;
  size_t (*fuzz)(void *, uint8_t *, size_t, uint8_t **, uint8_t *, size_t, size_t);
  size_t (*havoc)(void *, uint8_t *, size_t, uint8_t **, size_t);
  size_t (*post_process)(void *, uint8_t *, size_t, uint8_t **);
  unsigned (*fuzz_count)(void *, const uint8_t *, size_t);
  void (*deinit)(void *);
  uint8_t *counted; // the input that fuzz_count has seen, and how many more mutants it asked for
  size_t counted_size;
  unsigned left;
};

static FILE *from, *to;
static char unused[4096];

static void fail(const char *what, const char *why) {
  fprintf(stderr, "%s%s\n", what, why);
  exit(1);
}

static void load(struct library *l, const char *path, unsigned seed) {
  static const char *const hooks[] = {"afl_custom_trim", "afl_custom_queue_get", "afl_custom_queue_new_entry",
                                      "afl_custom_fuzz_send", "afl_custom_post_run", "afl_custom_post_process"};
  void *file = dlopen(path, RTLD_NOW);
  if (!file) fail("", dlerror());
  void *(*init)(void *, unsigned) = dlsym(file, "afl_custom_init");
  if (!(l->fuzz = dlsym(file, "afl_custom_fuzz"))) l->fuzz = dlsym(file, "afl_custom_mutator");
  l->havoc = dlsym(file, "afl_custom_havoc_mutation");
  l->post_process = dlsym(file, "afl_custom_post_process");
  l->fuzz_count = dlsym(file, "afl_custom_fuzz_count");
  l->deinit = dlsym(file, "afl_custom_deinit");
  if (!init) fail(path, " does not define afl_custom_init");
  if (!l->fuzz && !l->havoc) fail(path, " defines neither afl_custom_fuzz nor afl_custom_havoc_mutation");
  for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++)
    if (dlsym(file, hooks[i]) && !strstr(unused, hooks[i])) strcat(strcat(unused, " "), hooks[i]);
  l->data = init(calloc(1, STATE_BYTES), seed);
}

static void send_message(const void *bytes, uint32_t size) {
  if (fwrite(&size, sizeof size, 1, to) != 1 || fwrite(bytes, 1, size, to) != size || fflush(to)) exit(1);
}

static int receive(uint8_t *bytes, uint32_t *size) {
  return fread(size, sizeof *size, 1, from) == 1 && fread(bytes, 1, *size, from) == *size;
}

// AFL++ announces each input with fuzz_count, in which a library may prepare its mutants.
static int wants(struct library *l, const uint8_t *input, size_t size) {
  if (!l->fuzz_count) return 1;
  if (!l->left || size != l->counted_size || memcmp(input, l->counted, size)) {
    memcpy(l->counted = realloc(l->counted, size + 1), input, l->counted_size = size);
    l->left = l->fuzz_count(l->data, l->counted, size);
  }
  return l->left && l->left--;
}

int main(int argc, char **argv) {
  size_t max = strtoul(argv[2], NULL, 10), count = argc - 3;
  struct library *libraries = calloc(count, sizeof *libraries);
  uint8_t *input = malloc(max + 1), *other = malloc(max + 1);
  if (!libraries || !input || !other || !(from = fdopen(3, "r")) || !(to = fdopen(3, "w"))) fail("out of memory", "");
  for (size_t i = 0; i < count; i++) load(&libraries[i], argv[3 + i], strtoul(argv[1], NULL, 10));
  send_message(unused, strlen(unused));
  for (uint32_t size, other_size, turn = 0; receive(input, &size) && receive(other, &other_size); turn++) {
    struct library *l = &libraries[turn % count];
    uint8_t *out = NULL;
    size_t n = 0;
    if (l->havoc && (!l->fuzz || turn / count % 8 == 7))
      n = l->havoc(l->data, input, size, &out, max);
    else if (wants(l, input, size))
      n = l->fuzz(l->data, input, size, &out, other, other_size, max);
    for (l = libraries; l < libraries + count && n && out; l++)
      if (l->post_process) n = l->post_process(l->data, out, n, &out);
    send_message(out ? out : input, !out ? 0 : n < max ? n : max);
  }
  for (size_t i = 0; i < count; i++)
    if (libraries[i].deinit) libraries[i].deinit(libraries[i].data);
}
