// Starting the fork server late: at a system call before the program touches its input.
//
// A scout, which is an ordinary child, counts the program's calls for as long as they
// neither depend on the input nor do what each run must do for itself. It answers with
// the last at which no file was open, since runs would share its position. A new server
// then runs the program up to that call, and each run begins by making it.
#include "restore.c"

#include <time.h>

static void serve(uint32_t features);

enum { CALL_FUEL = 500 }; // blocks that take as long as a system call

static struct {
  volatile char selector;
  uint32_t calls, features;
  uint64_t held; // the descriptors that the program has opened
  struct kernel_action sigsys_action;
} early;

static bool names_input(long folder, long path) {
  struct stat file;
  return SYS(newfstatat, folder, path, &file, AT_EMPTY_PATH) == 0 && is_input(&file);
}

static bool only_reads(long flags) { return (flags & O_ACCMODE) == O_RDONLY && !(flags & (O_CREAT | O_TRUNC)); }

// Reports whether making a call once, for all runs, comes to the same as making it in each.
static bool can_precede_runs(long number, const long *a) {
  bool held = has_fd(early.held, a[0]), output = (int)a[0] == 1 || (int)a[0] == 2;
  switch (number) {
  case SYS_open:
    return only_reads(a[1]) && !names_input(AT_FDCWD, a[0]);
  case SYS_openat:
    return only_reads(a[2]) && !names_input(a[0], a[1]);
  case SYS_stat: case SYS_lstat:
    return !names_input(AT_FDCWD, a[0]);
  case SYS_newfstatat: case SYS_statx:
    return !names_input(a[0], a[1]);
  case SYS_read: case SYS_pread64: case SYS_readv: case SYS_getdents64: case SYS_fadvise64: case SYS_fstatfs: case SYS_close:
    return held;
  case SYS_fstat: case SYS_lseek:
    return held || output;
  case SYS_write: case SYS_writev:
    return output;
  case SYS_fcntl:
    return a[1] == F_GETFD || a[1] == F_GETFL || (held && (a[1] == F_SETFD || a[1] == F_SETFL));
  case SYS_ioctl:
    return (unsigned)a[1] == TCGETS || (unsigned)a[1] == TIOCGWINSZ || (_IOC_TYPE(a[1]) == 'T' && _IOC_DIR(a[1]) == _IOC_READ) ||
           (held && (unsigned)a[1] == FIOCLEX);
  case SYS_mmap:
    return a[3] & MAP_ANONYMOUS ? !(a[3] & MAP_SHARED) : has_fd(early.held, a[4]);
  case SYS_madvise:
    return is_hint(a[2]) || a[2] == MADV_DONTNEED;
  case SYS_rt_sigaction:
    return a[0] != SIGSYS && a[0] != FGO_ABORT_SIGNAL;
  case SYS_rt_sigprocmask:
    return !a[1] || (!is_null((void *)a[1]) && (a[0] == SIG_UNBLOCK || !(*(const uint64_t *)a[1] & SIGNAL_BIT(SIGSYS))));
  case SYS_prlimit64:
    return !a[2];
  case SYS_futex:
    return (a[1] & FUTEX_CMD_MASK) == FUTEX_WAKE;
  case SYS_brk: case SYS_munmap: case SYS_mremap: case SYS_mprotect: case SYS_sigaltstack: case SYS_umask: case SYS_access:
  case SYS_faccessat: case CALL_FACCESSAT2: case SYS_readlink: case SYS_readlinkat: case SYS_getcwd: case SYS_statfs:
  case SYS_getuid: case SYS_geteuid: case SYS_getgid: case SYS_getegid: case SYS_getrlimit: case SYS_getrandom: case SYS_uname:
  case SYS_sysinfo: case SYS_sched_getaffinity: case SYS_nanosleep: case SYS_clock_nanosleep:
    return true;
  case SYS_clock_gettime: // a child's CPU time starts anew
    return a[0] == CLOCK_REALTIME || a[0] == CLOCK_MONOTONIC;
  }
  return false;
}

// Becomes the server. In every run it returns to the program, which then makes the call.
static void serve_from_call(greg_t *registers) {
  struct lasting *l = __fgo.lasting;
  SYS(prctl, SET_SYSCALL_USER_DISPATCH, 0, 0, 0, 0);
  SYS(rt_sigaction, SIGSYS, &early.sigsys_action, 0, sizeof l->mask);
  l->first_site = (const uint8_t *)registers[REG_RIP];
  serve(early.features);
  registers[REG_RCX] = registers[REG_RIP];
  registers[REG_RIP] = (greg_t)(l->first_stub ? l->first_stub : (const uint8_t *)__fgo_diverted);
}

static void on_early_call(int signal, siginfo_t *info, void *context) {
  struct fgo_control *control = __fgo.control;
  ucontext_t *program = context;
  greg_t *r = program->uc_mcontext.gregs;
  struct call c = {{r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}, r[REG_RAX]};
  bool scout = __fgo.lasting->child;
  // A goal must run in every run, and a run must get each signal.
  if (info->si_code != TRAPPED_BY_DISPATCH || c.number == SYS_rt_sigreturn || (scout && (control->events & FGO_EVENT_GOAL))) leave(signal);
  early.calls++;
  if (scout && !early.held) control->start_call = early.calls;
  if (!scout && !early.held && early.calls == control->start_call) return serve_from_call(r);
  if (!can_precede_runs(c.number, c.argument)) leave(0);
  if (scout) use_fuel(CALL_FUEL);

  long result = r[REG_RAX] = perform(&c);
  if ((c.number == SYS_open || c.number == SYS_openat) && result >= 0) {
    if (result >= MAX_FDS) leave(0);
    early.held |= 1ULL << result;
  }
  if (c.number == SYS_close) early.held &= ~(1ULL << (unsigned)c.argument[0]);
  // The return from this handler sets these two.
  SYS(rt_sigprocmask, SIG_BLOCK, 0, &program->uc_sigmask, sizeof(uint64_t));
  SYS(sigaltstack, 0, &program->uc_stack);
}

// Runs in a scout, or in the process that is to be a late server.
static void watch_early_calls(uint32_t features) {
  struct kernel_action action = {on_early_call, SA_SIGINFO | SA_NODEFER | HAS_RESTORER, __fgo_sigreturn, 0};
  early.features = features;
  if (SYS(rt_sigaction, SIGSYS, &action, &early.sigsys_action, sizeof action.mask) ||
      SYS(prctl, SET_SYSCALL_USER_DISPATCH, DISPATCH_ON, __fgo_direct_begin, __fgo_direct_end - __fgo_direct_begin, &early.selector))
    leave(0);
  early.selector = 1;
}
