// ASan's shadow memory: a byte for every eight of the program's.
//
// It spans terabytes, but ASan writes only to the shadow of what is mapped. So a restore
// need not search the rest, and knows which part belongs to a run's own mappings.
#include "state.h"

extern void __asan_get_shadow_mapping(size_t *scale, size_t *offset) __attribute__((weak));
// The memset that ASan poisons with. A shared ASan does not show it.
extern void *(*asan_memset)(void *, int, size_t) __asm__("_ZN14__interception11real_memsetE") __attribute__((weak));

enum {
  SHADOW_SCALE = 3,
  REDZONE = 0xfa,
  FREED = 0xfd,
  CLEARED_BY_HAND = 1 << 18, // above this many bytes, dropping the pages is quicker
  POISON_BYTES = 1 << 23,    // of each value, in the poison file
  POISON_FD = 250,           // or above, out of the program's way
};

static inline uintptr_t shadow_of(uintptr_t at) { return (at >> SHADOW_SCALE) + __fgo.shadow_offset; }

static bool is_shadow(uintptr_t begin, uintptr_t end) {
  return __fgo.shadow_offset && shadow_of(0) <= begin && end <= shadow_of(1UL << 47);
}

// Reports whether a range lies in the shadow of something that this restored run has mapped.
static bool is_runs_shadow(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  for (const struct range *r = l->shadowed; r < l->shadowed + l->run.shadowed_count; r++)
    if (shadow_of(r->begin) <= begin && end <= shadow_of(r->end)) return true;
  for (const struct claim *c = l->kept; c < l->kept + l->run.kept_used; c++)
    if (c->used && shadow_of(c->begin) <= begin && end <= shadow_of(c->end)) return true;
  return false;
}

static void note_shadowed(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  if (!__fgo.shadow_offset || is_runs_shadow(shadow_of(begin), shadow_of(end))) return;
  if (l->run.shadowed_count == COUNT(l->shadowed)) l->run.spent = true;
  else l->shadowed[l->run.shadowed_count++] = (struct range){begin, end};
}

// Zeroes shadow bytes, and replaces any pages of the poison file among many.
static void clear_shadow(uintptr_t begin, uintptr_t end) {
  uintptr_t first = page_up(begin), last = end & -PAGE;
  if (end - begin <= CLEARED_BY_HAND ||
      failed(SYS(mmap, first, last - first, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0)))
    first = last = end;
  zero_bytes((void *)begin, first - begin);
  zero_bytes((void *)last, end - last);
}

static void unpoison(uintptr_t begin, uintptr_t end) {
  if (__fgo.shadow_offset) clear_shadow(shadow_of(begin), shadow_of(end));
}

static void poison(uintptr_t begin, uintptr_t end) {
  if (__fgo.shadow_offset) fill_bytes((void *)shadow_of(begin), REDZONE, (end - begin) >> SHADOW_SCALE);
}

// The first run that needs the poison file fills it. Returns false if the program has closed it.
static bool poison_file_ready(void) {
  struct stat file;
  if (SYS(fstat, __fgo.poison_file, &file) || file.st_ino != __fgo.poison_inode) return false;
  for (long at = file.st_size & -PAGE; at < 2 * POISON_BYTES; at += PAGE) {
    char page[FGO_PAGE_SIZE];
    fill_bytes(page, at < POISON_BYTES ? REDZONE : FREED, PAGE);
    if (SYS(pwrite64, __fgo.poison_file, page, PAGE, at) != PAGE) return false;
  }
  return true;
}

static void *(*plain_memset)(void *, int, size_t);

// ASan poisons all of a block when it maps it and when it is freed, which for a gigabyte
// takes 65,000 page faults. Private views of a file that holds the poison take none.
static void *poison_lazily(void *to, int value, size_t n) {
  if (n <= CLEARED_BY_HAND) return plain_memset(to, value, n);
  struct lasting *l = __fgo.lasting;
  if (!l && n < 2 * POISON_BYTES) return plain_memset(to, value, n); // a replay has to fill the file for itself
  uintptr_t begin = (uintptr_t)to, end = begin + n, at = page_up(begin), last = end & -PAGE;
  uint8_t byte = value;
  if ((byte != REDZONE && byte != FREED) || !is_shadow(begin, end) || (l && l->selector && !is_runs_shadow(begin, end)) || !poison_file_ready())
    return plain_memset(to, value, n);
  plain_memset(to, value, at - begin);
  for (size_t size; at < last; at += size) {
    size = last - at < POISON_BYTES ? last - at : POISON_BYTES;
    if (failed(SYS(mmap, at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, __fgo.poison_file, byte == FREED ? POISON_BYTES : 0)))
      break;
  }
  plain_memset((void *)at, value, end - at);
  return to;
}

extern const char __asan_unregister_globals[] __attribute__((weak)), __asan_unregister_elf_globals[] __attribute__((weak));
HIDDEN extern const uint8_t *__fini_array_start[] __attribute__((weak)), *__fini_array_end[] __attribute__((weak));

// Reports whether a function begins by telling ASan to forget a file's globals. The call
// comes too early to belong to the next function.
static bool forgets_globals(const uint8_t *code) {
  for (const uint8_t *at = code; at < code + 28 && *at != 0xc3; at++) {
    int32_t distance;
    copy_bytes(&distance, at + 1, sizeof distance);
    const char *callee = (const char *)at + 5 + distance;
    if (*at == 0xe8 && (callee == __asan_unregister_globals || callee == __asan_unregister_elf_globals)) return true;
  }
  return false;
}

// Returns the end of the executable's data that the loader has made read-only, or 0.
static uintptr_t relro_end(void) {
  const Elf64_Phdr *segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
  uintptr_t base = __ehdr_start.e_type == ET_DYN ? (uintptr_t)&__ehdr_start : 0;
  for (int i = 0; i < __ehdr_start.e_phnum; i++)
    if (segments[i].p_type == PT_GNU_RELRO) return base + segments[i].p_vaddr + segments[i].p_memsz;
  return 0;
}

static void do_nothing(void) {}

// Unpoisoning the executable's globals at exit serves nothing, and can take a seventh of a run.
static void keep_globals_poisoned(void) {
  uintptr_t first = (uintptr_t)__fini_array_start & -PAGE;
  if (!&__ehdr_start || SYS(mprotect, first, (uintptr_t)__fini_array_end - first, PROT_READ | PROT_WRITE)) return;
  for (const uint8_t **destructor = __fini_array_start; destructor < __fini_array_end; destructor++)
    if (forgets_globals(*destructor)) *destructor = (const uint8_t *)do_nothing;
  if (relro_end() >= page_up((uintptr_t)__fini_array_end)) SYS(mprotect, first, (uintptr_t)__fini_array_end - first, PROT_READ);
}

// Runs in the server, or in a replay.
static void find_shadow(void) {
  size_t scale = 0, offset;
  if (__asan_get_shadow_mapping) __asan_get_shadow_mapping(&scale, &offset);
  if (scale != SHADOW_SCALE) return;
  __fgo.shadow_offset = offset;
  if (__fgo.control) keep_globals_poisoned();
  if (!&asan_memset || !asan_memset) return;
  struct stat file;
  long fd = SYS(memfd_create, "poison", 0);
  __fgo.poison_file = SYS(fcntl, fd, F_DUPFD_CLOEXEC, POISON_FD);
  SYS(close, fd);
  if (SYS(fstat, __fgo.poison_file, &file)) return;
  __fgo.poison_inode = file.st_ino;
  plain_memset = asan_memset;
  asan_memset = poison_lazily;
}
