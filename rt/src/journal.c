// The system calls of a restored run: each is harmless, or is noted so that it
// can be undone, or is refused. After a refusal the run goes on as under fork.
#include "descriptors.c"
#include "mappings.c"

#include <sys/time.h>

// Keeps a signal's handler from blocking SIGSYS, as its first system call would
// then kill the process. Reports whether the signal has a handler.
static bool admit_sigsys(int signal) {
  struct kernel_action action;
  if (SYS(rt_sigaction, signal, 0, &action, sizeof action.mask)) return false;
  if (action.handler == SIG_DFL || action.handler == SIG_IGN || action.handler == on_fatal_signal) return false;
  if (action.mask & SIGNAL_BIT(SIGSYS)) {
    action.mask &= ~SIGNAL_BIT(SIGSYS);
    SYS(rt_sigaction, signal, &action, 0, sizeof action.mask);
  }
  return true;
}

static bool remember_folder(void) {
  struct lasting *l = __fgo.lasting;
  if (l->folder) return true;
  long here = SYS(open, ".", O_PATH), copy = SYS(fcntl, here, F_DUPFD_CLOEXEC, MAX_FDS);
  SYS(close, here);
  if (copy > 0) l->folder = copy;
  return copy > 0;
}

// Signal actions, masks and stacks, the umask, the folder and timers: the old
// value is saved at the first change. SIGSYS must stay ours and unblocked.
static bool setting_call(struct call *c) {
  struct lasting *l = __fgo.lasting;
  long *a = c->argument;
  switch (c->number) {
  case SYS_rt_sigaction:
    if (a[0] == SIGSYS) return false;
    if (a[1] && a[0] >= 1 && a[0] <= 64 && !(l->run.handlers & SIGNAL_BIT(a[0])) &&
        SYS(rt_sigaction, a[0], 0, &l->actions[a[0] - 1], sizeof l->mask) == 0)
      l->run.handlers |= SIGNAL_BIT(a[0]);
    c->number = perform(c);
    if (a[1] && !c->number && (((struct kernel_action *)a[1])->mask & SIGNAL_BIT(SIGSYS))) admit_sigsys(a[0]);
    return true;
  case SYS_rt_sigprocmask:
    if (a[1] && a[0] != SIG_UNBLOCK && (*(uint64_t *)a[1] & SIGNAL_BIT(SIGSYS))) return false;
    l->run.mask_changed |= a[1] != 0;
    break;
  case SYS_sigaltstack:
    l->run.altstack_changed |= a[0] != 0;
    break;
  case SYS_umask:
    l->run.umask_changed = true;
    break;
  case SYS_chdir:
  case SYS_fchdir:
    if (!remember_folder()) return false;
    l->run.folder_changed = true;
    break;
  case SYS_setitimer:
    if (a[0] != ITIMER_REAL) return false;
    // fall through
  case SYS_alarm:
    l->run.timer_set = true;
    break;
  }
  c->number = perform(c);
  return true;
}

static bool status_call(struct call *c, bool of_input, struct stat *file) {
  const struct stat *known = &__fgo.lasting->input_status;
  of_input = of_input && !is_null(file) && is_stale_input(known);
  if (of_input) copy_bytes(file, known, sizeof *file);
  c->number = correct_size(of_input ? 0 : perform(c), file);
  return true;
}

// Carries out a call and leaves its result in c->number, or returns false.
static bool journal_call(struct call *c) {
  long *a = c->argument;
  switch (c->number) {
  case SYS_exit:
  case SYS_exit_group:
    end_restored_run((a[0] & 0xff) << 8);
  case SYS_read: case SYS_pread64: case SYS_readv: case SYS_lseek: case SYS_write: case SYS_pwrite64:
  case SYS_writev: case SYS_open: case SYS_openat: case SYS_close: case SYS_dup: case SYS_dup2:
  case SYS_dup3: case SYS_fcntl: case SYS_ioctl: case SYS_fadvise64: case SYS_getdents64:
  case SYS_ftruncate: case SYS_fsync: case SYS_fdatasync: case SYS_fchmod: case SYS_fstatfs:
    return descriptor_call(c);
  case SYS_brk: case SYS_mmap: case SYS_munmap: case SYS_mremap: case SYS_mprotect: case SYS_madvise:
    return memory_call(c);
  case SYS_rt_sigaction: case SYS_rt_sigprocmask: case SYS_sigaltstack: case SYS_umask:
  case SYS_alarm: case SYS_setitimer: case SYS_chdir: case SYS_fchdir:
    return setting_call(c);
  case SYS_stat: case SYS_lstat:
    return status_call(c, names_known_input((const char *)a[0]), (struct stat *)a[1]);
  case SYS_fstat:
    return status_call(c, is_simulated(a[0]), (struct stat *)a[1]);
  case SYS_newfstatat:
    return status_call(c, a[3] == AT_EMPTY_PATH && (!a[1] || !*(const char *)a[1]) ? is_simulated(a[0])
                                                  : names_known_input((const char *)a[1]), (struct stat *)a[2]);
  case SYS_tgkill: // as abort makes it; a handler's return is a call of its own
    if (a[0] != __fgo.lasting->child || a[1] != a[0] || a[2] == SIGSYS) return false;
    __fgo.lasting->run.in_call = false;
    break;
  case SYS_prlimit64:
    if (a[2]) return false;
    break;
  // What these do to files outlasts a forked run too.
  case SYS_statx: case SYS_unlink: case SYS_unlinkat: case SYS_rename: case SYS_renameat:
  case SYS_renameat2: case SYS_link: case SYS_linkat: case SYS_chmod: case SYS_fchmodat: case SYS_truncate:
    write_input_out();
    break;
  case SYS_mkdir: case SYS_mkdirat: case SYS_rmdir: case SYS_utimensat: case SYS_access: case SYS_faccessat:
  case SYS_readlink: case SYS_readlinkat: case SYS_getcwd: case SYS_statfs: case SYS_getpid: case SYS_getppid:
  case SYS_gettid: case SYS_getuid: case SYS_geteuid: case SYS_getgid: case SYS_getegid: case SYS_getgroups:
  case SYS_getrandom: case SYS_getrlimit: case SYS_getrusage: case SYS_times: case SYS_time:
  case SYS_gettimeofday: case SYS_clock_gettime: case SYS_clock_getres: case SYS_nanosleep:
  case SYS_clock_nanosleep: case SYS_sched_yield: case SYS_sched_getaffinity: case SYS_futex:
  case SYS_uname: case SYS_sysinfo:
    break;
  default:
    return false;
  }
  c->number = perform(c);
  return true;
}

// Undoes the journal. Returns false if a fresh child is needed.
static bool undo_journal(void) {
  struct lasting *l = __fgo.lasting;
  struct journal *run = &l->run;
  uint64_t pending = 0;
  if (run->spent) return false;
  if (run->timer_set) SYS(alarm, 0);
  // A run that ends inside a signal handler, or jumps out of one, leaves signals blocked.
  bool may_block = run->mask_changed || run->handlers || l->handled;
  if ((may_block || l->mask) && (SYS(rt_sigpending, &pending, sizeof pending) || pending)) return false;
  for (uint64_t set = run->handlers; set; set &= set - 1)
    SYS(rt_sigaction, __builtin_ctzll(set) + 1, &l->actions[__builtin_ctzll(set)], 0, sizeof l->mask);
  if (may_block) SYS(rt_sigprocmask, SIG_SETMASK, &l->mask, 0, sizeof l->mask);
  if (run->altstack_changed && SYS(sigaltstack, &l->altstack, 0)) return false;
  if (run->folder_changed && SYS(fchdir, l->folder)) return false;
  if (run->umask_changed) SYS(umask, l->umask);
  for (uint64_t set = run->opened; set; set &= set - 1) SYS(close, __builtin_ctzll(set));
  for (int fd = 0; fd < 3; fd++)
    if (has_fd(run->replaced, fd) && SYS(dup2, l->standard[fd], fd) != fd) return false;
  for (unsigned i = 0; i < run->mapping_count; i++)
    if (SYS(munmap, l->mappings[i].begin, l->mappings[i].end - l->mappings[i].begin)) return false;
  l->program_break = l->first_break;
  return true;
}
