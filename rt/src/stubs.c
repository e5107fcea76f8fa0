// Machine code that leads from one of the C library's system calls into the runtime.
#include "sys.h"

#include <stdlib.h>

// Takes a system call's registers, with %rcx pointing past a syscall instruction, and
// passes them to bool function(struct call *). It then jumps there with the result or,
// after false and from label 1, to that instruction itself.
#define DIVERT_TO(function)                                                      \
  "  lea -128(%rsp), %rsp\n"                                                     \
  "  push %rcx\n  push %rbp\n  push %rax\n"                                      \
  "  push %r9\n  push %r8\n  push %r10\n  push %rdx\n  push %rsi\n  push %rdi\n" \
  "  mov %rsp, %rbp\n  mov %rsp, %rdi\n  and $-16, %rsp\n"                       \
  "  call " function "\n"                                                        \
  "  mov %rbp, %rsp\n"                                                           \
  "  test %al, %al\n"                                                            \
  "  pop %rdi\n  pop %rsi\n  pop %rdx\n  pop %r10\n  pop %r8\n  pop %r9\n"       \
  "  pop %rax\n  pop %rbp\n  pop %rcx\n"                                         \
  "  lea 128(%rsp), %rsp\n"                                                      \
  "  je 1f\n"                                                                    \
  "  jmp *%rcx\n"                                                                \
  "1:sub $2, %rcx\n"                                                             \
  "  jmp *%rcx\n"

static uint8_t *emit(uint8_t *at, const void *bytes, size_t n) {
  copy_bytes(at, bytes, n);
  return at + n;
}

// Emits an opcode followed by the 32-bit distance to a target.
static uint8_t *emit_relative(uint8_t *at, const char *opcode, size_t n, const uint8_t *target) {
  int32_t distance = target - (at + n + sizeof distance);
  return emit(emit(at, opcode, n), &distance, sizeof distance);
}

enum { DIVERSION_BYTES = 21 };

// Emits a jump to code that DIVERT_TO made, which comes back to `after`.
static uint8_t *emit_diversion(uint8_t *at, const void *entry, const uint8_t *after) {
  at = emit_relative(at, "\x48\x8d\x0d", 3, after);                   // lea ..., %rcx
  return emit(emit(at, "\xff\x25\0\0\0\0", 6), &entry, sizeof entry); // jmp *0(%rip)
}

static bool within_jump(const uint8_t *a, const uint8_t *b) { return (uintptr_t)(a > b ? a - b : b - a) < INT32_MAX - (1 << 20); }

// These map room for stubs, as a rule within a jump of some code. They return null if they cannot.
static uint8_t *map_near(uintptr_t hint, size_t size, int access) {
  long at = SYS(mmap, hint, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return failed(at) ? NULL : (uint8_t *)at;
}

static uint8_t *map_near_libc(size_t size, int access) {
  uintptr_t low_enough = 1UL << 30;
  return map_near((uintptr_t)unsetenv < low_enough ? low_enough : 0, size, access);
}
