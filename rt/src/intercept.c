// Diverting the program's system calls to the journal.
//
// Syscall user dispatch (Linux 5.11) turns each call into SIGSYS. Unlike a
// seccomp filter it can be switched off, and children do not inherit it. A
// signal costs more than most calls do, so a site that traps is rewritten to
// jump to the same entry point directly.
#include "journal.c"
#include "stubs.c"

#include <sys/prctl.h>
#include <ucontext.h>

enum { SET_SYSCALL_USER_DISPATCH = 59, DISPATCH_ON = 1, TRAPPED_BY_DISPATCH = 2 };
enum { STUB_BYTES = 48, STUB_AREA = 2 * FGO_PAGE_SIZE };

HIDDEN extern const char __fgo_diverted[];
_Static_assert(offsetof(struct sealed, lasting) == 0 && offsetof(struct lasting, selector) == 131072, "used below");
__asm__(".text\n"
        "__fgo_diverted:\n"
        "  mov __fgo(%rip), %r11\n"
        "  cmpb $0, 131072(%r11)\n"
        "  je 1f\n" DIVERT_TO("__fgo_on_syscall"));

CALLED_FROM_ASM bool __fgo_on_syscall(struct call *c) {
  __fgo.lasting->run.in_call = true;
  bool done = journal_call(c);
  if (!done) escape(c->number);
  __fgo.lasting->run.in_call = false;
  return done;
}

// Reports whether anything near a target, on its page, looks like a jump to it.
static bool is_jumped_to(const uint8_t *target) {
  const uint8_t *page = target - (uintptr_t)target % PAGE;
  for (const uint8_t *at = page; at + 6 <= page + PAGE; at++) {
    bool is_short = at[0] == 0xeb || (at[0] & 0xf0) == 0x70;
    size_t opcode = at[0] == 0xe9 ? 1 : at[0] == 0x0f && (at[1] & 0xf0) == 0x80 ? 2 : 0;
    int32_t distance = target - (at + opcode + sizeof distance);
    if (is_short ? at + 2 + (int8_t)at[1] == target : opcode && same_bytes(at + opcode, (char *)&distance, sizeof distance))
      return true;
  }
  return false;
}

// Returns the length of an instruction that can run anywhere, if it is one of those
// that follow system calls in C libraries and sanitizers, or else 0.
static size_t movable_length(const uint8_t *at) {
  size_t prefix = (at[0] & 0xf0) == 0x40;
  const uint8_t *op = at + prefix;
  if (op[0] == 0x3d || (!prefix && (op[0] & 0xf8) == 0xb8)) return prefix + 5;              // cmp with %rax, mov of a number
  if ((op[0] & 0xf8) == 0x58) return prefix + 1;                                            // pop
  if ((op[0] == 0x89 || op[0] == 0x85 || op[0] == 0x31) && op[1] >= 0xc0) return prefix + 2; // mov, test, xor of registers
  if (op[0] == 0x83 && op[1] >= 0xc0) return prefix + 3;                                    // add, cmp of a small number
  return 0;
}

// Returns the length of the instruction at `at` if it is one that compilers pad with, or else 0.
static size_t padding_length(const uint8_t *at) {
  size_t n = 0;
  while (n < 7 && (at[n] == 0x66 || at[n] == 0x2e)) n++;
  if (at[n] == 0x90 || at[n] == 0xcc) return n + 1;
  if (at[n] != 0x0f || at[n + 1] != 0x1f) return 0;
  uint8_t operand = at[n + 2];
  return n + 3 + ((operand & 7) == 4) + (operand >> 6 == 1 ? 1 : operand >> 6 == 2 ? 4 : 0);
}

// Returns room for a jump behind the function's end, if that comes soon after the syscall.
static uint8_t *padding_after(uint8_t *after) {
  uint8_t *at = after;
  while (at < after + 8 && movable_length(at)) at += movable_length(at);
  return at > after && *at == 0xc3 && padding_length(at + 1) >= 5 ? at + 1 : NULL;
}

// Returns how many bytes after a syscall must move to make room for a jump, or 0 if they cannot.
// A bare `syscall; ret` stays, as glibc cancels a thread by finding it there.
static size_t displaced_length(const uint8_t *after) {
  size_t n = 0;
  for (size_t length; n < 3; n += length) {
    if (is_jumped_to(after + n)) return 0;
    if (n && after[n] == 0xc3) return n + padding_length(after + n + 1) >= 2 ? n + 1 : 0;
    if (!(length = movable_length(after + n))) return 0;
  }
  return n;
}

// Rewrites a site in one of three ways. `after` follows the syscall.
//
//   mov $number, %eax; syscall               the mov becomes a jump
//   syscall; pop %rbx; ret; nop              the syscall becomes a short jump to a jump in the padding
//   syscall; cmp $-4096, %rax                the syscall and what follows move into the stub
//
// Returns the stub if the syscall has moved there, and otherwise null.
static const uint8_t *rewrite_site(uint8_t *after, int32_t number) {
  struct lasting *l = __fgo.lasting;
  uintptr_t offset = (uintptr_t)after % PAGE, page = (uintptr_t)after - offset;
  struct stubs *area = &l->stubs[!within_jump(l->stubs[0].end, after)];
  uint8_t *stub = area->next, *at = stub;
  if (l->unwritable[(uintptr_t)after % COUNT(l->unwritable)] == after) return NULL;
  if (offset < 8 || offset > PAGE - 32 || area->end - stub < STUB_BYTES || !within_jump(stub, after)) return NULL;
  bool loads = after[-7] == 0xb8 && after[-8] != 0x41 && // with that prefix it loads %r8d
               same_bytes(after - 6, (const char *)&number, sizeof number);
  uint8_t *padding = loads ? NULL : padding_after(after);
  size_t moved = loads || padding ? 0 : displaced_length(after);
  if ((!loads && !padding && !moved) || SYS(mprotect, page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC)) {
    l->unwritable[(uintptr_t)after % COUNT(l->unwritable)] = after;
    return NULL;
  }

  if (loads) at = emit(at, after - 7, 5);
  at = emit_diversion(at, __fgo_diverted, loads ? after : stub + DIVERSION_BYTES + 2);
  if (!loads) emit_relative(emit(at, after - 2, 2 + moved), "\xe9", 1, after + moved);
  emit_relative(padding ? padding : after - (loads ? 7 : 2), "\xe9", 1, stub);
  if (padding) after[-2] = 0xeb, after[-1] = padding - after;
  SYS(mprotect, page, PAGE, PROT_READ | PROT_EXEC);
  area->next += STUB_BYTES;
  if (!loads && after == l->first_site) l->first_stub = stub;
  return loads ? NULL : stub;
}

// Ends a run that is out of time as if it had been killed, and keeps its process
// if the journal is complete.
static void end_overdue_run(void) {
  struct lasting *l = __fgo.lasting;
  if (!l->selector || __fgo.control->abort != __fgo.control->taken) return;
  if (l->run.in_call) SYS(kill, l->child, SIGKILL);
  l->run.mask_changed = true; // by this handler
  end_restored_run(SIGKILL);
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (info->si_code == SI_USER && info->si_pid == __fgo.lasting->server) {
    end_overdue_run();
    return;
  }
  if (info->si_code != TRAPPED_BY_DISPATCH) {
    escape(SYS_kill);
    SYS(kill, SYS(getpid), signal);
    return;
  }
  if (registers[REG_RAX] == SYS_rt_sigreturn) { // it needs the stack as it is
    __fgo.lasting->run.mask_changed = true;
    registers[REG_RIP] = (greg_t)__fgo_sigreturn;
    return;
  }
  note_event(FGO_EVENT_TRAPPED);
  if (registers[REG_RAX] == SYS_getrandom) {
    __fgo.lasting->seeds_random |= __fgo.lasting->random_site == (uintptr_t)registers[REG_RIP];
    __fgo.lasting->random_site = registers[REG_RIP];
  }
  const uint8_t *stub = rewrite_site((uint8_t *)registers[REG_RIP], registers[REG_RAX]);
  registers[REG_RCX] = registers[REG_RIP];
  registers[REG_RIP] = (greg_t)(stub ? stub : (const uint8_t *)__fgo_diverted);
}

// Runs in the server. A sanitizer makes its system calls from the executable.
static void reserve_stubs(void) {
  struct stubs *areas = __fgo.lasting->stubs;
  areas[0].next = map_near_libc(STUB_AREA, PROT_READ | PROT_EXEC);
  areas[1].next = map_near((uintptr_t)&__ehdr_start - (1 << 20), STUB_AREA, PROT_READ | PROT_EXEC);
  for (int i = 0; i < 2; i++) areas[i].end = areas[i].next ? areas[i].next + STUB_AREA : NULL;
}

// Runs in a child. Calls are diverted whenever the selector is set.
static bool start_intercepting(void) {
  struct lasting *l = __fgo.lasting;
  if (SYS(prctl, SET_SYSCALL_USER_DISPATCH, DISPATCH_ON, __fgo_direct_begin, __fgo_direct_end - __fgo_direct_begin,
          &l->selector))
    return false;
  for (struct stubs *area = l->stubs; area < l->stubs + COUNT(l->stubs); area++)
    if (SYS(mprotect, area->next, STUB_AREA, PROT_READ | PROT_WRITE | PROT_EXEC)) area->end = area->next;
  set_handler(SIGSYS, on_trap, SA_SIGINFO, &l->sigsys_action);
  return true;
}
