// Seeing every fatal signal, also in a process that the program has forked, and
// in a program that has a handler for it.
//
// A signal that reaches the program's handler is a crash unless the program recovers:
// the handler returns, or is left by longjmp or an exception. To stay in front of it,
// the runtime diverts the C library's one rt_sigaction call. The kernel then holds the
// program's handler as the action's restorer, so there is no table that a vfork could spoil.
#include "crash.c"
#include "intercept.c"

#include <unwind.h>

static bool reporting;
static void *sanitizer_handler; // it makes its own reports
static bool sanitizer_aborts;   // after such a report
static int dies_too;            // a process that is to share the fate of any below it, or 0

// longjmp runs the clean-ups that it passes.
extern void push_cleanup(void *, void (*)(void *), void *) __asm__("_pthread_cleanup_push") __attribute__((weak));
extern void pop_cleanup(void *, int) __asm__("_pthread_cleanup_pop") __attribute__((weak));
extern const uint8_t __sigaction[] __attribute__((weak));
extern void __sanitizer_set_report_path(const char *) __attribute__((weak));

static NORETURN void die_of(int signal, bool crashed) {
  struct lasting *l = __fgo.lasting;
  if (l && crashed) __fgo.control->fault = signal;
  if (l && l->selector && !l->run.in_call) {
    l->run.mask_changed = true; // by the handler
    end_restored_run(signal);
  }
  if (crashed && dies_too && dies_too != SYS(getpid)) SYS(kill, dies_too, signal);
  uint64_t set = SIGNAL_BIT(signal);
  set_handler(signal, SIG_DFL, 0, NULL);
  SYS(rt_sigprocmask, SIG_UNBLOCK, &set, 0, sizeof set);
  SYS(tgkill, SYS(getpid), SYS(gettid), signal);
  leave(128 + signal);
}

static bool is_own_doing(const siginfo_t *info) { return info->si_code > 0 || info->si_pid == SYS(getpid); }

// The driver asks a program that is out of time for its stack. It is the session's parent.
static bool asks_for_stack(const siginfo_t *info) {
  return reporting && !is_own_doing(info) && SYS(getsid, 0) == SYS(getpid) && info->si_pid == SYS(getppid);
}

static NORETURN void report_and_die(int signal, const char *kind, const siginfo_t *info, greg_t *registers) {
  static int first;
  for (long reporter; reporting; SYS(sched_yield)) {
    if ((reporter = fgo_crash_claim()) == SYS(gettid)) die_of(first ? first : signal, true);
    if (reporter) continue; // it ends the process, unless its own fault is handled
    first = signal;
    fgo_crash_report("", kind, info, registers);
    break;
  }
  die_of(signal, true);
}

// Stands for the default action.
static void on_fatal_signal(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  fgo_crash_stop_unwinding();
  if (!is_own_doing(info) && !asks_for_stack(info)) die_of(signal, false);
  if (!reporting || (signal == SIGABRT && sanitizer_aborts && is_own_doing(info))) die_of(signal, true);
  report_and_die(signal, fgo_crash_kind(info, registers), info, registers);
}

NORETURN __attribute__((noinline)) void __fgo_fail(const char *kind) {
  gregset_t registers;
  registers[REG_RIP] = (greg_t)__builtin_return_address(0);
  registers[REG_RSP] = (greg_t)__builtin_frame_address(0);
  if (!reporting && !__fgo.control) fgo_crash_init(""), reporting = true;
  report_and_die(SIGABRT, kind, NULL, registers);
}

// The two entries of a handled signal tell whether the program asked for SA_SIGINFO.
HIDDEN extern const char __fgo_handled_plain[], __fgo_handled[], __fgo_sigaction[];
__asm__(".text\n"
        "__fgo_handled_plain:\n"
        "  nop\n"
        "__fgo_handled:\n"
        "  mov (%rsp), %rcx\n"
        "  lea __fgo_sigreturn(%rip), %rax\n"
        "  mov %rax, (%rsp)\n"
        "  jmp __fgo_on_handled\n"
        "__fgo_sigaction:\n" DIVERT_TO("__fgo_on_sigaction"));

// Turns an action as the program gives it into the one that the kernel holds.
static void wrap_action(struct kernel_action *a) {
  if (a->handler == SIG_DFL) {
    *a = (struct kernel_action){on_fatal_signal, SA_SIGINFO | SA_ONSTACK | SA_NODEFER | HAS_RESTORER, __fgo_sigreturn, 0};
  } else if (a->handler != SIG_IGN && a->handler != sanitizer_handler && push_cleanup) {
    a->restorer = a->handler;
    a->handler = (void *)(a->flags & SA_SIGINFO ? __fgo_handled : __fgo_handled_plain);
    a->flags |= SA_SIGINFO | HAS_RESTORER;
  }
}

static void unwrap_action(struct kernel_action *a) {
  if (a->handler == on_fatal_signal) a->handler = SIG_DFL, a->flags = 0;
  if (a->handler == __fgo_handled_plain) a->flags &= ~SA_SIGINFO;
  if (a->handler == __fgo_handled_plain || a->handler == __fgo_handled) a->handler = a->restorer;
}

static void watch_signal(int signal) {
  struct kernel_action action;
  SYS(rt_sigaction, signal, 0, &action, sizeof action.mask);
  unwrap_action(&action);
  wrap_action(&action);
  SYS(rt_sigaction, signal, &action, 0, sizeof action.mask);
}

CALLED_FROM_ASM bool __fgo_on_sigaction(struct call *c) {
  bool restoring = is_restoring();
  long *a = c->argument, asked = a[1];
  if (!fgo_crash_signal_name(a[0])) return restoring && __fgo_on_syscall(c);
  struct kernel_action action;
  if (asked) {
    copy_bytes(&action, (void *)asked, sizeof action);
    wrap_action(&action);
    a[1] = (long)&action;
  }
  if (!restoring || !__fgo_on_syscall(c)) c->number = perform(c);
  a[1] = asked;
  if (a[2] && !c->number) unwrap_action((struct kernel_action *)a[2]);
  return true;
}

// A signal that the program's handler is at work on. It lies in __fgo_on_handled's frame.
struct handling {
  void *cleanup[4]; // the C library's buffer
  struct handling *outer;
  bool reported;
};
static __thread struct handling *innermost __attribute__((tls_model("initial-exec")));

static void note_recovery(void *signal) {
  struct handling *h = signal;
  innermost = h->outer;
  if (__fgo.control) {
    __atomic_fetch_sub(&__fgo.control->handling, 1, __ATOMIC_RELAXED);
    note_event(FGO_EVENT_RECOVERED);
  }
  if (h->reported && !fgo_crash_claim()) {
    fgo_crash_retract(FGO_HANDLED_SUFFIX, FGO_RECOVERED_SUFFIX);
    STORE(fgo_crash_reporter, 0);
  }
}

// The unwinder calls this when an exception leaves the handler.
CALLED_FROM_ASM _Unwind_Reason_Code __fgo_on_unwind(int version, _Unwind_Action phase) {
  (void)version;
  if (phase & _UA_CLEANUP_PHASE) pop_cleanup((void *)innermost, 1);
  return _URC_CONTINUE_UNWIND;
}

static __attribute__((noinline)) void call_handler(void (*handler)(int, siginfo_t *, void *), siginfo_t *info, void *context) {
  __asm__ volatile(".cfi_personality 0x1b, __fgo_on_unwind");
  handler(info->si_signo, info, context);
  __asm__ volatile(""); // keeps the frame
}

CALLED_FROM_ASM void __fgo_on_handled(int signal, siginfo_t *info, void *context, void (*handler)(int, siginfo_t *, void *)) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  fgo_crash_stop_unwinding();
  if (asks_for_stack(info)) on_fatal_signal(signal, info, context);
  if (is_restoring()) escape(SYS_rt_sigreturn);
  watch_signal(signal); // after SA_RESETHAND
  if (!is_own_doing(info)) return handler(signal, info, context);

  struct handling h;
  h.outer = innermost;
  if ((h.reported = reporting && !h.outer && !fgo_crash_claim())) {
    fgo_crash_report(FGO_HANDLED_SUFFIX, fgo_crash_kind(info, registers), info, registers);
    STORE(fgo_crash_reporter, 0);
  }
  if (__fgo.control && !__atomic_fetch_add(&__fgo.control->handling, 1, __ATOMIC_RELAXED)) __fgo.control->handled = signal;
  innermost = &h;
  push_cleanup((void *)&h, note_recovery, &h);
  call_handler(handler, info, context);
  pop_cleanup((void *)&h, 1);
}

// Rewrites `mov $SYS_rt_sigaction, %eax; syscall`, which follows glibc's sigaction closely.
static bool divert_sigaction(void) {
  static const char call[] = "\xb8\x0d\0\0\0\x0f\x05";
  uint8_t *site = (uint8_t *)__sigaction, *stub;
  if (!site || !push_cleanup) return false;
  while (site < __sigaction + PAGE && !same_bytes(site, call, 7)) site++;
  if (site == __sigaction + PAGE || !(stub = map_near_libc(PAGE, PROT_READ | PROT_WRITE)) || !within_jump(stub, site)) return false;
  emit_diversion(emit(stub, call, 5), __fgo_sigaction, site + 7);
  uintptr_t page = (uintptr_t)site & -PAGE, size = (uintptr_t)site + 5 - page;
  if (SYS(mprotect, stub, PAGE, PROT_READ | PROT_EXEC) || SYS(mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC)) return false;
  emit_relative(site, "\xe9", 1, stub);
  SYS(mprotect, page, size, PROT_READ | PROT_EXEC);
  return true;
}

// Returns a signal's handler if it lies in the sanitizer's module, before the program's own code has run.
static void *sanitizers_handler(int signal) {
  struct kernel_action action;
  if (!reporting || !__sanitizer_set_report_path || SYS(rt_sigaction, signal, 0, &action, sizeof action.mask)) return NULL;
  const char *module = fgo_crash_locate((uintptr_t)action.handler).module;
  return module && module == fgo_crash_locate((uintptr_t)__sanitizer_set_report_path).module ? action.handler : NULL;
}

// destination is where reports go, or null for none. Returns the features that work.
static uint32_t watch_faults(const char *destination) {
  if ((reporting = destination)) fgo_crash_init(destination);
  sanitizer_aborts = sanitizer_handler = sanitizers_handler(SIGABRT);
  if (reporting && !sanitizers_handler(SIGSEGV)) dl_iterate_phdr(fgo_crash_redirect, NULL);
  fgo_crash_new_stack();
  for (size_t i = 0; i < COUNT(fgo_crash_signals); i++) watch_signal(fgo_crash_signals[i].number);
  return FGO_FEATURE_FAULTS | (divert_sigaction() ? FGO_FEATURE_HANDLERS : 0);
}
