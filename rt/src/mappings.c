// The system calls of a restored run that map memory.
#include "call.h"
#include "probes.c"

#define HOPELESS_BYTES (1UL << 40) // a request this large fails at once

enum {
  CLEARED_BY_HAND = 1 << 18, // above this many bytes, dropping the pages is quicker
  MAX_CLAIM_BYTES = 1 << 26,
  PREFAULT_BYTES = 1 << 19,
  MAPPED_PER_FUEL = 32, // bytes that cost as much as a block; a run touches only a part of what it maps
};

static bool owns_pages(uintptr_t begin, size_t size) {
  struct lasting *l = __fgo.lasting;
  for (unsigned i = 0; i < l->run.mapping_count; i++)
    if (l->mappings[i].begin <= begin && begin <= l->mappings[i].end && size <= l->mappings[i].end - begin) return true;
  return false;
}

static void forget_mapping(uintptr_t begin, size_t size) {
  struct lasting *l = __fgo.lasting;
  for (unsigned i = 0; i < l->run.mapping_count; i++)
    if (l->mappings[i].begin == begin && l->mappings[i].end == begin + page_up(size)) {
      l->mappings[i] = l->mappings[--l->run.mapping_count];
      return;
    }
}

static long note_mapped(long at, size_t size) {
  struct lasting *l = __fgo.lasting;
  if (!failed(at)) l->mappings[l->run.mapping_count++] = (struct range){at, at + page_up(size)};
  return at;
}

// The kernel's break only ever rises, so that heap pages are not faulted in
// anew on every run. Memory that the program gives back must read as zeros.
static bool move_break(uintptr_t to, long *result) {
  struct lasting *l = __fgo.lasting;
  if (to && to < l->first_break) return false;
  if (to > l->kernel_break) l->kernel_break = SYS(brk, to);
  if (to && to < l->program_break) {
    size_t size = page_up(l->program_break) - page_up(to);
    if (size > CLEARED_BY_HAND) SYS(madvise, page_up(to), size, MADV_DONTNEED);
    else zero_bytes((void *)page_up(to), size);
  }
  if (to && to <= l->kernel_break) l->program_break = to;
  *result = l->program_break;
  return true;
}

// Zeroes anonymous memory that was there at the snapshot, as a sanitizer does
// with its shadow. Returns false if the range is anything else.
static bool clear_pages(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  for (const struct region *r = l->regions; r < l->regions + l->region_count && begin < end; r++) {
    if (r->end <= begin) continue;
    if (r->begin > begin || !r->anonymous) return false;
    size_t size = (end < r->end ? end : r->end) - begin;
    if (r->blank && size > CLEARED_BY_HAND) SYS(madvise, begin, size, MADV_DONTNEED);
    else zero_bytes((void *)begin, size); // a dropped page would not show as written
    begin += size;
  }
  return begin >= end;
}

// Reports whether this run has already claimed any part of a range.
static bool was_claimed(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  for (unsigned word = 0; word < COUNT(l->run.claimed); word++)
    for (uint64_t set = l->run.claimed[word]; set; set &= set - 1) {
      const struct region *claim = &l->claims[64 * word + __builtin_ctzll(set)];
      if (claim->begin < end && begin < claim->end) return true;
    }
  return false;
}

// Puts reserved address space to use, as a sanitizer's allocator does on every
// run. The pages stay, and are zeroed like any others, so the same claim by a
// later run costs nothing.
static bool claim_pages(struct call *c, uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  unsigned i = 0, at = 0;
  while (i < l->reserved_count && !(l->reserved[i].begin <= begin && end <= l->reserved[i].end)) i++;
  if (i == l->reserved_count) return false;
  while (at < l->claim_count && !(l->claims[at].begin == begin && l->claims[at].end == end)) at++;
  if (at == MAX_CLAIMS || end - begin > MAX_CLAIM_BYTES) return false;
  c->number = at == l->claim_count || was_claimed(begin, end) ? perform(c) : (long)begin;
  if (failed(c->number)) return true;
  if (at == l->claim_count) l->claims[l->claim_count++] = (struct region){.begin = begin, .end = end};
  l->run.claimed[at / 64] |= 1ULL << at % 64;
  return true;
}

// Handles the calls on memory that the run did not map itself.
static bool earlier_memory_call(struct call *c) {
  const long zeroed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  long *a = c->argument, result = 0;
  uintptr_t begin = a[0], end = begin + page_up(a[1]);
  if (begin % PAGE || end <= begin) return false;
  if (c->number == SYS_mmap && a[2] == (PROT_READ | PROT_WRITE) && (a[3] & ~MAP_NORESERVE) == zeroed) {
    if (claim_pages(c, begin, end)) return true;
    if (!clear_pages(result = begin, end)) return false;
  } else if (c->number != SYS_madvise) {
    return false;
  } else if (a[2] != MADV_NOHUGEPAGE && a[2] != MADV_DONTDUMP && !(a[2] == MADV_DONTNEED && clear_pages(begin, end))) {
    return false;
  }
  c->number = result;
  return true;
}

// A run that maps far more than its seed did is about to spend its time on page faults.
static void count_mapped(size_t size) {
  struct fgo_control *control = __fgo.control;
  if (size > HOPELESS_BYTES) return;
  control->mapped += size;
  if (control->map_limit && control->mapped > control->map_limit) __fgo_noway();
  use_fuel(size / MAPPED_PER_FUEL);
}

// Any page fault makes the restore search for written pages, which is slow among a
// sanitizer's reserved terabytes. So a small mapping, which goes with the run anyway,
// takes its faults at once, and they are left out of the count.
static long map_with_faults(struct call *c) {
  struct lasting *l = __fgo.lasting;
  long before = page_faults();
  c->argument[3] |= MAP_POPULATE;
  long at = perform(c), after = page_faults();
  c->argument[3] &= ~MAP_POPULATE;
  if (l->faults >= 0 && before >= 0 && after >= 0) l->faults += after - before;
  return at;
}

// A run may do as it likes with the mappings that it made.
static bool memory_call(struct call *c) {
  long *a = c->argument, number = c->number;
  if (number == SYS_brk) return move_break(a[0], &c->number);
  if (__fgo.lasting->run.mapping_count == MAX_MAPPINGS) return false;
  bool fresh = number == SYS_mmap && !(a[3] & MAP_FIXED);
  if (fresh || number == SYS_mremap) count_mapped(fresh ? a[1] : a[2] > a[1] ? a[2] - a[1] : 0);
  if (!fresh && !owns_pages(a[0], a[1])) return earlier_memory_call(c);
  if (number == SYS_mmap && (a[3] & MAP_GROWSDOWN)) return false;
  if (number == SYS_mremap && (a[3] & ~MREMAP_MAYMOVE)) return false;
  if (number == SYS_mmap && !(a[3] & MAP_ANONYMOUS) && is_simulated(a[4])) write_input_out();
  bool prefault = fresh && __fgo.lasting->reserved_count && (size_t)a[1] <= PREFAULT_BYTES && !(a[3] & MAP_POPULATE);
  c->number = prefault ? map_with_faults(c) : perform(c);
  if (failed(c->number)) return true;
  if (number == SYS_munmap || number == SYS_mremap) forget_mapping(a[0], a[1]);
  if (fresh || number == SYS_mremap) note_mapped(c->number, a[fresh ? 1 : 2]);
  return true;
}
