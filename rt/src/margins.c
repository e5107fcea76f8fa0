// Logs how near an access, a divisor or a shift came to going wrong, as a comparison that
// holds once it does. A run has an entry for each site and origin of its objects: that of its nearest execution.
#include "origins.c"

enum {
  FARTHEST_BOUND = 256 << 10, // a bound that is farther counts as this far
  LONGEST_STRING = 1 << 20,
  MARGIN_SITES = 128, // in one run
  MARGIN_PROBES = 8,  // places in that table where a site may be
  ORIGINS_PER_SITE = 4,
};

struct margin_site {
  uint32_t request, slot, site, index; // index is that of its first entry in the log
  uint16_t origin;
  struct range object; // that it last accessed
};

// ASan has a byte for every 8 of the program's memory: 0 if all 8 may be accessed, n if
// only the first n, and else a negative number.
static const uintptr_t SHADOW = 0x7fff8000, HIGH_MEMORY = 0x10007fff8000, MEMORY_END = 0x800000000000;
static inline const int8_t *shadow_byte(uintptr_t address) { return (const int8_t *)((address >> 3) + SHADOW); }

static bool has_shadow(uintptr_t address) {
  return __asan_init && ((address >= FARTHEST_BOUND + PAGE && address < SHADOW - LONGEST_STRING - PAGE) ||
                         (address >= HIGH_MEMORY + FARTHEST_BOUND + PAGE && address < MEMORY_END - PAGE));
}

static struct range object_around(uintptr_t address) {
  const int8_t *low = shadow_byte(address), *high = low, *first = low - FARTHEST_BOUND / 8;
  const int8_t *last = shadow_byte(address < MEMORY_END - FARTHEST_BOUND - PAGE ? address + FARTHEST_BOUND : MEMORY_END - PAGE);
  while (high < last && !*high) high += (uintptr_t)high % 8 || *(const uint64_t *)high ? 1 : 8;
  while (low > first && !low[-1]) low -= (uintptr_t)low % 8 || *(const uint64_t *)(low - 8) ? 1 : 8;
  return (struct range){((uintptr_t)low - SHADOW) << 3, (((uintptr_t)high - SHADOW) << 3) + (*high > 0 ? *high : 0)};
}

// Measures a string, but no further than the program may read.
static uint64_t string_length(uintptr_t text) {
  if (!has_shadow(text)) return 0;
  uint64_t n = 0;
  for (; n < LONGEST_STRING; n++) {
    int8_t usable = *shadow_byte(text + n);
    if ((usable && (int8_t)((text + n) % 8) >= usable) || !*(const char *)(text + n)) break;
  }
  return n;
}

static struct margin_site margin_sites[MARGIN_SITES];

static struct margin_site *probed_site(uint32_t slot, uint32_t site, unsigned i) { return &margin_sites[(slot * 7 + site / 2 + i) % MARGIN_SITES]; }

static bool is_taken(const struct margin_site *s) { return s->request == __fgo.control->taken && s->slot; }

static bool is_site(const struct margin_site *s, uint32_t slot, uint32_t site) {
  return s->slot == slot && s->site == site && s->index + 2 <= FGO_LOG_SIZE;
}

// Returns a site's record in this run, with count entries in the log, or null if there is no room.
// Once a site has a few, the last one serves all other origins.
static struct margin_site *margin_site(uint32_t slot, uint32_t site, uint16_t origin, unsigned count, uint8_t kind, uint8_t size) {
  struct fgo_control *control = __fgo.control;
  struct margin_site *other = NULL;
  for (unsigned i = 0, others = 0; i < MARGIN_PROBES && others < ORIGINS_PER_SITE; i++) {
    struct margin_site *s = probed_site(slot, site, i);
    if (is_taken(s)) {
      if (is_site(s, slot, site) && s->origin == origin) return s;
      if (is_site(s, slot, site)) other = s, others++;
      continue;
    }
    uint32_t index = control->comparisons;
    if (index + count > FGO_LOG_SIZE) break;
    control->comparisons = index + count;
    s->request = control->taken, s->slot = slot, s->site = site, s->index = index, s->origin = origin, s->object.begin = s->object.end = 0;
    for (unsigned n = 0; n < count; n++) {
      struct fgo_comparison *entry = &__fgo.log[index + n];
      uint64_t *left = (uint64_t *)entry->left, *right = (uint64_t *)entry->right;
      entry->block = slot, entry->site = site + n, entry->kind = kind, entry->size = size;
      left[1] = left[2] = left[3] = right[2] = right[3] = 0, right[1] = origin;
      left[0] = 0, right[0] = INT64_MAX; // as far as can be
    }
    return s;
  }
  return other;
}

// Keeps a value and its limit if they leave less room than the entry's.
static void note_margin(uint32_t index, uint64_t value, uint64_t limit) {
  uint64_t *left = (uint64_t *)__fgo.log[index].left, *right = (uint64_t *)__fgo.log[index].right;
  if (*left <= *right && (value > limit || limit - value < *right - *left)) *left = value, *right = limit;
}

// Returns the record of an access, with its object. Most are to one that the site has accessed before.
static struct margin_site *access_site(uint32_t slot, uint32_t site, uintptr_t address) {
  unsigned strangers = 0;
  for (unsigned i = 0; i < MARGIN_PROBES; i++) {
    struct margin_site *s = probed_site(slot, site, i);
    if (!is_taken(s)) break;
    if (!is_site(s, slot, site)) strangers++;
    else if (s->object.begin <= address && address < s->object.end) return s;
  }
  if (strangers == MARGIN_PROBES) return NULL; // no room, so the object need not be measured
  struct range object = object_around(address);
  struct margin_site *s = margin_site(slot, site, origin_of(object), 2, FGO_COMPARE_INT, 8);
  if (s) s->object = object;
  return s;
}

static void log_range(uint32_t slot, uint32_t site, uintptr_t begin, uint64_t size) {
  struct margin_site *s = has_shadow(begin) ? access_site(slot, site, begin) : NULL;
  if (!s) return;
  uint64_t room = s->object.end - s->object.begin, offset = begin - s->object.begin;
  note_margin(s->index, offset + size < size ? UINT64_MAX : offset + size, room);
  note_margin(s->index + 1, offset < room ? room - offset : 0, room);
}

static void log_margin(uint32_t slot, uint32_t info, uint64_t first, uint64_t second) {
  uint8_t size = info, kind = info >> 8;
  uint32_t site = info >> 16;
  if (kind == FGO_MARGIN_RANGE) {
    log_range(slot, site, first, second);
  } else if (kind == FGO_MARGIN_COPY || kind == FGO_MARGIN_APPEND) {
    log_range(slot, site, first, (kind == FGO_MARGIN_APPEND ? string_length(first) : 0) + string_length(second) + 1);
  } else {
    struct margin_site *s = margin_site(slot, site, 0, 1, kind == FGO_MARGIN_SHIFT ? FGO_COMPARE_INT : FGO_COMPARE_CONST, size);
    if (!s) return;
    uint64_t mask = size >= 8 ? ~0ULL : (1ULL << 8 * size) - 1, value = first & mask;
    uint64_t *left = (uint64_t *)__fgo.log[s->index].left, *right = (uint64_t *)__fgo.log[s->index].right;
    if (kind == FGO_MARGIN_SHIFT)
      note_margin(s->index, value, 8 * size - 1);
    else if (*right || value < *left)
      *left = value, *right = 0;
  }
}
