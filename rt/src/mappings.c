// The system calls of a restored run that map memory.
#include "call.h"
#include "probes.c"

#define HOPELESS_BYTES (1UL << 40) // a request this large fails at once

enum {
  PREFAULT_BYTES = 1 << 19,
  MAPPED_PER_FUEL = 32, // bytes that cost as much as a block; a run touches only a part of what it maps
};

static bool owns_pages(uintptr_t begin, size_t size) {
  struct lasting *l = __fgo.lasting;
  for (unsigned i = 0; i < l->run.mapping_count; i++)
    if (l->mappings[i].begin <= begin && begin <= l->mappings[i].end && size <= l->mappings[i].end - begin) return true;
  for (unsigned i = 0; i < l->run.kept_used; i++)
    if (!l->kept[i].passing && l->kept[i].begin <= begin && begin <= l->kept[i].end && size <= l->kept[i].end - begin) return true;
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

static void note_mapped(long at, size_t size) {
  struct lasting *l = __fgo.lasting;
  l->mappings[l->run.mapping_count++] = (struct range){at, at + page_up(size)};
  note_shadowed(at, at + page_up(size));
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
  if (to && l->program_break > l->first_break) note_shadowed(page_up(l->first_break), page_up(l->program_break));
  *result = l->program_break;
  return true;
}

// Zeroes anonymous memory that was there at the snapshot, as a sanitizer does
// with its shadow. Returns false if the range is anything else.
static bool clear_pages(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  if (is_runs_shadow(begin, end)) return clear_shadow(begin, end), true;
  if (l->heap.begin <= begin && end <= l->program_break) return zero_bytes((void *)begin, end - begin), true;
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

static bool is_hint(long advice) {
  return advice == MADV_NORMAL || advice == MADV_RANDOM || advice == MADV_SEQUENTIAL || advice == MADV_WILLNEED ||
         (advice >= MADV_MERGEABLE && advice <= MADV_DODUMP); // these are about merging, huge pages and core dumps
}

// Handles the calls on memory that the run did not map itself.
static bool earlier_memory_call(struct call *c) {
  const long zeroed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  long *a = c->argument, result = 0;
  uintptr_t begin = a[0], end = begin + page_up(a[1]);
  if (begin % PAGE || end <= begin) return false;
  if (c->number == SYS_mmap && a[2] == (PROT_READ | PROT_WRITE) && (a[3] & ~MAP_NORESERVE) == zeroed) {
    if (!claim_reserved(result = begin, end) && !clear_pages(begin, end)) return false;
  } else if (c->number != SYS_madvise) {
    return false;
  } else if (!is_hint(a[2]) && !(a[2] == MADV_DONTNEED && clear_pages(begin, end))) {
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

// Any page fault makes the restore search for written pages, which is slow beside a
// sanitizer. So a small mapping, which goes with the run anyway, takes its faults at
// once, and they are left out of the count.
static long map_with_faults(const long *a, long access, long flags, long fd) {
  struct lasting *l = __fgo.lasting;
  long before = page_faults(), at = SYS(mmap, a[0], a[1], access, flags | MAP_POPULATE, fd, a[5]), after = page_faults();
  if (l->faults >= 0 && before >= 0 && after >= 0) l->faults += after - before;
  return at;
}

// A read-only view of the input is a copy of it.
static long map_input(const long *a) {
  long at = map_with_faults(a, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (failed(at)) return at;
  read_input((void *)at, page_up(a[1]), 0);
  SYS(mprotect, at, a[1], PROT_READ);
  return at;
}

static void stop_keeping(uintptr_t begin, uintptr_t end) {
  const struct claim *claim;
  for (unsigned n = diverge(begin, end, &claim); n; n--, claim++)
    if (!claim->passing) note_mapped(claim->begin, claim->end - claim->begin);
}

static long map_anew(struct call *c) {
  struct lasting *l = __fgo.lasting;
  const long *a = c->argument;
  size_t size = a[1];
  bool anonymous = a[3] & MAP_ANONYMOUS, of_input = !anonymous && is_simulated(a[4]);
  if (a[0]) stop_keeping(0, 0);
  long at = map_kept(size, a[2] == (PROT_READ | PROT_WRITE) && (a[3] & ~MAP_NORESERVE) == (MAP_PRIVATE | MAP_ANONYMOUS));
  if (at) return at;
  if (of_input && a[2] == PROT_READ && (a[3] == MAP_PRIVATE || a[3] == MAP_SHARED) && !a[5] && size <= page_up(input_size())) {
    at = map_input(a);
  } else {
    if (of_input) write_input_out();
    bool prefault = l->reserved_count && size <= PREFAULT_BYTES && !(anonymous && __fgo.shadow_offset);
    at = prefault ? map_with_faults(a, a[2], a[3], a[4]) : perform(c);
  }
  if (failed(at)) stop_keeping(0, 0);
  else note_mapped(at, size);
  return at;
}

// A run may do as it likes with the mappings that it made.
static bool memory_call(struct call *c) {
  long *a = c->argument, number = c->number;
  if (number == SYS_brk) return move_break(a[0], &c->number);
  if (__fgo.lasting->run.mapping_count + MAX_KEPT >= MAX_MAPPINGS) return false;
  if (number == SYS_mmap && (a[3] & MAP_GROWSDOWN)) return false;
  if (number == SYS_mremap && ((a[3] & ~MREMAP_MAYMOVE) || !a[1])) return false;
  bool fresh = number == SYS_mmap && !(a[3] & MAP_FIXED);
  if (!a[1] || (!fresh && a[0] % PAGE)) return c->number = perform(c), true; // it does nothing, or fails
  if (fresh || number == SYS_mremap) count_mapped(fresh ? a[1] : a[2] > a[1] ? a[2] - a[1] : 0);
  if (fresh) return c->number = map_anew(c), true;
  if (!owns_pages(a[0], a[1])) return earlier_memory_call(c);
  if (number == SYS_mmap && !(a[3] & MAP_ANONYMOUS) && is_simulated(a[4])) write_input_out();
  stop_keeping(a[0], a[0] + a[1]);
  c->number = perform(c);
  if (failed(c->number)) return true;
  if (number == SYS_munmap || number == SYS_mremap) forget_mapping(a[0], a[1]);
  if (number == SYS_mremap) note_mapped(c->number, a[2]);
  return true;
}
