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

// Rewrites the two forms that C libraries use. `after` follows the syscall.
//
//   mov $number, %eax; syscall               the mov becomes a jump
//   syscall; cmp $-4096, %rax                both move into the stub
static void rewrite_site(uint8_t *after, int32_t number) {
  static const char checked[] = "\x0f\x05\x48\x3d\x00\xf0\xff\xff";
  struct lasting *l = __fgo.lasting;
  uintptr_t offset = (uintptr_t)after % PAGE, page = (uintptr_t)after - offset;
  uint8_t *stub = l->stubs, *at = stub;
  if (l->unwritable[(uintptr_t)after % COUNT(l->unwritable)] == after) return;
  if (offset < 8 || offset > PAGE - 8 || stub + STUB_BYTES > l->stubs_end) return;
  if (!within_jump(stub, after)) return;
  bool loads = after[-7] == 0xb8 && after[-8] != 0x41 && // with that prefix it loads %r8d
               same_bytes(after - 6, (const char *)&number, sizeof number);
  if (!loads && (!same_bytes(after - 2, checked, 8) || is_jumped_to(after))) {
    l->unwritable[(uintptr_t)after % COUNT(l->unwritable)] = after;
    return;
  }
  if (SYS(mprotect, page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC)) return;

  if (loads) at = emit(at, after - 7, 5);
  at = emit_diversion(at, __fgo_diverted, loads ? after : stub + DIVERSION_BYTES + 2);
  if (!loads) emit_relative(emit(at, checked, 8), "\xe9", 1, after + 6);
  emit_relative(after - (loads ? 7 : 2), "\xe9", 1, stub);
  SYS(mprotect, page, PAGE, PROT_READ | PROT_EXEC);
  l->stubs += STUB_BYTES;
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
  uint8_t *after = (uint8_t *)registers[REG_RIP], *stub = __fgo.lasting->stubs;
  rewrite_site(after, registers[REG_RAX]);
  bool moved = stub != __fgo.lasting->stubs && after[-2] == 0xe9;
  registers[REG_RCX] = (greg_t)after;
  registers[REG_RIP] = (greg_t)(moved ? stub : (const uint8_t *)__fgo_diverted);
}

// Runs in the server.
static void reserve_stubs(void) {
  struct lasting *l = __fgo.lasting;
  if ((l->stubs = map_near_libc(STUB_AREA, PROT_READ | PROT_EXEC))) l->stubs_end = l->stubs + STUB_AREA;
}

// Runs in a child. Calls are diverted whenever the selector is set.
static bool start_intercepting(void) {
  struct lasting *l = __fgo.lasting;
  if (SYS(prctl, SET_SYSCALL_USER_DISPATCH, DISPATCH_ON, __fgo_direct_begin, __fgo_direct_end - __fgo_direct_begin,
          &l->selector))
    return false;
  if (l->stubs && SYS(mprotect, l->stubs, STUB_AREA, PROT_READ | PROT_WRITE | PROT_EXEC)) l->stubs_end = l->stubs;
  set_handler(SIGSYS, on_trap, SA_SIGINFO, &l->sigsys_action);
  return true;
}
