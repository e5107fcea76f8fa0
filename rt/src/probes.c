// What an armed guard does: cut the run, note a goal, profile, log a comparison.
#include "state.h"

struct attached {
  const uint8_t *guards;
  uint32_t base, size;
};
static struct attached attached[FGO_MAX_MODULES];
static unsigned attached_count;

CALLED_FROM_ASM uint64_t __fgo_countdown = FGO_NO_CUT;
CALLED_FROM_ASM bool __fgo_at_goal, __fgo_off_path;
CALLED_FROM_ASM uint32_t __fgo_passes_left = UINT32_MAX; // of the watched goal, until its counters are copied
static uint32_t passes;
static int64_t endless_fuel = FGO_NO_CUT; // for a program that is not in a run
CALLED_FROM_ASM int64_t *__fgo_fuel = &endless_fuel;
static uint32_t timed_slot;
static uint64_t timed_since;

HIDDEN extern const char act_entry[] __asm__(FGO_ACT_SYMBOL), compare_entry[] __asm__(FGO_COMPARE_SYMBOL);

// Calls a C function with the guard and the caller's pushed words, keeping the
// registers that the probe did not give up.
#define CALL_KEEPING(function)                                                             \
  "  .cfi_startproc\n  push %rbp\n  .cfi_def_cfa_offset 16\n  .cfi_offset %rbp, -16\n"     \
  "  mov %rsp, %rbp\n  .cfi_def_cfa_register %rbp\n"                                       \
  "  push %rax\n  push %rcx\n  push %rdx\n  push %rsi\n"                                   \
  "  push %rdi\n  push %r8\n  push %r9\n  push %r10\n"                                     \
  "  and $-16, %rsp\n  mov %r11, %rdi\n  lea 16(%rbp), %rsi\n"                             \
  "  call " function "\n"                                                                  \
  "  lea -64(%rbp), %rsp\n"                                                                \
  "  pop %r10\n  pop %r9\n  pop %r8\n  pop %rdi\n"                                         \
  "  pop %rsi\n  pop %rdx\n  pop %rcx\n  pop %rax\n  pop %rbp\n"                       \
  "  .cfi_def_cfa %rsp, 8\n  ret\n  .cfi_endproc\n"

// Counting down, using fuel and passing a goal again are frequent enough to stay out of C.
__asm__(".text\n"
        ".globl " FGO_ACT_SYMBOL ", " FGO_COMPARE_SYMBOL "\n"
        ".hidden " FGO_ACT_SYMBOL ", " FGO_COMPARE_SYMBOL "\n"
        FGO_ACT_SYMBOL ":\n"
        "  testb $" TEXT(FGO_ACT_CALL) ", (%r11)\n"
        "  jne 6f\n"
        "7:testb $" TEXT(FGO_ACT_PROFILE) ", (%r11)\n"
        "  jne 5f\n"
        "0:testb $" TEXT(FGO_ACT_GOAL) ", (%r11)\n"
        "  jne 1f\n"
        "  testb $" TEXT(FGO_ACT_STOP) ", (%r11)\n"
        "  jne 3f\n"
        "  subq $1, __fgo_countdown(%rip)\n"
        "  je 2f\n"
        "  ret\n"
        "1:testb $" TEXT(FGO_ACT_MARGIN) ", (%r11)\n"
        "  je 8f\n"
        "  cmpb $0, __fgo_off_path(%rip)\n"
        "  jne 8f\n"
        "  subl $1, __fgo_passes_left(%rip)\n"
        "  je 2f\n"
        "8:cmpb $0, __fgo_at_goal(%rip)\n"
        "  je 2f\n"
        "  ret\n"
        "3:cmpb $0, __fgo_at_goal(%rip)\n" // the goal's crash may lie in a helper, or later in its statement
        "  jne 9f\n"
        "  cmpl $0, __fgo_countdown+4(%rip)\n" // FGO_NO_CUT stays above 32 bits
        "  je 4f\n"
        "9:ret\n"
        "5:testb $" TEXT(FGO_ACT_COUNT) ", (%r11)\n"
        "  je 2f\n"
        "  push %rax\n"
        "  mov __fgo_fuel(%rip), %rax\n"
        "  subq $1, (%rax)\n"
        "  pop %rax\n"
        "  jle 2f\n"
        "  testb $(" TEXT(FGO_ACT_CUT | FGO_ACT_GOAL | FGO_ACT_STOP) "), (%r11)\n"
        "  jne 0b\n"
        "  ret\n"
        "6:testb $" TEXT(FGO_ACT_MARGIN) ", (%r11)\n"
        "  sete __fgo_off_path(%rip)\n"
        "  testb $(" TEXT(FGO_ACT_CUT | FGO_ACT_GOAL | FGO_ACT_PROFILE | FGO_ACT_STOP) "), (%r11)\n"
        "  jne 7b\n"
        "  ret\n"
        "4:movq $0, __fgo_countdown(%rip)\n"
        "2:" CALL_KEEPING("__fgo_on_guard")
        FGO_COMPARE_SYMBOL ":\n" CALL_KEEPING("__fgo_on_compare"));

// Returns the slot of a guard, or slot 0, which is padding. The latest entry
// wins, as a library may be loaded where an unloaded one was.
static inline uint32_t slot_of(const uint8_t *guard) {
  for (unsigned i = attached_count; i-- > 0;) {
    uintptr_t offset = (uintptr_t)guard - (uintptr_t)attached[i].guards;
    if (offset < attached[i].size) return attached[i].base + offset;
  }
  return 0;
}

// Ends a run that cannot reach a goal. A process that the run forked goes on:
// its parent may still need its work.
__attribute__((noinline)) void __fgo_noway(void) {
  __fgo_countdown = FGO_NO_CUT;
  struct lasting *l = __fgo.lasting;
  if (!l || ((LOAD(__fgo.control->events) & FGO_EVENT_GOAL) && !__fgo.control->cut_after_goal) || __fgo.control->handling) return;
  if (!l->selector && SYS(getpid) != l->child) return;
  note_event(FGO_EVENT_CUT);
  if (l->selector) end_restored_run(0);
  leave(0);
}

// Ends the run if that leaves no fuel.
static void use_fuel(int64_t amount) {
  if ((*__fgo_fuel -= amount) > 0) return;
  note_event(FGO_EVENT_OUT_OF_FUEL);
  if (__fgo.lasting->selector) end_restored_run(0);
  leave(0);
}

// A block's time runs from its probe to the next one.
static inline void profile(uint32_t slot) {
  bool timed = __fgo.control->profile == FGO_PROFILE_TIMES;
  if (timed) __fgo.ticks[timed_slot] += __builtin_ia32_rdtsc() - timed_since;
  __fgo.hits[slot] += __fgo.hits[slot] != UINT32_MAX;
  timed_slot = slot;
  if (timed) timed_since = __builtin_ia32_rdtsc();
}

// Only what ran before a goal can make it crash. The last copy in a run stands for that.
static void copy_counters(void) {
  copy_bytes(__fgo.before, __fgo.counters, __fgo.before_size);
  note_event(FGO_EVENT_BEFORE);
  passes += __fgo_passes_left = 1 + passes / 4;
}

#include "margins.c"
#include "stacks.c"

CALLED_FROM_ASM void __fgo_on_guard(const uint8_t *guard, const uint8_t **pushed) {
  if (!__fgo.control) return; // the program has overwritten a guard
  bool profiled = (*guard & (FGO_ACT_PROFILE | FGO_ACT_COUNT)) == FGO_ACT_PROFILE;
  if (profiled) profile(slot_of(guard));
  use_fuel(profiled); // a counted block has paid
  if (!__fgo_passes_left) copy_counters();
  if ((*guard & FGO_ACT_GOAL) && !__fgo_at_goal) {
    note_event(FGO_EVENT_GOAL);
    if (__fgo.control->profile == FGO_PROFILE_STACKS)
      log_stack(slot_of(guard), pushed - 1);
    else
      __fgo_at_goal = true;
  }
  if (!__fgo_countdown) __fgo_noway();
}

// Copies the start of an operand. It stays on the operand's first page unless a
// string goes on, since the real call might have stopped there.
static void copy_operand(uint8_t *to, const uint8_t *from, size_t size, bool string) {
  bool open = (uintptr_t)from >= PAGE;
  for (size_t i = 0; i < sizeof((struct fgo_comparison *)0)->left; i++) {
    if (i >= size || (i && !string && (uintptr_t)(from + i) % PAGE == 0)) open = false;
    to[i] = open ? from[i] : 0;
    if (string && !to[i]) open = false;
  }
}

CALLED_FROM_ASM void __fgo_on_compare(const uint8_t *guard, const uint64_t *pushed) {
  struct fgo_control *control = __fgo.control;
  if (!control) return;
  uint32_t slot = slot_of(guard), info = pushed[0], index = control->comparisons;
  if ((uint8_t)(info >> 8) >= FGO_MARGIN_RANGE) {
    if (!__fgo_off_path) log_margin(slot, info, pushed[2], pushed[1]);
    return;
  }
  if (__fgo.hits[slot] >= control->compare_limit || index >= FGO_LOG_SIZE) return;
  __fgo.hits[slot]++;
  control->comparisons = index + 1;

  struct fgo_comparison *entry = &__fgo.log[index];
  entry->block = slot;
  entry->size = info;
  entry->kind = info >> 8;
  entry->site = info >> 16;
  if (entry->kind < FGO_COMPARE_MEM) {
    uint64_t mask = entry->size >= 8 ? ~0ULL : (1ULL << 8 * entry->size) - 1;
    uint64_t *left = (uint64_t *)entry->left, *right = (uint64_t *)entry->right;
    left[0] = pushed[2] & mask;
    right[0] = pushed[1] & mask;
    left[1] = left[2] = left[3] = right[1] = right[2] = right[3] = 0;
    return;
  }
  bool unbounded = entry->kind == FGO_COMPARE_STR || pushed[3] > sizeof entry->left;
  entry->size = unbounded ? sizeof entry->left : pushed[3];
  copy_operand(entry->left, (const uint8_t *)pushed[2], entry->size, entry->kind != FGO_COMPARE_MEM);
  copy_operand(entry->right, (const uint8_t *)pushed[1], entry->size, entry->kind != FGO_COMPARE_MEM);
}

// Times probes with nothing between them, in slot 1, for the driver to take off.
static void time_empty_probes(void) {
  enum { SAMPLES = 64 };
  static const uint8_t guard[2] = {0, FGO_ACT_PROFILE};
  if (attached_count == COUNT(attached)) return;
  attached[attached_count++] = (struct attached){guard, 0, sizeof guard};
  for (int i = 0; i < SAMPLES; i++)
    __asm__ volatile("mov %0, %%r11\n sub $128, %%rsp\n call " FGO_ACT_SYMBOL "\n add $128, %%rsp"
                     : : "r"(guard + 1) : "r11", "cc", "memory");
  attached_count--;
  profile(0);
}

// Sets the probes up for the request that was just taken.
static void begin_probes(void) {
  __fgo_countdown = __fgo.control->countdown;
  __fgo_fuel = __fgo.control->fuel ? &__fgo.control->fuel : &endless_fuel;
  __fgo_at_goal = __fgo_off_path = false;
  __fgo_passes_left = passes = 1;
  timed_slot = 0;
  if (__fgo.control->profile == FGO_PROFILE_TIMES) time_empty_probes();
}
