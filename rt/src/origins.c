// Tells heap objects apart by the call stack that allocated them. The stack's depth stands for it,
// which takes no unwinding and no frame pointers.

extern void __asan_init(void) __attribute__((weak));
extern int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t), void (*)(const volatile void *))
    __attribute__((weak));

enum { ORIGIN_BITS = 10 };

// The latest objects. Each entry has the depth in its low half, and more of the object's hash above.
static uint32_t origins[1 << ORIGIN_BITS];

// It leaves out the bits of the address that differ from one campaign to the next.
static inline uint64_t object_hash(uintptr_t begin, size_t size) { return (size * PAGE + begin % PAGE) * 0x9e3779b97f4a7c15; }

static void note_origin(const volatile void *object, size_t size) {
  uint64_t hash = object_hash((uintptr_t)object, size);
  origins[hash >> (64 - ORIGIN_BITS)] = (uint32_t)(hash >> 32) << 16 | (uint16_t)((uintptr_t)__builtin_frame_address(0) >> 4);
}

static void ignore_free(const volatile void *object) { (void)object; }

// Returns 0 for an object that is not on the heap, or whose entry a later one has taken.
static uint16_t origin_of(struct range object) {
  uint64_t hash = object_hash(object.begin, object.end - object.begin);
  uint32_t entry = origins[hash >> (64 - ORIGIN_BITS)];
  return entry >> 16 == (uint16_t)(hash >> 32) ? entry : 0;
}

static void watch_origins(void) {
  if (__asan_init && __sanitizer_install_malloc_and_free_hooks) __sanitizer_install_malloc_and_free_hooks(note_origin, ignore_free);
}
