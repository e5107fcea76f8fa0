// Memory that runs map again and again, as a sanitizer's allocator does. It stays mapped
// and is zeroed, so it costs the next run no system call and no page fault. While no run
// has claimed it, its shadow is poisoned, so that a stray access crashes as under fork.
#include "snapshot.c"

enum {
  MAX_CLAIM_BYTES = 1 << 26,
  FORGET_EVERY = 256, // runs; then the pages that only some run wrote are given back
};

static bool overlaps(const struct claim *claim, uintptr_t begin, uintptr_t end) { return claim->begin < end && begin < claim->end; }

static long use_claim(struct claim *claim) {
  claim->used = true;
  unpoison(claim->begin, claim->end);
  return claim->begin;
}

// Makes an unused claim reserved address space again.
static void drop_claim(struct claim *claim) {
  struct lasting *l = __fgo.lasting;
  SYS(mmap, claim->begin, claim->end - claim->begin, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
  unpoison(claim->begin, claim->end);
  copy_bytes(claim, &l->claims[--l->claim_count], sizeof *claim);
}

// Puts reserved address space to use, or returns false.
static bool claim_reserved(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  for (struct claim *claim = l->claims; claim < l->claims + l->claim_count; claim++)
    if (claim->begin == begin && claim->end == end && !claim->used) return use_claim(claim);
  unsigned i = 0;
  while (i < l->reserved_count && !(l->reserved[i].begin <= begin && end <= l->reserved[i].end)) i++;
  if (i == l->reserved_count || end - begin > MAX_CLAIM_BYTES) return false;
  for (i = l->claim_count; i-- > 0;) {
    struct claim *claim = &l->claims[i];
    if (claim->used) l->run.spent |= overlaps(claim, begin, end);
    else if (overlaps(claim, begin, end) || l->claim_count == MAX_CLAIMS) drop_claim(claim);
  }
  if (l->claim_count == MAX_CLAIMS || failed(SYS(mmap, begin, end - begin, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)))
    return false;
  struct claim *claim = &l->claims[l->claim_count++];
  zero_bytes(claim, sizeof *claim);
  claim->begin = begin, claim->end = end, claim->used = true;
  return true;
}

// A run's first mappings are kept in their order. The kernel would give the next run the
// same addresses for as long as it asks for the same sizes. After that, the rest must go.
static void drop_unused_mappings(void) {
  struct lasting *l = __fgo.lasting;
  while (l->kept_count > l->run.kept_used) {
    const struct claim *claim = &l->kept[--l->kept_count];
    if (claim->passing) continue;
    SYS(munmap, claim->begin, claim->end - claim->begin);
    unpoison(claim->begin, claim->end);
  }
}

// Comes before each new mapping. Returns a kept one that serves, if any; zeros says
// that the run wants plain anonymous memory.
static long map_kept(size_t size, bool zeros) {
  struct lasting *l = __fgo.lasting;
  struct claim *claim = &l->kept[l->run.kept_used];
  bool passing = !zeros || size > CLAIM_PAGES * PAGE;
  if (l->run.kept_used == l->kept_count || claim->end - claim->begin != page_up(size) || claim->passing != passing) {
    drop_unused_mappings();
    if ((l->run.diverged |= !__fgo.shadow_offset || l->kept_count == MAX_KEPT)) return 0;
    long at = passing ? 0 : SYS(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if ((l->run.diverged = failed(at))) return 0;
    zero_bytes(claim, sizeof *claim);
    claim->begin = at, claim->end = at + page_up(size), claim->passing = passing;
    l->kept_count++;
  }
  l->run.kept_used++;
  return passing ? 0 : use_claim(claim);
}

// Comes before a change to the run's mappings. Returns the kept ones from the first
// that it touches; they are kept no longer.
static unsigned diverge(uintptr_t begin, uintptr_t end, const struct claim **given_up) {
  struct lasting *l = __fgo.lasting;
  drop_unused_mappings();
  l->run.diverged = true;
  unsigned all = l->kept_count, i = 0;
  while (i < all && (l->kept[i].passing || !overlaps(&l->kept[i], begin, end))) i++;
  *given_up = &l->kept[l->kept_count = l->run.kept_used = i];
  return all - i;
}

// For a process that goes on as under fork.
static void drop_unused_claims(void) {
  struct lasting *l = __fgo.lasting;
  drop_unused_mappings();
  for (unsigned i = l->claim_count; i-- > 0;)
    if (!l->claims[i].used) drop_claim(&l->claims[i]);
}

// Notes the pages that have been written since the last look, and returns how many.
static long find_written_claim(struct claim *claim) {
  struct lasting *l = __fgo.lasting;
  size_t pages = (claim->end - claim->begin) / PAGE;
  long found = 0;
  if (pages > CLAIM_PAGES) return 0;
  l->run.spent |= read_entries(l->pagemap, claim->begin, claim->end) != pages;
  for (size_t i = 0; i < pages; i++)
    if (was_written(l->entries[i]) && !(claim->written[i / 64] >> i % 64 & 1)) claim->written[i / 64] |= 1ULL << i % 64, found++;
  return found;
}

static void clear_claim(struct claim *claim, bool forget) {
  size_t size = claim->end - claim->begin;
  if (forget || size > CLAIM_PAGES * PAGE) {
    __fgo.lasting->run.spent |= SYS(madvise, claim->begin, size, MADV_DONTNEED) != 0;
    zero_bytes(claim->written, sizeof claim->written);
  }
  for (unsigned word = 0; word < COUNT(claim->written); word++)
    for (uint64_t set = claim->written[word]; set;) {
      uint64_t after = set + (set & -set); // carries through the lowest run of ones
      unsigned first = __builtin_ctzll(set), end = after ? __builtin_ctzll(after) : 64;
      zero_bytes((void *)(claim->begin + (64 * word + first) * PAGE), (end - first) * PAGE);
      set &= after;
    }
  poison(claim->begin, claim->end);
  claim->used = false;
}

// Clears what the run has claimed and the shadow of what it has mapped. Each page that is
// newly written here took a fault, which then need not be looked for elsewhere.
static void clear_claims(void) {
  struct lasting *l = __fgo.lasting;
  for (const struct range *r = l->shadowed; r < l->shadowed + l->run.shadowed_count; r++) unpoison(r->begin, r->end);
  long unexplained = page_faults() - l->faults;
  bool known = l->faults >= 0 && unexplained >= 0, forget = ++l->runs % FORGET_EVERY == 0;
  for (unsigned i = 0; i < l->kept_count + l->claim_count; i++) {
    struct claim *claim = i < l->kept_count ? &l->kept[i] : &l->claims[i - l->kept_count];
    if (!claim->used) continue;
    long found = known && !unexplained ? 0 : find_written_claim(claim);
    if (known) unexplained -= found, l->faults += found;
    clear_claim(claim, forget);
  }
}
