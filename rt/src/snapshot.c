// Saving the program's writable memory once, and putting back what runs wrote.
//
// The server copies its memory and never runs the program. In a child, a page
// that has been written is one that the child no longer shares with the server,
// which /proc/self/pagemap shows. The first write to a page is a page fault, so
// while the child's fault count stands still, so does the set of written pages.
#include "state.h"

#include <sys/resource.h>

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)
#define PAGE_EXCLUSIVE (1ULL << 56)

// Reading the page map of a region this large takes about as long as a fork.
#define MAX_REGION_BYTES (256UL << 20)

// A fresh child and its first page faults cost about as much as copying this
// many pages. Once that many needless copies are made, the child is replaced.
#define WASTE_LIMIT 30000

// Reads the page map's entries from `at`; returns how many.
static size_t read_entries(int pagemap, uintptr_t at, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  size_t n = (end - at) / PAGE < COUNT(l->entries) ? (end - at) / PAGE : COUNT(l->entries);
  long got = SYS(pread64, pagemap, l->entries, n * sizeof *l->entries, at / PAGE * sizeof *l->entries);
  return got < 0 ? 0 : got / sizeof *l->entries;
}

// Untouched anonymous pages are zero, in the copy too, and cost no memory there.
static bool save_region(struct region *r, bool anonymous, int pagemap) {
  char *copy = (char *)r->original;
  for (uintptr_t at = r->begin; at < r->end;) {
    size_t n = read_entries(pagemap, at, r->end);
    if (!n) return false;
    for (size_t i = 0; i < n; i++, at += PAGE)
      if (!anonymous || (__fgo.lasting->entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)))
        copy_bytes(copy + (at - r->begin), (void *)at, PAGE);
  }
  return true;
}

static const char *skip_past(const char *text, char c) {
  while (*text && *text != '\n' && *text != c) text++;
  return *text == c ? text + 1 : text;
}

// Lists the private writable mappings, other than the runtime's own.
static uint32_t list_regions(const char *maps, bool *anonymous) {
  struct lasting *l = __fgo.lasting;
  uintptr_t stack = l->start.registers[6];
  for (const char *at = maps; *at; at = skip_past(at, '\n')) {
    uintptr_t begin = scan_number(&at, 16);
    at++;
    uintptr_t end = scan_number(&at, 16);
    if (at[2] != 'w' || at[4] != 'p' || begin == (uintptr_t)l || begin == (uintptr_t)maps) continue;
    if (l->region_count == MAX_REGIONS || end - begin > MAX_REGION_BYTES) return FGO_REFUSAL_MAPPINGS;
    for (int field = 0; field < 4; field++) at = skip_past(at, ' ');
    anonymous[l->region_count] = scan_number(&at, 10) == 0; // the inode
    l->regions[l->region_count++] = (struct region){begin, end, NULL};
    if (begin <= stack && stack < end) l->deep_stack = (struct region){begin, begin, NULL};
  }
  return 0;
}

static uint32_t save_regions(const bool *anonymous) {
  struct lasting *l = __fgo.lasting;
  size_t size = 0;
  for (unsigned i = 0; i < l->region_count; i++) size += l->regions[i].end - l->regions[i].begin;
  char *copy = map_fenced(size), *at = copy;
  if (!copy) return FGO_REFUSAL_MAPPINGS;
  long pagemap = SYS(open, "/proc/self/pagemap", O_RDONLY);
  bool saved = pagemap >= 0;
  for (unsigned i = 0; saved && i < l->region_count; i++) {
    l->regions[i].original = at;
    at += l->regions[i].end - l->regions[i].begin;
    saved = save_region(&l->regions[i], anonymous[i], pagemap);
  }
  SYS(close, pagemap);
  SYS(mprotect, copy, size, PROT_READ);
  return saved ? 0 : FGO_REFUSAL_PROC;
}

// Runs in the server. Returns a refusal, or 0.
static uint32_t take_snapshot(void) {
  enum { MAPS_BYTES = 1 << 20 };
  struct lasting *l = __fgo.lasting;
  bool anonymous[MAX_REGIONS];
  char *maps = map_fenced(MAPS_BYTES);
  if (!maps || !read_text("/proc/self/maps", maps, MAPS_BYTES)) return FGO_REFUSAL_PROC;
  uint32_t refusal = list_regions(maps, anonymous);
  SYS(munmap, maps - PAGE, MAPS_BYTES + 2 * PAGE);
  l->first_break = l->program_break = l->kernel_break = SYS(brk, 0);
  l->heap = (struct region){page_up(l->first_break), page_up(l->first_break), NULL};
  return refusal ? refusal : save_regions(anonymous);
}

static bool add_written_page(const struct region *r, uintptr_t at) {
  struct lasting *l = __fgo.lasting;
  const char *original = r->original ? r->original + (at - r->begin) : NULL;
  l->pages++;
  if (l->span_count && at != r->begin && l->spans[l->span_count - 1].end == at) {
    l->spans[l->span_count - 1].end += PAGE;
    return true;
  }
  if (l->span_count == MAX_SPANS) return false;
  l->spans[l->span_count++] = (struct region){at, at + PAGE, original};
  return true;
}

// Scans regions that lie close together with one read, which costs far more
// than the entries between them.
static bool find_written_pages(const struct region *r, unsigned count) {
  struct lasting *l = __fgo.lasting;
  uintptr_t read_from = 0, read_to = 0;
  for (const struct region *last = r + count; r < last; r++) {
    for (uintptr_t at = r->begin; at < r->end; at += PAGE) {
      if (at >= read_to) {
        const struct region *near = r;
        while (near + 1 < last && near[1].begin - near->end <= 16 * PAGE) near++;
        read_from = at;
        read_to = at + read_entries(l->pagemap, at, near->end) * PAGE;
        if (read_to == at) return false;
      }
      uint64_t entry = l->entries[(at - read_from) / PAGE];
      bool written = (entry & PAGE_SWAPPED) || (entry & (PAGE_EXCLUSIVE | PAGE_OF_FILE)) == PAGE_EXCLUSIVE;
      if (written && !add_written_page(r, at)) return false;
    }
  }
  return true;
}

static bool rebuild_spans(void) {
  struct lasting *l = __fgo.lasting;
  unsigned char resident;
  while (l->deep_stack.end && SYS(mincore, l->deep_stack.begin - PAGE, PAGE, &resident) == 0) {
    l->deep_stack.begin -= 16 * PAGE;
    if (l->deep_stack.end - l->deep_stack.begin > MAX_REGION_BYTES) return false;
  }
  l->heap.end = page_up(l->kernel_break);
  l->span_count = l->pages = 0;
  return l->heap.end - l->heap.begin <= MAX_REGION_BYTES && find_written_pages(l->regions, l->region_count) &&
         find_written_pages(&l->heap, 1) && find_written_pages(&l->deep_stack, 1);
}

static long page_faults(void) {
  struct rusage usage;
  return SYS(getrusage, RUSAGE_THREAD, &usage) ? -1 : usage.ru_minflt + usage.ru_majflt;
}

// The C library keeps the thread's id here, and the snapshot has the server's.
static char *thread_block(void) {
  char *block;
  __asm__("mov %%fs:0, %0" : "=r"(block));
  return block;
}

// Puts the program's memory back. Returns false if a fresh child is needed, or
// would be quicker: pages that some earlier run wrote are copied every time.
static bool restore_memory(void) {
  struct lasting *l = __fgo.lasting;
  long faults = page_faults();
  if ((faults < 0 || faults != l->faults) && !rebuild_spans()) return false;
  l->faults = faults;
  if (!l->first_pages) l->first_pages = l->pages;
  size_t cost = l->pages + (l->heap.end - l->heap.begin) / PAGE / 16; // scanning is cheaper than copying
  if (cost > 2 * l->first_pages) l->waste += cost - 2 * l->first_pages;
  if (l->waste > WASTE_LIMIT) return false;

  for (const struct region *span = l->spans; span < l->spans + l->span_count; span++) {
    if (span->original)
      copy_bytes((void *)span->begin, span->original, span->end - span->begin);
    else
      zero_bytes((void *)span->begin, span->end - span->begin);
  }
  copy_bytes(thread_block(), l->thread_block, sizeof l->thread_block);
  return true;
}
