// Saving the program's writable memory once, and putting back what runs wrote.
//
// The server copies its memory and never runs the program. In a child, a page
// that has been written is one that the child no longer shares with the server,
// which /proc/self/pagemap shows. The first write to a page is a page fault, so
// while the child's fault count stands still, so does the set of written pages.
#include "shadow.c"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)
#define PAGE_EXCLUSIVE (1ULL << 56)

// An anonymous mapping larger than this is searched by a scan that skips empty
// page tables (Linux 6.7), as MSan's and TSan's terabytes of shadow must be.
#define SPARSE_BYTES (1UL << 20)

// Without that scan, reading the page map of a region this large takes about as
// long as a fork.
#define MAX_REGION_BYTES (256UL << 20)

// A fresh child and its first page faults cost about as much as copying this
// many pages. Once that many needless copies are made, the child is replaced.
#define WASTE_LIMIT 30000

static inline bool was_written(uint64_t entry) {
  return (entry & PAGE_SWAPPED) || (entry & (PAGE_EXCLUSIVE | PAGE_OF_FILE)) == PAGE_EXCLUSIVE;
}

// Reads the page map's entries from `at`; returns how many.
static size_t read_entries(int pagemap, uintptr_t at, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  size_t n = (end - at) / PAGE < COUNT(l->entries) ? (end - at) / PAGE : COUNT(l->entries);
  long got = SYS(pread64, pagemap, l->entries, n * sizeof *l->entries, at / PAGE * sizeof *l->entries);
  return got < 0 ? 0 : got / sizeof *l->entries;
}

// Fills in `found` with stretches of pages that have contents, from *at on, and
// moves *at past them. Returns how many, or a negated errno.
static long scan_pages(int pagemap, uintptr_t *at, uintptr_t end) {
  enum { IS_PRESENT = 1 << 3, IS_SWAPPED = 1 << 4, IS_ZERO_PAGE = 1 << 5 };
  const unsigned long pagemap_scan = 0xc0606610;
  struct lasting *l = __fgo.lasting;
  struct {
    uint64_t size, flags, start, end, walk_end, vector, length, max_pages, inverted, all_of, any_of, returned;
  } scan = {sizeof scan, 0, *at, end, 0, (uintptr_t)l->found, COUNT(l->found), 0,
            IS_ZERO_PAGE, IS_ZERO_PAGE, IS_PRESENT | IS_SWAPPED, IS_PRESENT};
  long n = SYS(ioctl, pagemap, pagemap_scan, &scan);
  *at = n == COUNT(l->found) ? l->found[n - 1].end : end;
  return n;
}

// Untouched anonymous pages are zero, in the copy too, and cost no memory there.
static bool save_region(struct region *r, int pagemap) {
  char *copy = (char *)r->original;
  for (uintptr_t at = r->begin; at < r->end;) {
    size_t n = read_entries(pagemap, at, r->end);
    if (!n) return false;
    for (size_t i = 0; i < n; i++, at += PAGE)
      if (!r->anonymous || (__fgo.lasting->entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)))
        copy_bytes(copy + (at - r->begin), (void *)at, PAGE);
  }
  return true;
}

static const char *skip_past(const char *text, char c) {
  while (*text && *text != '\n' && *text != c) text++;
  return *text == c ? text + 1 : text;
}

static bool add_region(uintptr_t begin, uintptr_t end, bool anonymous, bool blank) {
  struct lasting *l = __fgo.lasting;
  if (begin == end) return true;
  if (l->region_count == MAX_REGIONS || (!blank && end - begin > MAX_REGION_BYTES)) return false;
  l->regions[l->region_count++] = (struct region){begin, end, NULL, anonymous, blank, false};
  return true;
}

// Adds a large anonymous mapping as its used parts and the blanks between them.
static bool add_sparse_mapping(uintptr_t begin, uintptr_t end, int pagemap) {
  struct lasting *l = __fgo.lasting;
  struct range used = {begin, begin};
  for (uintptr_t at = begin; at < end;) {
    long n = scan_pages(pagemap, &at, end);
    if (n < 0) return add_region(used.begin, end, true, false);
    for (long i = 0; i < n; i++) {
      if (l->found[i].begin - used.end > SPARSE_BYTES) {
        if (!add_region(used.begin, used.end, true, false) || !add_region(used.end, l->found[i].begin, true, true)) return false;
        used.begin = l->found[i].begin;
      }
      used.end = l->found[i].end;
    }
  }
  return add_region(used.begin, used.end, true, false) && add_region(used.end, end, true, true);
}

static bool add_anonymous(uintptr_t begin, uintptr_t end, int pagemap) {
  return end - begin > SPARSE_BYTES ? add_sparse_mapping(begin, end, pagemap) : add_region(begin, end, true, false);
}

static bool add_wiped(uintptr_t begin, uintptr_t end) {
  struct lasting *l = __fgo.lasting;
  return add_region(begin, end, true, end - begin > SPARSE_BYTES) && (l->regions[l->region_count - 1].wiped = true);
}

// An entry of /proc/self/smaps.
struct mapping {
  uintptr_t begin, end;
  const char *access;
  bool anonymous, stack, wiped; // wiped: a fork gets zeros for it
};

// Reads the entry at *at and moves past it. Returns false at the end.
static bool next_mapping(const char **at, struct mapping *m) {
  uintptr_t stack = __fgo.lasting->start.registers[6];
  if (!**at) return false;
  m->begin = scan_number(at, 16);
  ++*at;
  m->end = scan_number(at, 16);
  m->access = *at + 1;
  for (int field = 0; field < 4; field++) *at = skip_past(*at, ' ');
  m->anonymous = scan_number(at, 10) == 0; // by the inode
  m->stack = m->begin <= stack && stack < m->end;
  m->wiped = false;
  while (*(*at = skip_past(*at, '\n')) >= 'A' && **at <= 'Z')
    for (const char *flag = *at; **at == 'V' && *flag && *flag != '\n'; flag = skip_past(flag, ' ')) // VmFlags
      m->wiped |= flag[0] == 'w' && flag[1] == 'f';
  return true;
}

// Adds those parts of a stretch of ASan's shadow that stand for the program's mappings.
static bool add_shadow(uintptr_t begin, uintptr_t end, const char *maps, int pagemap) {
  struct range part = {begin, begin};
  struct mapping m;
  while (next_mapping(&maps, &m)) {
    if (m.access[0] == '-' || is_shadow(m.begin, m.end)) continue;
    uintptr_t from = shadow_of(m.stack ? m.begin - MAX_REGION_BYTES : m.begin) & -PAGE, to = page_up(shadow_of(m.end));
    if (to <= begin || from >= end) continue;
    if (from > part.end) {
      if (!add_anonymous(part.begin, part.end, pagemap)) return false;
      part.begin = from;
    }
    part.end = to < end ? to : end;
  }
  return add_anonymous(part.begin, part.end, pagemap);
}

// Lists the private writable mappings, other than the runtime's own.
static bool list_regions(const char *maps, int pagemap) {
  struct lasting *l = __fgo.lasting;
  struct mapping m;
  for (const char *at = maps; next_mapping(&at, &m);) {
    if (m.access[0] == '-' && m.anonymous && m.end - m.begin > SPARSE_BYTES && l->reserved_count < COUNT(l->reserved))
      l->reserved[l->reserved_count++] = (struct range){m.begin, m.end};
    if (m.access[1] != 'w' || m.access[3] != 'p' || m.begin == (uintptr_t)l || m.begin == (uintptr_t)maps) continue;
    if (!(is_shadow(m.begin, m.end) ? add_shadow(m.begin, m.end, maps, pagemap)
          : m.wiped                 ? add_wiped(m.begin, m.end)
          : m.anonymous             ? add_anonymous(m.begin, m.end, pagemap)
                                    : add_region(m.begin, m.end, false, false)))
      return false;
    if (m.stack) l->deep_stack.begin = l->deep_stack.end = m.begin;
  }
  return true;
}

static uint32_t save_regions(int pagemap) {
  struct lasting *l = __fgo.lasting;
  struct region *last = l->regions + l->region_count;
  size_t size = 0;
  for (struct region *r = l->regions; r < last; r++) size += r->blank || r->wiped ? 0 : r->end - r->begin;
  char *copy = map_fenced(size), *at = copy;
  if (!copy) return FGO_REFUSAL_MAPPINGS;
  for (struct region *r = l->regions; r < last; r++) {
    if (r->blank || r->wiped) continue;
    r->original = at;
    at += r->end - r->begin;
    if (!save_region(r, pagemap)) return FGO_REFUSAL_PROC;
  }
  SYS(mprotect, copy, size, PROT_READ);
  return 0;
}

// Runs in the server. Returns a refusal, or 0.
static uint32_t take_snapshot(void) {
  enum { MAPS_BYTES = 1 << 24 };
  struct lasting *l = __fgo.lasting;
  char *maps = map_fenced(MAPS_BYTES);
  if (!maps || !read_text("/proc/self/smaps", maps, MAPS_BYTES)) return FGO_REFUSAL_PROC;
  long pagemap = SYS(open, "/proc/self/pagemap", O_RDONLY);
  if (pagemap < 0) return FGO_REFUSAL_PROC;
  uint32_t refusal = list_regions(maps, pagemap) ? save_regions(pagemap) : FGO_REFUSAL_MAPPINGS;
  SYS(close, pagemap);
  SYS(munmap, maps - PAGE, MAPS_BYTES + 2 * PAGE);
  l->first_break = l->program_break = l->kernel_break = SYS(brk, 0);
  l->heap.begin = l->heap.end = page_up(l->first_break);
  return refusal;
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
  l->spans[l->span_count++] = (struct region){.begin = at, .end = at + PAGE, .original = original};
  return true;
}

// The server has no page in a blank region, so every page there has been written.
static bool find_pages_in_blank(const struct region *r) {
  struct lasting *l = __fgo.lasting;
  for (uintptr_t at = r->begin; at < r->end;) {
    long n = scan_pages(l->pagemap, &at, r->end);
    if (n < 0 || l->pages > WASTE_LIMIT) return false;
    for (long i = 0; i < n; i++)
      for (uintptr_t page = l->found[i].begin; page < l->found[i].end; page += PAGE)
        if (!add_written_page(r, page)) return false;
  }
  return true;
}

// Scans regions that lie close together with one read, which costs far more
// than the entries between them.
static bool find_written_pages(const struct region *r, unsigned count) {
  struct lasting *l = __fgo.lasting;
  uintptr_t read_from = 0, read_to = 0;
  for (const struct region *last = r + count; r < last; r++) {
    if (r->blank && !find_pages_in_blank(r)) return false;
    for (uintptr_t at = r->begin; !r->blank && at < r->end; at += PAGE) {
      if (at < read_from || at >= read_to) {
        const struct region *near = r;
        while (near + 1 < last && !near[1].blank && near[1].begin - near->end <= 16 * PAGE) near++;
        read_from = at;
        read_to = at + read_entries(l->pagemap, at, near->end) * PAGE;
        if (read_to == at) return false;
      }
      if (was_written(l->entries[(at - read_from) / PAGE]) && !add_written_page(r, at)) return false;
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
