// The system calls of a restored run: each is harmless, or is noted so that it
// can be undone, or is refused. After a refusal the run goes on as under fork.
#include "descriptors.c"
#include "mappings.c"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>

// Calls that older headers lack.
enum {
  CALL_PIDFD_OPEN = 434, CALL_OPENAT2 = 437, CALL_FACCESSAT2 = 439, CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449,
  CALL_CACHESTAT = 451, CALL_FCHMODAT2 = 452, CALL_FUTEX_WAKE = 454, CALL_LISTMOUNT = 458, CALL_SETXATTRAT = 463,
  CALL_REMOVEXATTRAT = 466,
};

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
  if (!__fgo.lasting->child && (action.flags & SA_RESETHAND)) {
    __fgo.lasting->one_shot |= SIGNAL_BIT(signal);
    copy_bytes(&__fgo.lasting->actions[signal - 1], &action, sizeof action);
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

// SIGSYS only seems to be blocked.
static long change_mask(const long *a) {
  struct journal *run = &__fgo.lasting->run;
  const uint64_t sigsys = SIGNAL_BIT(SIGSYS), *asked = (const uint64_t *)a[1];
  bool named = asked && (*asked & sigsys), was_blocked = run->sigsys_blocked;
  uint64_t set = asked ? *asked & ~sigsys : 0;
  run->mask_changed |= asked != NULL;
  run->in_call = false; // a pending signal may arrive
  long result = SYS(rt_sigprocmask, a[0], asked ? &set : NULL, a[2], a[3]);
  if (result) return result;
  if (a[2] && was_blocked) *(uint64_t *)a[2] |= sigsys;
  if (named || (asked && a[0] == SIG_SETMASK)) run->sigsys_blocked = named && a[0] != SIG_UNBLOCK;
  return 0;
}

// Only a soft limit can be raised again.
static bool remember_limit(unsigned resource, const struct rlimit *asked) {
  struct lasting *l = __fgo.lasting;
  if (resource >= COUNT(l->limits) || resource == RLIMIT_CPU || is_null(asked)) return false;
  if (!(l->run.limits >> resource & 1) && SYS(getrlimit, resource, &l->limits[resource])) return false;
  l->run.limits |= 1u << resource;
  return asked->rlim_max == l->limits[resource].rlim_max;
}

// Signal actions, masks and stacks, the umask, the folder, timers, limits and locks: the
// old value is saved at the first change. SIGSYS must stay ours and unblocked.
static bool setting_call(struct call *c) {
  struct lasting *l = __fgo.lasting;
  long *a = c->argument;
  switch (c->number) {
  case SYS_rt_sigaction:
    if (a[0] == SIGSYS && a[1]) return false;
    if (a[0] == SIGSYS && a[2]) return copy_bytes((void *)a[2], &l->sigsys_action, sizeof l->sigsys_action), c->number = 0, true;
    if (a[1] && a[0] >= 1 && a[0] <= 64 && !(l->run.handlers & SIGNAL_BIT(a[0])) &&
        SYS(rt_sigaction, a[0], 0, &l->actions[a[0] - 1], sizeof l->mask) == 0)
      l->run.handlers |= SIGNAL_BIT(a[0]);
    c->number = perform(c);
    if (a[1] && !c->number && (((struct kernel_action *)a[1])->mask & SIGNAL_BIT(SIGSYS))) admit_sigsys(a[0]);
    return true;
  case SYS_rt_sigprocmask:
    c->number = change_mask(a);
    return true;
  case SYS_setrlimit:
    if (!remember_limit(a[0], (struct rlimit *)a[1])) return false;
    break;
  case SYS_prlimit64:
    if (a[2] && (a[0] || !remember_limit(a[1], (struct rlimit *)a[2]))) return false;
    break;
  case SYS_mlock: case SYS_mlock2: case SYS_mlockall:
    l->run.locked = true;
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

// A signal to the process itself, as abort and raise send, is over when the call returns.
static bool is_own_signal(long process, long signal) {
  struct lasting *l = __fgo.lasting;
  l->run.in_call = false;
  return !signal || (process == l->child && signal != SIGSYS);
}

static bool only_asks(long option) {
  return option == PR_GET_DUMPABLE || option == PR_GET_KEEPCAPS || option == PR_GET_NAME || option == PR_GET_SECCOMP ||
         option == PR_CAPBSET_READ || option == PR_GET_SECUREBITS || option == PR_GET_TIMERSLACK || option == PR_GET_NO_NEW_PRIVS;
}

// Reports whether a call leaves no trace in the process, or none that outlasts the run's
// descriptors. What it does to files outlasts a forked run too.
static bool is_harmless(long number, const long *a) {
  bool opened = has_fd(__fgo.lasting->run.opened, a[0]);
  switch (number) {
  case SYS_kill: case SYS_tkill:
    return is_own_signal(a[0], a[1]);
  case SYS_tgkill:
    return is_own_signal(a[1], a[2]);
  case SYS_prctl:
    return only_asks(a[0]);
  case SYS_personality:
    return (unsigned)a[0] == ~0u;
  // A handler must not run under a mask that blocks SIGSYS.
  case SYS_ppoll:
    return !a[3];
  case SYS_pselect6:
    return !a[5] || !*(const long *)a[5];
  case SYS_epoll_pwait: case CALL_EPOLL_PWAIT2:
    return opened && !a[4];
  case SYS_recvmsg: // it must bring no descriptors
    return opened && !is_null((void *)a[1]) && !((const struct msghdr *)a[1])->msg_controllen;
  case SYS_flock: case SYS_connect: case SYS_bind: case SYS_listen: case SYS_shutdown: case SYS_setsockopt: case SYS_sendto:
  case SYS_sendmsg: case SYS_sendmmsg: case SYS_recvfrom: case SYS_epoll_ctl: case SYS_epoll_wait: case SYS_timerfd_settime:
  case SYS_inotify_add_watch: case SYS_inotify_rm_watch:
    return opened;

  case SYS_rename: case SYS_link:
    expose_path(AT_FDCWD, a[1]);
    // fall through
  case SYS_unlink: case SYS_chmod: case SYS_truncate: case SYS_chown: case SYS_lchown:
    expose_path(AT_FDCWD, a[0]);
    return true;
  case SYS_renameat: case SYS_renameat2: case SYS_linkat:
    expose_path(a[2], a[3]);
    // fall through
  case SYS_statx: case SYS_unlinkat: case SYS_fchmodat: case CALL_FCHMODAT2: case SYS_fchownat:
    expose_path(a[0], a[1]);
    return true;

  // Files.
  case SYS_mkdir: case SYS_mkdirat: case SYS_rmdir: case SYS_mknod: case SYS_mknodat: case SYS_symlink: case SYS_symlinkat:
  case SYS_utime: case SYS_utimes: case SYS_futimesat: case SYS_utimensat: case SYS_access: case SYS_faccessat:
  case CALL_FACCESSAT2: case SYS_readlink: case SYS_readlinkat: case SYS_getcwd: case SYS_statfs: case SYS_fstatfs:
  case SYS_ustat: case SYS_sysfs: case SYS_sync: case SYS_syncfs: case SYS_readahead: case SYS_name_to_handle_at:
  case CALL_CACHESTAT: case SYS_setxattr ... SYS_fremovexattr: case CALL_SETXATTRAT ... CALL_REMOVEXATTRAT:
  case SYS_getsockname: case SYS_getpeername: case SYS_getsockopt: case SYS_timerfd_gettime:
  // Questions about the process and the system.
  case SYS_getpid: case SYS_getppid: case SYS_gettid: case SYS_getpgrp: case SYS_getpgid: case SYS_getsid: case SYS_getuid:
  case SYS_geteuid: case SYS_getgid: case SYS_getegid: case SYS_getresuid: case SYS_getresgid: case SYS_getgroups:
  case SYS_capget: case SYS_getrlimit: case SYS_getrusage: case SYS_getpriority: case SYS_ioprio_get: case SYS_getcpu:
  case SYS_get_mempolicy: case SYS_get_robust_list: case SYS_sched_getaffinity: case SYS_sched_getparam:
  case SYS_sched_getscheduler: case SYS_sched_getattr: case SYS_sched_get_priority_max: case SYS_sched_get_priority_min:
  case SYS_sched_rr_get_interval: case SYS_rt_sigpending: case SYS_getitimer: case SYS_uname: case SYS_sysinfo:
  case SYS_getrandom: case SYS_mincore: case SYS_msync: case SYS_munlock: case SYS_munlockall:
  // Time, and waiting. A restored run has no children.
  case SYS_times: case SYS_time: case SYS_gettimeofday: case SYS_clock_gettime: case SYS_clock_getres: case SYS_nanosleep:
  case SYS_clock_nanosleep: case SYS_pause: case SYS_sched_yield: case SYS_poll: case SYS_select: case SYS_wait4:
  case SYS_waitid: case SYS_futex: case CALL_FUTEX_WAITV: case CALL_FUTEX_WAKE ... CALL_LISTMOUNT:
    return true;
  }
  return false;
}

// Carries out a call and leaves its result in c->number, or returns false.
static bool journal_call(struct call *c) {
  long *a = c->argument;
  switch (c->number) {
  case SYS_exit:
  case SYS_exit_group:
    end_restored_run((a[0] & 0xff) << 8);
  case SYS_read: case SYS_pread64: case SYS_readv: case SYS_preadv: case SYS_preadv2: case SYS_lseek: case SYS_write:
  case SYS_pwrite64: case SYS_writev: case SYS_pwritev: case SYS_pwritev2: case SYS_open: case SYS_openat: case SYS_creat:
  case SYS_close: case SYS_dup: case SYS_dup2: case SYS_dup3: case SYS_fcntl: case SYS_ioctl: case SYS_fadvise64:
  case SYS_getdents: case SYS_getdents64: case SYS_ftruncate: case SYS_fallocate: case SYS_fsync: case SYS_fdatasync:
  case SYS_sync_file_range: case SYS_fchmod: case SYS_fchown: case SYS_sendfile: case SYS_splice: case SYS_tee:
  case SYS_copy_file_range:
    return descriptor_call(c);
  case CALL_OPENAT2:
    expose_path(a[0], a[1]);
    // fall through
  case SYS_socket: case SYS_accept: case SYS_accept4: case SYS_eventfd: case SYS_eventfd2: case SYS_epoll_create:
  case SYS_epoll_create1: case SYS_timerfd_create: case SYS_inotify_init: case SYS_inotify_init1: case SYS_memfd_create:
  case CALL_PIDFD_OPEN:
    return making_call(c, NULL);
  case SYS_pipe: case SYS_pipe2: case SYS_socketpair:
    return making_call(c, (const int *)a[c->number == SYS_socketpair ? 3 : 0]);
  case SYS_brk: case SYS_mmap: case SYS_munmap: case SYS_mremap: case SYS_mprotect: case SYS_madvise:
    return memory_call(c);
  case SYS_rt_sigaction: case SYS_rt_sigprocmask: case SYS_sigaltstack: case SYS_umask: case SYS_alarm: case SYS_setitimer:
  case SYS_chdir: case SYS_fchdir: case SYS_setrlimit: case SYS_prlimit64: case SYS_mlock: case SYS_mlock2: case SYS_mlockall:
    return setting_call(c);
  case SYS_stat: case SYS_lstat:
    return status_call(c, names_known_input((const char *)a[0]), (struct stat *)a[1]);
  case SYS_fstat:
    return status_call(c, is_simulated(a[0]), (struct stat *)a[1]);
  case SYS_newfstatat:
    return status_call(c, a[3] == AT_EMPTY_PATH && (!a[1] || !*(const char *)a[1]) ? is_simulated(a[0])
                                                  : names_known_input((const char *)a[1]), (struct stat *)a[2]);
  }
  if (!is_harmless(c->number, a)) return false;
  c->number = perform(c);
  return true;
}

// Undoes the journal. Returns false if a fresh child is needed.
static bool undo_journal(void) {
  struct lasting *l = __fgo.lasting;
  struct journal *run = &l->run;
  uint64_t pending = 0;
  if (run->spent) return false;
  static const struct itimerval never;
  for (int timer = ITIMER_REAL; run->timer_set && timer <= ITIMER_PROF; timer++) SYS(setitimer, timer, &never, 0);
  for (uint32_t set = run->limits; set; set &= set - 1) SYS(setrlimit, __builtin_ctz(set), &l->limits[__builtin_ctz(set)]);
  if (run->locked) SYS(munlockall, 0);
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
  clear_claims();
  return !run->spent;
}
