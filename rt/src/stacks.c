// Logs the call stacks under which a run passes its goals, for FGO_PROFILE_STACKS.
#include "frames.h"

#include <cpuid.h>
#include <errno.h>

enum {
  STACK_DEPTH = 40,
  MOST_UNWINDS = 20000, // in one run; each takes some microseconds
  MOST_STACKS = 1024,
};

static void log_frame(uint32_t slot, uint16_t depth, uintptr_t address) {
  // A module's code lies below its guards, and above those of the module before.
  const struct attached *in = NULL;
  for (const struct attached *a = attached; a < attached + attached_count; a++)
    if ((uintptr_t)a->guards > address && (!in || a->guards < in->guards)) in = a;
  uint32_t index = __fgo.control->comparisons;
  if (index >= FGO_LOG_SIZE) return;
  __fgo.control->comparisons = index + 1;
  struct fgo_comparison *entry = &__fgo.log[index];
  entry->block = slot;
  entry->size = 8;
  entry->kind = FGO_COMPARE_FRAME;
  entry->site = depth;
  *(uint64_t *)entry->left = in ? (uintptr_t)in->guards - address : UINT64_MAX;
  *(uint64_t *)entry->right = in ? in->base : 0;
}

// Fills frames from a probe's cold path, whose return address is at return_slot. That path
// has no unwind table, but it ends in a jump back to code that has one. The C library
// may use the vector registers, which are live.
static int unwind_from_probe(void **frames, int most, const uint8_t **return_slot, const uint8_t **resumes) {
  enum { JUMP_SHORT = 0xeb, VECTOR_STATE = 0xe7 };
  uint64_t state[512] __attribute__((aligned(64)));
  for (int i = 64; i < 72; i++) state[i] = 0; // the header
  __asm__ volatile("xsave %0" : "+m"(state) : "a"(VECTOR_STATE), "d"(0));
  const uint8_t *jump = *return_slot;
  *resumes = *jump == JUMP_SHORT ? jump + 2 + (int8_t)jump[1] : jump + 5 + *(const int32_t *)(jump + 1);
  *(const uint8_t *volatile *)return_slot = *resumes;
  int error = errno, count = list_frames(frames, most);
  errno = error;
  *(const uint8_t *volatile *)return_slot = jump;
  __asm__ volatile("xrstor %0" : : "m"(state), "a"(VECTOR_STATE), "d"(0));
  return count;
}

static bool can_unwind(void) {
  unsigned a, b, c, d;
  return has_unwinder() && __get_cpuid(1, &a, &b, &c, &d) && (c & bit_OSXSAVE);
}

// Logs each distinct stack once. A frame in slot 0 says that some may be missing.
__attribute__((noinline)) static void log_stack(uint32_t slot, const uint8_t **return_slot) {
  static uint64_t known[MOST_STACKS];
  static unsigned known_count, unwinds;
  static bool busy; // the unwinder may call the program's own malloc
  if (busy || __fgo_at_goal) return;
  if (unwinds == MOST_UNWINDS || known_count >= MOST_STACKS || (!unwinds++ && !can_unwind())) {
    __fgo_at_goal = true;
    log_frame(0, 0, 0);
    return;
  }
  void *frames[STACK_DEPTH];
  const uint8_t *resumes;
  busy = true;
  int count = unwind_from_probe(frames, STACK_DEPTH, return_slot, &resumes), first = 0;
  busy = false;
  while (first < count && frames[first] != resumes) first++;
  if (first == count) frames[first = 0] = (void *)resumes, count = 1;
  uint64_t hash = 0;
  for (int i = first; i < count; i++) hash = (hash ^ (uintptr_t)frames[i]) * 0x9e3779b97f4a7c15 + (hash >> 32);
  for (unsigned i = 0; i < known_count; i++)
    if (known[i] == hash) return;
  known[known_count++ % MOST_STACKS] = hash;
  for (int i = first; i < count; i++) log_frame(slot, i - first, (uintptr_t)frames[i] - 1);
}
